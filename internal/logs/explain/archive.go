package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// These bound memory on a log that is all errors.
const (
	mostLines     = 32  // different messages in one incident
	mostIncidents = 500 // of each severity, so that no flood hides something worse
	mostNames     = 256 // hosts or subjects of one incident
	mostBytes     = 4 << 20
)

// hostsToldApart is how many hosts get a finding of their own for the same story. The rest share one.
const hostsToldApart = 3

// A signature is equal for incidents that tell the same story.
type signature struct {
	host, subject, essence string
	entry                  *entry
	outcome                *finding.Kind
}

func (i *incident) signature() signature {
	first := i.first()
	if first.layer.kind == job { // every rank says the same
		return signature{"", first.layer.name, first.essence, first.entry, i.outcome}
	}
	return signature{first.Host, i.subject.name, first.essence, first.entry, i.outcome}
}

// An archive keeps closed incidents, each standing for its repeats, and
// accounts for the memory of all.
type archive struct {
	incidents []*incident
	folded    map[signature]*incident
	hostsWith map[signature]int // by a signature without its host
	counts    map[finding.Severity]int
	bytes     int
	overflow  int // messages that are in no incident
}

func (a *archive) begin(order int, subject *subject, m *message) *incident {
	i := &incident{order: order, subject: subject, lines: []line{m.line()}}
	i.burst.add(&m.Record)
	i.continueWith(m)
	return i
}

func (a *archive) addLine(i *incident, l line) {
	switch at := i.find(l.message); {
	case at >= 0:
		i.lines[at].count += l.count
		if at == 0 && l.entry.floodsAt > 0 {
			i.burst.add(&l.Record)
		}
	case (len(i.lines) < mostLines || l.entry.decisive && len(i.lines) < 2*mostLines) && a.bytes < mostBytes:
		i.lines = append(i.lines, l)
		a.bytes += l.size()
	default:
		i.omitted += l.count
	}
}

func (l line) size() int {
	const overhead = 512
	return len(l.Text) + len(l.essence) + overhead
}

// release gives back what addLine took, for an incident that is not kept.
func (a *archive) release(i *incident) {
	for _, l := range i.lines[1:] {
		a.bytes -= l.size()
	}
}

// file keeps an incident, or folds it into an earlier one like it. Over the limit, it returns nil.
func (a *archive) file(i *incident) *incident {
	if a.folded == nil {
		a.folded, a.hostsWith, a.counts = map[signature]*incident{}, map[signature]int{}, map[finding.Severity]int{}
	}
	key := i.signature()
	story := key
	story.host = ""
	if a.folded[key] == nil && a.hostsWith[story] >= hostsToldApart {
		key = story
	}
	kept := a.folded[key]
	switch {
	case kept != nil:
		a.release(i)
		if i.order < kept.order { // it was open for longer
			kept.order, kept.lines[0].message = i.order, i.first()
		}
		if i.last.Line >= kept.last.Line {
			kept.last = i.last
		}
		kept.omitted += i.omitted
		for _, l := range i.lines {
			a.addLine(kept, l)
		}
	case a.counts[i.outcome.Severity] == mostIncidents:
		a.release(i)
		a.overflow += i.messages()
		return nil
	default:
		kept, a.folded[key] = i, i
		a.incidents = append(a.incidents, i)
		a.counts[i.outcome.Severity]++
		a.hostsWith[story]++
	}
	kept.hosts = a.addName(kept.hosts, i.first().Host)
	if i.first().layer.kind == job {
		kept.subjects = a.addName(kept.subjects, i.first().subject())
	}
	return kept
}

const nameOverhead = 16

func (a *archive) addName(names []string, name string) []string {
	if name == "" || len(names) == mostNames || len(names) > 0 && a.bytes >= 2*mostBytes || slices.Contains(names, name) {
		return names
	}
	a.bytes += len(name) + nameOverhead
	return append(names, strings.Clone(name))
}
