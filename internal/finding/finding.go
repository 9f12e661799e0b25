// Package finding is the currency of a diagnosis: what is wrong, what was not
// checked, and what to do next.
package finding

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
)

// An ID names a kind of finding or check. Scripts rely on it, so it never changes.
type ID string

// Severity says how soon a finding needs a person.
type Severity string

// The severities, mildest first.
const (
	Note     Severity = "note" // never raises an alarm
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Rank orders severities: the worse, the higher.
func (s Severity) Rank() int { return slices.Index([]Severity{Note, Warning, Critical}, s) }

// Reach says who suffers from a fault, and so whether draining a node helps.
type Reach string

// What a finding can affect.
const (
	Host   Reach = "host"
	Subnet Reach = "subnet"
)

// Scope says in which layer the fault behind a log message lies.
type Scope string

// The scopes.
const (
	InfiniBand Scope = "infiniband" // the adapter, its drivers, the verbs libraries and the fabric
	Elsewhere  Scope = "elsewhere"  // another layer or device
)

// A Finding is one thing that the reader should know. Without a subject it is
// a template, whose commands hold placeholders such as PCI_ADDRESS.
type Finding struct {
	ID       ID       `json:"id"`
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject,omitempty"`
	Affects  Reach    `json:"affects"`
	Scope    Scope    `json:"scope,omitempty"`
	Title    string   `json:"title"`
	Seen     []string `json:"seen,omitempty"`
	Why      string   `json:"why"`
	Causes   []string `json:"causes,omitempty"` // likeliest first
	Fix      []Step   `json:"fix,omitempty"`
	At       []Place  `json:"at,omitempty"` // only on a fabric
}

// A Place is a port of a fabric, or with no port the whole node.
type Place struct {
	GUID ib.GUID `json:"guid"`
	Port uint8   `json:"port,omitempty"`
}

// Alarms reports whether the finding changes the exit code.
func (f Finding) Alarms() bool { return f.Severity != Note }

// Saw returns the finding with one more piece of evidence.
func (f Finding) Saw(format string, args ...any) Finding {
	f.Seen = append(slices.Clip(f.Seen), fmt.Sprintf(format, args...))
	return f
}

// A Cause is one possible reason for a fault.
type Cause struct {
	Text string
	Test Step // tells this cause from the others
}

// WithCauses returns the finding with these causes, likeliest first, and with
// their tests as its fix.
func (f Finding) WithCauses(causes ...Cause) Finding {
	f.Causes, f.Fix = nil, nil
	for i, cause := range causes {
		f.Causes = append(f.Causes, cause.Text)
		if len(causes) > 1 {
			cause.Test.Text = fmt.Sprintf("Cause %d: %s", i+1, cause.Test.Text)
		}
		f.Fix = append(f.Fix, cause.Test)
	}
	return f
}

// ThenDo returns the finding with one more step, after those of its causes.
func (f Finding) ThenDo(step Step) Finding {
	f.Fix = append(slices.Clip(f.Fix), step)
	return f
}

// Fill returns the finding with a placeholder in its commands replaced.
func (f Finding) Fill(placeholder, value string) Finding {
	f.Fix = slices.Clone(f.Fix)
	for i := range f.Fix {
		f.Fix[i].Command = strings.ReplaceAll(f.Fix[i].Command, placeholder, Quote(value))
	}
	return f
}

// NotChecked is a question that stayed open. It never counts as fine.
type NotChecked struct {
	ID       ID       `json:"id"`
	Subjects []string `json:"subjects,omitempty"`
	Reason   string   `json:"reason"`
	Required bool     `json:"required,omitempty"` // by the site, so that there is no verdict without it
	Fix      []Step   `json:"fix,omitempty"`
}

// A Result is everything that a command has concluded.
type Result struct {
	Findings   []Finding
	NotChecked []NotChecked
	Ignored    []Finding // at the site's wish
	// Unanswered is true if the command's own question is among those left open.
	Unanswered bool
}

// Skip records an open question. Those with the same reason become one entry.
func (r *Result) Skip(id ID, subject, reason string, fix ...Step) {
	at := slices.IndexFunc(r.NotChecked, func(n NotChecked) bool { return n.ID == id && n.Reason == reason })
	if at < 0 {
		at = len(r.NotChecked)
		r.NotChecked = append(r.NotChecked, NotChecked{ID: id, Reason: reason, Fix: fix})
	}
	if entry := &r.NotChecked[at]; subject != "" && !slices.Contains(entry.Subjects, subject) {
		entry.Subjects = append(entry.Subjects, subject)
	}
}

// SetAside moves the findings that a site overlooks to Ignored.
func (r *Result) SetAside(overlooks func(Finding) bool) {
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		ignored := overlooks(f)
		if ignored {
			r.Ignored = append(r.Ignored, f)
		}
		return ignored
	})
}

// Merge adds another result to this one.
func (r *Result) Merge(other Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.NotChecked = append(r.NotChecked, other.NotChecked...)
	r.Ignored = append(r.Ignored, other.Ignored...)
	r.Unanswered = r.Unanswered || other.Unanswered
}
