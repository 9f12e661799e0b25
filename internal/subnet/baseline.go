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

// AsBaseline returns the map with its recorded nodes and cables in place of its silent ports.
func (m *Map) AsBaseline() *Map {
	whole := m.withRecorded()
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
