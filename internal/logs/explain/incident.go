package explain

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// An incident is a first error, and what followed from it.
type incident struct {
	order   int
	subject *subject
	last    logs.Record
	retried bool // the driver has started anew on the device since

	outcome *finding.Kind
	decider *entry // the one that gave the outcome
	burst   burst
	lines   []line
	omitted int

	hosts, subjects []string // where it happened, and for a job with whom
}

type line struct {
	*message
	count   int
	follows bool // from another subject, so it says nothing of the cause
}

func (i *incident) first() *message { return i.lines[0].message }

// find returns the index of the line that a message repeats, or -1.
func (i *incident) find(m *message) int {
	return slices.IndexFunc(i.lines, func(l line) bool { return l.entry == m.entry && l.essence == m.essence })
}

// A burst counts the repeats of a message that come in close succession.
type burst struct {
	last             *logs.Record
	current, longest int
}

func (b *burst) add(r *logs.Record) {
	const pause = 15 * time.Minute
	if b.last != nil {
		if gap, timed := r.Since(*b.last); timed && gap.Abs() > pause {
			b.current = 0
		}
	}
	b.last = r
	b.current += max(1, r.Repeats)
	b.longest = max(b.longest, b.current)
}

// continueWith lets a further message of the subject change how the incident ends.
func (i *incident) continueWith(m *message) {
	i.last = m.Record
	outcome := m.outcome
	// The same steps can fail in a card that is past its probe.
	switch ambiguous := outcome == ProbeFailed && m.entry.role != finale; {
	case ambiguous && m.resetting:
		outcome = adapterReset
	case ambiguous && m.running:
		outcome = unrecognised
	}
	if i.outcome == nil || outranks(outcome, i.outcome) {
		i.outcome, i.decider = outcome, m.entry
	}
}

func (i *incident) messages() int {
	total := i.omitted
	for _, l := range i.lines {
		total += l.count
	}
	return total
}
