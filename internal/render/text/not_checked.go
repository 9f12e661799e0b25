package text

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/render"
)

// notChecked gives one line to the checks that have the same reason and subjects.
// Those that were skipped only because the input is a copy share one line, unless they decide the status.
func (p *page) notChecked(entries []finding.NotChecked) {
	var notInCopy, others []finding.NotChecked
	for _, n := range entries {
		if n.NotInCopy && !n.Essential {
			notInCopy = append(notInCopy, n)
		} else {
			others = append(others, n)
		}
	}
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
