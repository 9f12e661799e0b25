package explain

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// A message is a record, with who said it and what the catalogue makes of it.
type message struct {
	logs.Record
	match
	layer *layer
	entry *entry

	outcome *finding.Kind // the entry's, or what its judge made of it

	start   int // of Text, in the record
	named   []capture
	device  string // a PCI address, if the message has one
	essence string // equal for repeats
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
func (m *message) as(e *entry, compiled *regexp.Regexp) *message {
	var groups []string
	if compiled != nil {
		if groups = compiled.FindStringSubmatch(m.body); groups == nil {
			return nil
		}
	}
	read := *m
	read.entry, read.outcome, read.groups = e, e.outcome, groups
	essence := withoutNumbers(m.body)
	if compiled != nil {
		read.named = slices.Concat(captures(compiled, groups), m.named)
		for i, name := range compiled.SubexpNames()[1:] {
			if name == "" {
				essence = append(append(essence, 0), groups[i+1]...)
			}
		}
	}
	read.essence = string(essence)
	if m.layer.kind == cardDriver || m.layer.kind == platform {
		read.device = cmp.Or(fullAddress(read.captured("device"), m.Text), findAddress(m.Text))
	}
	return &read
}
