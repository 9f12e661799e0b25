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
	type cause struct {
		reason, subjects string
		notInCopy        bool
	}
	causeOf := func(n finding.NotChecked) cause {
		if n.NotInCopy && !n.Essential {
			return cause{notInCopy: true}
		}
		return cause{reason: n.Reason, subjects: fmt.Sprintf("%q", n.Subjects)}
	}
	p.block()
	for _, same := range group.By(entries, causeOf) {
		if causeOf(same[0]).notInCopy {
			p.notCheckedLine(same, "", "not available in this saved copy of the host")
			continue
		}
		p.notCheckedLine(same, render.Enumerate(render.NamesOf(same[0].Subjects)), same[0].Reason)
		p.steps(same[0].Fix)
	}
}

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
