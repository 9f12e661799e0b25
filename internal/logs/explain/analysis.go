package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// mostSubjects bounds memory: beyond it, open incidents are closed and evidence is forgotten.
const mostSubjects = 4000

// An Analysis reads a log record by record, and tells what happened.
type Analysis struct {
	known    machine // from the host's facts
	bus      inventory
	recalled map[hw.PCIAddress]host.LastSeen
	hosts    map[string]*hostState
	subjects map[subjectKey]*subject
	reader   reader
	archive  archive
	job      *subject // whose error a job's aftermath follows from
	lastHost string
	records  int
	listed   int // devices of other vendors, on all hosts
}

// A hostState is what an analysis remembers of one host in a log that may mix many.
type hostState struct {
	machine
	inventoried  bool // the facts list its adapters
	adapterBuses map[string]bool
	otherVendors map[string]bool // by PCI address
	hasDriver    bool

	// The last subjects to have had an error.
	lastCard, lastVague, lastReset *subject
	// The latest message that details can follow, and whose it was.
	head   *message
	headOf *subject
}

type subjectKey struct{ host, name string }

// NewAnalysis starts on a log. The facts of its host, if any, help to rank causes.
func NewAnalysis(facts *host.Facts) *Analysis {
	a := &Analysis{hosts: map[string]*hostState{}, subjects: map[subjectKey]*subject{}}
	if facts != nil {
		a.known, a.bus = machine{possibleCPUs: facts.PossibleCPUs, iommu: facts.IOMMU}, inventoryOf(facts)
		a.recalled = facts.LastSeen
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
	a.archive.overflow += log.Dropped
	return a
}

// Add takes the log's next record.
func (a *Analysis) Add(r logs.Record) {
	a.records++
	if len(a.subjects)+len(a.hosts) >= mostSubjects {
		a.closeAll()
		clear(a.subjects)
		clear(a.hosts)
	}
	r.Host = cmp.Or(r.Host, a.lastHost) // wrapping may have parted a line from its stamp
	a.lastHost = r.Host
	h := a.hosts[r.Host]
	if h == nil {
		h = &hostState{machine: a.known, inventoried: a.bus.complete}
		a.hosts[r.Host] = h
	}
	a.identify(h, r.Host, r.Text)

	switch m := a.reader.read(r, h.head); {
	case m == nil:
	case m.entry.role == aside && m.subject() == "":
		nobody := subject{host: h}
		nobody.teach(m)
		h.machine = nobody.machine
	case m.entry.role == detail:
		h.headOf.teach(m)
		a.fold(h.headOf, m)
	default:
		a.place(h, m)
	}
}

// place finds a message's subject, and its incident.
func (a *Analysis) place(h *hostState, m *message) {
	if cause := a.causeOf(h, m); cause != nil {
		h.head, h.headOf = m, cause
		a.fold(cause, m)
		return
	}
	s := a.subject(m.Host, cmp.Or(m.subject(), m.layer.name), m.device)
	s.isAdapter = s.isAdapter || m.layer.kind == cardDriver
	vague := m.isVague(s)
	if vague && m.outcome != nil && m.outcome.Alarms() && h.lastCard.isBeside(m) {
		s, vague = h.lastCard, false
	}
	if m.entry.role == restart {
		a.restart(s, m)
	}
	a.setAftermathAside(s, m)
	if s.open != nil && m.entry.role != aside && s.endsIncident(m) {
		a.close(s)
	}
	s.teach(m)
	if m.outcome == nil {
		return
	}
	a.extend(s, m)

	h.head, h.headOf = m, s
	if vague {
		h.lastVague = s
	} else if s.isAdapter && s.address != "" {
		h.lastCard = s
	}
	if s.resetting {
		h.lastReset = s
	}
}

// extend opens the subject's incident with a message, or goes on with it.
func (a *Analysis) extend(s *subject, m *message) {
	if m.entry.role == harmless && !s.resetting {
		if filed := a.archive.file(a.archive.begin(a.records, s, m)); s.open == nil {
			s.latest = filed
		}
		return
	}
	if s.open == nil {
		s.adopt(m)
	}
	if s.open == nil {
		s.open = a.archive.begin(a.records, s, m)
		s.latest = s.open
		a.leadJob(s, m)
	} else {
		s.open.continueWith(m)
		a.archive.addLine(s.open, m.line())
	}
	if s.open == nil {
		return // it has joined the job's
	}
	a.resume(s, m)
	if m.entry.role == finale {
		a.close(s)
	}
}

// fold adds a message to a subject's latest incident, whose outcome it leaves alone.
func (a *Analysis) fold(s *subject, m *message) {
	if s.latest == nil {
		a.archive.overflow++
		return
	}
	m.evidence = s.evidence
	s.latest.last = m.Record
	l := m.line()
	l.follows = m.entry.role != detail
	a.archive.addLine(s.latest, l)
}

// subject takes a bridge that the facts show above an adapter for that adapter.
func (a *Analysis) subject(host, name, address string) *subject {
	card, onPath := a.bus.adapters[address]
	if onPath {
		name, address = card, card
	}
	key := subjectKey{host, name}
	s := a.subjects[key]
	if s == nil {
		s = &subject{order: len(a.subjects), name: strings.Clone(name), address: strings.Clone(address), isAdapter: onPath, host: a.hosts[host]}
		a.subjects[subjectKey{host, s.name}] = s
	}
	return s
}

func (a *Analysis) close(s *subject) {
	s.latest = a.archive.file(s.open)
	s.open, s.ongoing = nil, ongoing{}
	if s.latest == nil {
		return
	}
	s.latest.retried = false
	if s.address != "" && !slices.Contains(s.closed, s.latest) {
		s.closed = append(s.closed, s.latest)
	}
}

func (a *Analysis) closeAll() {
	for _, s := range slices.SortedFunc(maps.Values(a.subjects), func(x, y *subject) int { return x.order - y.order }) {
		a.unpark(s)
		if s.open != nil {
			a.close(s)
		}
	}
}
