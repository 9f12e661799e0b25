package text

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
)

// about describes a kind of finding, with a few of the messages that lead to it.
func (p *page) about(f finding.Finding, messages []explain.Message) {
	const most = 4
	p.finding(f, false)
	var examples []string
	for _, m := range messages[:min(len(messages), most)] {
		examples = append(examples, m.Example[strings.LastIndexByte(m.Example, '\n')+1:])
	}
	if len(messages) > most {
		examples = append(examples, fmt.Sprintf("and %d more, which --json lists", len(messages)-most))
	}
	p.list("as in", 2, examples)
}

func (p *page) catalogue(templates []finding.Finding) {
	for _, f := range templates {
		p.labelled(string(f.Severity), severityStyles[f.Severity], 2, fmt.Sprintf("%s: %s", f.ID, f.Title))
	}
}
