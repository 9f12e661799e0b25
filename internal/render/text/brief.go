package text

import (
	"cmp"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// Brief writes a line for each finding, and then the last line of [Write]. It never wraps or colours.
// The fields are separated by tabs, because a subject may contain spaces.
func Brief(w io.Writer, r report.Report, view View) error {
	if view.Silent {
		return nil
	}
	p, e := &page{}, r.Common()
	row := func(label string, m report.Mention) {
		fields := []string{label, cmp.Or(string(m.ID), none), cmp.Or(m.Subject, none), m.Title}
		for i := range fields {
			fields[i] = render.Printable(fields[i])
		}
		p.line(strings.Join(fields, "\t"))
	}
	findings := e.Findings
	catalog, isCatalog := r.(*report.Catalog)
	if isCatalog {
		findings = catalog.All
		if catalog.About != nil {
			findings = []finding.Finding{*catalog.About}
		}
	}
	for _, f := range findings {
		row(string(f.Severity), report.MentionOf(f))
	}
	if watched, ok := r.(*report.SMs); ok {
		for _, event := range watched.Events {
			if kind := finding.Severity(event.Kind); kind != finding.Warning && kind != finding.Critical { // an alarm is listed above
				row(string(event.Kind), report.Mention{ID: event.ID, Subject: event.Subject, Title: event.Text})
			}
		}
	}
	for _, m := range e.Cleared {
		row("cleared", m)
	}
	for _, m := range e.Accepted {
		row("accepted", m)
	}
	if !isCatalog {
		p.lastLine(e)
	}
	return p.writeTo(w)
}
