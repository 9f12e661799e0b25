package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// A Subnet is the history of one subnet.
type Subnet struct {
	// Baseline is the subnet at its best. Each end of a cable has the last reading of its counters.
	Baseline *subnet.Map   `json:"baseline"`
	Read     time.Duration `json:"read"` // when those readings were taken
	// Ports has only those about which there is more to say, so that a healthy subnet's history does not grow.
	Ports []*Port `json:"ports,omitempty"`

	graph *subnet.Graph
	ports map[subnet.PortID]*Port
}

// A Port is the history of one port, or with the number zero of a node.
type Port struct {
	subnet.PortID
	Read  *time.Duration         `json:"read,omitempty"` // if its reading is older than the others
	Down  bool                   `json:"down,omitempty"` // its link has been seen down since that reading
	Rises map[string]link.Growth `json:"rises,omitempty"`

	// These have been accepted: the counters that were saturated, and a width or a number of uplinks below that of its peers.
	Saturated []string `json:"saturated,omitempty"`
	Unusual   bool     `json:"unusual,omitempty"`
}

// NewSubnet returns the history of a subnet that has not been seen before.
func NewSubnet() *Subnet { return &Subnet{Baseline: &subnet.Map{}} }

func (s *Subnet) isDamaged() bool {
	return s == nil || s.Baseline == nil || slices.ContainsFunc(s.Ports, func(p *Port) bool {
		return p == nil || slices.ContainsFunc(slices.Collect(maps.Values(p.Rises)), func(g link.Growth) bool { return len(g) > link.MaxRises })
	})
}

// Graph is the baseline with its indexes.
func (s *Subnet) Graph() *subnet.Graph {
	if s.graph == nil {
		s.graph = subnet.NewGraph(s.Baseline)
	}
	return s.graph
}

// Port returns a copy of a port's history. A nil subnet has none.
func (s *Subnet) Port(id subnet.PortID) Port {
	if s == nil || s.index()[id] == nil {
		return Port{}
	}
	return *s.ports[id]
}

func (s *Subnet) index() map[subnet.PortID]*Port {
	if s.ports == nil {
		s.ports = make(map[subnet.PortID]*Port, len(s.Ports))
		for _, p := range s.Ports {
			s.ports[p.PortID] = p
		}
	}
	return s.ports
}

func (s *Subnet) port(id subnet.PortID) *Port {
	if s.index()[id] == nil {
		s.ports[id] = &Port{PortID: id}
		s.Ports = append(s.Ports, s.ports[id])
	}
	return s.ports[id]
}

// Observe records how the counters have risen since their last reading.
func (s *Subnet) Observe(g *subnet.Graph, run Run, now time.Duration) {
	if run.Stale {
		return
	}
	for i := range g.Links {
		l := &g.Links[i]
		was := s.Graph().Counterpart(l)
		host := cmp.Or(s.Graph().HostOf(l.B.GUID), g.HostOf(l.B.GUID))
		if was == nil || !l.IsUsable() || host != "" && run.Policy.ExpectDown.Has(host) {
			continue
		}
		a, b := s.risesAt(&l.A, was), s.risesAt(&l.B, was)
		span := now - s.readAt(l.A.PortID)
		rebooted := !g.IsSwitch(l.B.GUID) && link.HostRebooted(a[ib.LinkDowned], b[ib.LinkDowned], span)
		if !rebooted {
			wentDown := a[ib.LinkDowned]+b[ib.LinkDowned] > 0
			s.addRises(l.A.PortID, a, wentDown, run, now)
			s.addRises(l.B.PortID, b, wentDown, run, now)
		}
	}
}

func (s *Subnet) readAt(id subnet.PortID) time.Duration { return *cmp.Or(s.Port(id).Read, &s.Read) }

