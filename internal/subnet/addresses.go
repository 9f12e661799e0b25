package subnet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A AddressedPort is a switch, as its port 0, or a port of another node, with its address.
type AddressedPort struct {
	PortID
	Address
}

func (h AddressedPort) lastLID() int { return int(h.LID) + 1<<min(h.LMC, 7) - 1 }

// samePort is true for the planes of a planarized port, which share one address by design.
func (h AddressedPort) samePort(other AddressedPort) bool {
	return h.PortGUID != 0 && h.PortGUID == other.PortGUID
}

func (m *Map) addressedPorts() []AddressedPort {
	var holders []AddressedPort
	for _, n := range m.Nodes {
		holders = append(holders, AddressedPort{PortID{GUID: n.GUID}, n.Address})
	}
	for end := range m.Ends() {
		holders = append(holders, AddressedPort{end.PortID, end.Address})
	}
	holders = slices.DeleteFunc(holders, func(h AddressedPort) bool { return h.Address == Address{} })
	slices.SortFunc(holders, func(a, b AddressedPort) int { return cmp.Or(cmp.Compare(a.LID, b.LID), a.Compare(b.PortID)) })
	return slices.Compact(holders)
}

// PortWithLID returns the port that has a LID.
func (m *Map) PortWithLID(lid ib.LID) (AddressedPort, bool) {
	for _, h := range m.addressedPorts() {
		if lid.Assigned() && h.LID <= lid && int(lid) <= h.lastLID() {
			return h, true
		}
	}
	return AddressedPort{}, false
}

// SharedLIDs returns each group of ports whose LIDs overlap.
func (m *Map) SharedLIDs() (clashes [][]AddressedPort) {
	holders := slices.DeleteFunc(m.addressedPorts(), func(h AddressedPort) bool { return !h.LID.Assigned() })
	for len(holders) > 0 {
		size, last := 1, holders[0].lastLID()
		for ; size < len(holders) && int(holders[size].LID) <= last; size++ {
			last = max(last, holders[size].lastLID())
		}
		if group := holders[:size]; slices.ContainsFunc(group[1:], func(h AddressedPort) bool { return !h.samePort(group[0]) }) {
			clashes = append(clashes, group)
		}
		holders = holders[size:]
	}
	return clashes
}

// SharedPortGUIDs returns each group of ports of different machines that have one GUID.
func (g *Graph) SharedPortGUIDs() (clashes [][]AddressedPort) {
	byGUID := map[ib.GUID][]AddressedPort{}
	holders := g.addressedPorts()
	for _, h := range holders {
		byGUID[h.PortGUID] = append(byGUID[h.PortGUID], h)
	}
	machine := func(h AddressedPort) ib.GUID { return cmp.Or(g.Node(h.GUID).SystemGUID, h.GUID) }
	for _, h := range holders {
		group := byGUID[h.PortGUID]
		if h.PortGUID != 0 && h == group[0] && slices.ContainsFunc(group, func(other AddressedPort) bool { return machine(other) != machine(h) }) {
			clashes = append(clashes, group)
		}
	}
	return clashes
}

// SharedPorts returns the ports that have more than one cable, which shows that two nodes have their GUID.
func (g *Graph) SharedPorts() (shared [][]Cable) {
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
