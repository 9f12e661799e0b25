package html

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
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
	switch about, _, _ := strings.Cut(string(f.ID), "-"); {
	case len(empty) == 0:
	case about == "node", about == "neighbour":
		node, leads := a.addAbsentNode(stranger, empty...)
		nodes, cables = append(nodes, node), append(cables, leads...)
	case about == "cable" && len(empty) == 2:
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
	for _, end := range a.graph.Silent {
		if a.graph.Has(end.GUID) && len(a.cablesAt[end.PortID]) == 0 {
			a.addAbsentNode(atlasNode{Name: "unknown"}, end.PortID)
		}
	}
}

func (a *atlas) addAbsentNode(n atlasNode, ports ...subnet.PortID) (node int, cables []int) {
	n.Absent, n.Tier = a.absenceAt(ports...), a.tierBeyond(ports)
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

// tierBeyond guesses the tier of what was on some ports, from what is on the ports next to them.
func (a *atlas) tierBeyond(ports []subnet.PortID) int {
	const mostOfAHost = 2
	own := a.Nodes[a.nodeAt[ports[0].GUID]].Tier
	if own == 0 || own == 1 && len(ports) == 1 { // a host's leaf, or a leaf's host
		return 1 - own
	}
	likeliest, votes := own+1, map[int]float64{}
	for _, s := range ports {
		for _, c := range a.graph.Cables(s.GUID) {
			tier, distance := a.Nodes[a.nodeAt[c.Far.GUID]].Tier, float64(c.Near.Port)-float64(s.Port)
			if tier > 0 || len(ports) <= mostOfAHost {
				votes[tier] += 1 / (distance * distance)
			}
			if votes[tier] > votes[likeliest] {
				likeliest = tier
			}
		}
	}
	return likeliest
}
