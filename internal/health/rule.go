// Package health judges facts. Its rules do no I/O, so each gives the same
// answer on a live host, a copy and a fixture.
package health

import (
	"slices"
	"strconv"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/explain"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// A rule is one value: the words of its finding, and the logic that reports it.
// One that passes on the findings of the log has no words of its own.
type rule struct {
	finding.Finding
	check func(*pass)
}

// The rules come in layers, from the bus outward. Once an adapter or a port has
// a critical finding, the later rules leave it alone: they would report consequences.
var rules = slices.Concat(busRules, pcieRules, driverRules, firmwareRules, nodeRules,
	ethernetRules, linkRules, rateRules, managerRules, counterRules)

// The questions that can be left open.
const (
	checkAdapters finding.ID = "adapters"
	checkLog      finding.ID = "kernel-log"
	CheckPorts    finding.ID = "ports"
	checkFarEnd   finding.ID = "far-end"
	checkPCIe     finding.ID = "pcie"
	CheckCounters finding.ID = "counters"
	CheckManager  finding.ID = "subnet-manager"
)

// Diagnose judges the chosen adapters of a host by their present state alone.
func Diagnose(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(facts, chosen)
	p.diagnose()
	return p.Result
}

func (p *pass) diagnose() {
	p.run(rules)
	p.listUnreadPorts()
	p.listUnaskedManagers()
	p.listUnseenFarEnds()
}

func allRules() []rule {
	return slices.Concat(rules, []rule{masterOutOfReach}, subnetRules, siteRules, []rule{readerStuck, foreignHistory})
}

// Templates returns every finding that ibdoctor can make of one host.
func Templates() []finding.Finding {
	var templates []finding.Finding
	for _, r := range allRules() {
		if r.ID != "" {
			templates = append(templates, r.Finding)
		}
	}
	templates = append(templates, flash.Templates()...)
	for _, t := range explain.Templates() {
		if t.ID != explain.ProbeFailed.ID { // a rule as well
			templates = append(templates, t)
		}
	}
	return templates
}

// A pass is one run of rules over a host.
type pass struct {
	finding.Result
	facts  *host.Facts
	all    []host.Adapter // evidence may come from any of them
	chosen []host.Adapter // findings are only about these
	log    func() []explain.Standing
	fresh  func() []logs.Record // what the kernel has logged since an earlier check
	rule   rule
	muted  map[string]bool // by subject

	subnets []fabric.Subnet // only where they were surveyed

	// Only in a pass that knows the site.
	Site
	roll   history.Roll
	scopes map[string]map[string]bool // the subjects that each WHERE includes
}

func newPass(facts *host.Facts, chosen []host.Adapter) *pass {
	p := &pass{
		facts: facts, all: facts.Adapters(), chosen: managementNICsLast(chosen), muted: map[string]bool{},
		log: sync.OnceValue(func() []explain.Standing { return explain.StandingOf(facts) }),
	}
	p.fresh = sync.OnceValue(p.freshRecords)
	return p
}

func (p *pass) run(rules []rule) {
	for _, p.rule = range rules {
		p.rule.check(p)
	}
}

func isCritical(f finding.Finding) bool { return f.Severity == finding.Critical }

func (p *pass) report(f finding.Finding) {
	// What is overlooked must not hide the ports of a card that still shows them.
	showsPorts := func(a host.Adapter) bool { return a.Name() == f.Subject && len(a.Ports) > 0 }
	if isCritical(f) && (!p.ignores(f) || !slices.ContainsFunc(p.all, showsPorts)) {
		p.muted[f.Subject] = true
	}
	p.reportWithoutMuting(f)
}

// reportWithoutMuting is for a fault of which the later rules' findings are no consequence.
func (p *pass) reportWithoutMuting(f finding.Finding) {
	p.Findings = append(p.Findings, p.easeForManagementNIC(f))
}

// about makes a template into a finding about an adapter.
func about(f finding.Finding, a host.Adapter) finding.Finding {
	f.Subject = a.Name()
	if a.Function.Address != "" {
		f = f.Fill("PCI_ADDRESS", string(a.Function.Address))
	}
	return f.Fill("DEVICE_NAME", a.Name())
}

func aboutPort(f finding.Finding, a host.Adapter, port host.Port) finding.Finding {
	if guid, ok := port.GUID.Get(); ok {
		f = f.Fill("PORT_GUID", guid.String())
	}
	f = about(f.Fill("PORT_NUMBER", strconv.Itoa(int(port.Number))), a)
	f.Subject = port.Name
	return f
}

// eachAdapter leaves out the adapters that carry none of the host's traffic.
func eachAdapter(check func(*pass, host.Adapter)) func(*pass) {
	return func(p *pass) {
		for _, a := range p.chosen {
			if !p.muted[a.Name()] && a.Role == host.Principal {
				check(p, a)
			}
		}
	}
}

func eachPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachAdapter(func(p *pass, a host.Adapter) {
		for _, port := range a.Ports {
			if !p.muted[port.Name] {
				check(p, a, port)
			}
		}
	})
}

// anyPort reports whether some port of the host, chosen or not, passes a test.
func (p *pass) anyPort(test func(host.Port) bool) bool {
	return slices.ContainsFunc(p.all, func(a host.Adapter) bool {
		return a.Role == host.Principal && slices.ContainsFunc(a.Ports, test)
	})
}
