package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var afterRepair = acceptStep("After a repair, clear the recorded events.")

var errorsRising = growthRules.Add(10, finding.Kind{
	ID: "link-errors-rising", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckCounters,
	Title:  "physical link errors have risen between checks",
	Why:    "Each damaged packet is retransmitted after a timeout, so jobs slow down long before the link fails.",
	Causes: []finding.Cause{link.BadContact},
	Fix:    []finding.Step{afterRepair},
}, eachRise(func(c ib.Counter) bool { return c.Physical }))

var _ = growthRules.Add(20, finding.Kind{
	ID: "link-flapping", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckCounters,
	Title: "the link has flapped: it went down and came back",
	Why:   "It is up now, but connections that were open at the time may have failed.",
	Causes: []finding.Cause{
		{Text: "The link partner was restarted, or someone moved the cable.",
			Test: finding.Do("If it was the switch, its other hosts report the same.")},
		link.BadContact,
	},
	Fix: []finding.Step{afterRepair},
}, eachRise(func(c ib.Counter) bool { return c.Name == ib.LinkDowned }))

var _ = growthRules.Add(30, finding.Kind{
	ID: "packets-dropped", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckCounters,
	Title: "the port has dropped packets between checks",
	Why:   "These are not cable errors. The counter's description says where to look.",
	Fix: []finding.Step{finding.Run("See whether it continues, and during which job.",
		"ibdoctor counters DEVICE_NAME --watch"), afterRepair},
}, eachRise(func(c ib.Counter) bool { return !c.Physical && c.Name != ib.LinkDowned }))

func eachRise(belongs func(ib.Counter) bool) func(*pass) {
	return eachKnownPort(func(p *pass, a host.Adapter, port host.Port, was *history.Port) {
		counters := slices.DeleteFunc(ib.ErrorCounters(), func(c ib.Counter) bool { return !belongs(c) })
		f := p.judgeRises(p.rule.On(a.PortSubject(port)), was.Errors, counters)
		if len(f.Seen) == 0 {
			return
		}
		if neighbour, ok := port.Subnet.Neighbour.Get(); ok {
			f = f.Saw("the cable goes to %s", farEnd(neighbour))
		}
		p.report(f)
	})
}

// judgeRises gives a finding the evidence and the severity of the counters that have exceeded a limit.
func (p *pass) judgeRises(f finding.Finding, tally history.Tally, counters []ib.Counter) finding.Finding {
	for _, c := range counters {
		growth := tally.Rises[c.Name]
		severity, limit := growth.Judge(p.Policy, c.Name, tally.Since(c.Name, p.History.Horizon(p.Policy.KeepEvents)))
		if severity == finding.Note {
			continue
		}
		f.Severity = finding.Worse(f.Severity, severity)
		total := growth.Total(tally.Since(c.Name, p.History.Horizon(p.Policy.KeepRises())))
		span := words.Roughly(max(total.To-total.From, time.Second))
		when := "in the last " + span
		if ago := p.History.Since(total.To); ago > 0 {
			when = "within " + span + ", until " + words.Roughly(ago) + " ago"
		}
		f = f.Saw("%s rose by %d %s%s: %s", cmp.Or(c.PerfQuery, c.Name), total.Count, when, limit, c.Meaning)
	}
	return f
}

var pcieErrorsRising = growthRules.Add(40, finding.Kind{
	ID: "pcie-errors-rising", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPCIe,
	Title: "PCIe errors on the path to the adapter have risen between checks",
	Why:   whyPCIeErrors,
	Fix: []finding.Step{finding.Run("See at which hop they are counted, and reseat the card and its riser.",
		"ibdoctor pci DEVICE_NAME"), afterRepair},
}, eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) {
	f := p.judgeRises(p.rule.On(a.Subject()), card.Errors, []ib.Counter{
		{Name: policy.FatalPCIe, Meaning: "a link had to be reset"},
		{Name: policy.CorrectablePCIe, Meaning: "packets had to be retransmitted"},
	})
	if len(f.Seen) > 0 {
		p.report(f)
	}
}))
