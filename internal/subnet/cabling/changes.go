package cabling

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var newBaseline = finding.Run("If it is meant, save a new baseline.", "sudo ibdoctor fabric --json -o BASELINE_FILE")

var cableLost = finding.Register(finding.Kind{
	ID: "cable-lost", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title: "a link of the baseline is down",
	Why:   "Both its nodes are still there. The routes that it carried now crowd the other cables.",
	Causes: []finding.Cause{
		{Text: "The cable was pulled, or it or a module has failed.", Test: finding.Do("Reseat both ends. If it stays down, swap the cable.")},
		{Text: "One of its ports has been disabled.", Test: finding.Run("Ask each switch.", "sudo ibportstate SWITCH_LID PORT_NUMBER query")},
	},
	Fix: []finding.Step{newBaseline},
})

var cableMoved = finding.Register(finding.Kind{
	ID: "cable-moved", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title: "a cable of the baseline has been moved",
	Why:   "Routing engines and schedulers rely on the designed topology. A cable in the wrong port can unbalance the routes, or put a host on the wrong rail.",
	Fix:   []finding.Step{finding.Do("Put it back."), newBaseline},
})

var cableSlowed = finding.Register(finding.Kind{
	ID: "cable-slowed", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title:  "the link is slower than in the baseline",
	Why:    cableDegraded.Why,
	Causes: []finding.Cause{health.BadContact, {Text: "The cable was swapped for a slower one, or a port was set to a lower rate.", Test: newBaseline}},
})

var cablesAdded = finding.Register(finding.Kind{
	ID: "cables-added", Severity: finding.Note, Affects: finding.Subnet, Needs: checkChanges,
	Title: "there are cables that the baseline lacks",
	Why:   "They are judged as they are, but neither their loss nor the growth of their errors would be noticed.",
	Fix:   []finding.Step{newBaseline},
})

// sinceBaseline reports false unless the baseline is an earlier sweep.
func (p *pass) sinceBaseline() (time.Duration, bool) {
	if p.baseline == nil || p.baseline.Sweep == nil || p.Sweep == nil {
		return 0, false
	}
	span := p.Sweep.Time.Sub(p.baseline.Sweep.Time)
	return span, span >= 0
}

// counterpart returns the cable that joins the same two ports on another map.
func counterpart(l *subnet.Link, on *subnet.Graph) (*subnet.Link, bool) {
	for _, end := range l.Ends() { // either may be the port of a duplicate GUID, with several cables
		_, far := l.From(end.PortID)
		if c, cabled := on.CableAt(end.PortID); cabled && c.Far.PortID == far.PortID {
			return c.Link, true
		}
	}
	return nil, false
}

func (p *pass) formerly(l *subnet.Link) (*subnet.Link, bool) { return counterpart(l, p.baseline) }

func (p *pass) judgeChanges() {
	if p.baseline == nil {
		return
	}
	changed := map[*subnet.Link]bool{} // present cables that some finding accounts for
	for i := range p.baseline.Links {
		was := &p.baseline.Links[i]
		if now, same := counterpart(was, p.Graph); same {
			p.judgeSlowing(was, now)
		} else if p.Has(was.A.GUID) && p.Has(was.B.GUID) && !p.unclear(was.A.PortID) && !p.unclear(was.B.PortID) {
			p.judgeLoss(was, changed)
		}
	}
	for i := range p.baseline.Nodes {
		p.judgeAbsence(&p.baseline.Nodes[i], changed)
	}
	p.noteAdditions(changed)
}

func (p *pass) judgeSlowing(was, now *subnet.Link) {
	before, knownBefore := was.Rate()
	rate, known := now.Rate()
	if !known || !knownBefore || rate.DataGbps() >= before.DataGbps() {
		return
	}
	if t, _ := now.Training(); before.Speed == "FDR10" && rate.Speed == "QDR" && rate.Lanes == before.Lanes && t.Compared && t.Supported.Speed == "QDR" {
		return // they differ only in a vendor's attribute, which may have gone unanswered
	}
	findings := p.ofCables[now]
	if at := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.ID == cableDegraded.ID }); at >= 0 {
		findings[at] = findings[at].Saw("in the baseline it ran at %s", before.Name())
		return
	}
	p.reportCable(now, p.withLimits(cableSlowed.Saw("it runs at %s, and ran at %s", rate, before), now))
}

// judgeLoss is for a cable of the baseline whose nodes are both still there.
func (p *pass) judgeLoss(was *subnet.Link, changed map[*subnet.Link]bool) {
	f := cableMoved.New()
	for _, end := range was.Ends() {
		c, cabled := p.CableAt(end.PortID)
		if cabled {
			changed[c.Link] = true
			f = at(f, c.Far.PortID).Saw("%s now leads to %s", p.PortName(end.PortID), p.Locate(c.Far.PortID))
		}
	}
	if len(f.Seen) == 0 { // both ends may have been moved to other ports of the same nodes
		for _, c := range p.Cables(was.A.GUID) {
			if _, old := p.formerly(c.Link); !old && !changed[c.Link] && c.Far.GUID == was.B.GUID && len(f.Seen) == 0 {
				changed[c.Link] = true
				f = at(f, c.Near.PortID, c.Far.PortID).Saw("it now joins %s and %s", p.PortName(c.Near.PortID), p.PortName(c.Far.PortID))
			}
		}
	}
	if len(f.Seen) == 0 {
		f = cableLost.New()
		if p.IsSwitch(was.A.GUID) && p.Node(was.A.GUID).LID.Assigned() {
			f = f.Fill("SWITCH_LID", decimal(p.Node(was.A.GUID).LID)).Fill("PORT_NUMBER", decimal(was.A.Port))
		}
	}
	f = aboutCable(f, p.Graph, was)
	f.Seen[len(f.Seen)-1] = "it joined " + p.Locate(was.A.PortID) + " and " + p.Locate(was.B.PortID)
	p.Report(f)
}

func (p *pass) noteAdditions(changed map[*subnet.Link]bool) {
	const mostShown = 8
	var added []*subnet.Link
	for i := range p.Links {
		if _, old := p.formerly(&p.Links[i]); !old && !changed[&p.Links[i]] {
			added = append(added, &p.Links[i])
		}
	}
	if len(added) > 0 {
		p.Report(cablesAdded.Saw("%s: %s", words.Count(len(added), "cable"), words.Names(added, mostShown, func(l *subnet.Link) string {
			return p.PortName(l.A.PortID) + " - " + p.PortName(l.B.PortID)
		})))
	}
}
