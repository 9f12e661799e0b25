package cabling

import (
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var newBaseline = finding.Run("If this is intended, save a new baseline.", "sudo ibdoctor fabric --json -o BASELINE_FILE")

// sinceBaseline reports false unless the baseline is an earlier sweep.
func (p *pass) sinceBaseline() (time.Duration, bool) {
	if p.baseline == nil || !p.baseline.IsDated() || !p.IsDated() {
		return 0, false
	}
	span := p.Sweep.Time.Sub(p.baseline.Sweep.Time)
	return span, span >= 0
}

// eachBaselineLink passes each cable of the baseline, and its counterpart on the present map or nil.
func eachBaselineLink(check func(p *pass, was, now *subnet.Link)) func(*pass) {
	return func(p *pass) {
		for i, now := range p.counterparts {
			check(p, &p.baseline.Links[i], now)
		}
	}
}

var cableLost = rules.Add(150, finding.Kind{
	ID: "cable-lost", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title: "a link in the baseline is down",
	Why:   "Both its nodes are still up. Its routes now add to the load on the other cables.",
	Causes: []finding.Cause{
		{Text: "The cable was pulled, or it or a module has failed.",
			Test: finding.Do("Reseat both ends. If it stays down, swap the cable.")},
		{Text: "One of its ports was disabled.", Test: finding.Run("Query this end, and then the other in the same way.", "sudo ibportstate SWITCH_LID PORT_NUMBER query")},
	},
	Fix: []finding.Step{newBaseline},
}, eachBaselineLink(func(p *pass, was, now *subnet.Link) {
	if now != nil || !p.isKnownPort(was.A.PortID) || !p.isKnownPort(was.B.PortID) {
		return
	}
	f, moved := p.findMove(was)
	if !moved {
		f = p.rule.New()
		if lid := p.Node(was.A.GUID).LID; p.IsSwitch(was.A.GUID) && lid.Assigned() {
			f = f.Fill("SWITCH_LID", decimal(lid)).Fill("PORT_NUMBER", decimal(was.A.Port))
		}
	}
	p.Report(p.aboutCable(f, was).Saw("it joined %s and %s", locate(p.Graph, was.A.PortID), locate(p.Graph, was.B.PortID)))
}))

var cableMoved = rules.Add(160, finding.Kind{
	ID: "cable-moved", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	HiddenBy: []*finding.Kind{planMiswired, planExchanged},
	Title:    "a cable has been moved since the baseline",
	Why: "Routing engines and schedulers rely on the designed topology. " +
		"A cable in the wrong port can unbalance the routes, or put a host on the wrong rail.",
	Fix: []finding.Step{finding.Do("Move it back."), newBaseline},
}, nil)

// findMove looks for the new position of a baseline's cable whose nodes are both still there.
func (p *pass) findMove(was *subnet.Link) (f finding.Finding, moved bool) {
	f = cableMoved.New()
	for _, end := range was.Ends() {
		if c, cabled := p.CableAt(end.PortID); cabled {
			p.misplaced[c.Link] = true
			f = at(f, c.Far.PortID).Saw("%s now leads to %s", p.portName(end.PortID), locate(p.Graph, c.Far.PortID))
		}
	}
	if len(f.Seen) > 0 {
		return f, true
	}
	for _, c := range p.Cables(was.A.GUID) { // both ends may have been moved to other ports of the same nodes
		if c.Far.GUID == was.B.GUID && p.isNew(c.Link) {
			p.misplaced[c.Link] = true
			f = at(f, c.Near.PortID, c.Far.PortID)
			return f.Saw("it now joins %s and %s", p.portName(c.Near.PortID), p.portName(c.Far.PortID)), true
		}
	}
	return f, false
}

// isNew reports whether neither the baseline nor a finding accounts for a cable.
func (p *pass) isNew(l *subnet.Link) bool {
	return p.baseline != nil && p.baseline.Counterpart(l) == nil && !p.misplaced[l]
}

var cableSlowed = rules.Add(170, finding.Kind{
	ID: "cable-slowed", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title: "the link is slower than in the baseline",
	Why:   Degraded.Why,
	Causes: []finding.Cause{
		link.BadContact,
		{Text: "The cable was swapped for a slower one, or a port was set to a lower rate.", Test: newBaseline},
	},
}, eachBaselineLink(func(p *pass, was, now *subnet.Link) {
	if now == nil || !hasSlowed(was, now) {
		return
	}
	before, _ := was.Rate()
	t, _ := trainingOf(now)
	if degraded := p.cableFinding(now, Degraded); degraded != nil {
		*degraded = degraded.Saw("in the baseline it ran at %s", before.Name())
	} else {
		p.reportCable(now, p.cableOf(now).ExplainRate(p.withEnabledRates(p.rule.Saw("it runs at %s, and ran at %s", t.Rate, before), now), t))
	}
}))

func hasSlowed(was, now *subnet.Link) bool {
	before, knownBefore := was.Rate()
	t, known := trainingOf(now)
	// These two differ only in a vendor attribute, whose query may have failed.
	mayBeSame := before.Speed == "FDR10" && t.Rate.Speed == "QDR" && t.Rate.Lanes == before.Lanes && t.Compared && t.Supported.Speed == "QDR"
	return knownBefore && known && t.Rate.DataGbps() < before.DataGbps() && !mayBeSame
}

var _ = rules.Add(180, finding.Kind{
	ID: "cables-added", Severity: finding.Note, Affects: finding.Subnet, Needs: checkChanges,
	Title: "some cables are not in the baseline",
	Why:   "Their present state is checked, but neither their loss nor the growth of their errors would be detected.",
	Fix:   []finding.Step{newBaseline},
}, func(p *pass) {
	if added := p.linksWhere(p.isNew); len(added) > 0 && p.history == nil { // which learns them
		p.Report(p.rule.Saw("%s: %s", words.Count(len(added), "cable"), p.nameCables(added)))
	}
})
