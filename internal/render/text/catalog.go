package text

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

// catalog lists every kind of finding, or describes one with a few of the messages that lead to it.
func (p *page) catalog(r *report.Catalog) {
	for _, f := range r.All {
		p.labelled(string(f.Severity), severityStyles[f.Severity], 2, fmt.Sprintf("%s: %s", f.ID, f.Title))
	}
	if r.About == nil {
		return
	}
	const maxExamples = 4
	p.finding(*r.About, false)
	var examples []string
	for _, m := range r.Messages[:min(len(r.Messages), maxExamples)] {
		examples = append(examples, m.Example[strings.LastIndexByte(m.Example, '\n')+1:])
	}
	if more := len(r.Messages) - maxExamples; more > 0 {
		examples = append(examples, fmt.Sprintf("and %d more, which --json lists", more))
	}
	p.list("examples", plain, 2, examples)
}
