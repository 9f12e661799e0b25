package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/text"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// These are notes. Totals last until a reset, so old and harmless events would alarm for ever.
var counterRules = []rule{counterSaturated, errorsCounted}

// DiagnoseCounters judges only the counters.
func DiagnoseCounters(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(Site{}, facts, chosen)
	p.run(slices.Concat([]rule{readTimedOut, noAdapter}, counterRules))
	for _, a := range host.WithoutSpares(chosen) {
		if len(a.Ports) == 0 && a.Role == host.Principal {
			p.Skip(finding.CheckCounters, a.Subject(), "it shows no port", seeStatus)
		}
		for _, port := range a.Ports {
			switch {
			case hasValues(port.Counters):
				p.Complete(finding.CheckCounters)
				if !port.Counters.Or(nil)[ib.SentData].Known() {
					p.Skip("traffic", a.PortSubject(port), "the port has no standard counters of it")
				}
			case !a.HasCounters():
				p.Skip(finding.CheckCounters, a.PortSubject(port), "reading them fails on a device in the role "+string(a.Role))
			default:
				p.listUnreadCounters(a, port)
			}
		}
	}
	return p.Result
}

func hasValues(counters fact.Of[sysfs.Counters]) bool {
	for _, value := range counters.Or(nil) {
		if value.Known() {
			return true
		}
	}
	return false
}

func (p *pass) listUnreadCounters(a host.Adapter, port host.Port) {
	if port.Counters.Lacks(fact.Absent) || port.Counters.Lacks(fact.NotCaptured) {
		p.Skip(finding.CheckCounters, a.PortSubject(port), "none are shown")
	} else {
		p.Skip(finding.CheckCounters, a.PortSubject(port), "they could not be read")
	}
}

var counterSaturated = rule{
	finding.Register(finding.Kind{
		ID: "counter-saturated", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		Title: "an error counter is saturated, and hides new errors",
		Why:   "These counters stop at their maximum. A full one never rises, and so looks healthy to whatever watches it.",
		Fix: []finding.Step{
			finding.Run("Reset the port's counters, unless other tools rely on their totals.", "sudo perfquery -R -C DEVICE_NAME -P PORT_NUMBER"),
		},
	}),
	eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
		if !hasValues(port.Counters) && !port.Down() && !p.failed[a.Name()] {
			p.listUnreadCounters(a, port)
		}
		f := p.rule.On(a.PortSubject(port))
		for _, c := range ib.ErrorCounters() {
			switch value := port.Counters.Or(nil)[c.Name]; {
			case c.Saturated(value.Or(0)):
				f = f.Saw("%s is at least %d: %s", c.Name, value.Or(0), c.Meaning)
			case value.Lacks(fact.Failed) && hasValues(port.Counters):
				p.Skip(finding.CheckCounters, a.PortSubject(port), "some could not be read")
			}
		}
		if len(f.Seen) > 0 {
			p.report(f)
		}
	}),
}

var errorsCounted = rule{
	finding.Register(finding.Kind{
		ID: "link-errors-counted", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{errorsRising.Kind},
		Title:    "the port has counted errors on its cable",
		Why:      "A total does not say when they happened, and plugging a cable in causes some. Only growth is a fault.",
		Fix:      []finding.Step{finding.Run("Watch them under load. If they rise, reseat the cable, then swap it.", "ibdoctor counters DEVICE_NAME --watch")},
	}),
	eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
		f := p.rule.On(a.PortSubject(port))
		for _, c := range ib.ErrorCounters() {
			if value := port.Counters.Or(nil)[c.Name].Or(0); c.Physical && value > 0 && !c.Saturated(value) {
				f = f.Saw("%s is %d: %s", c.Name, value, c.Meaning)
			}
		}
		if len(f.Seen) > 0 {
			p.report(f.Saw("%s, or since a reset of the counters", p.sinceBoot()))
		}
	}),
}

// eachInfiniBandPort leaves out RoCE, where these counters mean nothing.
func eachInfiniBandPort(check func(*pass, host.Adapter, host.Port)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.InfiniBand() {
			check(p, a, port)
		}
	})
}

func (p *pass) sinceBoot() string {
	if uptime, ok := p.facts.Uptime.Get(); ok {
		return "counted in the " + text.Roughly(uptime) + " since boot"
	}
	return "counted since boot"
}
