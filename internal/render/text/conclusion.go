package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// notChecked gives one line to the checks that have the same reason and subjects.
// Those that were skipped only because the input is a copy share one line, unless they decide the status.
func (p *page) notChecked(entries []finding.NotChecked) {
	notInCopy, others := render.Partition(entries, func(n finding.NotChecked) bool { return n.NotInCopy && !n.Essential })
	if len(group.By(notInCopy, causeOf)) == 1 { // one line anyway, and its own reason says more
		notInCopy, others = nil, entries
	}
	p.block()
	for _, same := range group.By(others, causeOf) {
		p.notCheckedLine(same, render.Enumerate(render.NamesOf(same[0].Subjects)), same[0].Reason)
		p.steps("fix", same[0].Fix)
	}
	if len(notInCopy) > 0 {
		p.notCheckedLine(notInCopy, "", "not available in this saved copy of the host")
	}
}

func causeOf(n finding.NotChecked) string { return fmt.Sprintf("%q %q", n.Reason, n.Subjects) }

func (p *page) notCheckedLine(entries []finding.NotChecked, subjects, reason string) {
	const label = "not checked:"
	checks := render.Distinct(entries, func(n finding.NotChecked) string {
		if n.Required {
			return n.ID.Words() + " [required]"
		}
		return n.ID.Words()
	})
	p.wrap(p.paint(yellow, label)+" ", len(label)+1, margin, withNote(strings.Join(checks, ", "), subjects)+": "+reason)
}

func (p *page) conclusion(r *report.Envelope) {
	if p.NoLastLine {
		return
	}
	p.block()
	if p.truncated {
		p.wrap("", 0, 0, "Some lists are truncated; --all and --json show them in full.")
		p.block()
	}
	p.lastLine(r)
}

// lastLine gives the status, its reason, and what was not checked. It is never wrapped, so that tail -n 1 gets all of it.
func (p *page) lastLine(r *report.Envelope) {
	denied, others := render.Partition(r.NotChecked, func(n finding.NotChecked) bool { return n.NeedsRoot })
	name := func(n finding.NotChecked) string { return n.ID.Words() }
	var parts []string
	if summary := cmp.Or(r.Summary, listAlarms(r)); summary != "" {
		parts = append(parts, summary)
	}
	if len(others) > 0 {
		parts = append(parts, words.Series(group.Unique(render.Map(others, name)), "and")+" not checked")
	}
	if len(denied) > 0 {
		parts = append(parts, words.Series(group.Unique(render.Map(denied, name)), "and")+" not checked (needs root)")
	}
	p.line(p.paint(statusStyles[r.Status], string(r.Status)) + ": " + render.Printable(cmp.Or(strings.Join(parts, "; "), "see above")))
}

// listAlarms is the summary of a report that has none of its own.
func listAlarms(r *report.Envelope) string {
	mentions := slices.Concat(r.Unchanged, render.Map(r.Alarms(), report.MentionOf))
	slices.SortStableFunc(mentions, func(a, b report.Mention) int { return b.Severity.Rank() - a.Severity.Rank() })
	return render.Enumerate(render.Distinct(mentions, func(m report.Mention) string { return string(m.ID) }))
}
