package health

import (
	"slices"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// A Site is what is known of a host beyond its present state.
type Site struct {
	Policy  policy.Policy
	History *history.State // which has observed the facts
	Booting bool
}

// These rules come after all the others, and so can only add to their findings.
var siteRules = slices.Concat(lossRules, expectationRules, growthRules, changeRules)

// The questions that only a site's knowledge raises.
const (
	CheckHistory      finding.ID = "history"
	CheckConfig       finding.ID = "configuration"
	checkExpectations finding.ID = "expectations"
	CheckRate         finding.ID = "rate"
)

// Checks lists the questions that a check can leave open.
func Checks() []finding.ID {
	return []finding.ID{checkAdapters, checkLog, CheckPorts, CheckRate, checkFarEnd, checkPCIe, CheckCounters, CheckManager, CheckHistory, checkExpectations}
}

// IsBooting reports whether ports should still be left to come up.
func IsBooting(facts *host.Facts, grace time.Duration) bool {
	uptime, known := facts.Uptime.Get()
	return known && uptime < grace
}

// DiagnoseAt is [Diagnose], with the site's expectations and the host's history.
func DiagnoseAt(site Site, facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(facts, chosen)
	p.Site, p.roll, p.scopes = site, site.History.Call(p.all), map[string]map[string]bool{}
	if p.Booting {
		p.leaveToComeUp()
	}
	p.diagnose()
	for _, f := range p.Findings {
		if f.Affects == finding.Subnet { // a dead manager is no cause of a bad cable
			delete(p.muted, f.Subject)
		}
	}
	p.run(siteRules)
	p.SetAside(p.ignores)
	if slices.ContainsFunc(p.Findings, isCritical) {
		p.supersede(noAdapter, "")
	}
	return p.Result
}

func (p *pass) leaveToComeUp() {
	eachPort(func(p *pass, _ host.Adapter, port host.Port) {
		if port.Down() || port.Unconfigured() {
			p.muted[port.Name] = true
			p.Skip(CheckPorts, port.Name, "it may still be coming up, so soon after boot")
		}
	})(p)
}

// stillBooting leaves the ports open as a whole, which keeps a drained node from being resumed.
func (p *pass) stillBooting() {
	p.Skip(CheckPorts, "", "not all that should be here is, but it is soon after boot")
}

func (p *pass) ignores(f finding.Finding) bool {
	return p.Policy.Ignores(f.ID, func(where string) bool { return p.names(where, f.Subject) })
}

// names reports whether the WHERE of a setting includes a subject: an adapter, a port, or a card that is gone.
func (p *pass) names(where, subject string) bool {
	if p.scopes[where] == nil {
		p.scopes[where] = p.scopeOf(where)
	}
	return p.scopes[where][subject]
}

func (p *pass) scopeOf(where string) map[string]bool {
	subjects := map[string]bool{where: true}
	adapters, _ := host.Select(p.all, where) // one file serves hosts that differ, so a name may fit nothing here
	for _, a := range p.all {
		if strings.EqualFold(string(history.FlashOf(a).PSID), where) {
			adapters = append(adapters, a)
		}
	}
	for _, a := range adapters {
		subjects[a.Name()] = true
		for _, port := range a.Ports {
			subjects[port.Name] = true
		}
	}
	address, _ := sysfs.ParsePCIAddress(where)
	for _, c := range p.roll.Missing {
		if c.Name == where || c.Address == address {
			subjects[string(c.Address)] = true
		}
	}
	return subjects
}

// supersede removes a note that an alarm contradicts.
func (p *pass) supersede(note rule, subject string) {
	p.Findings = slices.DeleteFunc(p.Findings, func(f finding.Finding) bool { return f.ID == note.ID && f.Subject == subject && !f.Alarms() })
}

func (p *pass) wholeHost() bool { return len(p.chosen) == len(p.all) }

// Require leaves the verdict open if one of these checks could not be made.
func Require(result *finding.Result, required []finding.ID) {
	for i, open := range result.NotChecked {
		if slices.Contains(required, open.ID) {
			result.Unanswered, result.NotChecked[i].Required = true, true
		}
	}
}

// Faulty tells which adapters and ports have a fault that shows without any history.
func Faulty(facts *host.Facts) func(subject string) bool {
	findings := Diagnose(facts, facts.Adapters()).Findings
	return func(subject string) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool {
			return f.Subject == subject && (isCritical(f) && f.Affects == finding.Host || f.ID == linkDegraded.ID || f.ID == linkUnstable.ID)
		})
	}
}
