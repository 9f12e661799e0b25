package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Holder is a switch, as its port 0, or a port of another node, with its address.
type Holder struct {
	PortID
	Address
}

func (h Holder) lastLID() int { return int(h.LID) + 1<<min(h.LMC, 7) - 1 }

// samePort is true for the planes of a planarized port, which share one address by design.
func (h Holder) samePort(other Holder) bool {
	return h.PortGUID != 0 && h.PortGUID == other.PortGUID
}

func (m *Map) holders() []Holder {
	var holders []Holder
	for _, n := range m.Nodes {
		holders = append(holders, Holder{PortID{GUID: n.GUID}, n.Address})
	}
	for end := range m.Ends() {
		holders = append(holders, Holder{end.PortID, end.Address})
	}
	holders = slices.DeleteFunc(holders, func(h Holder) bool { return h.Address == Address{} })
	slices.SortFunc(holders, func(a, b Holder) int { return cmp.Or(cmp.Compare(a.LID, b.LID), a.Compare(b.PortID)) })
	return slices.Compact(holders)
}

// HolderOf returns the port that has a LID.
func (m *Map) HolderOf(lid ib.LID) (Holder, bool) {
	for _, h := range m.holders() {
		if lid.Assigned() && h.LID <= lid && int(lid) <= h.lastLID() {
			return h, true
		}
	}
	return Holder{}, false
}

// SharedLIDs returns each group of ports whose LIDs overlap.
func (m *Map) SharedLIDs() (clashes [][]Holder) {
	holders := slices.DeleteFunc(m.holders(), func(h Holder) bool { return !h.LID.Assigned() })
	for len(holders) > 0 {
		size, last := 1, holders[0].lastLID()
		for ; size < len(holders) && int(holders[size].LID) <= last; size++ {
			last = max(last, holders[size].lastLID())
		}
		if group := holders[:size]; slices.ContainsFunc(group[1:], func(h Holder) bool { return !h.samePort(group[0]) }) {
			clashes = append(clashes, group)
		}
		holders = holders[size:]
	}
	return clashes
}

// SharedPortGUIDs returns each group of ports of different machines that have one GUID.
func (g *Graph) SharedPortGUIDs() (clashes [][]Holder) {
	byGUID := map[ib.GUID][]Holder{}
	holders := g.holders()
	for _, h := range holders {
		byGUID[h.PortGUID] = append(byGUID[h.PortGUID], h)
	}
	machine := func(h Holder) ib.GUID { return cmp.Or(g.Node(h.GUID).SystemGUID, h.GUID) }
	for _, h := range holders {
		group := byGUID[h.PortGUID]
		if h.PortGUID != 0 && h == group[0] && slices.ContainsFunc(group, func(other Holder) bool { return machine(other) != machine(h) }) {
			clashes = append(clashes, group)
		}
	}
	return clashes
}

// SharedSockets returns the ports that have more than one cable, which shows that two nodes have their GUID.
func (g *Graph) SharedSockets() (shared [][]Cable) {
	for _, n := range g.Nodes {
		for cables := g.cables[n.GUID]; len(cables) > 0; {
			size := 1
			for size < len(cables) && cables[size].Near.Port == cables[0].Near.Port {
				size++
			}
			if size > 1 {
				shared = append(shared, cables[:size])
			}
			cables = cables[size:]
		}
	}
	return shared
}
