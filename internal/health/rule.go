// Package health judges facts. Its rules do no I/O, so each gives the same
// answer on a live host, a copy and a fixture.
package health

import (
	"slices"
	"strconv"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/explain"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// A rule is one value: the words of its finding, and the logic that reports it.
type rule struct {
	finding.Finding
	check func(*pass)
}

// The rules come in layers, from the bus outward. Once an adapter or a port has
// raised an alarm, the later rules leave it alone: they would report consequences.
var rules = slices.Concat(pciRules, driverRules, linkRules, managerRules)

// The questions that can be left open.
const (
	checkAdapters finding.ID = "adapters"
	checkLog      finding.ID = "kernel-log"
	checkPorts    finding.ID = "ports"
	checkManager  finding.ID = "subnet-manager"
)

// Diagnose judges the chosen adapters of a host.
func Diagnose(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(facts, chosen)
	p.run(rules)
	p.listUnreadPorts()
	p.listUnaskedManagers()
	return p.Result
}

// Templates returns every finding that ibdoctor can make.
func Templates() []finding.Finding {
	var templates []finding.Finding
	for _, r := range rules {
		templates = append(templates, r.Finding)
	}
	templates = append(templates, flashTemplates...)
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
	facts   *host.Facts
	all     []host.Adapter // evidence may come from any of them
	chosen  []host.Adapter // findings are only about these
	log     func() *explain.Analysis
	rule    rule
	alarmed map[string]bool // by subject
}

func newPass(facts *host.Facts, chosen []host.Adapter) *pass {
	return &pass{
		facts: facts, all: facts.Adapters(), chosen: chosen, alarmed: map[string]bool{},
		log: sync.OnceValue(func() *explain.Analysis { return explain.OfHost(facts) }),
	}
}

func (p *pass) run(rules []rule) {
	for _, p.rule = range rules {
		p.rule.check(p)
	}
}

func (p *pass) report(f finding.Finding) {
	p.Findings = append(p.Findings, f)
	if f.Alarms() {
		p.alarmed[f.Subject] = true
	}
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

func eachAdapter(check func(*pass, host.Adapter)) func(*pass) {
	return func(p *pass) {
		for _, a := range p.chosen {
			if !p.alarmed[a.Name()] {
				check(p, a)
			}
		}
	}
}

func eachPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachAdapter(func(p *pass, a host.Adapter) {
		for _, port := range a.Ports {
			if !p.alarmed[port.Name] {
				check(p, a, port)
			}
		}
	})
}

// anyPort reports whether some port of the host, chosen or not, passes a test.
func (p *pass) anyPort(test func(host.Port) bool) bool {
	return slices.ContainsFunc(p.all, func(a host.Adapter) bool {
		return !p.spare(a) && slices.ContainsFunc(a.Ports, test)
	})
}

// spare reports whether an adapter is a virtual function beside its parent. It
// rests down or unbound until a guest takes it, so only the parent is judged.
func (p *pass) spare(a host.Adapter) bool {
	parent, ok := a.Function.Parent.Get()
	return ok && slices.ContainsFunc(p.all, func(other host.Adapter) bool {
		return other.Function.Address == parent && (other.HasDevice() || !a.HasDevice())
	})
}
