package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

const (
	// quietSpell ends an incident. A firmware command may take a minute to time out.
	quietSpell   = 150 * time.Second
	longestProbe = 10 * time.Minute
	// These bound memory on a log that is all errors.
	mostIncidents = 2000
	mostSubjects  = 50_000
)

// An Analysis reads a log record by record, and tells what happened.
type Analysis struct {
	hostCPUs  fact.Of[int]
	subjects  map[subjectKey]*subject
	incidents []*incident // closed ones, each standing for its repeats
	folded    map[signature]*incident
	lastHost  string
	records   int
	overflow  int
}

// A subjectKey names a device in a log that may mix hosts. The empty name
// stands for the host itself.
type subjectKey struct{ host, name string }

type subject struct {
	evidence
	open      *incident
	started   *message
	closed    map[*incident]bool // since the driver last started
	lastReset *subject           // of a host: its card that was reset last
}

// NewAnalysis starts on a log. The facts of its host, if any, help to rank causes.
func NewAnalysis(facts *host.Facts) *Analysis {
	a := &Analysis{subjects: map[subjectKey]*subject{}, folded: map[signature]*incident{}}
	if facts != nil {
		a.hostCPUs = facts.PossibleCPUs
	}
	return a
}

// OfHost analyses the log among a host's facts.
func OfHost(facts *host.Facts) *Analysis {
	a := NewAnalysis(facts)
	log, _ := facts.Log.Get()
	for _, record := range log.Records {
		a.Add(record)
	}
	a.overflow += log.Dropped
	return a
}

var cpuCount = lazy.Compile(`\bAllowing (\d{1,5}) CPUs`)

// Add takes the log's next record.
func (a *Analysis) Add(r logs.Record) {
	a.records++
	if len(a.subjects) >= mostSubjects {
		a.overflow++
		return
	}
	r.Host = cmp.Or(r.Host, a.lastHost) // wrapping may have parted a line from its stamp
	a.lastHost = r.Host
	machine := a.subject(r.Host, "")
	if g := cpuCount().FindStringSubmatch(r.Text); g != nil {
		machine.possibleCPUs = fact.From(strconv.Atoi(g[1]))
	}
	m, ok := parse(r)
	if !ok {
		return
	}
	e, groups := classify(m)
	if e == nil {
		return
	}
	if e.role == aside && m.device == "" {
		e.teach(groups, &machine.evidence)
		return
	}

	name := cmp.Or(m.device, m.driver)
	s := a.subject(r.Host, name)
	if m.device == "" && e == &unknownError && machine.lastReset != nil && machine.lastReset.isResetting(m) {
		s = machine.lastReset // the layers above fail too, and do not name the card
	}
	s.possibleCPUs, s.driverYear = cmp.Or(machine.possibleCPUs, a.hostCPUs), machine.driverYear
	if s.open != nil && s.endsIncident(e, m) {
		a.close(s)
	}
	e.teach(groups, &s.evidence)
	if s.started != nil {
		gap, timed := m.Since(s.started.Record)
		s.running = timed && gap > longestProbe
	}
	if s.resetting {
		machine.lastReset = s
	}
	switch {
	case e.role == aside:
	case e.role == restart:
		for i := range s.closed {
			gap, timed := m.Since(i.last.Record)
			backwards := timed && gap < 0 && m.Date != "" // as from journalctl -r; an uptime starts over at each boot
			i.retried = i.retried || !backwards
		}
		clear(s.closed)
		s.started = &m
	case e.role == harmless && !s.resetting:
		a.file(a.newIncident(name, m).with(e, match{groups, s.evidence}, m))
	default:
		if s.open == nil {
			s.open = a.newIncident(name, m)
		}
		s.open.with(e, match{groups, s.evidence}, m)
		if e.role == finale {
			a.close(s)
		}
	}
}

func (e *entry) teach(groups []string, into *evidence) {
	if e.learn != nil {
		e.learn(match{groups: groups}, into)
	}
}

func (a *Analysis) subject(host, name string) *subject {
	key := subjectKey{host, name}
	if a.subjects[key] == nil {
		a.subjects[key] = &subject{closed: map[*incident]bool{}}
	}
	return a.subjects[key]
}

// endsIncident reports whether a message lies beyond the subject's open incident.
func (s *subject) endsIncident(e *entry, m message) bool {
	return e.role == restart || e.role == trigger && !s.resetting || s.quietUntil(m)
}

func (s *subject) quietUntil(m message) bool {
	gap, known := m.Since(s.open.last.Record)
	return known && gap.Abs() > quietSpell
}

func (s *subject) isResetting(at message) bool {
	return s.resetting && s.open != nil && !s.quietUntil(at)
}

func (a *Analysis) newIncident(name string, m message) *incident {
	return &incident{order: a.records, subject: name, first: m, times: 1}
}

func (a *Analysis) close(s *subject) {
	if filed := a.file(s.open); filed != nil {
		s.closed[filed], filed.retried = true, false
	}
	s.open, s.resetting = nil, false
}

// file keeps an incident, or folds it into an earlier one like it. Over the limit, it returns nil.
func (a *Analysis) file(i *incident) *incident {
	key := i.signature()
	switch earlier := a.folded[key]; {
	case earlier != nil:
		earlier.absorb(i)
		return earlier
	case len(a.incidents) == mostIncidents:
		a.overflow += i.messages()
		return nil
	default:
		a.folded[key] = i
		a.incidents = append(a.incidents, i)
	}
	return i
}

func (a *Analysis) closeAll() {
	var open []*subject
	for _, s := range a.subjects {
		if s.open != nil {
			open = append(open, s)
		}
	}
	slices.SortFunc(open, func(x, y *subject) int { return x.open.order - y.open.order })
	for _, s := range open {
		a.close(s)
	}
	slices.SortFunc(a.incidents, func(x, y *incident) int { return x.order - y.order })
}

// Result returns a finding for each incident, in the order of the log.
func (a *Analysis) Result() finding.Result {
	a.closeAll()
	severalHosts := slices.ContainsFunc(a.incidents, func(i *incident) bool { return i.first.Host != a.incidents[0].first.Host })

	var result finding.Result
	for _, i := range a.incidents {
		f := i.finding()
		f.Scope = finding.InfiniBand
		if severalHosts && i.first.Host != "" {
			f.Subject = i.first.Host + " " + f.Subject
		}
		result.Findings = append(result.Findings, f)
	}
	if a.overflow > 0 {
		result.Unanswered = true
		result.Skip("log", "", fmt.Sprintf("%d messages were over the limit of what is kept; explain a shorter part of the log", a.overflow))
	}
	return result
}

// A Standing incident is one that no later start of the driver has made history.
type Standing struct {
	finding.Finding
	Card sysfs.PCIAddress // empty if its messages name none
	Last logs.Record
}

// Standing returns the incidents that may still hold, in the order of the log.
func (a *Analysis) Standing() []Standing {
	a.closeAll()
	var standing []Standing
	for _, i := range a.incidents {
		if !i.retried {
			standing = append(standing, Standing{i.finding(), sysfs.PCIAddress(i.first.device), i.last.Record})
		}
	}
	return standing
}
