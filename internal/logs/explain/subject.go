package explain

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

const (
	// quietSpell ends an incident. A firmware command may take a minute to time out.
	quietSpell   = 150 * time.Second
	longestProbe = 10 * time.Minute
)

// A subject is a device, a peer or a layer, on one host.
type subject struct {
	evidence
	order int
	name  string
	host  *hostState

	// Of a PCI device.
	address   string
	isAdapter bool
	driver    string // of another device, if the log shows it
	started   *logs.Record
	closed    []*incident // since the driver last started
	parked    *incident   // what was open at that start, and may yet go on

	open   *incident
	latest *incident // the open one, or what the last was filed as
}

// teach gives a message its subject's evidence, and lets it be judged by that and add to it.
func (s *subject) teach(m *message) {
	s.machine = s.host.machine
	if s.started != nil && m.outcome == ProbeFailed {
		gap, timed := m.Since(*s.started)
		s.running = timed && gap > longestProbe
	}
	m.evidence = s.evidence
	if m.entry.judge != nil {
		m.outcome = m.entry.judge(m.match)
	}
	if m.entry.learn != nil {
		m.entry.learn(m.match, &s.evidence)
		m.evidence = s.evidence
	}
}

// endsIncident reports whether a message lies beyond the subject's open incident.
func (s *subject) endsIncident(m *message) bool {
	// A job's layer words one failure in several ways.
	reworded := m.entry.outcome == s.open.outcome && s.open.outcome.Scope == finding.Elsewhere && s.open.outcome != mpiMisused
	fresh := m.entry.role == trigger && !s.resetting && !s.stalled && !reworded && s.open.find(m) < 0
	return fresh || !s.isRecent(m)
}

// isRecent reports whether no quiet spell lies between the subject's latest incident and a message.
func (s *subject) isRecent(m *message) bool {
	if s.latest == nil {
		return false
	}
	if m.Date != "" && m.Date == s.latest.last.Date { // as in a flood, where parsing dates would be most of the work
		return true
	}
	gap, known := m.Since(s.latest.last)
	return !known || gap.Abs() <= quietSpell
}

// isBeside reports whether the subject's open incident alarms, and went on at the moment of a message.
func (s *subject) isBeside(m *message) bool {
	const moment, fewLines = 3 * time.Second, 3
	if s == nil || s.open == nil || !s.open.outcome.Alarms() {
		return false
	}
	if gap, known := m.Since(s.open.last); known {
		return gap.Abs() <= moment
	}
	return m.Line-s.open.last.Line <= fewLines
}

// restart makes the device's incidents history. One on the bus, or a reset, is
// kept aside: the start may fail because of the first, or be part of the second.
func (a *Analysis) restart(s *subject, m *message) {
	a.unpark(s)
	if s.open != nil && s.open.outcome.Alarms() && (s.resetting || s.open.first().layer.kind == platform) && s.open.precedes(m) {
		s.parked, s.open, s.latest = s.open, nil, nil
	} else if s.open != nil {
		a.close(s)
	}
	for _, i := range s.closed {
		i.retried = i.retried || i.precedes(m)
	}
	s.closed, s.started = nil, &m.Record
	s.evidence = evidence{virtual: s.virtual}
}

// precedes is false in a log that runs backwards, as from journalctl -r. An uptime starts over at each boot.
func (i *incident) precedes(m *message) bool {
	gap, timed := m.Since(i.last)
	return !timed || gap >= 0 || m.Date == ""
}

// resume joins the open incident to the parked one, if it tells how that ended.
func (a *Analysis) resume(s *subject, m *message) {
	if s.parked == nil || !slices.Contains([]*finding.Kind{ProbeFailed, adapterRecovered, firmwareStopped}, s.open.outcome) {
		return
	}
	if gap, timed := m.Since(s.parked.last); timed && gap.Abs() > quietSpell {
		return
	}
	for _, l := range s.open.lines {
		s.parked.continueWith(l.message)
		a.archive.addLine(s.parked, l)
	}
	a.archive.release(s.open)
	s.open, s.latest, s.parked = s.parked, s.parked, nil
}

func (a *Analysis) unpark(s *subject) {
	if s.parked != nil {
		if filed := a.archive.file(s.parked); filed != nil && !slices.Contains(s.closed, filed) {
			filed.retried = true
		}
		s.parked = nil
	}
}
