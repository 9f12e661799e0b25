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

// DiagnoseCounters judges only the counters, and how they have risen since the history last saw them.
func DiagnoseCounters(site Site, facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(site, facts, chosen)
	p.run(busRules.Where(func(k *finding.Kind) bool { return k == readTimedOut || k == noAdapter }), counterRules)
	p.judgeByHistories(func() {
		p.run(growthRules.Where(func(k *finding.Kind) bool { return k.Needs == finding.CheckCounters }))
	})
	for _, a := range host.WithoutVFs(chosen) {
		if len(a.Ports) == 0 && a.Role == host.DataRole {
			p.Skip(finding.CheckCounters, a.Subject(), "it has no ports", seeStatus)
		}
		for _, port := range a.Ports {
			isKnown := func(c ib.Counter) bool { return port.Counters.Or(nil)[c.Name].Known() }
			switch {
			case hasValues(port.Counters):
				p.Complete(finding.CheckCounters)
				if port.InfiniBand() && !slices.ContainsFunc(ib.ErrorCounters(), isKnown) {
					p.Fail(finding.CheckCounters, a.PortSubject(port), "none of the port's error counters is available")
				}
				if !port.Counters.Or(nil)[ib.XmitData].Known() {
					p.Skip("traffic", a.PortSubject(port), "the port has no standard traffic counters")
				}
			case !a.HasCounters():
				p.Skip(finding.CheckCounters, a.PortSubject(port), "they cannot be read on a device in the role "+string(a.Role))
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

func (p *pass) listUnreadCounters(a host.Adapter, port host.Port) {
	if port.Counters.Lacks(fact.Absent) || port.Counters.Lacks(fact.NotCaptured) {
		p.skipMissing(finding.CheckCounters, a.PortSubject(port), port.Counters.Gap(), "none are available")
	} else {
		p.Skip(finding.CheckCounters, a.PortSubject(port), "they could not be read")
	}
}

var _ = counterRules.Add(10, finding.Kind{
	ID: "counter-saturated", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckCounters,
	Title: "an error counter is saturated, so new errors cannot be detected",
	Why:   "The port has counted very many errors, and the counter has stopped at its maximum.",
	Fix: []finding.Step{
		finding.Run("Reset the port's counters, and see whether they rise again. That interrupts no traffic, but other tools lose the totals.",
			"sudo perfquery -R -C DEVICE_NAME -P PORT_NUMBER"),
		acceptStep("If they cannot be reset, accept them as they are."),
	},
}, eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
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
			f = f.Saw("%s is saturated at %d: %s", c.PerfQuery, count, c.Meaning)
		}
		switch {
		case saturated && !unused && !p.portInHistory(a, port, accepted):
			f.Severity = finding.Warning
			p.Skip(finding.CheckCounters, f.Subject, "some are saturated, so new errors cannot be detected")
		case port.Counters.Or(nil)[c.Name].Lacks(fact.Failed) && hasValues(port.Counters):
			p.Skip(finding.CheckCounters, f.Subject, "some could not be read")
		}
	}
	if len(f.Seen) > 0 {
		p.report(f)
	}
}))

// This is a note: totals last until a reset, so old and harmless errors would raise a permanent alarm.
var _ = counterRules.Add(20, finding.Kind{
	ID: "link-errors-counted", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckCounters,
	HiddenBy: []*finding.Kind{errorsRising},
	Title:    "the port has counted physical link errors",
	Why:      "A total does not show when they happened, and plugging in a cable causes some. Only growth is a fault.",
	Fix: []finding.Step{finding.Run("Watch them under load. If they rise, reseat the cable, then swap it.",
		"ibdoctor counters DEVICE_NAME --watch")},
}, eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
	f := p.rule.On(a.PortSubject(port))
	for _, c := range ib.ErrorCounters() {
		if value, saturated := port.Count(c); c.Physical && value > 0 && !saturated {
			f = f.Saw("%s is %d: %s", c.PerfQuery, value, c.Meaning)
		}
	}
	if len(f.Seen) > 0 {
		p.report(f.Saw("%s, or since the counters were reset", p.sinceBoot()))
	}
}))

func (p *pass) sinceBoot() string {
	if uptime, ok := p.facts.Uptime.Get(); ok {
		return "counted in the " + words.Roughly(uptime) + " since boot"
	}
	return "counted since boot"
}
