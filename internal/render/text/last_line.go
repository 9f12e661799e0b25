package text

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

func (p *page) conclusion(r *report.Envelope) {
	if p.NoLastLine {
		return
	}
	p.block()
	if p.truncated {
		p.line("Some lists are truncated; --all and --json show them in full.")
		p.block()
	}
	p.lastLine(r)
}

// lastLine gives the status, its reason, and what was not checked. It is never wrapped, so that tail -n 1 gets all of it.
func (p *page) lastLine(r *report.Envelope) {
	var denied, others []finding.Check
	for _, n := range r.NotChecked {
		if n.NeedsRoot {
			denied = append(denied, n.ID)
		} else {
			others = append(others, n.ID)
		}
	}
	parts := []string{cmp.Or(r.Summary, listAlarms(r)), listChecks(others, " not checked"), listChecks(denied, " not checked (needs root)")}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	p.line(p.paint(statusStyles[r.Status], string(r.Status)) + ": " + render.Printable(cmp.Or(strings.Join(parts, "; "), "see above")))
}

func listChecks(checks []finding.Check, suffix string) string {
	if len(checks) == 0 {
		return ""
	}
	return words.Series(render.Distinct(checks, finding.Check.Words), "and") + suffix
}

// listAlarms is the summary of a report that has none of its own.
func listAlarms(r *report.Envelope) string {
	mentions := slices.Clone(r.Unchanged)
	for _, f := range render.Alarms(r) {
		mentions = append(mentions, report.MentionOf(f))
	}
	slices.SortStableFunc(mentions, func(a, b report.Mention) int { return b.Severity.Rank() - a.Severity.Rank() })
	return render.Enumerate(render.Distinct(mentions, func(m report.Mention) string { return string(m.ID) }))
}
