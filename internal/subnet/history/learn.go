package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// Learn makes a sweep, with what it carries of the old baseline, the new baseline. The old one may be nil.
func (s *Subnet) Learn(g, old *subnet.Graph, carried *subnet.Carried, run Run, state *State) {
	swept := *g.Map
	swept.Carried = carried
	next := swept.AsBaseline()
	old = cmp.Or(old, s.Graph())
	next = &subnet.Map{Nodes: next.Nodes, Links: next.Links, SMs: next.SMs, ByPortGUID: next.ByPortGUID}
	if sweep := g.Sweep; g.IsDated() {
		next.Sweep = &subnet.Sweep{Port: sweep.Port, From: sweep.From, Time: sweep.Time, Finished: true}
	}
	for i := range next.Nodes {
		n := &next.Nodes[i]
		n.StoppedResponding, n.Vendor, n.Forwarding = false, subnet.Vendor{}, nil
		// An HCA has its factory description while its host boots.
		if was := old.Node(n.GUID); n.Description == "" || was.Host != "" && g.Node(n.GUID).Host == "" {
			n.Description = was.Description
		}
	}
	learned := subnet.NewGraph(next)
	misplaced := slices.DeleteFunc(slices.Clone(g.Links), func(l subnet.Link) bool { return learned.Counterpart(&l) != nil })
	for _, links := range [][]subnet.Link{next.Links, misplaced} {
		for i := range links {
			s.keepReadings(&links[i], s.lastReading(old, &links[i]), g, run.Stale)
		}
	}
	s.Baseline, s.graph, s.Misplaced, s.misplaced = next, learned, misplaced, nil
	if !run.Stale {
		s.Read = state.Clock
		s.recordInactive(g, state.Clock)
	}
	s.forget(state)
}

func (s *Subnet) recordInactive(g *subnet.Graph, now time.Duration) {
	for _, p := range s.Ports {
		if c, cabled := g.CableAt(p.PortID); !cabled || c.IsUsable() {
			p.Inactive = nil
		}
	}
	for i := range g.Links {
		if l := &g.Links[i]; !l.IsUsable() {
			p := s.port(l.A.PortID)
			p.Inactive = cmp.Or(p.Inactive, &now)
		}
	}
}

// keepReadings gives a cable its newest readings. was may be nil.
func (s *Subnet) keepReadings(l, was *subnet.Link, g *subnet.Graph, stale bool) {
	now := g.Counterpart(l)
	for _, end := range l.Ends() {
		if _, taken := g.CableAt(end.PortID); taken && now == nil { // its port counts another cable's errors
			was = nil
		}
	}
	usable := now != nil && now.IsUsable()
	read := now
	if !usable || stale {
		read = nil
	}
	for _, end := range l.Ends() {
		probes := end.Probes
		*end = end.Bare()
		end.Registers = registersToKeep(end.PortID, read, was)
		if probes.Lossy() { // so that the next sweep probes it again
			end.Probes = probes
		}
		if usable && !stale {
			end.Errors = now.From(end.PortID).Near.Errors
		}
		if end.Errors != nil {
			s.recordReading(end)
			continue
		}
		if was == nil {
			continue
		}
		end.Errors = was.From(end.PortID).Near.Errors
		if end.Errors != nil && !stale {
			p := s.port(end.PortID)
			p.Read, p.Down = new(s.readAt(end.PortID)), p.Down || !usable
		}
	}
}

func (s *Subnet) recordReading(end *subnet.End) {
	if p := s.index()[end.PortID]; p != nil {
		p.Read, p.Down = nil, false
		p.Saturated = slices.DeleteFunc(p.Saturated, func(name string) bool { return !slices.Contains(saturatedAt(end), name) })
	}
}

func saturatedAt(end *subnet.End) (names []string) {
	for _, c := range end.Errors.Saturated() {
		names = append(names, c.Name)
	}
	return names
}

// forget deletes the growth that can no longer raise an alarm, and the ports of which nothing is left to say.
func (s *Subnet) forget(state *State) {
	horizon, inUse := state.Clock-state.Keep, map[subnet.PortID]bool{}
	for _, m := range []*subnet.Map{s.Baseline, {Links: s.Misplaced}} {
		for end := range m.Ends() {
			inUse[end.PortID], inUse[subnet.PortID{GUID: end.GUID}] = true, true
		}
	}
	for _, p := range s.Ports {
		for name, growth := range p.Rises {
			p.Rises[name] = state.stillNeeded(name, growth)
		}
		p.PoorBER = s.Episode(p.PortID, horizon)
		p.Reboots = slices.DeleteFunc(p.Reboots, func(r link.Rise) bool { return r.To < state.Clock-maxReboots.Per })
		maps.DeleteFunc(p.Rises, func(_ string, growth link.Growth) bool { return len(growth) == 0 })
	}
	s.Ports, s.ports = slices.DeleteFunc(s.Ports, func(p *Port) bool {
		if p.Unusual { // which may be a switch's port that has no link
			return !inUse[p.PortID] && !s.Graph().IsSwitch(p.GUID)
		}
		return p.Read == nil && p.Inactive == nil && p.PoorBER == nil && len(p.Rises)+len(p.Reboots)+len(p.Saturated) == 0 || !inUse[p.PortID]
	}), nil
}
