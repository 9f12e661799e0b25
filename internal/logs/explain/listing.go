package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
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
	var layers []string
	for l, e := range entries {
		if e.outcome == nil {
			continue
		}
		messages = append(messages, Message{l.name, l.exampleOf(e), e.outcome.ID, e.outcome.Severity, cmp.Or(e.title, e.outcome.Title), l.project, e.source})
		if !slices.Contains(layers, l.name) {
			layers = append(layers, l.name)
		}
	}
	slices.SortStableFunc(messages, func(a, b Message) int { return slices.Index(layers, a.Layer) - slices.Index(layers, b.Layer) })
	return messages
}

// exampleOf gives an entry's example as it would stand in a log.
func (l *layer) exampleOf(e *entry) string {
	first, _, _ := strings.Cut(e.example, "\n")
	if c := l.claim(logs.Record{Text: first}, strings.ToLower(first)); c.spoken && c.body != first {
		return e.example
	}
	return l.prefix + e.example
}

// entries yields the whole catalogue.
func entries(yield func(*layer, *entry) bool) {
	for _, l := range catalogue {
		for i := range l.entries {
			if !yield(l, &l.entries[i]) {
				return
			}
		}
	}
}
