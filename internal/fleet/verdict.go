package fleet

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A hostResult is all that is said of one host.
type hostResult struct {
	status  verdict.Status
	reason  string // why it is unknown, or has a status that no finding explains
	faults  []fault
	ignored []fault
	open    []*finding.NotChecked
}

func (v hostResult) with(other hostResult) hostResult {
	v.status = worse(v.status, other.status)
	v.faults = append(slices.Clip(v.faults), other.faults...)
	v.ignored = append(slices.Clip(v.ignored), other.ignored...)
	v.open = append(slices.Clip(v.open), other.open...)
	return v
}

func (v hostResult) equals(other hostResult) bool {
	return v.status == other.status && v.reason == other.reason &&
		slices.Equal(v.faults, other.faults) && slices.Equal(v.ignored, other.ignored) && slices.Equal(v.open, other.open)
}

var noActivePort = finding.NotChecked{ID: finding.CheckPorts, Reason: "its report shows no Active port", Essential: true}

// decideAnswers gives neighbours that have said the same one result, as most have.
func (f *Fleet) decideAnswers() {
	decide := perHost(f.site, f.decideAnswer)
	last := new(Response)
	f.settle(func(a *Response, host string) *hostResult {
		if a.hardware != last.hardware || !a.equals(last.hostResult) {
			last = a
		}
		return decide(last, host)
	})
}

// decideAnswer answers check's question again from a report, under the fleet's settings.
func (f *Fleet) decideAnswer(a *Response, settings policy.Policy) *hostResult {
	if a.hardware == nil {
		return &a.hostResult
	}
	result := finding.Result{Completed: slices.Clip(health.HostQuestion.Side)}
	for _, found := range a.faults {
		result.Findings = append(result.Findings, found.findings()...)
	}
	if len(settings.Ignored) > 0 {
		for i, found := range result.Findings {
			result.Findings[i].Subject = a.hardware.subject(found.Subject.Name)
		}
	}
	for _, open := range a.open {
		result.NotChecked = append(result.NotChecked, *open)
	}
	switch {
	case a.hardware.Active, a.hardware.PortSeen && a.hasCritical():
		result.Complete(finding.CheckPorts)
	case !a.hasCritical() && !slices.ContainsFunc(a.open, isEssential):
		result.LeaveOpen(noActivePort, finding.Subject{})
	}

	decided := verdict.Decide(health.HostQuestion, result, settings)
	v := a.hostResult
	v.status = decided.Status
	if a.reason != "" {
		v.status = worse(v.status, a.status)
	}
	if len(decided.Findings) != len(result.Findings) {
		v.faults = f.kept.faults(decided.Findings)
		v.ignored = append(slices.Clip(v.ignored), f.kept.faults(decided.Ignored)...)
	}
	sameMarks := func(now finding.NotChecked, before *finding.NotChecked) bool {
		return now.Essential == before.Essential && now.Required == before.Required
	}
	if !slices.EqualFunc(decided.NotChecked, a.open, sameMarks) {
		v.open = f.kept.gaps(decided.NotChecked)
	}
	if v.status == verdict.Unknown {
		v.reason = whyUnknown(v.open)
	}
	return &v
}

// hasCritical counts the ignored too: a site that ignores link-down has accepted a host with no link.
func (a *Response) hasCritical() bool {
	isCritical := func(f fault) bool { return f.words.Severity == finding.Critical }
	return slices.ContainsFunc(a.faults, isCritical) || slices.ContainsFunc(a.ignored, isCritical)
}

func isEssential(open *finding.NotChecked) bool { return open.Essential }

func whyUnknown(gaps []*finding.NotChecked) string {
	const most = 3
	var reasons []string
	for _, open := range gaps {
		if !open.Essential {
			continue
		}
		if open.ID == CheckHost {
			return open.Reason
		}
		check := open.ID.Words()
		if open.Required {
			check += " [required]"
		}
		reasons = append(reasons, words.Excerpt(check+" not checked: "+open.Reason))
	}
	return strings.Join(reasons[:min(len(reasons), most)], "; ")
}

// decideFindings is for the findings that fleet makes itself.
func (f *Fleet) decideFindings(findings []finding.Finding, settings policy.Policy) hostResult {
	return f.resultOf(verdictOn(findings, settings))
}

// verdictOn is for findings that are all there is to say of a host.
func verdictOn(findings []finding.Finding, settings policy.Policy) verdict.Verdict {
	return verdict.Decide(hostQuestion, finding.Result{Findings: findings, Completed: hostQuestion.Own}, settings)
}

func (f *Fleet) resultOf(v verdict.Verdict) hostResult {
	return hostResult{status: v.Status, faults: f.kept.faults(v.Findings), ignored: f.kept.faults(v.Ignored), open: f.kept.gaps(v.NotChecked)}
}

// settle keeps each host's worst answer, or of equals the last report. It comes after
// the settings, or an ignored fault in one report would hide another report.
func (f *Fleet) settle(judge func(*Response, string) *hostResult) {
	for i := range f.members {
		m := &f.members[i]
		m.result = nil
		for _, a := range m.Responses {
			v := judge(a, m.Host)
			if m.result == nil || rank(v.status) > rank(m.result.status) || v.status == m.result.status && a.hardware != nil {
				m.Response, m.result = a, v
			}
		}
	}
}
