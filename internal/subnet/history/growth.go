package history

import (
	"cmp"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// Observe records how the counters have risen since their last reading.
func (s *Subnet) Observe(g *subnet.Graph, run Run, state *State) {
	if run.Stale {
		return
	}
	now := state.Clock
	for i := range g.Links {
		l := &g.Links[i]
		was := s.lastReading(s.Graph(), l)
		host := cmp.Or(s.Graph().HostOf(l.B.GUID), g.HostOf(l.B.GUID))
		if !l.IsUsable() || host != "" && run.Policy.ExpectDown.Has(host) {
			continue
		}
		a, b := s.risesAt(&l.A, was), s.risesAt(&l.B, was)
		wentDown := a[ib.LinkDowned]+b[ib.LinkDowned] > 0
		s.observeBER(l, was, wentDown, run, now)
		losses := link.Rise{From: s.readAt(l.A.PortID), To: now, Count: a[ib.LinkDowned], Uncertain: true}
		if !g.IsSwitch(l.B.GUID) && link.HostRebooted(losses.Count, b[ib.LinkDowned], l.B.Errors[ib.LinkDowned], now-losses.From) {
			s.addReboot(l.A.PortID, losses)
			continue
		}
		s.addRises(l.A.PortID, a, wentDown, state)
		s.addRises(l.B.PortID, b, wentDown, state)
	}
}

// lastReading returns a cable as it was last read, or nil.
func (s *Subnet) lastReading(baseline *subnet.Graph, l *subnet.Link) *subnet.Link {
	if s.misplaced == nil {
		s.misplaced = subnet.NewGraph(&subnet.Map{Links: s.Misplaced})
	}
	return cmp.Or(baseline.Counterpart(l), s.misplaced.Counterpart(l))
}

// maxReboots allows for eight reboots a day. Beyond that, the link losses count as flaps.
var maxReboots = policy.Limit{Count: 24, Per: 24 * time.Hour}

func (s *Subnet) addReboot(id subnet.PortID, losses link.Rise) {
	p := s.port(id)
	p.Reboots = p.Reboots.Add(losses)
	if p.Reboots.Exceeds(maxReboots, losses.To) {
		p.add(ib.LinkDowned, losses)
	}
}

func (p *Port) add(counter string, rise link.Rise) {
	if p.Rises == nil {
		p.Rises = map[string]link.Growth{}
	}
	p.Rises[counter] = p.Rises[counter].Add(rise)
}

func (s *Subnet) readAt(id subnet.PortID) time.Duration { return *cmp.Or(s.Port(id).Read, &s.Read) }

// risesAt is empty unless the end has been read twice.
func (s *Subnet) risesAt(e *subnet.End, was *subnet.Link) (rises map[string]uint64) {
	if was == nil || was.From(e.PortID).Near.Errors == nil || len(e.Errors) == 0 {
		return nil
	}
	before := was.From(e.PortID).Near.Errors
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
func (s *Subnet) addRises(id subnet.PortID, rises map[string]uint64, wentDown bool, state *State) {
	if len(rises) == 0 {
		return
	}
	seenDown := s.Port(id).Down
	for _, c := range ib.ErrorCounters() {
		count := rises[c.Name]
		if seenDown {
			count -= min(count, link.TrainingAllowance(c))
		}
		if count == 0 || len(state.Limits[c.Name]) == 0 || wentDown && link.RisesWithLinkLoss(c) {
			continue
		}
		s.port(id).add(c.Name, link.Rise{From: s.readAt(id), To: state.Clock, Count: count})
	}
}