// risesAt is empty unless the end has been read twice.
func (s *Subnet) risesAt(e *subnet.End, was *subnet.Link) (rises map[string]uint64) {
	before := was.From(e.PortID).Near.Errors
	if before == nil || len(e.Errors) == 0 {
		return nil
	}
	rises = map[string]uint64{}
	for _, c := range ib.ErrorCounters() {
		rise, reset := link.RiseOf(c, before[c.Name], e.Errors[c.Name])
		if reset { // the node may have restarted, and its link then trained
			rise -= min(rise, link.TrainingAllowance(c))
		}
		rises[c.Name] = rise
	}
	return rises
}

// addRises leaves out what a link counts as it goes down and comes up. An outage that was reported as such is no flap.
func (s *Subnet) addRises(id subnet.PortID, rises map[string]uint64, wentDown bool, run Run, now time.Duration) {
	if len(rises) == 0 {
		return
	}
	seenDown := s.Port(id).Down
	for _, c := range ib.ErrorCounters() {
		count := rises[c.Name]
		if seenDown {
			count -= min(count, link.TrainingAllowance(c))
		}
		if count == 0 || !run.Policy.Watches(c.Name) || wentDown && link.RisesWithLinkLoss(c) {
			continue
		}
		p := s.port(id)
		if p.Rises == nil {
			p.Rises = map[string]link.Growth{}
		}
		p.Rises[c.Name] = p.Rises[c.Name].Add(link.Rise{From: s.readAt(id), To: now, Count: count})
	}
}

// Learn makes a sweep, with what it carries of the old baseline, the new baseline.
func (s *Subnet) Learn(g *subnet.Graph, carried *subnet.Carried, run Run, state *State) {
	swept := *g.Map
	swept.Carried = carried
	next, old := swept.AsBaseline(), s.Graph()
	next = &subnet.Map{Nodes: next.Nodes, Links: next.Links, SMs: next.SMs, ByPortGUID: next.ByPortGUID}
	if sweep := g.Sweep; sweep != nil {
		next.Sweep = &subnet.Sweep{Port: sweep.Port, From: sweep.From, Time: sweep.Time, Finished: true}
	}
	for i := range next.Nodes {
		n := &next.Nodes[i]
		n.StoppedResponding = false
		// An HCA has its factory description while its host boots.
		if was := old.Node(n.GUID); n.Description == "" || was.Host != "" && g.Node(n.GUID).Host == "" {
			n.Description = was.Description
		}
	}
	for i := range next.Links {
		l := &next.Links[i]
		s.keepReadings(l, old.Counterpart(l), g.Counterpart(l), run.Stale)
	}
	s.Baseline, s.graph = next, nil
	if !run.Stale {
		s.Read = state.Clock
	}
	s.forget(run, state)
}

// keepReadings gives a cable of the baseline its newest readings. was and now may be nil.
func (s *Subnet) keepReadings(l, was, now *subnet.Link, stale bool) {
	usable := now != nil && now.IsUsable()
	for _, end := range l.Ends() {
		probes := end.Probes
		*end = end.Bare()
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
func (s *Subnet) forget(run Run, state *State) {
	horizon := state.Clock - state.Keep
	for _, p := range s.Ports {
		for name, growth := range p.Rises {
			oldest := state.Clock - run.Policy.PeriodOf(name)
			if severity, _ := growth.Judge(run.Policy, name, horizon); severity != finding.Note {
				oldest -= state.Keep
			}
			p.Rises[name] = slices.DeleteFunc(growth, func(r link.Rise) bool { return r.To < oldest })
		}
		maps.DeleteFunc(p.Rises, func(_ string, growth link.Growth) bool { return len(growth) == 0 })
	}
	s.Ports, s.ports = slices.DeleteFunc(s.Ports, func(p *Port) bool {
		return p.Read == nil && len(p.Rises)+len(p.Saturated) == 0 && !p.Unusual || !s.Graph().Has(p.GUID)
	}), nil
}

// Accept records as intended the saturated counters of the baseline, and the places that differ from their peers.
func (s *Subnet) Accept(unusual []subnet.PortID) {
	for end := range s.Baseline.Ends() {
		if names := saturatedAt(end); names != nil {
			s.port(end.PortID).Saturated = names
		}
	}
	for _, id := range unusual {
		s.port(id).Unusual = true
	}
}
