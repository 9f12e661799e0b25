package verdict_test

import (
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

var (
	noDriver = finding.Register(finding.Kind{ID: "no-driver", Severity: finding.Critical, Layer: finding.DriverLayer})
	down     = finding.Register(finding.Kind{ID: "down", Severity: finding.Critical, Layer: finding.LinkLayer})
	unstable = finding.Register(finding.Kind{ID: "unstable", Severity: finding.Warning, Layer: finding.LinkLayer, HiddenBy: []*finding.Kind{down}})
	lost     = finding.Register(finding.Kind{ID: "lost", Severity: finding.Critical, Layer: finding.LinkLayer, HiddenBy: []*finding.Kind{unstable}})
	slow     = finding.Register(finding.Kind{ID: "slow", Severity: finding.Warning, Layer: finding.ServiceLayer})
	wrong    = finding.Register(finding.Kind{ID: "wrong", Severity: finding.Critical, Mandatory: true})

	card  = finding.Subject{Class: finding.Adapter, Name: "a", Adapter: "a", Aliases: []finding.Alias{{Name: "0000:3b:00.0"}}}
	port1 = finding.Subject{Class: finding.Port, Name: "a:1", Adapter: "a", Port: 1, Aliases: []finding.Alias{{Name: "0000:3b:00.0", Port: 1}}}
	port2 = finding.Subject{Class: finding.Port, Name: "a:2", Adapter: "a", Port: 2, Aliases: []finding.Alias{{Name: "0000:3b:00.0", Port: 2}}}

	question = verdict.Question{Own: []finding.Check{finding.CheckPorts}, Side: []finding.Check{finding.CheckLog}}
)

func site(t *testing.T, settings string) policy.Policy {
	t.Helper()
	p := policy.Default()
	if err := p.Read(strings.NewReader(settings), policy.Settings(), func(string) bool { return false }); err != nil {
		t.Fatal(err)
	}
	return p
}

func summary(v verdict.Verdict) string {
	words := []string{string(v.Status)}
	for _, f := range v.Findings {
		words = append(words, string(f.ID)+"@"+f.Subject.Name)
	}
	return strings.Join(words, " ")
}

func TestOKNeedsEveryOwnCheck(t *testing.T) {
	both := []finding.Check{finding.CheckPorts, finding.CheckLog}
	sideGap := []finding.NotChecked{{ID: finding.CheckLog}}
	for name, c := range map[string]struct {
		result   finding.Result
		settings string
		want     verdict.Status
	}{
		"nothing was checked":              {finding.Result{}, "", verdict.Unknown},
		"only a side check was made":       {finding.Result{Completed: both[1:]}, "", verdict.Unknown},
		"the own check was made":           {finding.Result{Completed: both[:1]}, "", verdict.OK},
		"a side check is open":             {finding.Result{Completed: both, NotChecked: sideGap}, "", verdict.OK},
		"a required check is open":         {finding.Result{Completed: both, NotChecked: sideGap}, "require = kernel-log", verdict.Unknown},
		"a required check was never begun": {finding.Result{Completed: both[:1]}, "require = kernel-log", verdict.Unknown},
		"another command's check":          {finding.Result{Completed: both}, "require = pcie", verdict.OK},
		"an essential part is open":        {finding.Result{Completed: both, NotChecked: []finding.NotChecked{{ID: finding.CheckPorts, Essential: true}}}, "", verdict.Unknown},
		"a warning is no answer":           {finding.Result{Findings: []finding.Finding{slow.New()}}, "", verdict.Unknown},
		"a critical fault is one":          {finding.Result{Findings: []finding.Finding{down.New()}}, "", verdict.Critical},
	} {
		v := verdict.Decide(question, c.result, site(t, c.settings))
		if v.Status != c.want || v.Status == verdict.Unknown && len(v.NotChecked) == 0 {
			t.Errorf("%s: got %s and %v, want %s", name, v.Status, v.NotChecked, c.want)
		}
	}
	if v := verdict.Decide(verdict.Question{}, finding.Result{Completed: both}, policy.Policy{}); v.Status != verdict.Unknown {
		t.Errorf("a command with no question gives %s", v.Status)
	}
}

func TestHidingAndIgnoring(t *testing.T) {
	type found = []finding.Finding
	for name, c := range map[string]struct {
		findings       found
		settings, want string
	}{
		"an adapter hides its ports":       {found{down.On(port1), noDriver.On(card)}, "", "critical no-driver@a"},
		"a port hides only itself":         {found{down.On(port1), slow.On(port1), slow.On(port2)}, "", "critical down@a:1 slow@a:2"},
		"a warning hides no later layer":   {found{unstable.On(port1), slow.On(port1)}, "", "warning unstable@a:1 slow@a:1"},
		"the whole host hides no layer":    {found{down.New(), slow.On(port1)}, "", "critical down@ slow@a:1"},
		"a milder alarm hides nothing":     {found{unstable.On(port1), lost.On(port1)}, "", "critical lost@a:1 unstable@a:1"},
		"ignoring shows the later layers":  {found{noDriver.On(card), slow.On(port1)}, "ignore = no-driver", "warning slow@a:1"},
		"ignoring covers the hidden kind":  {found{down.On(port1), unstable.On(port1)}, "ignore = down", "ok"},
		"ignoring on a port, by an alias":  {found{slow.On(port1), slow.On(port2)}, "ignore = slow@3B:00.0:2", "warning slow@a:1"},
		"ignoring on an adapter":           {found{slow.On(port1), slow.On(port2)}, "ignore = slow@3b:00.0", "ok"},
		"a reason not to flash must stand": {found{wrong.New()}, "ignore = wrong", "critical wrong@"},
	} {
		result := finding.Result{Findings: c.findings, Completed: question.Own}
		if got := summary(verdict.Decide(question, result, site(t, c.settings))); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnEarlierAlarmRemainsUntilItsCheckPasses(t *testing.T) {
	for name, c := range map[string]struct {
		kind    *finding.Kind
		skipped finding.Subject
		want    string
		passed  bool
	}{
		"checked again":           {down, port2, "ok", true},
		"critical, not checked":   {down, card, "unknown", false},
		"a warning, not checked":  {slow, port1, "warning slow@a:1", false},
		"the whole check is open": {slow, finding.Subject{}, "warning slow@a:1", false},
	} {
		earlier := finding.Earlier{Finding: c.kind.On(port1), Needs: question.Side}
		result := finding.Result{Earlier: []finding.Earlier{earlier}}
		result.Complete(finding.CheckPorts, finding.CheckLog)
		result.Skip(finding.CheckLog, c.skipped, "it needs root")
		v := verdict.Decide(question, result, policy.Policy{})
		if summary(v) != c.want || v.Passed(earlier) != c.passed || (len(v.Unverified) > 0) != (c.want == "unknown") {
			t.Errorf("%s: got %q, passed %t, unverified %v", name, summary(v), v.Passed(earlier), v.Unverified)
		}
	}
}
