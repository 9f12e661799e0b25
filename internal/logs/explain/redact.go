package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// A KnownText is the part of a record that the catalogue accounts for, and that redaction must therefore keep.
type KnownText struct {
	// Known has one element for each byte of the text. It is true of a pattern's plain
	// text and of the short numbers that it reads, and false of what a wildcard matched.
	Known []bool
	// Example is the catalogue's own sample of the message, without names. It may be empty.
	Example string
	// AboutDevice is true of a message like those of [DeviceExamples].
	AboutDevice bool
}

// KnownTextOf returns what a record must keep to be classified as before.
func KnownTextOf(r logs.Record) KnownText {
	w := KnownText{Known: make([]bool, len(r.Text))}
	for _, p := range alwaysKnown() {
		mark(w.Known, r.Text, p, -1)
	}
	m := new(classifier).read(r, nil)
	if m == nil { // an ordinary line still has its layer's prefix
		r.Error = true
		m = new(classifier).read(r, nil)
	}
	if m == nil || m.entry.Pattern == "" {
		markDetails(w.Known, r)
	}
	if m == nil {
		return w
	}
	mark(w.Known, r.Text, m.layer.Prefix, 1)
	if m.entry.Pattern == "" {
		mark(w.Known, m.Text, m.layer.Errors, 1)
	}
	mark(w.Known, m.Body, m.entry.Pattern, 1)
	w.Example = exampleWithoutNames(m.layer, m.entry)
	w.AboutDevice = isAboutDevices(m.layer)
	return w
}

// markDetails tries the details of every layer, since it does not know which message came before.
func markDetails(known []bool, r logs.Record) {
	lower := strings.ToLower(r.Text)
	for l, patterns := range catalogMatchers().byLayer {
		for _, d := range patterns.details {
			if d.mayMatch(lower) {
				mark(known, parseAs(l, r, lower).Body, d.value.Pattern, 1)
			}
		}
	}
}

// maxNumberLength is as long as a process id.
const maxNumberLength = 7

// mark notes what a pattern accounts for in the tail of a record's text. An entry is matched only once, so that its text is not
// found again in free text.
func mark(known []bool, tail string, p catalog.Pattern, matches int) {
	if p == "" {
		return
	}
	known = known[len(known)-len(tail):]
	re := annotated(p)
	for _, at := range re.FindAllStringSubmatchIndex(tail, matches) {
		for group, name := range re.SubexpNames() {
			start, end := at[2*group], at[2*group+1]
			if name == literalGroup || name == numberGroup && end-start <= maxNumberLength {
				for i := start; i < end; i++ {
					known[i] = true
				}
			}
		}
	}
}

// IsSignificant reports whether two messages that differ in this word are different messages.
func IsSignificant(word string) bool { return !isNumbered(word) }

// PreserveMeaning adjusts a redacted record so that it is classified as the original was.
// If the words that showed an error or a warning are gone, it appends a tag.
func PreserveMeaning(original, redacted logs.Record) logs.Record {
	if quotesKernel(&redacted) && !quotesKernel(&original) { // the word that showed otherwise is gone
		redacted.Program = ""
	}
	want := classificationOf(original)
	for _, tag := range []string{"", " [error]", " [warning]"} {
		tagged := redacted
		tagged.Text += tag
		if classificationOf(tagged) == want {
			return tagged
		}
	}
	return redacted
}

// A classification is the entry and outcome of a record without its context.
type classification struct {
	entry   *catalog.Entry
	outcome *catalog.Outcome
}

func classificationOf(r logs.Record) classification {
	r.Error = false // or repeats that differ only in priority would come to differ in text
	m := new(classifier).read(r, nil)
	switch {
	case m == nil:
		return classification{}
	case m.entry.Classify != nil:
		return classification{m.entry, m.entry.Classify(m.Match)}
	}
	return classification{m.entry, m.outcome}
}
