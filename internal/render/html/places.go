package html

import (
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
)

// An absence says why something is drawn although the sweep did not find it.
type absence string

const (
	noAnswer absence = "no answer"
	gone     absence = "gone"
)

// locate returns the nodes and cables that a finding is about, and adds those that are absent to the atlas.
func (a *atlas) locate(f finding.Finding) (nodes, cables []int) {
	var empty []subnet.PortID // ports in which no cable was found
	stranger := atlasNode{Name: "unknown"}
	for _, place := range f.At {
		switch s := subnet.PortID(place); {
		case !a.graph.Has(s.GUID):
			stranger = atlasNode{Name: shown(f.Subject.Name), GUID: s.GUID}
		case s.Port == 0:
			nodes = append(nodes, a.nodeAt[s.GUID])
		case len(a.cablesAt[s]) == 0:
			empty = append(empty, s)
		default:
			cables = append(cables, a.cablesMeant(s, f.At)...)
		}
	}
	switch {
	case len(empty) == 0:
	case f.Subject.Class == finding.Node:
		stranger.Tier = f.Subject.Tier
		node, leads := a.addAbsentNode(stranger, empty...)
		nodes, cables = append(nodes, node), append(cables, leads...)
	case f.Subject.Class == finding.Cable && len(empty) == 2:
		lost := atlasCable{Ends: [2]atlasEnd{a.emptyEnd(empty[0]), a.emptyEnd(empty[1])}, Absent: a.absenceAt(empty...)}
		cables = append(cables, a.addCable(lost, empty...))
	case len(cables) == 0: // a port with nothing to draw; a moved cable is shown where it is now
		nodes = append(nodes, a.nodeAt[empty[0].GUID])
	}
	slices.Sort(cables)
	return nodes, slices.Compact(cables)
}

// cablesMeant chooses, of the cables that share a socket, those whose other end is named too.
func (a *atlas) cablesMeant(s subnet.PortID, places []finding.Place) []int {
	all := a.cablesAt[s]
	if len(all) == 1 {
		return all
	}
	unnamed := func(e atlasEnd) bool {
		return !slices.Contains(places, finding.Place{GUID: a.Nodes[e.Node].GUID, Port: e.Port})
	}
	meant := slices.DeleteFunc(slices.Clone(all), func(at int) bool { return slices.ContainsFunc(a.Cables[at].Ends[:], unnamed) })
	if len(meant) == 0 {
		return all
	}
	return meant
}

// addUnexplainedSilence draws the silent ports of which no finding speaks, as when it is ignored.
func (a *atlas) addUnexplainedSilence() {
	layout := sync.OnceValue(func() cabling.Layout { return cabling.NewLayout(a.graph) })
	for _, end := range a.graph.Silent {
		if a.graph.Has(end.GUID) && len(a.cablesAt[end.PortID]) == 0 {
			a.addAbsentNode(atlasNode{Name: "unknown", Tier: layout().TierBeyond(end.PortID)}, end.PortID)
		}
	}
}

func (a *atlas) addAbsentNode(n atlasNode, ports ...subnet.PortID) (node int, cables []int) {
	n.Absent = a.absenceAt(ports...)
	node = a.addNode(n)
	for _, s := range ports {
		cables = append(cables, a.addCable(atlasCable{Ends: [2]atlasEnd{a.emptyEnd(s), {Node: node}}, Absent: a.absenceAt(s)}, s))
	}
	return node, cables
}

func (a *atlas) absenceAt(ports ...subnet.PortID) absence {
	if slices.ContainsFunc(ports, func(s subnet.PortID) bool { return a.silentAt[s] != nil }) {
		return noAnswer
	}
	return gone
}

func (a *atlas) emptyEnd(s subnet.PortID) atlasEnd {
	if end := a.silentAt[s]; end != nil {
		return a.end(end)
	}
	return a.end(&subnet.End{PortID: s})
}
