package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json" // most of the time goes to decoding, and this halves it

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// An answer is what is kept of one report.
type answer struct {
	hostResult // as the host has decided

	name     string    // what the host calls itself
	guid     ib.GUID   // of its first card, which tells hosts of one name apart
	hardware *hardware // nil if there was no usable report
	// unexplained marks a failure of which the engine has said nothing.
	unexplained bool
}

func failure(reason string) *answer {
	return &answer{hostResult: hostResult{status: verdict.Unknown, reason: reason}}
}

// severityOrder has critical above unknown, unlike the exit codes: a known fault needs a person first.
var severityOrder = []verdict.Status{verdict.OK, verdict.Warning, verdict.Unknown, verdict.Critical}

func rank(s verdict.Status) int { return slices.Index(severityOrder, s) }

func worse(a, b verdict.Status) verdict.Status { return severityOrder[max(rank(a), rank(b))] }

// schema is the newest that is read. A newer one may mean something else by the same keys.
const schema = 1

// A document is the part of a report that is read. It names no more keys than
// are needed, so that the others can change freely and cost little.
type document struct {
	Schema     int                  `json:"schema"`
	Snapshot   int                  `json:"ibdoctor_snapshot"`
	Command    string               `json:"command"`
	Host       string               `json:"host"`
	Status     verdict.Status       `json:"status"`
	Findings   []finding.Finding    `json:"findings"`
	NotChecked []finding.NotChecked `json:"not_checked"`
	Ignored    []report.Mention     `json:"ignored"`
	Unchanged  []report.Mention     `json:"unchanged"` // the findings that check --changes has told before
	Adapters   []adapter            `json:"adapters"`
}

var errOversized = errors.New("its report is far larger than any host's")

// digest never fails: a report that cannot be used makes its host unknown.
func (k *keeper) digest(o object) *answer {
	d, err := parse(o)
	h := hardwareOf(d)
	if err == nil && h.parts() > mostParts {
		err = errOversized
	}
	if err != nil {
		a := failure(err.Error())
		a.name = hostlist.Sanitize(cmp.Or(d.Host, nameInRemains(o.text)))
		return a
	}
	a := &answer{name: hostlist.Sanitize(d.Host), hardware: keep(k, h)}
	if len(d.Adapters) > 0 {
		a.guid = d.Adapters[0].NodeGUID
	}
	var ignored []finding.Finding
	for _, m := range d.Ignored {
		ignored = append(ignored, restore(m))
	}
	a.status = d.Status
	a.faults = k.faults(withoutEvidenceOfNotes(d.Findings))
	a.ignored = k.faults(ignored)
	a.open = k.gaps(withEssentials(d))
	k.charge(len(a.faults) + len(a.ignored) + len(a.open))
	if d.Status != verdict.Unknown && rank(d.Status) > rank(statusOf(d.Findings)) {
		a.reason = "its report says " + string(d.Status) + ", and not why"
	}
	return a
}

// withEssentials marks what leaves a host unknown, which the first release did not.
func withEssentials(d document) []finding.NotChecked {
	marked := false
	for i := range d.NotChecked {
		open := &d.NotChecked[i]
		open.Subjects = nil // so that hosts fold
		open.Essential = open.Essential || open.Required || strings.HasSuffix(open.Reason, "soon after boot")
		marked = marked || open.Essential
	}
	if marked || d.Status != verdict.Unknown {
		return d.NotChecked
	}
	return append(d.NotChecked, finding.NotChecked{ID: CheckHost, Reason: guessWhyUnknown(d), Essential: true})
}

func guessWhyUnknown(d document) string {
	const reason = "its report says unknown"
	at := slices.IndexFunc(d.Findings, func(f finding.Finding) bool { return f.ID == "no-adapter" })
	if at >= 0 {
		return reason + ": " + words.Excerpt(d.Findings[at].Title)
	}
	var open []string
	for _, n := range d.NotChecked {
		open = append(open, string(n.ID))
	}
	open = slices.Compact(open)
	switch len(open) {
	case 0:
		return reason + ", and not why"
	case 1:
		return reason + ": " + words.Excerpt(d.NotChecked[0].Reason)
	}
	return reason + "; it has not checked " + words.Excerpt(strings.Join(open, ", "))
}

// withoutEvidenceOfNotes lets notes fold: most hosts have some, and each with its own numbers.
func withoutEvidenceOfNotes(findings []finding.Finding) []finding.Finding {
	for i, f := range findings {
		if !f.Alarms() {
			findings[i].Seen = nil
		}
	}
	return findings
}

// parse returns what it could decode even with an error.
func parse(o object) (d document, err error) {
	switch {
	case o.oversized:
		return d, errOversized
	case o.isOpen():
		return d, errors.New("its report is cut off, or mixed with other output")
	}
	err = json.Unmarshal(o.text, &d)
	for _, m := range d.Unchanged {
		d.Findings = append(d.Findings, restore(m))
	}
	switch {
	case d.Snapshot != 0:
		return diagnose(o.text)
	case d.Schema > schema:
		return d, fmt.Errorf("its report has schema %d, and this ibdoctor reads %d; use a newer one here", d.Schema, schema)
	case d.Command != "check" && d.Command != "status" && d.Command != "":
		return d, fmt.Errorf("its report is that of %q, not of check or status", words.Excerpt(d.Command))
	case err != nil:
		return d, errors.New("its report is damaged, or mixed with other output")
	case d.Schema < 1, rank(d.Status) < 0,
		slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity.Rank() < 0 }):
		return d, errors.New("its report lacks a schema, a status or a severity that ibdoctor would give")
	}
	return d, nil
}

// restore gives a finding that is only mentioned the usual words of its id.
func restore(m report.Mention) finding.Finding {
	f := finding.KindOf(m.ID).On(finding.Named(m.Subject))
	f.Severity, f.Title, f.Affects = m.Severity, m.Title, cmp.Or(f.Affects, finding.Host)
	return f
}

// diagnose gives the report that status would print for a snapshot.
func diagnose(text []byte) (d document, err error) {
	facts, err := snapshot.Decode(text)
	if err != nil {
		return d, errors.New(words.Excerpt(err.Error()))
	}
	adapters := facts.Adapters()
	usual := policy.Default()
	result := health.DiagnoseAt(health.Site{Policy: usual, Booting: health.IsBooting(facts, usual.BootGrace)}, facts, adapters)
	r := report.Host{Envelope: report.New("status", facts.Name, verdict.Decide(health.HostQuestion, result, usual))}
	r.Adapters = report.Adapters(adapters)
	encoded, err := json.Marshal(r)
	if err == nil {
		err = json.Unmarshal(encoded, &d)
	}
	return d, err
}

// nameInRemains finds whose a damaged report is. The name comes early, so it usually survives.
func nameInRemains(text []byte) string {
	_, rest, _ := bytes.Cut(text, []byte(`"host":`))
	var name string
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&name) // it stays empty
	return name
}
