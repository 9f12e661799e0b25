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

// A hostResult is the status and the findings of one host.
type hostResult struct {
	status     verdict.Status
	reason     string // why it is unknown, or has a status that no finding explains
	faults     []fault
	ignored    []fault
	notChecked []*finding.NotChecked
}

func (v hostResult) with(other hostResult) hostResult {
	v.status = worse(v.status, other.status)
	v.faults = append(slices.Clip(v.faults), other.faults...)
	v.ignored = append(slices.Clip(v.ignored), other.ignored...)
	v.notChecked = append(slices.Clip(v.notChecked), other.notChecked...)
	return v
}

func (v hostResult) equals(other hostResult) bool {
	return v.status == other.status && v.reason == other.reason &&
		slices.Equal(v.faults, other.faults) && slices.Equal(v.ignored, other.ignored) && slices.Equal(v.notChecked, other.notChecked)
}

var noActivePort = finding.NotChecked{ID: finding.CheckPorts, Reason: "the report shows no Active port", Essential: true}

// decideResponses reuses the result of the previous host if its report is equal, as most are.
func (f *Fleet) decideResponses() {
	decide := perHost(f.site, f.decideResponse)
	last := new(Response)
	f.pickWorst(func(r *Response, host string) *hostResult {
		if r.hardware != last.hardware || !r.equals(last.hostResult) {
			last = r
		}
		return decide(last, host)
	})
}

// decideResponse recomputes a host's status from its report, under the fleet's settings.
func (f *Fleet) decideResponse(r *Response, settings policy.Policy) *hostResult {
	if r.hardware == nil {
		return &r.hostResult
	}
	result := finding.Result{Completed: slices.Clip(health.HostQuestion.Side)}
	for _, found := range r.faults {
		result.Findings = append(result.Findings, found.findings()...)
	}
	if len(settings.Ignored) > 0 {
		for i, found := range result.Findings {
			result.Findings[i].Subject = r.hardware.subject(found.Subject.Name)
		}
	}
	for _, n := range r.notChecked {
		result.NotChecked = append(result.NotChecked, *n)
	}
	isEssential := func(n *finding.NotChecked) bool { return n.Essential }
	switch {
	case r.hardware.Active, r.hardware.PortSeen && r.hasCritical():
		result.Complete(finding.CheckPorts)
	case !r.hasCritical() && !slices.ContainsFunc(r.notChecked, isEssential):
		result.LeaveOpen(noActivePort, finding.Subject{})
	}

	decided := verdict.Decide(health.HostQuestion, result, settings)
	v := r.hostResult
	v.status = decided.Status
	if r.reason != "" {
		v.status = worse(v.status, r.status)
	}
	if len(decided.Findings) != len(result.Findings) {
		v.faults = f.interner.faults(decided.Findings)
		v.ignored = append(slices.Clip(v.ignored), f.interner.faults(decided.Ignored)...)
	}
	sameMarks := func(now finding.NotChecked, before *finding.NotChecked) bool {
		return now.Essential == before.Essential && now.Required == before.Required
	}
	if !slices.EqualFunc(decided.NotChecked, r.notChecked, sameMarks) {
		v.notChecked = f.interner.notChecked(decided.NotChecked)
	}
	if v.status == verdict.Unknown {
		v.reason = whyUnknown(v.notChecked)
	}
	return &v
}

// hasCritical includes ignored findings: a site that ignores link-down has accepted a host with no link.
func (r *Response) hasCritical() bool {
	isCritical := func(f fault) bool { return f.template.Severity == finding.Critical }
	return slices.ContainsFunc(r.faults, isCritical) || slices.ContainsFunc(r.ignored, isCritical)
}

func whyUnknown(notChecked []*finding.NotChecked) string {
	const maxReasons = 3
	var reasons []string
	for _, n := range notChecked {
		if !n.Essential {
			continue
		}
		if n.ID == CheckHost {
			return n.Reason
		}
		check := n.ID.Words()
		if n.Required {
			check += " [required]"
		}
		reasons = append(reasons, words.Excerpt(check+" not checked: "+n.Reason))
	}
	return strings.Join(reasons[:min(len(reasons), maxReasons)], "; ")
}

// decideFindings is for the findings that fleet makes itself.
func (f *Fleet) decideFindings(findings []finding.Finding, settings policy.Policy) hostResult {
	return f.resultOf(verdictOn(findings, settings))
}

// verdictOn is for a host with findings and no incomplete checks.
func verdictOn(findings []finding.Finding, settings policy.Policy) verdict.Verdict {
	return verdict.Decide(hostQuestion, finding.Result{Findings: findings, Completed: hostQuestion.Own}, settings)
}

func (f *Fleet) resultOf(v verdict.Verdict) hostResult {
	return hostResult{
		status: v.Status, faults: f.interner.faults(v.Findings), ignored: f.interner.faults(v.Ignored),
		notChecked: f.interner.notChecked(v.NotChecked),
	}
}

// pickWorst keeps each host's worst response, or the last of equally bad reports. It applies
// the settings first, so that an ignored fault in one report cannot hide another report.
func (f *Fleet) pickWorst(judge func(*Response, string) *hostResult) {
	for i := range f.members {
		m := &f.members[i]
		m.result = nil
		for _, r := range m.Responses {
			v := judge(r, m.Host)
			if m.result == nil || rank(v.status) > rank(m.result.status) || v.status == m.result.status && r.hardware != nil {
				m.Response, m.result = r, v
			}
		}
	}
}
