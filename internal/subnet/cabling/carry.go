package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

// toCarry returns what the next baseline must keep of this one, or nil.
func (p *pass) toCarry() *subnet.Carried {
	carried, listed, missingNames := &subnet.Carried{}, map[ib.GUID]bool{}, map[string]bool{}
	for i, now := range p.counterparts {
		was := &p.baseline.Links[i]
		if now != nil && !hasSlowed(was, now) && !hasLostItsRate(was, now) {
			continue
		}
		carried.Links = append(carried.Links, p.asCarried(was))
		for _, end := range was.Ends() {
			if !p.Has(end.GUID) && !listed[end.GUID] {
				n := p.baseline.Node(end.GUID)
				listed[n.GUID], missingNames[n.Description] = true, n.Host != ""
				carried.Nodes = append(carried.Nodes, *n)
			}
		}
	}
	// A missing HCA's successor on another port is not learned, so that it can still be moved to the right one.
	isMisplaced := func(l *subnet.Link) bool {
		isSuccessor := missingNames[p.Node(l.B.GUID).Description]
		return p.misplaced[l] || p.isNew(l) && (isSuccessor || p.hasDuplicate(l) || p.belongsElsewhere(l))
	}
	for _, l := range p.linksWhere(isMisplaced) {
		carried.Misplaced = append(carried.Misplaced, l.A.PortID)
	}
	if !sm.IsAsGood(p.baseline.SMs, p.SMs) {
		carried.SMs = p.baseline.SMs
	}
	if len(carried.Links)+len(carried.Misplaced)+len(carried.SMs) == 0 {
		return nil
	}
	return carried
}

// asCarried leaves out the states, which are no longer current. It keeps the counters, unless a port now has another cable.
func (p *pass) asCarried(was *subnet.Link) subnet.Link {
	l := subnet.Link{A: was.A.Bare(), B: was.B.Bare(), Width: was.Width, Speed: was.Speed}
	l.A.State, l.B.State = 0, 0
	_, aIsTaken := p.CableAt(l.A.PortID)
	_, bIsTaken := p.CableAt(l.B.PortID)
	if !aIsTaken && !bIsTaken {
		l.A.Errors, l.B.Errors = was.A.Errors, was.B.Errors
	}
	return l
}

// hasLostItsRate is true if a sweep crossed a cable, and could not read the rate that the baseline knows.
func hasLostItsRate(was, now *subnet.Link) bool {
	_, knownBefore := was.Rate()
	_, known := now.Rate()
	return knownBefore && !known
}

// belongsElsewhere reports whether a cable has a port or a switch of another subnet's baseline.
func (p *pass) belongsElsewhere(l *subnet.Link) bool {
	return slices.ContainsFunc(p.others, func(g *subnet.Graph) bool { return hasPort(g, l.A.PortID) || hasPort(g, l.B.PortID) })
}

// hasPort takes the number zero for the node.
func hasPort(g *subnet.Graph, port subnet.PortID) bool {
	_, cabled := g.CableAt(port)
	return cabled || g.Has(port.GUID) && (port.Port == 0 || g.IsSwitch(port.GUID))
}
