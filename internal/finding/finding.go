// Package finding defines what a diagnosis consists of: what is wrong, what was
// checked and what was not, and what to do next.
//
// A [Kind] is registered once. A rule makes a [Finding] of it and passes that to [Result.Report].
package finding

import (
	"fmt"
	"slices"
)

// An ID names a kind of finding. Scripts rely on it, so it never changes.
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

// Worse returns the worse of two severities.
func Worse(a, b Severity) Severity {
	if b.Rank() > a.Rank() {
		return b
	}
	return a
}

// Reach says who cannot work, and so whether draining a node helps. It does not say whose fault it is.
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

// A Finding is one thing that the reader should know. It starts as a copy of its kind, which the rule may refine.
type Finding struct {
	ID       ID       `json:"id"`
	Severity Severity `json:"severity"`
	Subject  Subject  `json:"subject,omitzero"`
	Affects  Reach    `json:"affects"`
	Scope    Scope    `json:"scope,omitempty"`
	Title    string   `json:"title"`
	Seen     []string `json:"seen,omitempty"`
	Why      string   `json:"why"`
	Causes   []string `json:"causes,omitempty"` // likeliest first
	Fix      []Step   `json:"fix,omitempty"`
	At       []Place  `json:"at,omitempty"` // only on a fabric
}

// Kind returns the finding's kind.
func (f Finding) Kind() *Kind { return KindOf(f.ID) }

// Alarms reports whether the finding changes the exit code.
func (f Finding) Alarms() bool { return f.Severity != Note }

// Drains reports whether the finding is a reason to take the host out of service.
func (f Finding) Drains() bool { return f.Severity == Critical && f.Affects == Host }

// SameAs reports whether two findings have one kind and one subject.
func (f Finding) SameAs(other Finding) bool {
	return f.ID == other.ID && f.Subject.Name == other.Subject.Name
}

// Saw returns the finding with one more piece of evidence.
func (f Finding) Saw(format string, args ...any) Finding {
	f.Seen = append(slices.Clip(f.Seen), fmt.Sprintf(format, args...))
	return f
}

// A Cause is one possible reason for a fault.
type Cause struct {
	Text string
	Test Step // distinguishes this cause from the others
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

// ThenDo returns the finding with more steps, after those of its causes.
func (f Finding) ThenDo(steps ...Step) Finding {
	f.Fix = append(slices.Clip(f.Fix), steps...)
	return f
}

// Fill returns the finding with a placeholder in its commands replaced.
func (f Finding) Fill(placeholder, value string) Finding {
	f.Fix = fill(f.Fix, placeholder, value)
	return f
}
