package text

import (
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// mostEntries is how much of a list a long page shows, unless all is asked for.
const mostEntries = 12

// abridge shows the first few items, and says how many more there are.
func abridge[T any](p *page, items []T, most int, noun string, show func(T)) {
	if p.Details || len(items) <= most+1 {
		most = len(items)
	}
	for _, item := range items[:most] {
		show(item)
	}
	if most < len(items) {
		p.labelled("", plain, 0, "and "+words.Count(len(items)-most, "more "+noun))
		p.truncated = true
	}
}
