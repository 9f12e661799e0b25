package fleet

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	// most of the time goes to decoding, and this halves it

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// An Response is what is kept of one report.
type Response struct {
	hostResult // as the host has decided

	Name     string    // what the host calls itself
	GUID     ib.GUID   // of its first card, which tells hosts of one name apart
	hardware *hardware // nil if there was no usable report
}

func Failure(reason string) *Response {
	return &Response{hostResult: hostResult{status: verdict.Unknown, reason: reason}}
}

// severityOrder has critical above unknown, unlike the exit codes: a known fault needs a person first.
var severityOrder = []verdict.Status{verdict.OK, verdict.Warning, verdict.Unknown, verdict.Critical}

func rank(s verdict.Status) int { return slices.Index(severityOrder, s) }

func worse(a, b verdict.Status) verdict.Status { return severityOrder[max(rank(a), rank(b))] }

var ErrOversized = errors.New("its report is far larger than any host's")

// maxParts limits the HCAs and ports of one host, apart from VFs.
const maxParts = 512

// Summarize keeps what is needed to compare and to fold a report.
func (k *Interner) Summarize(d Document) (*Response, error) {
	for _, m := range d.Unchanged {
		d.Findings = append(d.Findings, restore(m))
	}
	h := hardwareOf(d)
	switch {
	case d.Schema < 1, rank(d.Status) < 0,
		slices.ContainsFunc(d.Findings, func(f finding.Finding) bool { return f.Severity.Rank() < 0 }):
		return nil, errors.New("its report lacks a schema, a status or a severity that ibdoctor would give")
	case h.parts() > maxParts:
		return nil, ErrOversized
	}
	a := &Response{hardware: keep(k, h)}
	if len(d.Adapters) > 0 {
		a.GUID = d.Adapters[0].NodeGUID
	}
	var ignored []finding.Finding
	for _, m := range d.Ignored {
		ignored = append(ignored, restore(m))
	}
	a.status = d.Status
	a.faults = k.faults(withoutEvidenceOfNotes(d.Findings))
	a.ignored = k.faults(ignored)
	a.open = k.gaps(withEssentials(d))
	if d.Status != verdict.Unknown && rank(d.Status) > rank(statusOf(d.Findings)) {
		a.reason = "its report says " + string(d.Status) + ", and not why"
	}
	return a, nil
}

// withEssentials marks what leaves a host unknown, which the first release did not.
func withEssentials(d Document) []finding.NotChecked {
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

func guessWhyUnknown(d Document) string {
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

// restore gives a finding that is only mentioned the usual words of its id.
func restore(m report.Mention) finding.Finding {
	f := finding.KindOf(m.ID).On(finding.Named(m.Subject))
	f.Severity, f.Title, f.Affects = m.Severity, m.Title, cmp.Or(f.Affects, finding.Host)
	return f
}

// HasReport is false if the host sent no usable report.
func (a *Response) HasReport() bool { return a.hardware != nil }

// Reason says why the host is unknown, or has a status that no finding explains.
func (a *Response) Reason() string { return a.reason }
