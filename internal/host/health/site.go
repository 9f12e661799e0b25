package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A Site is what is known of a host beyond its present state.
type Site struct {
	Policy  policy.Policy
	History *history.State // which has observed the facts; it may be nil
	// RootHistory is judged by as well, in a run that is not root's. It may be nil.
	RootHistory *history.State
	Booting     bool
	// Drains are the alarms for which the host is out of service. They do not age out unchecked.
	Drains []finding.Drain
}

// historyRules set the host against its past.
var historyRules = slices.Concat(lossRules, growthRules, changeRules)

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
	p.run(expectationRules)
	p.judgeByHistories(func() {
		p.run(historyRules)
		p.recallAlarms()
	})
	p.requireActivePort()
	// Each rule has listed what it could not judge.
	p.Complete(HostQuestion.Side...)
	return p.Result
}

// judgeByHistories reports each fault once, at the worst that either history shows.
func (p *pass) judgeByHistories(judge func()) {
	judge()
	if p.RootHistory == nil {
		return
	}
	own := len(p.Findings)
	p.useHistory(p.RootHistory)
	judge()
	byRoot := slices.Clone(p.Findings[own:])
	p.Findings = p.Findings[:own]
	for _, f := range byRoot {
		switch at := slices.IndexFunc(p.Findings[:own], f.SameAs); {
		case at < 0:
			p.Findings = append(p.Findings, f)
		case f.Severity.Rank() > p.Findings[at].Severity.Rank():
			p.Findings[at] = f
		}
	}
}

// Faulty tells which adapters and ports have a fault that shows without any history.
func Faulty(site policy.Policy, facts *host.Facts) func(subject string) bool {
	findings := DiagnoseAt(Site{Policy: site}, facts, facts.Adapters()).Findings
	anyActive := newPass(Site{}, facts, nil).anyPort(host.Port.Active)
	return func(subject string) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool {
			return f.Subject.Name == subject && (f.Drains() && !among(expectationRules, f.ID) || f.ID == linkDegraded.ID || f.ID == linkUnstable.ID || f.ID == linkDown.ID && !anyActive)
		})
	}
}
