// Package report is what a command has to say, as the value behind its JSON.
// Every renderer works from it alone.
//
// Keys may be added, but never renamed or removed. An unknown value is absent
// or null, never zero.
package report

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const schema = 1

// A Report is the result of one command.
type Report struct {
	Schema     int                  `json:"schema"`
	Command    string               `json:"command"`
	Host       string               `json:"host,omitempty"`
	Status     verdict.Status       `json:"status"`
	Summary    string               `json:"summary,omitempty"`
	Findings   []finding.Finding    `json:"findings"` // worst first
	NotChecked []finding.NotChecked `json:"not_checked"`

	// What is left out of the findings.
	Unverified []finding.Finding `json:"unverified,omitempty"`
	Ignored    []Mention         `json:"ignored,omitempty"`
	Unchanged  []Mention         `json:"unchanged,omitempty"`
	Cleared    []Mention         `json:"cleared,omitempty"`
	Accepted   []Mention         `json:"accepted,omitempty"`

	// What explain knows, when asked for that.
	Catalogue []finding.Finding `json:"catalogue,omitzero"`
	Messages  []explain.Message `json:"messages,omitzero"`

	// Each command adds its own facts.
	Adapters []Adapter        `json:"adapters,omitzero"`
	Machine  *hw.Machine      `json:"machine,omitempty"`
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

// New starts the report of a verdict.
func New(command, host string, v verdict.Verdict) *Report {
	r := &Report{
		Schema: schema, Command: command, Host: host, Status: v.Status, Unverified: v.Unverified,
		Findings:   append([]finding.Finding{}, v.Findings...),
		NotChecked: append([]finding.NotChecked{}, v.NotChecked...),
	}
	for _, f := range v.Ignored {
		r.Ignored = append(r.Ignored, MentionOf(f))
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
