package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/logs/peers"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Reading is the analysis of a whole text. It also accounts for the lines that the catalogue does not know,
// so that "no failures" is never said of a text that was not understood.
type Reading struct {
	Lines int
	// ToolLines is how many lines of the text the readers of tools' output have understood, and left out of it.
	ToolLines int

	analysis       *Analysis
	survey         logs.Survey
	unclaimed      unclaimed
	watch          func(logs.Record)
	traceReason    logs.Record
	known          map[int]bool // the first lines that a layer recognised, by number
	isOutput       bool         // of a program that the catalogue knows, which may print anything between its messages
	anyKnown       bool         // some layer has recognised a line
	firstAboutRDMA logs.Record  // of the lines that none has
}

// NewReading returns an empty reading. The facts of its host, if any, help to rank causes.
func NewReading(facts *host.Facts) *Reading {
	r := &Reading{analysis: NewAnalysis(facts), known: map[int]bool{}, watch: func(logs.Record) {}}
	r.survey.Suspect = func(record logs.Record) {
		r.watch(record)
		if !isRoutine(record) {
			r.unclaimed.add(record)
		}
	}
	return r
}

// LocateOn makes the findings name the peers of a job's errors by a saved sweep, which may be nil.
func (r *Reading) LocateOn(sweep *peers.Sweep) { r.analysis.peers.sweep = sweep }

// Watch has [Reading.Scan] call see for each line that has one of the words, and for some others.
func (r *Reading) Watch(marks []string, see func(logs.Record)) { r.survey.Marks, r.watch = marks, see }

func isRoutine(r logs.Record) bool {
	return slices.ContainsFunc(layers.All, func(l *catalog.Layer) bool { return l.Routine != "" && strings.Contains(r.Text, l.Routine) })
}

// Filter returns the filter for the reading's text. The records that it admits belong to [Reading.Add].
func (r *Reading) Filter() *logs.Filter { return layers.Filter().WithSurvey(&r.survey) }

// Scan reads a text from [input.Open]. What came before an error still counts.
func (r *Reading) Scan(text io.Reader) (err error) {
	r.Lines, err = r.Filter().Scan(text, r.Add)
	return err
}

// AddLog takes a log that is already parsed, and so known to be one.
func (r *Reading) AddLog(log logs.Log) {
	for _, record := range log.Records {
		r.Add(record)
	}
	r.analysis.archive.overflow += log.Dropped
	r.Lines, r.isOutput = log.Lines, true
}

// Add takes the next record that has a keyword.
func (r *Reading) Add(record logs.Record) {
	r.watch(record)
	r.analysis.Add(record)
	r.unclaimed.noteBoot(record)
	m, layer := r.analysis.classifier.result, r.analysis.classifier.layer
	switch {
	case r.hidesFailure(record):
		for i, line := range record.Wrapped.Lines {
			r.Add(logs.Record{Text: input.Clean(line), Line: record.Line + 1 + i, Host: record.Host})
		}
	case m == nil:
		r.unclaimed.add(record)
	case layer.Topic == logs.Traces:
		r.followTrace(record, m)
	}
	if layer == nil {
		if r.firstAboutRDMA.Line == 0 && record.IsOutputAboutRDMA() {
			r.firstAboutRDMA = record
		}
		return
	}
	r.anyKnown = true
	r.isOutput = r.isOutput || layer.Class == catalog.Job || layer.Class == catalog.Tool
	if n := len(r.survey.Unstamped); n > 0 && record.Line <= r.survey.Unstamped[n-1].Line {
		r.known[record.Line] = true
	}
}

// followTrace holds back the reason for a stack trace. It is a failure of its own, unless the trace names an RDMA driver.
func (r *Reading) followTrace(record logs.Record, m *message) {
	switch {
	case m.outcome != nil:
		r.traceReason = logs.Record{}
	case m.entry.Role == catalog.Context && record.ReportsFailure():
		r.unclaimed.add(r.traceReason)
		r.traceReason = record
	}
}

// hidesFailure reports whether a healthy message was joined with a line that reports a failure, because that looked like a wrap.
func (r *Reading) hidesFailure(record logs.Record) bool {
	if record.Wrapped == nil {
		return false
	}
	own, joined := strings.CutSuffix(record.Text, record.Wrapped.Joined)
	if !joined {
		return false
	}
	if m := r.analysis.classifier.result; m != nil {
		if alarms := m.outcome != nil && m.outcome.Alarms(); alarms || m.Groups != nil && !strings.Contains(own, m.Groups[0]) {
			return false
		}
	}
	first, rest := logs.Record{Text: own, Program: record.Program}, logs.Record{Text: record.Wrapped.Joined}
	return !first.ReportsFailure() && (rest.ReportsFailure() || rest.CommandError() != "")
}

// Result returns the findings of the catalogue, and then the failures that it does not know.
// The log is not checked if some lines could hide a fault, unless it shows one, or alarmed says that another reader has found one.
func (r *Reading) Result(alarmed bool) finding.Result {
	r.unclaimed.add(r.traceReason)
	r.traceReason = logs.Record{}
	result := r.analysis.Result()
	result.Findings = append(result.Findings, r.unclaimed.findings(r.Lines)...)
	alarmed = alarmed || slices.ContainsFunc(result.Findings, finding.Finding.Alarms)
	for _, reason := range r.unclaimed.commandErrors {
		result.LeaveOpen(finding.NotChecked{ID: CheckLog, Reason: reason, Essential: !alarmed}, finding.Subject{})
	}
	if n := r.unclaimed.countOthers(r.Lines); n > 0 && !alarmed {
		result.Fail(CheckLog, finding.Subject{}, "it has "+words.Count(n, "unrecognised failure")+", which may or may not involve RDMA")
	}
	if open, unread := r.unread(); unread && len(result.NotChecked) == 0 && !alarmed {
		result.LeaveOpen(open, finding.Subject{})
	}
	return result
}

// unread describes the lines that are neither a log's nor a known tool's.
func (r *Reading) unread() (open finding.NotChecked, found bool) {
	lines := slices.DeleteFunc(slices.Clone(r.survey.Unstamped), func(l logs.Record) bool { return r.known[l.Line] })
	understood := r.ToolLines + r.survey.Stamped + len(r.survey.Unstamped) - len(lines)
	open = finding.NotChecked{ID: CheckLog, Essential: true, Fix: []finding.Step{
		finding.Run("Give a log with its time stamps, or the whole output of a tool such as ibstat. Or run this on the host.", "sudo ibdoctor"),
	}}
	switch {
	case r.isOutput, slices.ContainsFunc(lines, isRoutine):
		return open, false
	case r.firstAboutRDMA.Line > 0 && !r.anyKnown && r.ToolLines == 0: // time stamps do not show that it was understood
		lines = []logs.Record{r.firstAboutRDMA}
		open.Reason = "the text is about RDMA, but from a program that ibdoctor does not know"
	case len(lines) == 0:
		open.Reason = "the text has no line of a log, and no output of a tool"
		return open, understood == 0
	case understood == 0:
		open.Reason = "the text is neither a log nor the output of a tool that ibdoctor knows"
	case len(lines) > understood:
		open.Reason = "most of the text is neither a log nor the output of a tool that ibdoctor knows"
	case r.ToolLines > 0:
		open = finding.NotChecked{ID: CheckLog, Reason: "ibdoctor did not understand " + words.Count(len(lines), "line")}
	default:
		return open, false
	}
	open.Reason += fmt.Sprintf(", from line %d: %s", lines[0].Line, lines[0].Text)
	return open, true
}
