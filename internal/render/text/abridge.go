package text

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// mostEntries is how much of a list a long page shows, unless all is asked for.
const mostEntries = 12

// A longPage stays a few screens long however many hosts or cables there are.
type longPage struct {
	page
	all      bool
	abridged bool
}

// abridge shows the first few items, and says how many more there are.
func abridge[T any](p *longPage, items []T, most int, noun string, show func(T)) {
	if p.all || len(items) <= most+1 {
		most = len(items)
	}
	for _, item := range items[:most] {
		show(item)
	}
	if most < len(items) {
		p.labelled("", plain, 0, "and "+words.Count(len(items)-most, "more "+noun))
		p.abridged = true
	}
}

func (p *longPage) conclude(status verdict.Status, summary string, open []finding.NotChecked) {
	p.block()
	if p.abridged {
		p.line("Some lists are cut short; --all and --json have them whole.")
	}
	p.conclusion(status, summary, open)
}
