package text

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
)

func (p *page) notChecked(entries []finding.NotChecked) {
	p.block()
	for entries = slices.Clone(entries); len(entries) > 0; {
		entry := entries[0]
		var checks []string // those with one reason share a line
		entries = slices.DeleteFunc(entries, func(other finding.NotChecked) bool {
			same := other.Reason == entry.Reason && slices.Equal(render.NamesOf(other.Subjects), render.NamesOf(entry.Subjects))
			if same {
				check := other.ID.Words()
				if other.Required {
					check += " [required]"
				}
				checks = append(checks, check)
			}
			return same
		})
		what := strings.Join(checks, ", ")
		if len(entry.Subjects) > 0 {
			what += " (" + render.Enumerate(render.NamesOf(entry.Subjects)) + ")"
		}
		const label = "not checked:"
		p.wrap(p.paint(yellow, label)+" ", len(label)+1, margin, what+": "+entry.Reason)
		p.steps(entry.Fix)
	}
}
