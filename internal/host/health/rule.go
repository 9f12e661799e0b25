// Package health judges facts. Its rules do no I/O, so each gives the same
// answer on a live host, a copy and a fixture.
package health

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// A rule is one value: a kind of finding, and the logic that reports it.
// One that passes on the findings of the log has no kind of its own.
type rule struct {
	*finding.Kind
	check func(*pass)
}

// The rules that need only the present state, from the bus outward.
var rules = slices.Concat(busRules, pcieRules, driverRules, firmwareRules, nodeRules,
	ethernetRules, linkRules, isolationRules, rateRules, managerRules, counterRules)

// A pass is one run of rules over a host.
type pass struct {
	finding.Result
	Site
	facts   *host.Facts
	all     []host.Adapter // evidence may come from any of them
	chosen  []host.Adapter // findings are only about these
	log     func() []explain.Fault
	fresh   func() []logs.Record // what the kernel has logged since an earlier check
	fastest func() map[board][]host.Port
	roll    history.CardMatch   // of History
	rolls   []history.CardMatch // of both histories
	rule    rule
	failed  map[string]bool // the subjects that have a critical finding so far
	pending map[string]bool // those that are left to come up

	subnets []subnet.SMSet // only where they were surveyed
}

func newPass(site Site, facts *host.Facts, chosen []host.Adapter) *pass {
	p := &pass{
		Site: site, facts: facts, all: facts.Adapters(), chosen: managementNICsLast(chosen),
		failed: map[string]bool{}, pending: map[string]bool{},
		log: sync.OnceValue(func() []explain.Fault { return explain.Faults(facts) }),
	}
	p.fastest = sync.OnceValue(func() map[board][]host.Port { return risingPorts(p.all) })
	p.useHistory(site.History)
	p.rolls = []history.CardMatch{p.roll}
	if site.RootHistory != nil {
		p.rolls = append(p.rolls, site.RootHistory.MatchCards(p.all))
	}
	p.honourExpectedLayer()
	return p
}

func (p *pass) useHistory(state *history.State) {
	p.History = cmp.Or(state, history.New())
	p.roll = p.History.MatchCards(p.all)
	p.fresh = sync.OnceValue(p.freshRecords)
}

func (p *pass) run(rules []rule) {
	for _, p.rule = range rules {
		p.rule.check(p)
	}
}

func isCritical(f finding.Finding) bool { return f.Severity == finding.Critical }

func (p *pass) report(f finding.Finding) {
	if isCritical(f) {
		p.failed[f.Subject.Name] = true
	}
	p.Report(p.easeForManagementNIC(f))
}

func about(f finding.Finding, a host.Adapter) finding.Finding {
	f.Subject = a.Subject()
	return f
}

func aboutPort(f finding.Finding, a host.Adapter, port host.Port) finding.Finding {
	f.Subject = a.PortSubject(port)
	return f
}

// eachAdapter leaves out the adapters that carry none of the host's traffic.
func eachAdapter(check func(*pass, host.Adapter)) func(*pass) {
	return func(p *pass) {
		for _, a := range p.chosen {
			if a.Role == host.DataRole {
				check(p, a)
			}
		}
	}
}

func eachPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachAdapter(func(p *pass, a host.Adapter) {
		for _, port := range a.Ports {
			check(p, a, port)
		}
	})
}

// eachWorkingPort is for listing what was not checked: a critical finding says enough about its port.
func eachWorkingPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if !p.failed[a.Name()] && !p.failed[port.Name] {
			check(p, a, port)
		}
	})
}

// anyPort reports whether some port of the host, chosen or not, passes a test.
func (p *pass) anyPort(test func(host.Port) bool) bool {
	return slices.ContainsFunc(p.all, func(a host.Adapter) bool {
		return a.Role == host.DataRole && slices.ContainsFunc(a.Ports, test)
	})
}

// remembers reports whether either history holds something of an adapter. The card is nil in one that does not know it.
func (p *pass) remembers(a host.Adapter, test func(*history.Card) bool) bool {
	return slices.ContainsFunc(p.rolls, func(roll history.CardMatch) bool { return test(roll.Of(a)) })
}

// remembersPort is false for a port that has never been Active.
func (p *pass) remembersPort(a host.Adapter, port host.Port, test func(*history.Port) bool) bool {
	return p.remembers(a, func(card *history.Card) bool {
		known := card.Port(port.Number)
		return known != nil && test(known)
	})
}

func (p *pass) wasActive(a host.Adapter, port host.Port) bool {
	return p.remembersPort(a, port, func(*history.Port) bool { return true })
}

func (p *pass) wholeHost() bool { return len(p.chosen) == len(p.all) }
