package text

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// kind describes a kind of finding, with a few of the messages that lead to it.
func (p *page) kind(f finding.Finding, messages []explain.Message) {
	const limit = 4
	p.finding(f, false)
	var examples []string
	for _, m := range messages[:min(len(messages), limit)] {
		examples = append(examples, m.Example[strings.LastIndexByte(m.Example, '\n')+1:])
	}
	if len(messages) > limit {
		examples = append(examples, fmt.Sprintf("and %d more, which --json lists", len(messages)-limit))
	}
	p.list("examples", 2, examples)
}

func (p *page) catalog(r *report.Catalog) {
	if r.About != nil {
		p.kind(*r.About, r.Messages)
	}
	for _, f := range r.All {
		p.labelled(string(f.Severity), severityStyles[f.Severity], 2, fmt.Sprintf("%s: %s", f.ID, f.Title))
	}
}
