package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var counterRules = []rule{counterSaturated, errorsCounted}

// DiagnoseCounters judges only the counters, and how they have risen since the history last saw them.
func DiagnoseCounters(site Site, facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(site, facts, chosen)
	p.run(slices.Concat([]rule{readTimedOut, noAdapter}, counterRules))
	p.judgeByHistories(func() { p.run([]rule{errorsRising, linkFlapping, packetsDropped}) })
	for _, a := range host.WithoutVFs(chosen) {
		if len(a.Ports) == 0 && a.Role == host.DataRole {
			p.Skip(finding.CheckCounters, a.Subject(), "it shows no port", seeStatus)
		}
		for _, port := range a.Ports {
			switch {
			case hasValues(port.Counters):
				p.Complete(finding.CheckCounters)
				if port.InfiniBand() && !hasErrorCounters(port) {
					p.Fail(finding.CheckCounters, a.PortSubject(port), "the port shows none of its error counters")
				}
				if !port.Counters.Or(nil)[ib.XmitData].Known() {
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

func hasValues(counters fact.Of[hw.Counters]) bool {
	for _, value := range counters.Or(nil) {
		if value.Known() {
			return true
		}
	}
	return false
}

func hasErrorCounters(port host.Port) bool {
	return slices.ContainsFunc(ib.ErrorCounters(), func(c ib.Counter) bool { return port.Counters.Or(nil)[c.Name].Known() })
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
		ID: "counter-saturated", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		Title: "an error counter is saturated, and hides new errors",
		Why:   "The port has counted very many errors. The counter has stopped at its maximum, so new ones cannot be detected.",
		Fix: []finding.Step{
			finding.Run("Reset the port's counters, and see whether they rise again. That interrupts no traffic, but other tools lose the totals.", "sudo perfquery -R -C DEVICE_NAME -P PORT_NUMBER"),
			finding.Run("If they cannot be reset, accept them as they are.", "sudo ibdoctor check --accept"),
		},
	}),
	eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
		if !hasValues(port.Counters) && !port.Down() && !p.failed[a.Name()] {
			p.listUnreadCounters(a, port)
		}
		f := p.rule.On(a.PortSubject(port))
		f.Severity = finding.Note
		unused := port.Down() && !p.wasActive(a, port)
		for _, c := range ib.ErrorCounters() {
			count, saturated := port.Count(c)
			accepted := func(known *history.Port) bool { return slices.Contains(known.Errors.Accepted, c.Name) }
			if saturated {
				f = f.Saw("%s is at least %d: %s", c.Name, count, c.Meaning)
			}
			switch {
			case saturated && !unused && !p.remembersPort(a, port, accepted):
				f.Severity = finding.Warning
				p.Skip(finding.CheckCounters, f.Subject, "some are saturated, so new errors cannot be detected")
			case port.Counters.Or(nil)[c.Name].Lacks(fact.Failed) && hasValues(port.Counters):
				p.Skip(finding.CheckCounters, f.Subject, "some could not be read")
			}
		}
		if len(f.Seen) > 0 {
			p.report(f)
		}
	}),
}

// errorsCounted is a note: totals last until a reset, so old and harmless events would alarm for ever.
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
			if value, saturated := port.Count(c); c.Physical && value > 0 && !saturated {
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
		return "counted in the " + words.Roughly(uptime) + " since boot"
	}
	return "counted since boot"
}
