package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

const (
	hostTier    = 0 // where everything but a switch stands
	mostOfAHost = 2 // cables
)

// A survey is how like switches are cabled, which is all that can tell what is behind a port that nobody remembers.
type survey struct {
	*subnet.Graph
	leadsTo map[likePort][]int // the tiers at the far ends
	silent  map[likePort]int
	bundles map[likePair][]int // how many cables join two switches
}

type likeSwitches struct {
	model model
	tier  int
}

type likePort struct {
	likeSwitches
	number uint8
}

type likePair struct {
	likeSwitches
	farTier int
}

func likeThis(n *subnet.Node) likeSwitches { return likeSwitches{modelOf(n), n.Tier} }

func newSurvey(g *subnet.Graph) survey {
	s := survey{g, map[likePort][]int{}, map[likePort]int{}, map[likePair][]int{}}
	for _, end := range g.Silent {
		s.silent[likePort{likeThis(g.Node(end.GUID)), end.Port}]++
	}
	for n := range g.Switches() {
		parallel := map[ib.GUID]int{}
		for _, c := range g.Cables(n.GUID) {
			port := likePort{likeThis(n), c.Near.Port}
			s.leadsTo[port] = append(s.leadsTo[port], g.Node(c.Far.GUID).Tier)
			parallel[c.Far.GUID]++
		}
		for _, c := range g.Cables(n.GUID) {
			pair := likePair{likeThis(n), g.Node(c.Far.GUID).Tier}
			s.bundles[pair] = append(s.bundles[pair], parallel[c.Far.GUID])
		}
	}
	return s
}

// tierBeyond goes by the same port of like switches or, where that is silent on all of them, by the ports on both sides of it.
func (s survey) tierBeyond(end *subnet.End) int {
	n := s.Node(end.GUID)
	port := likePort{likeThis(n), end.Port}
	if tiers := s.leadsTo[port]; len(tiers) > 0 {
		usual, _ := mode(tiers)
		return usual
	}
	cables := s.Cables(n.GUID)
	after, _ := slices.BinarySearchFunc(cables, end.Port, func(c subnet.Cable, port uint8) int { return int(c.Near.Port) - int(port) })
	if 0 < after && after < len(cables) && s.Node(cables[after-1].Far.GUID).Tier == s.Node(cables[after].Far.GUID).Tier {
		if tier := s.Node(cables[after].Far.GUID).Tier; tier != hostTier || s.silent[port] <= mostOfAHost {
			return tier
		}
	}
	if n.Tier > 1 {
		return n.Tier - 1
	}
	return n.Tier + 1
}

// neighboursIn returns a switch's neighbours in one tier.
func (s survey) neighboursIn(tier int, guid ib.GUID) (neighbours []ib.GUID) {
	for _, c := range s.Cables(guid) {
		if s.Node(c.Far.GUID).Tier == tier {
			neighbours = append(neighbours, c.Far.GUID)
		}
	}
	return neighbours
}

// admits reports whether a port can lead to the same switch as a suspect's. A switch of a tree has
// as many cables to each neighbour as its peers have, and its neighbours on one side share those peers.
func (s survey) admits(to suspect, end *subnet.End, tier int) bool {
	n := s.Node(end.GUID)
	if to.tier != tier || tier == hostTier {
		return false
	}
	bundle, _ := mode(s.bundles[likePair{likeThis(n), tier}])
	taken := 0
	for _, other := range to.ends {
		if other.GUID == end.GUID {
			taken++
		}
	}
	if taken > 0 {
		return taken < bundle
	}
	ours := s.neighboursIn(tier, end.GUID)
	sameSide := slices.IndexFunc(to.ends, func(other *subnet.End) bool { return s.Node(other.GUID).Tier == n.Tier })
	if sameSide < 0 || len(ours) == 0 {
		return true
	}
	theirs := s.neighboursIn(tier, to.ends[sameSide].GUID)
	return len(theirs) == 0 || slices.ContainsFunc(ours, func(peer ib.GUID) bool { return slices.Contains(theirs, peer) })
}

// guess sorts silent ports by what is probably behind them, from the shape of the fabric alone.
func (p *pass) guess(ends []*subnet.End) (suspects []suspect) {
	const mostGrouped = 200 // bounds the search; so many dead switches are no longer a matter of grouping
	s := newSurvey(p.Graph)
	var switches []int
	for _, end := range ends {
		tier := s.tierBeyond(end)
		if at := slices.IndexFunc(switches, func(i int) bool { return s.admits(suspects[i], end, tier) }); at >= 0 {
			suspects[switches[at]].ends = append(suspects[switches[at]].ends, end)
			continue
		}
		if tier != hostTier && len(switches) < mostGrouped {
			switches = append(switches, len(suspects))
		}
		suspects = append(suspects, suspect{tier: tier, ends: []*subnet.End{end}})
	}
	return suspects
}

// mayBeOneCable reports whether two suspects are each a lone port that leads to the other's tier.
func (p *pass) mayBeOneCable(a, b suspect) bool {
	leadsTo := func(from, to suspect) bool {
		return len(from.ends) == 1 && from.tier != hostTier && from.tier == p.Node(to.ends[0].GUID).Tier
	}
	return leadsTo(a, b) && leadsTo(b, a) && a.ends[0].GUID != b.ends[0].GUID
}
