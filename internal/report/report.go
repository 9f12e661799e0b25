// Package report is what a command has to say, as the value behind its JSON.
// Every renderer works from it alone.
//
// Keys may be added, but never renamed or removed. An unknown value is absent
// or null, never zero.
package report

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/explain"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

const schema = 1

// Status is the verdict on a whole run.
type Status string

// The statuses, in order of their exit codes.
const (
	OK       Status = "ok"
	Warning  Status = "warning"
	Critical Status = "critical"
	Unknown  Status = "unknown"
)

// ExitCode follows the convention of Nagios plugins.
func (s Status) ExitCode() int { return slices.Index([]Status{OK, Warning, Critical, Unknown}, s) }

// A Report is the result of one command.
type Report struct {
	Schema     int                  `json:"schema"`
	Command    string               `json:"command"`
	Host       string               `json:"host,omitempty"`
	Status     Status               `json:"status"`
	Summary    string               `json:"summary,omitempty"`
	Findings   []finding.Finding    `json:"findings"` // worst first
	NotChecked []finding.NotChecked `json:"not_checked"`

	// What status and check leave out of the findings.
	Ignored   []Mention `json:"ignored,omitempty"`
	Unchanged []Mention `json:"unchanged,omitempty"`
	Cleared   []Mention `json:"cleared,omitempty"`
	Accepted  []Mention `json:"accepted,omitempty"`

	// What explain knows, when asked for that.
	Catalogue []finding.Finding `json:"catalogue,omitzero"`
	Messages  []explain.Message `json:"messages,omitzero"`

	// Each command adds its own facts.
	Adapters []Adapter        `json:"adapters,omitzero"`
	Machine  *sysfs.Machine   `json:"machine,omitempty"`
	Slots    []Slot           `json:"pci,omitzero"`
	Counters []Counters       `json:"counters,omitzero"`
	Subnets  []Subnet         `json:"subnets,omitzero"`
	Events   []Event          `json:"events,omitzero"`
	Images   []Image          `json:"images,omitzero"`
	Cards    []Card           `json:"cards,omitzero"`
	Next     []finding.Step   `json:"next,omitempty"` // how to flash, after a pass
	Logs     []Log            `json:"logs,omitzero"`
	About    *finding.Finding `json:"about,omitempty"` // the finding that explain was asked to describe
}

// A Log says how much explain has read.
type Log struct {
	Source string `json:"source"`
	Lines  int    `json:"lines"`
}

// New ranks a result. An open question outranks a warning, but not a critical finding.
func New(command, host string, result finding.Result) *Report {
	r := &Report{
		Schema: schema, Command: command, Host: host, Status: OK,
		Findings:   append([]finding.Finding{}, result.Findings...),
		NotChecked: append([]finding.NotChecked{}, result.NotChecked...),
	}
	for _, f := range result.Ignored {
		r.Ignored = append(r.Ignored, MentionOf(f))
	}
	slices.SortStableFunc(r.Findings, func(a, b finding.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	worst := finding.Note
	if len(r.Findings) > 0 {
		worst = r.Findings[0].Severity
	}
	switch {
	case worst == finding.Critical:
		r.Status = Critical
	case result.Unanswered:
		r.Status = Unknown
	case worst == finding.Warning:
		r.Status = Warning
	}
	return r
}

// optional turns a fact into a field that JSON leaves out when it is unknown.
func optional[T any](f fact.Of[T]) *T {
	if value, ok := f.Get(); ok {
		return &value
	}
	return nil
}

func spelt[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return ""
}
