package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A View says how much of a report a reader wants.
type View struct {
	Width      int // in columns; with 0, no line is wrapped and no table is narrowed
	Colour     bool
	Details    bool // every field of the adapters, and notes in full
	AlarmsOnly bool // no tables and no notes
	Silent     bool // nothing at all
	Interval   bool // no last line, since more reports follow
}

// Write writes a report for a person: the facts, the findings, and what was not checked.
func Write(w io.Writer, r report.Report, view View) error {
	if view.Silent {
		return nil
	}
	p := &page{View: view}
	var next []finding.Step
	switch r := r.(type) {
	case *report.Catalog:
		p.catalog(r)
		return p.writeTo(w)
	case *report.Fabric:
		p.fabric(r)
		return p.writeTo(w)
	case *fleet.Result:
		p.fleet(r)
		return p.writeTo(w)
	case *report.Host:
		p.adapters(r.Adapters)
	case *report.PCI:
		p.slots(r.Machine, r.Slots)
	case *report.Counters:
		p.counters(r.Ports)
	case *report.SMs:
		p.subnets(r.Subnets)
	case *report.Firmware:
		p.firmware(r)
		next = r.Next
	}
	e := r.Common()
	p.findings(e)
	p.block()
	p.mentions("cleared", green, e.Cleared)
	p.mentions("accepted", green, e.Accepted)
	p.mentions("still", yellow, e.Unchanged)
	p.mentions("ignored", cyan, e.Ignored)
	p.notChecked(e.NotChecked)
	p.nextSteps(next)
	p.conclusion(e)
	return p.writeTo(w)
}

var (
	statusStyles   = map[verdict.Status]style{verdict.OK: green, verdict.Warning: yellow, verdict.Critical: red, verdict.Unknown: yellow}
	severityStyles = map[finding.Severity]style{finding.Note: cyan, finding.Warning: yellow, finding.Critical: red}
)

func (p *page) findings(r *report.Envelope) {
	var notes []finding.Finding
	var before finding.Finding
	for _, f := range r.Findings {
		// With no alarm to explain an unknown status, a note is the explanation.
		explainsStatus := r.Status == verdict.Unknown && f.ID == render.NoAdapter
		if !f.Alarms() && !p.Details && !explainsStatus {
			notes = append(notes, f)
			continue
		}
		p.findingAfter(before, f)
		before = f
	}
	if !p.AlarmsOnly {
		p.briefNotes(notes)
	}
}

// findingAfter does not say again what the finding before has said.
func (p *page) findingAfter(before, f finding.Finding) {
	repeat := f.ID == before.ID && slices.Equal(f.Causes, before.Causes)
	if repeat && slices.Equal(f.Fix, before.Fix) {
		f.Fix = nil
	}
	p.finding(f, repeat)
	if !repeat {
		p.labelled("more", plain, 0, "ibdoctor explain "+string(f.ID))
	}
}

// finding uses the same labels in the same order every time. A repeat of the
// one before it leaves out the explanation.
func (p *page) finding(f finding.Finding, repeat bool) {
	p.block()
	p.headline(f)
	p.list("seen", 2, f.Seen)
	if !repeat {
		p.explanation(f.Why, f.Causes)
	} else if len(f.Causes) > 0 {
		p.labelled("causes", plain, 0, "as above")
	}
	p.steps(f.Fix)
}

func (p *page) explanation(why string, causes []string) {
	p.labelled("why", plain, 0, why)
	numbered := slices.Clone(causes)
	for i := range numbered {
		numbered[i] = fmt.Sprintf("%d. %s", i+1, numbered[i])
	}
	p.list("causes", 3, numbered)
}

func (p *page) headline(f finding.Finding) {
	lines := []string{f.Subject.Name + ": " + f.Title}
	if f.Subject.Name == "" {
		lines = []string{f.Title}
	} else if !p.fits(margin + width(lines[0])) { // keep the title in one piece
		lines = []string{f.Subject.Name + ":", f.Title}
	}
	label := string(f.Severity)
	for _, line := range lines {
		p.labelled(label, severityStyles[f.Severity], 0, line)
		label = ""
	}
}

func (p *page) list(label string, hang int, items []string) {
	for _, item := range items {
		p.labelled(label, plain, hang, item)
		label = ""
	}
}

// steps gives each command a line of its own and never wraps it, so that it can be pasted.
func (p *page) steps(steps []finding.Step) {
	label := "fix"
	for _, step := range steps {
		p.labelled(label, plain, 0, step.Text)
		p.command(step.Command)
		label = ""
	}
}

func (p *page) command(line string) {
	if line != "" {
		p.line(strings.Repeat(" ", margin+2) + p.paint(bold, render.Printable(line)))
	}
}

// briefNotes gives one line to all the notes with the same title, and to a lone
// note a second, for its evidence.
func (p *page) briefNotes(notes []finding.Finding) {
	p.block()
	for len(notes) > 0 {
		first := notes[0]
		var subjects []string
		notes = slices.DeleteFunc(notes, func(f finding.Finding) bool {
			if f.Title == first.Title && f.Subject.Name != "" {
				subjects = append(subjects, f.Subject.Name)
			}
			return f.Title == first.Title
		})
		first.Subject.Name = render.Enumerate(subjects)
		p.headline(first)
		if len(subjects) <= 1 && len(first.Seen) > 0 {
			p.labelled("", plain, 0, first.Seen[0])
		}
	}
}

func (p *page) mentions(label string, s style, mentions []report.Mention) {
	for _, m := range mentions {
		p.labelled(label, s, 0, render.WordMention(m))
	}
}

func (p *page) notChecked(entries []finding.NotChecked) {
	p.block()
	for entries = slices.Clone(entries); len(entries) > 0; {
		entry := entries[0]
		var checks []string // those with one reason share a line
		entries = slices.DeleteFunc(entries, func(other finding.NotChecked) bool {
			same := other.Reason == entry.Reason && slices.Equal(render.NamesOf(other.Subjects), render.NamesOf(entry.Subjects))
			if same {
				check := other.ID.Words()
				if other.Required {
					check += " [required]"
				}
				checks = append(checks, check)
			}
			return same
		})
		what := strings.Join(checks, ", ")
		if len(entry.Subjects) > 0 {
			what += " (" + render.Enumerate(render.NamesOf(entry.Subjects)) + ")"
		}
		const label = "not checked:"
		p.wrap(p.paint(yellow, label)+" ", len(label)+1, margin, what+": "+entry.Reason)
		p.steps(entry.Fix)
	}
}
