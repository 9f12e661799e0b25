package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// A Wording is the part of a record that the catalogue accounts for.
type Wording struct {
	// Known has one element for each byte of the text. It is true of a pattern's plain
	// text and of the short numbers that it reads, and false of what a wildcard matched.
	Known []bool
	// Example is the catalogue's own sample of the message, without names. It may be empty.
	Example string
	// OfDevice is true of a message like those of [DeviceExamples].
	OfDevice bool
}

// WordingOf returns what a record must keep to be read as before.
func WordingOf(r logs.Record) Wording {
	w := Wording{Known: make([]bool, len(r.Text))}
	for _, p := range readBesideEntries {
		mark(w.Known, r.Text, p)
	}
	m := new(reader).read(r, nil)
	if m == nil { // an ordinary line still has its layer's prefix
		r.Error = true
		m = new(reader).read(r, nil)
	}
	if m == nil || m.entry.pattern == "" {
		markDetails(w.Known, r)
	}
	if m == nil {
		return w
	}
	mark(w.Known, r.Text, m.layer.speaker)
	if m.entry.pattern == "" {
		mark(w.Known, m.Text, m.layer.complaint)
	}
	mark(w.Known, m.body, m.entry.pattern)
	w.Example = m.layer.namelessExample(m.entry)
	w.OfDevice = m.layer.isOfDevices()
	return w
}

// markDetails tries every layer's, since it does not know which message came before.
func markDetails(known []bool, r logs.Record) {
	lower := strings.ToLower(r.Text)
	for l, patterns := range arrangement().byLayer {
		for _, d := range patterns.details {
			if d.mayMatch(lower) {
				mark(known, l.claim(r, lower).body, d.value.pattern)
			}
		}
	}
}

// longestCount is as long as a process id.
const longestCount = 7

// mark notes what a pattern accounts for in the tail of a record's text.
func mark(known []bool, tail string, p pattern) {
	if p == "" {
		return
	}
	known = known[len(known)-len(tail):]
	re := annotated(p)
	for _, at := range re.FindAllStringSubmatchIndex(tail, matchesOf(p)) {
		for group, name := range re.SubexpNames() {
			start, end := at[2*group], at[2*group+1]
			if name == plainGroup || name == numberGroup && end-start <= longestCount {
				for i := start; i < end; i++ {
					known[i] = true
				}
			}
		}
	}
}

// matchesOf is one for an entry, so that its wording is not found again in free text.
func matchesOf(p pattern) int {
	if slices.Contains(readBesideEntries, p) {
		return -1
	}
	return 1
}

// TellsRepeatsApart reports whether two messages that differ in this word are different messages.
func TellsRepeatsApart(word string) bool { return !isNumbered(word) }
