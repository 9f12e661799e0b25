package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

// A Message is one entry of the catalogue, as it is shown to people.
type Message struct {
	Layer    string           `json:"layer"`
	Example  string           `json:"example"`
	ID       finding.ID       `json:"id"`
	Severity finding.Severity `json:"severity"`
	Title    string           `json:"title"`
	Project  string           `json:"project"`
	Source   string           `json:"source"`
}

// Messages lists the entries that can give a finding, layer by layer.
func Messages() []Message {
	var messages []Message
	for l, e := range layers.Entries {
		if o := e.Outcome; o != nil {
			messages = append(messages, Message{l.Name, exampleOf(l, e), o.ID, o.Severity, cmp.Or(e.Title, o.Title), l.Project, e.Source})
		}
	}
	return slices.Concat(group.By(messages, func(m Message) string { return m.Layer })...)
}

// exampleOf returns an entry's example as it appears in a log.
func exampleOf(l *catalog.Layer, e *catalog.Entry) string {
	first, _, _ := strings.Cut(e.Example, "\n")
	if c := parseAs(l, logs.Record{Text: first}, strings.ToLower(first)); c.hasPrefix && c.Body != first {
		return e.Example
	}
	return l.ExamplePrefix + e.Example
}
