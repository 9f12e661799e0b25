package explain

import (
	"cmp"
	"regexp"

	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// A message is a record, with its layer and its entry in the catalogue.
type message struct {
	logs.Record
	catalog.Match
	layer *catalog.Layer
	entry *catalog.Entry

	outcome *catalog.Outcome // the entry's, or the one that its Classify function chose

	hasPrefix bool // of its layer
	start     int  // of Text, in the record
	named     []capture
	device    string // a PCI address, if the message has one
	dedupKey  string // equal for repeats
}

// subject is empty for a message that names none.
func (m *message) subject() string { return cmp.Or(m.device, m.captured("subject")) }

// line counts the message as often as syslog says that it came.
func (m *message) line() line { return line{message: m, count: max(1, m.Repeats)} }

func (m *message) captured(name string) string {
	for _, c := range m.named {
		if c.name == name {
			return c.text
		}
	}
	return ""
}

// as returns the message as one of an entry, or nil if it does not match.
func (m *message) as(e *catalog.Entry, compiled *regexp.Regexp) *message {
	var groups []string
	if compiled != nil {
		groups = compiled.FindStringSubmatch(m.Body)
		if groups == nil {
			return nil
		}
	}
	known := *m
	known.entry, known.outcome, known.Groups = e, e.Outcome, groups
	dedupKey := withoutNumbers(m.Body)
	if compiled != nil {
		known.named = nil
		for i, name := range compiled.SubexpNames()[1:] {
			if text := groups[i+1]; name == "" {
				dedupKey = append(append(dedupKey, 0), text...)
			} else if text != "" {
				known.named = append(known.named, capture{name, text})
			}
		}
		known.named = append(known.named, m.named...)
	}
	known.dedupKey = string(dedupKey)
	if isAboutDevices(m.layer) {
		known.device = cmp.Or(fullAddress(known.captured("device"), m.Text), findAddress(m.Text))
	}
	return &known
}

// A capture is the text of a named group.
type capture struct{ name, text string }
