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
	noResponse absence = "no response"
	gone       absence = "gone"
)

// locate returns the nodes and cables that a finding is about, and adds those that are absent to the page.
func (d *pageData) locate(f finding.Finding) (nodes, cables []int) {
	var empty []subnet.PortID // ports on which no cable was found
	absent := pageNode{Name: "unknown"}
	for _, place := range f.At {
		switch port := subnet.PortID(place); {
		case !d.graph.Has(port.GUID):
			absent = pageNode{Name: escaped(f.Subject.Name), GUID: port.GUID}
		case port.Port == 0:
			nodes = append(nodes, d.nodeAt[port.GUID])
		case len(d.cablesAt[port]) == 0:
			empty = append(empty, port)
		default:
			cables = append(cables, d.cablesNamed(port, f.At)...)
		}
	}
	switch {
	case len(empty) == 0:
	case f.Subject.Class == finding.Node:
		absent.Tier = f.Subject.Tier
		node, added := d.addAbsentNode(absent, empty...)
		nodes, cables = append(nodes, node), append(cables, added...)
	case f.Subject.Class == finding.Cable && len(empty) == 2:
		lost := pageCable{Ends: [2]pageEnd{d.emptyEnd(empty[0]), d.emptyEnd(empty[1])}, Absent: d.absenceAt(empty...)}
		cables = append(cables, d.addCable(lost, empty...))
	case len(cables) == 0: // a port with nothing to draw; a moved cable is shown where it is now
		nodes = append(nodes, d.nodeAt[empty[0].GUID])
	}
	slices.Sort(cables)
	return nodes, slices.Compact(cables)
}

// cablesNamed chooses, of the cables that share a port, those whose other end is named too.
func (d *pageData) cablesNamed(port subnet.PortID, places []finding.Place) []int {
	all := d.cablesAt[port]
	if len(all) == 1 {
		return all
	}
	unnamed := func(e pageEnd) bool {
		return !slices.Contains(places, finding.Place{GUID: d.Nodes[e.Node].GUID, Port: e.Port})
	}
	named := slices.DeleteFunc(slices.Clone(all), func(at int) bool { return slices.ContainsFunc(d.Cables[at].Ends[:], unnamed) })
	if len(named) == 0 {
		return all
	}
	return named
}

// addUnreportedSilentPorts draws the silent ports that no finding mentions, as when the finding is ignored.
func (d *pageData) addUnreportedSilentPorts() {
	layout := sync.OnceValue(func() cabling.Layout { return cabling.NewLayout(d.graph) })
	for _, end := range d.graph.Silent {
		if d.graph.Has(end.GUID) && len(d.cablesAt[end.PortID]) == 0 {
			d.addAbsentNode(pageNode{Name: "unknown", Tier: layout().TierBeyond(end.PortID)}, end.PortID)
		}
	}
}

func (d *pageData) addAbsentNode(n pageNode, ports ...subnet.PortID) (node int, cables []int) {
	n.Absent = d.absenceAt(ports...)
	node = d.addNode(n)
	for _, port := range ports {
		cables = append(cables, d.addCable(pageCable{Ends: [2]pageEnd{d.emptyEnd(port), {Node: node}}, Absent: d.absenceAt(port)}, port))
	}
	return node, cables
}

func (d *pageData) absenceAt(ports ...subnet.PortID) absence {
	if slices.ContainsFunc(ports, func(port subnet.PortID) bool { return d.silentAt[port] != nil }) {
		return noResponse
	}
	return gone
}

func (d *pageData) emptyEnd(port subnet.PortID) pageEnd {
	if end := d.silentAt[port]; end != nil {
		return d.end(end)
	}
	return d.end(&subnet.End{PortID: port})
}
