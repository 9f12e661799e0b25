package cabling

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

// guess sorts silent ports by what is probably behind them, from the shape of the fabric alone.
// A host has a cable of its own. A switch of a tree has its neighbours in the tiers above and
// below it, and as many cables to each of them as their other neighbours have.
func (p *pass) guess(ends []*topology.End) (suspects []suspect) {
	type position struct{ parity, nth int }
	places, taken := map[position]int{}, map[ib.GUID]int{}
	leadToHosts := p.hostPorts()
	for _, end := range ends {
		n := p.Node(end.GUID)
		if n.Kind != topology.Switch || leadToHosts[likePort{modelOf(n), n.Tier, end.Port}] > 0 {
			suspects = append(suspects, suspect{ends: []*topology.End{end}})
			continue
		}
		where := position{n.Tier % 2, taken[n.GUID] / p.parallelCables(n.GUID)}
		taken[n.GUID]++
		if _, listed := places[where]; !listed {
			places[where], suspects = len(suspects), append(suspects, suspect{})
		}
		s := &suspects[places[where]]
		s.ends = append(s.ends, end)
	}
	return suspects
}

// A likePort is one port of all like switches.
type likePort struct {
	model  model
	tier   int
	number uint8
}

// hostPorts counts, for each, how many more lead to a host than to a switch.
func (p *pass) hostPorts() map[likePort]int {
	votes := map[likePort]int{}
	for n := range p.Switches() {
		for _, c := range p.Cables(n.GUID) {
			if port := (likePort{modelOf(n), n.Tier, c.Near.Port}); p.IsSwitch(c.Far.GUID) {
				votes[port]--
			} else {
				votes[port]++
			}
		}
	}
	return votes
}

// parallelCables is how many cables usually join a switch to one other.
func (p *pass) parallelCables(guid ib.GUID) int {
	counts := map[ib.GUID]int{}
	for _, c := range p.Cables(guid) {
		counts[c.Far.GUID]++
	}
	var bundles []int
	for _, c := range p.Cables(guid) { // and not the map, whose order would settle a tie by chance
		if p.IsSwitch(c.Far.GUID) {
			bundles = append(bundles, counts[c.Far.GUID])
		}
	}
	usual, _ := mode(bundles)
	return max(usual, 1)
}

func (p *pass) mayBeOneCable(a, b suspect) bool {
	if len(a.ends) != 1 || len(b.ends) != 1 {
		return false
	}
	leadToHosts, tiers := p.hostPorts(), 0
	for _, end := range []*topology.End{a.ends[0], b.ends[0]} {
		n := p.Node(end.GUID)
		if n.Kind != topology.Switch || leadToHosts[likePort{modelOf(n), n.Tier, end.Port}] > 0 {
			return false
		}
		tiers += n.Tier
	}
	return tiers%2 == 1
}
