package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A Site is what is known of a host beyond its present state.
type Site struct {
	Policy  policy.Policy
	History *history.State // which has observed the facts; it may be nil
	Booting bool
}

// The rules that need a history, and those that need a setting.
var siteRules = slices.Concat(lossRules, expectationRules, growthRules, changeRules)

// Diagnose judges the chosen adapters of a host by their present state alone.
func Diagnose(facts *host.Facts, chosen []host.Adapter) finding.Result {
	return DiagnoseAt(Site{}, facts, chosen)
}

// DiagnoseAt is [Diagnose], with the site's expectations and the host's history.
func DiagnoseAt(site Site, facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(site, facts, chosen)
	p.run(rules)
	p.listUnreadPorts()
	p.listUnaskedManagers(false)
	p.listUnseenFarEnds()
	p.run(siteRules)
	// Each rule has listed what it could not judge.
	p.Complete(HostQuestion.Side...)
	return p.Result
}

// Faulty tells which adapters and ports have a fault that shows without any history.
func Faulty(facts *host.Facts) func(subject string) bool {
	findings := Diagnose(facts, facts.Adapters()).Findings
	return func(subject string) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool {
			return f.Subject.Name == subject && (f.Drains() || f.ID == linkDegraded.ID || f.ID == linkUnstable.ID)
		})
	}
}
