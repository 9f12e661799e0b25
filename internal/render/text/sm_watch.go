package text

import (
	"fmt"
	"io"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

var eventStyles = map[report.EventKind]style{report.Cleared: green, report.Handover: bold, report.Unknown: yellow}

// Events writes one unwrapped line for each event, since they are read in logs and with grep.
func Events(w io.Writer, events []report.Event, view View) error {
	p := &page{View: view}
	for _, e := range events {
		s, ok := eventStyles[e.Kind]
		if !ok {
			s = severityStyles[finding.Severity(e.Kind)]
		}
		if e.Subject != "" {
			e.Text = e.Subject + ": " + e.Text
		}
		p.line(e.Time.Format(time.DateTime) + "  " + p.paint(s, fmt.Sprintf("%-*s", labelWidth, e.Kind)) + "  " + render.Printable(e.Text))
	}
	return p.writeTo(w)
}
