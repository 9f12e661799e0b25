// Package health judges the facts of a host. Its rules do no I/O, so each
// gives the same answer on a live host, a copy and a fixture.
package health

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

type rules = finding.Rules[*pass]

// The groups of rules. A rule adds itself to one, with a number that orders its findings within the group.
var (
	busRules       = &rules{Layer: finding.BusLayer}
	pcieRules      = &rules{Layer: finding.DriverLayer}
	driverRules    = &rules{Layer: finding.DriverLayer}
	firmwareRules  = &rules{Layer: finding.FirmwareLayer}
	verbsRules     = &rules{Layer: finding.LinkLayer}
	ethernetRules  = &rules{Layer: finding.LinkLayer}
	linkRules      = &rules{Layer: finding.LinkLayer}
	isolationRules = &rules{Layer: finding.LinkLayer} // a port that can reach nothing, as opposed to one whose SM has failed
	rateRules      = &rules{Layer: finding.ServiceLayer}
	smRules        = &rules{Layer: finding.ServiceLayer}
	addressRules   = &rules{Layer: finding.ServiceLayer} // interfaces, GIDs, GUIDs, and the settings that name them
	counterRules   = &rules{Layer: finding.ServiceLayer}

	expectationRules = &rules{Layer: finding.ServiceLayer} // the site's expect-* settings
	lossRules        = &rules{Layer: finding.ServiceLayer} // worse than the baseline, until repaired or accepted
	growthRules      = &rules{Layer: finding.ServiceLayer} // events between checks, which age out unless a counter saturates
	changeRules      = &rules{Layer: finding.ServiceLayer} // notes about changes that became the baseline, until they age out
)

// A pass is one run of rules over a host.
type pass struct {
	finding.Result
	Site
	facts     *host.Facts
	all       []host.Adapter // evidence may come from any of them
	data      []host.Adapter // those that carry the host's traffic
	chosen    []host.Adapter // findings are only about these
	judged    []host.Adapter // those of the chosen that carry the host's traffic
	some      portSummary
	log       func() []explain.Fault
	fresh     func() []logs.Record // what the kernel has logged since an earlier check
	fastest   func() map[board][]host.Port
	cards     history.CardMatch   // of History
	allCards  []history.CardMatch // of both histories
	rule      *finding.Kind       // of the rule that is running
	failed    map[string]bool     // the subjects that have a critical finding so far
	pending   map[string]bool     // the subjects that may still be coming up after boot
	annotated map[string]int      // for each port, how many findings addLastActive has passed
	subnets   []subnet.SMSet      // only for the sm command

	managementNICs []host.Adapter
}

// A portSummary says what is true of at least one port that carries the host's traffic. The rules ask that for each port.
type portSummary struct {
	infiniBand, ethernet, active, mayHaveLink bool
	infiniBandLink, activeInfiniBand          bool
	judgedMayHaveLink                         bool // it is a port of a chosen adapter
	mayRunRoCE                                bool
	masterResponds                            bool
}

func newPass(site Site, facts *host.Facts, chosen []host.Adapter) *pass {
	p := &pass{
		Site: site, facts: facts, all: facts.Adapters(), chosen: managementNICsLast(chosen),
		failed: map[string]bool{}, pending: map[string]bool{}, annotated: map[string]int{},
		log: sync.OnceValue(func() []explain.Fault { return explain.Faults(facts) }),
	}
	p.fastest = sync.OnceValue(p.fastestSoFar)
	p.useHistory(site.History)
	p.allCards = []history.CardMatch{p.cards}
	if site.RootHistory != nil {
		p.allCards = append(p.allCards, site.RootHistory.MatchCards(p.all))
	}
	p.applyExpectedLayer()
	hasOtherRole := func(a host.Adapter) bool { return a.Role != host.DataRole }
	p.data = slices.DeleteFunc(slices.Clone(p.all), hasOtherRole)
	p.judged = slices.DeleteFunc(slices.Clone(p.chosen), hasOtherRole)
	p.some = portSummary{
		infiniBand: p.anyPort(host.Port.InfiniBand), ethernet: p.anyPort(host.Port.Ethernet), active: p.anyPort(host.Port.Active),
		mayHaveLink: p.anyPort(mayHaveLink), infiniBandLink: p.anyPort(hasInfiniBandLink),
		activeInfiniBand:  p.anyPort(func(port host.Port) bool { return port.InfiniBand() && port.Active() }),
		judgedMayHaveLink: slices.ContainsFunc(p.judged, func(a host.Adapter) bool { return slices.ContainsFunc(a.Ports, mayHaveLink) }),
		mayRunRoCE:        p.mayRunRoCE(),
		masterResponds:    p.anyPort(reachesMaster),
	}
	p.managementNICs = slices.DeleteFunc(slices.Clone(p.all), func(a host.Adapter) bool { return !a.ManagementNIC })
	return p
}

