package monitor

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func written(t *testing.T, write func(io.Writer, report.Report) error, r report.Report) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestOnlyTheHostsOwnCriticalFaultDrains(t *testing.T) {
	fault := func(id finding.ID, severity finding.Severity, affects finding.Reach, subject string) finding.Finding {
		return finding.Finding{ID: id, Severity: severity, Affects: affects, Subject: finding.Named(subject), Title: "title", Seen: []string{"LID 7"}}
	}
	var (
		dead   = fault("sm-dead", finding.Critical, finding.Subnet, "a:1")
		down   = fault("link-down", finding.Critical, finding.Host, "b:1")
		slow   = fault("link-degraded", finding.Warning, finding.Host, "c:1")
		absent = fault("no-adapter", finding.Note, finding.Host, "")
		log    = finding.NotChecked{ID: "kernel-log", Reason: "denied"}
		ports  = finding.NotChecked{ID: "ports", Subjects: []finding.Subject{finding.Named("d:1")}, Reason: "failed"}
		failed = finding.NotChecked{ID: ports.ID, Subjects: ports.Subjects, Reason: "failed", Essential: true}
	)
	type (
		found = []finding.Finding
		open  = []finding.NotChecked
	)
	for _, test := range []struct {
		result finding.Result
		line   string
		npd    int
	}{
		{finding.Result{NotChecked: open{log}}, "ok: no fault found; not checked: kernel-log", 0},
		{finding.Result{NotChecked: open{log, ports}}, "ok: no fault found; not checked: kernel-log, ports", 3},
		{finding.Result{Findings: found{slow}}, "warning: link-degraded on c:1: title", 0},
		{finding.Result{Findings: found{slow, dead}}, "subnet-critical: sm-dead on a:1: title; also link-degraded", 0},
		{finding.Result{Findings: found{dead}, NotChecked: open{failed}}, "subnet-critical: sm-dead on a:1: title", 3},
		{finding.Result{Findings: found{dead, slow, down}, NotChecked: open{ports}}, "critical: link-down on b:1: title; also sm-dead, link-degraded", 1},
		{finding.Result{Findings: found{slow}, NotChecked: open{log, failed}}, "unknown: ports not checked on d:1: failed; also link-degraded; not checked: kernel-log", 3},
		{finding.Result{Findings: found{absent}, NotChecked: open{log, failed}}, "unknown: no-adapter: title; not checked: kernel-log, ports", 3},
	} {
		test.result.Complete(finding.CheckPorts)
		question := verdict.Question{Own: test.result.Completed}
		r := report.New("check", "node7", verdict.Decide(question, test.result, policy.Policy{}))
		if line, code := written(t, Line, &r), NPDExitCode(&r); line != test.line+"\n" || code != test.npd {
			t.Errorf("got %q and %d, want %q and %d", line, code, test.line, test.npd)
		}
	}
}

func TestADrainReasonNamesEveryAlarmThatDrains(t *testing.T) {
	first, second := finding.Register(finding.Kind{ID: "first-fault"}), finding.Register(finding.Kind{ID: "second-fault"})
	third := finding.Register(finding.Kind{ID: "third-fault"})
	var result finding.Result
	var want []finding.Drain
	for _, f := range []finding.Finding{
		first.On(finding.Named("mlx5_0:1")), first.On(finding.Named("0000:3b:00.1")), second.On(finding.Subject{}), third.On(finding.Named("mlx5_2")),
	} {
		f.Severity, f.Affects, f.Title = finding.Critical, finding.Host, "a title: with a colon"
		result.Findings, want = append(result.Findings, f), append(want, finding.Drain{ID: f.ID, Subject: f.Subject.Name})
	}
	line := written(t, Line, new(report.New("check", "node7", verdict.Decide(verdict.Question{}, result, policy.Policy{}))))
	for _, reason := range []string{line, "NHC: ibdoctor: " + strings.TrimPrefix(line, "critical: ")} {
		got := finding.ParseDrainReason(reason)
		if len(got) != len(want) || slices.ContainsFunc(want, func(d finding.Drain) bool { return !slices.Contains(got, d) }) {
			t.Errorf("%q gave %+v", reason, got)
		}
	}
}

// The wrappers resume no node whose ports are unchecked, so truncation must not hide that.
func TestALongLineKeepsWhatWasNotChecked(t *testing.T) {
	r := reportOf(strings.Repeat("long ", 100))
	r.Status, r.Findings[0].Severity = verdict.Warning, finding.Warning
	if line := written(t, Line, r); !strings.HasSuffix(line, " long...; not checked: ports\n") {
		t.Errorf("got %q", line)
	}
}

func FuzzMonitorsTakeAnyText(f *testing.F) {
	for _, seed := range []string{hostile, "", `a | b=1 'c' "d" \n $(e) ` + "`f`", strings.Repeat("é", 3000), "x" + strings.Repeat("日本", 99)} {
		f.Add(seed)
	}
	var (
		line   = regexp.MustCompile(`\A[a-z-]+: [\w .,:;()/+%@-]{1,250}\n\z`)
		nagios = regexp.MustCompile(`\AIB [^|\n]{1,76} \|( \w+=[\dU.]+[;\d]*)+\n[^|]*\z`)
		metric = regexp.MustCompile(`\A(# .*\n|\w+(\{(\w+="([^"\\\n]|\\[\\"]){0,64}",?)+\})? \d+\n)+\z`)
	)
	f.Fuzz(func(t *testing.T, text string) {
		for _, status := range []verdict.Status{verdict.OK, verdict.Critical, verdict.Unknown} {
			r := reportOf(text)
			r.Status, r.Summary = status, "summary"+text
			fits := func(out string, shape *regexp.Regexp, limit int) {
				if !shape.MatchString(out) || len(out) > limit || !utf8.ValidString(out) || hasControl(out) {
					t.Errorf("got %q", out)
				}
			}
			fits(written(t, Line, r), line, 300)
			fits(written(t, NPD, r), regexp.MustCompile(`\A.+\n\z`), 80)
			fits(written(t, Nagios, r), nagios, 4096)
			fits(written(t, Prometheus, r), metric, 1024)
		}
	})
}

const hostile = "a\x1b[2J\r\nok:\u009b\u202e\x7f\xff"

func reportOf(text string) *report.Envelope {
	var result finding.Result
	result.Report(finding.Finding{
		ID: "some-fault", Severity: finding.Critical, Subject: finding.Named(text), Title: text, Seen: []string{text}, Why: text,
		Causes: []string{text}, Fix: []finding.Step{finding.Run(text, text)},
	})
	result.Skip("ports", finding.Named(text), text)
	return new(report.New("status", text, verdict.Decide(verdict.Question{}, result, policy.Policy{})))
}

func hasControl(s string) bool {
	return strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) })
}
