package explain

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// WithItsTone returns the text of a redacted record, so worded that it is judged as the
// original was. A line that sounded like an error by words that are now gone says so at its end.
func WithItsTone(original, redacted logs.Record) string {
	want := readingOf(original)
	text := redacted.Text
	for _, tone := range []string{"", " [error]", " [warning]"} {
		redacted.Text = text + tone
		if readingOf(redacted) == want {
			return redacted.Text
		}
	}
	return text
}

// A reading is what the catalogue makes of a record by itself.
type reading struct {
	entry   *entry
	outcome *finding.Kind
}

func readingOf(r logs.Record) reading {
	r.Error = false // or repeats that differ only in priority would come to differ in text
	m := new(reader).read(r, nil)
	switch {
	case m == nil:
		return reading{}
	case m.entry.judge != nil:
		return reading{m.entry, m.entry.judge(m.match)}
	}
	return reading{m.entry, m.outcome}
}
