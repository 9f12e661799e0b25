package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// RecordFrom adds to Recorded what a map from [Map.AsBaseline] knows of the part beyond the silent ports.
// If this map is saved as the next baseline, it then still includes that part.
func (m *Map) RecordFrom(baseline *Map) {
	if len(m.Silent) == 0 {
		return
	}
	found, all := NewGraph(m), NewGraph(m.withRecorded().joined(baseline))
	beyond := map[ib.GUID]bool{}
	kept, listed, copied := &Map{Nodes: []Node{}, Links: []Link{}}, map[ib.GUID]bool{}, map[*Link]bool{}
	keep := func(c Cable) {
		if copied[c.Link] {
			return
		}
		copied[c.Link] = true
		kept.Links = append(kept.Links, Link{A: End{PortID: c.A.PortID}, B: End{PortID: c.B.PortID}, Width: c.Width, Speed: c.Speed})
		for _, end := range c.Ends() {
			if !listed[end.GUID] {
				listed[end.GUID] = true
				kept.Nodes = append(kept.Nodes, *all.Node(end.GUID))
			}
		}
	}
	for _, end := range m.Silent {
		c, known := all.CableAt(end.PortID)
		if !known {
			continue
		}
		keep(c)
		if found.Has(c.Far.GUID) || beyond[c.Far.GUID] {
			continue
		}
		for _, guid := range all.Reachable(c.Far.GUID, func(guid ib.GUID) bool { return !found.Has(guid) }) {
			beyond[guid] = true
			for _, c := range all.Cables(guid) {
				if !found.Has(c.Far.GUID) {
					keep(c)
				}
			}
		}
	}
	if len(kept.Links) > 0 {
		kept.Sort()
		m.Recorded = kept
	}
}

// Carried is the part of a baseline that a sweep did not find as it was. If the sweep is
// saved as the next baseline, the same changes are then reported until they are undone.
type Carried struct {
	Nodes []Node `json:"nodes,omitempty"`
	Links []Link `json:"links,omitempty"`    // that are lost, moved, slower or out of reach
	SMs   SMList `json:"managers,omitempty"` // all of the baseline's, if one is lost or another is master
	// Misplaced are the ports of the moved cables as they are now.
	Misplaced []PortID `json:"misplaced,omitempty"`
}

// withCarried returns a copy of the map in which what it carries replaces what was found.
func (m *Map) withCarried() *Map {
	whole := *m
	whole.Carried, whole.Others = nil, nil
	if m.Carried == nil {
		return &whole
	}
	found, taken := NewGraph(m), map[PortID]bool{}
	whole.Links = nil
	for _, l := range m.Carried.Links {
		if now := found.Counterpart(&l); now != nil { // it is slower, and its counters are current
			l.A, l.B = now.A, now.B
		}
		taken[l.A.PortID], taken[l.B.PortID] = true, true
		whole.Links = append(whole.Links, l)
	}
	for _, port := range m.Carried.Misplaced {
		taken[port] = true
	}
	whole.Links = append(whole.Links, slices.DeleteFunc(slices.Clone(m.Links), func(l Link) bool { return taken[l.A.PortID] || taken[l.B.PortID] })...)
	if m.Carried.SMs != nil {
		whole.SMs = m.Carried.SMs
	}

	cabled := map[ib.GUID]bool{}
	for end := range whole.Ends() {
		cabled[end.GUID] = true
	}
	joined := whole.joined(&Map{Nodes: m.Carried.Nodes})
	joined.Nodes = slices.DeleteFunc(joined.Nodes, func(n Node) bool { return !cabled[n.GUID] })
	joined.Recorded = m.Recorded
	return joined
}

// AsBaseline returns the map with what it carries, and with its recorded nodes and cables in place of its silent ports.
func (m *Map) AsBaseline() *Map {
	whole := m.withCarried().withRecorded()
	whole.Sort()
	g := NewGraph(whole)
	whole.Silent = slices.DeleteFunc(slices.Clone(m.Silent), func(end End) bool {
		_, known := g.CableAt(end.PortID)
		return known
	})
	return whole
}

func (m *Map) withRecorded() *Map { return m.joined(cmp.Or(m.Recorded, &Map{})) }

// joined returns a copy of the map, with the other's nodes that it lacks, and the other's cables that fit in its empty ports.
func (m *Map) joined(other *Map) *Map {
	joined := *m
	joined.Nodes, joined.Links, joined.Recorded = slices.Clone(m.Nodes), slices.Clone(m.Links), nil
	listed, taken := map[ib.GUID]bool{}, map[PortID]bool{}
	for _, n := range m.Nodes {
		listed[n.GUID] = true
	}
	for i := range m.Links {
		taken[m.Links[i].A.PortID], taken[m.Links[i].B.PortID] = true, true
	}
	for _, n := range other.Nodes {
		if !listed[n.GUID] {
			joined.Nodes = append(joined.Nodes, n)
		}
	}
	for _, l := range other.Links {
		if !taken[l.A.PortID] && !taken[l.B.PortID] {
			joined.Links = append(joined.Links, l)
		}
	}
	return &joined
}

// Union draws several subnets as one map, in which an HCA may be on two of them.
func Union(maps []*Map) *Map {
	union := &Map{}
	for _, m := range maps {
		union = union.joined(&Map{Nodes: m.Nodes})
		union.Links, union.Silent = append(union.Links, m.Links...), append(union.Silent, m.Silent...)
		union.SMs = append(union.SMs, m.SMs...)
	}
	return union
}

// Overlap counts the switches and the cabled ports that two maps share. An HCA may be on two subnets, but a port cannot.
func (g *Graph) Overlap(other *Graph) (shared int) {
	for n := range g.Switches() {
		if other.Has(n.GUID) {
			shared++
		}
	}
	for end := range g.Ends() {
		if other.links[end.PortID] != nil {
			shared++
		}
	}
	return shared
}

// SharesASwitch reports whether two maps are of one subnet, at least in part.
func (g *Graph) SharesASwitch(other *Graph) bool {
	return slices.ContainsFunc(g.switches, func(n *Node) bool { return other.Has(n.GUID) })
}

// Pair returns the index of each map's baseline, or -1. A baseline goes to the map that shares the most with it.
func Pair(maps, baselines []*Graph) []int {
	type pair struct{ now, before, shared int }
	var pairs []pair
	for i, g := range maps {
		for j, baseline := range baselines {
			pairs = append(pairs, pair{i, j, g.Overlap(baseline)})
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.shared - a.shared })
	chosen := slices.Repeat([]int{-1}, len(maps))
	for _, p := range pairs {
		if p.shared > 0 && chosen[p.now] < 0 && !slices.Contains(chosen, p.before) {
			chosen[p.now] = p.before
		}
	}
	return chosen
}