func (p *pass) useHistory(state *history.State) {
	p.History = cmp.Or(state, history.New())
	p.cards = p.History.MatchCards(p.all)
	p.fresh = sync.OnceValue(p.freshRecords)
}

func (p *pass) run(groups ...*rules) {
	for _, group := range groups {
		for _, rule := range group.All {
			p.rule = rule.Kind
			rule.Check(p)
		}
	}
}

func acceptStep(text string) finding.Step { return finding.Run(text, "sudo ibdoctor check --accept") }

func isCritical(f finding.Finding) bool { return f.Severity == finding.Critical }

func (p *pass) report(f finding.Finding) {
	if isCritical(f) {
		p.failed[f.Subject.Name] = true
	}
	f.Fix = p.withinReach(f.Fix...)
	p.Report(p.lowerForManagementNIC(f))
}

// reportAfterBoot is for a state that every host passes through while it boots.
// During the boot grace it is neither a fault nor ok.
func (p *pass) reportAfterBoot(f finding.Finding) {
	if p.Booting {
		p.stillBooting(f.Subject)
	} else {
		p.report(f)
	}
}

func (p *pass) stillBooting(subject finding.Subject) {
	if !p.pending[subject.Name] { // several rules may report the same port
		p.pending[subject.Name] = true
		open := finding.NotChecked{ID: finding.CheckPorts, Reason: "the host is still booting", Essential: true, Booting: true}
		p.LeaveOpen(open, subject)
	}
}

// eachAdapter leaves out the adapters that carry none of the host's traffic.
func eachAdapter(check func(*pass, host.Adapter)) func(*pass) {
	return func(p *pass) {
		for _, a := range p.judged {
			check(p, a)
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

func eachInfiniBandPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.InfiniBand() {
			check(p, a, port)
		}
	})
}

// eachWorkingPort is for listing what was not checked. It leaves out the ports that have a critical finding.
func eachWorkingPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if !p.failed[a.Name()] && !p.failed[port.Name] {
			check(p, a, port)
		}
	})
}

// dataPorts yields the ports that carry the host's traffic, chosen or not.
func (p *pass) dataPorts(yield func(host.Adapter, host.Port) bool) {
	for _, a := range p.data {
		for _, port := range a.Ports {
			if !yield(a, port) {
				return
			}
		}
	}
}

// anyPort reports whether one of those ports passes a test.
func (p *pass) anyPort(test func(host.Port) bool) bool {
	return slices.ContainsFunc(p.data, func(a host.Adapter) bool { return slices.ContainsFunc(a.Ports, test) })
}

// inHistory reports whether either history's record of an adapter passes a test.
func (p *pass) inHistory(a host.Adapter, test func(*history.Card) bool) bool {
	return slices.ContainsFunc(p.allCards, func(match history.CardMatch) bool {
		card := match.Of(a)
		return card != nil && test(card)
	})
}

// portInHistory is false for a port that has never been Active.
func (p *pass) portInHistory(a host.Adapter, port host.Port, test func(*history.Port) bool) bool {
	return p.inHistory(a, func(card *history.Card) bool {
		known := card.Port(port.Number)
		return known != nil && test(known)
	})
}

func (p *pass) wasActive(a host.Adapter, port host.Port) bool {
	return p.portInHistory(a, port, func(*history.Port) bool { return true })
}

func (p *pass) wholeHost() bool { return len(p.chosen) == len(p.all) }

func (p *pass) isChosen(adapter string) bool {
	return slices.ContainsFunc(p.chosen, func(a host.Adapter) bool { return a.Name() == adapter })
}

// skipMissing is Skip for a check that lacks a fact. It marks the entry if the only cause is that a copy lacks the fact.
func (p *pass) skipMissing(check finding.Check, subject finding.Subject, gap fact.Gap, reason string) {
	notInCopy := !p.facts.Live && (gap.Reason == fact.NotCaptured || gap.Reason == fact.Absent)
	p.LeaveOpen(finding.NotChecked{ID: check, Reason: reason, NotInCopy: notInCopy}, subject)
}
