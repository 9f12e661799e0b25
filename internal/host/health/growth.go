package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// These judge what has happened between checks. Each ages out, unless its counter has saturated.
var growthRules = []rule{errorsRising, linkFlapping, packetsDropped, pcieErrorsRising, newKernelErrors}

var afterRepair = finding.Run("After a repair, forget what has happened so far.", "sudo ibdoctor check --accept")

var errorsRising = rule{
	finding.Register(finding.Kind{
		ID: "link-errors-rising", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		Title:  "errors on the cable have risen between checks",
		Why:    "Each damaged packet is sent again after a timeout, so jobs slow down long before the link fails.",
		Causes: []finding.Cause{BadContact},
		Fix:    []finding.Step{afterRepair},
	}),
	eachRise(func(c ib.Counter) bool { return c.Physical }),
}

var linkFlapping = rule{
	finding.Register(finding.Kind{
		ID: "link-flapping", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		Title: "the link has gone down and come back",
		Why:   "It looks well now, but connections that were open at the time may have failed.",
		Causes: []finding.Cause{
			{Text: "The far end was restarted, or someone moved the cable.", Test: finding.Do("If it was the switch, its other hosts report the same.")},
			BadContact,
		},
		Fix: []finding.Step{afterRepair},
	}),
	eachRise(func(c ib.Counter) bool { return c.Name == ib.LinkDowned }),
}

var packetsDropped = rule{
	finding.Register(finding.Kind{
		ID: "packets-dropped", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckCounters, Layer: finding.ServiceLayer,
		Title: "the port has dropped packets between checks",
		Why:   "These are no errors of its cable: the counter's meaning says where to look.",
		Fix:   []finding.Step{finding.Run("See whether it goes on, and under which job.", "ibdoctor counters DEVICE_NAME --watch"), afterRepair},
	}),
	eachRise(func(c ib.Counter) bool { return !c.Physical && c.Name != ib.LinkDowned }),
}

func eachRise(belongs func(ib.Counter) bool) func(*pass) {
	return eachKnownPort(func(p *pass, a host.Adapter, port host.Port, was *history.Port) {
		counters := slices.DeleteFunc(ib.ErrorCounters(), func(c ib.Counter) bool { return !belongs(c) })
		f, passed := p.judgeRises(p.rule.On(a.PortSubject(port)), was.Errors, counters)
		if !passed {
			return
		}
		if neighbour, ok := port.Subnet.Neighbour.Get(); ok {
			f = f.Saw("the cable goes to %s", farEnd(neighbour))
		}
		p.report(f)
	})
}

// judgeRises gives a finding the evidence and the severity of the counters that have passed a limit.
func (p *pass) judgeRises(f finding.Finding, tally history.Tally, counters []ib.Counter) (_ finding.Finding, passed bool) {
	certain := tally.Certain()
	for _, c := range counters {
		limit := p.Policy.Critical[c.Name]
		switch {
		case p.passes(certain, c.Name, p.Policy.Critical):
			f.Severity = finding.Critical
		case p.passes(tally, c.Name, p.Policy.Warn):
			limit = p.Policy.Warn[c.Name]
		case !p.passes(tally, c.Name, p.Policy.Critical):
			continue
		}
		total := tally.Total(c.Name, tally.Since(c.Name, p.History.Horizon(p.Policy.KeepRises())))
		f = f.Saw("%s rose %s: %s", c.Name, p.describeRise(total, limit), c.Meaning)
	}
	return f, len(f.Seen) > 0
}

func (p *pass) passes(tally history.Tally, counter string, limits policy.Limits) bool {
	limit, limited := limits[counter]
	since := tally.Since(counter, p.History.Horizon(p.Policy.KeepEvents))
	return limited && tally.Peak(counter, limit.Per, since) > float64(limit.Count)
}

func (p *pass) describeRise(rise history.Rise, limit policy.Limit) string {
	span := words.Roughly(max(time.Duration(rise.To-rise.From), time.Second))
	description := fmt.Sprintf("by %d in the last %s", rise.Count, span)
	if ago := p.History.Since(rise.To); ago > 0 {
		description = fmt.Sprintf("by %d within %s, until %s ago", rise.Count, span, words.Roughly(ago))
	}
	if limit.Count > 0 {
		description += ", past the limit of " + limit.String()
	}
	return description
}

var pcieErrorsRising = rule{
	finding.Register(finding.Kind{
		ID: "pcie-errors-rising", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckPCIe, Layer: finding.ServiceLayer,
		Title: "PCIe errors on the way to the card have risen between checks",
		Why:   whyPCIeErrors,
		Fix:   []finding.Step{finding.Run("See at which hop they are counted, and reseat the card and its riser.", "ibdoctor pci DEVICE_NAME"), afterRepair},
	}),
	eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) bool {
		f, passed := p.judgeRises(p.rule.On(a.Subject()), card.Errors, []ib.Counter{
			{Name: policy.FatalPCIe, Meaning: "a link had to be reset"},
			{Name: policy.CorrectablePCIe, Meaning: "packets had to be sent again"},
		})
		if passed {
			p.report(f)
		}
		return passed
	}),
}

func (p *pass) freshRecords() []logs.Record {
	if log, ok := p.facts.Log.Get(); ok {
		return p.History.FreshRecords(log, p.History.Horizon(p.Policy.KeepEvents))
	}
	return nil
}

func (p *pass) isFresh(r logs.Record) bool {
	fresh := p.fresh()
	return len(fresh) > 0 && r.Line >= fresh[0].Line
}

// newKernelErrors takes what the rules of a card's state pass over: without history, they cannot tell it from what a host logs at every boot.
var newKernelErrors = rule{
	finding.Register(finding.Kind{
		ID: "kernel-errors-new", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckLog, Layer: finding.ServiceLayer,
		Title: "the RDMA stack has logged errors since an earlier check",
		Why:   "They do not show that a card has failed, but something that uses it has.",
		Fix:   []finding.Step{finding.Run("Have them explained.", "sudo ibdoctor explain"), afterRepair},
	}),
	func(p *pass) {
		const mostShown = 4
		fresh := p.fresh()
		if len(fresh) == 0 || !p.wholeHost() {
			return
		}
		analysis := explain.NewAnalysis(p.facts)
		for _, record := range fresh {
			analysis.Add(record)
		}
		f, shown := p.rule.New(), 0
		for _, incident := range analysis.Result().Findings {
			if incident.Alarms() && incident.Scope == finding.InfiniBand && !catalog.CausedByJob(incident) && !p.accountsFor(incident) && shown < mostShown {
				f, shown = f.Saw("%s: %s", incident.ID, incident.Title), shown+1
				f.Seen = append(f.Seen, incident.Seen[:min(len(incident.Seen), 1)]...)
			}
		}
		if shown > 0 {
			p.report(f)
		}
	},
}

// accountsFor reports whether an incident has been reported, or is of a card that is not to be judged further.
func (p *pass) accountsFor(incident finding.Finding) bool {
	adapters, _ := p.facts.Select(incident.Subject.Name) // it may be no device's name
	return slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.ID == incident.ID && f.Alarms() }) ||
		slices.ContainsFunc(p.Policy.Ignored, func(rule policy.Scoped[finding.ID]) bool { return rule.Value == incident.ID }) ||
		len(adapters) == 1 && (adapters[0].Role != host.DataRole || adapters[0].ManagementNIC || p.failed[adapters[0].Name()])
}
