package cabling

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var (
	switchHung = finding.Cause{
		Text: "The switch is restarting, or its SMA has hung.",
		Test: finding.Run("Sweep again in a minute. If it still does not respond, restart it, which interrupts all traffic through it.",
			sweepCommand),
	}
	hostHung = finding.Cause{
		Text: "The host is booting or has hung, or its HCA's firmware has hung.",
		Test: finding.Run("Sweep again in a minute. If it still does not respond, check that host.", sweepCommand),
	}
	mKeyOrSlow = finding.Cause{
		Text: "It has an M_Key, or takes more than a second to respond.",
		Test: finding.Do("Sweep with --m-key, or with --timeout 3s."),
	}
)

// A silentNode is a node that does not respond, and the silent ports whose cables lead to it.
type silentNode struct {
	guid ib.GUID // zero if it is unidentified
	tier int     // estimated, in that case
	ends []*subnet.End
}

var neighbourSilent = rules.Add(40, finding.Kind{
	ID: "neighbour-silent", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckFabric,
	Title:  "a node has a link, but does not respond",
	Why:    "The SM cannot configure it, and drops it and every node behind it. The timeouts slow down each of the SM's sweeps.",
	Causes: []finding.Cause{hostHung, link.BadContact, mKeyOrSlow},
}, func(p *pass) {
	if len(p.Silent) == 0 || p.losesLocally {
		return
	}
	if len(p.Links) == 0 && p.Sweep != nil && p.Sweep.From.Port != 0 { // not even the first hop responded
		own := finding.Named(p.Sweep.Port)
		if p.Sweep.SAResponded {
			p.Fail(finding.CheckFabric, own,
				"the SA responds, but the link partner ignores SMPs: the fabric has an M_Key, or that SMA has hung",
				finding.Do("Set m-key in the configuration, or give --m-key. It is m_key in the master SM's opensm.conf."))
			return
		}
		p.Fail(finding.CheckFabric, own, "the node at the far end of this port's cable does not respond")
	}
	recorded, layout := p.recorded, NewLayout(p.Graph)
	identified, unidentified := p.groupSilent(recorded)
	for _, s := range identified {
		p.reportIdentified(s, recorded, layout)
	}
	if p.IsFragment() { // it does not show how similar switches are cabled
		for _, end := range unidentified {
			p.reportUnidentified([]silentNode{{ends: []*subnet.End{end}}})
		}
		return
	}
	p.reportUnidentified(layout.groupByNode(unidentified))
})

// groupSilent reports the silent cables between nodes that respond, and groups the other silent ports by the node behind them.
func (p *pass) groupSilent(recorded *subnet.Graph) (identified []silentNode, unidentified []*subnet.End) {
	listedAt, reportedAt := map[ib.GUID]int{}, map[*subnet.Link]int{}
	for i := range p.Silent {
		end := &p.Silent[i]
		switch c, known := recorded.CableAt(end.PortID); {
		case p.lossyNodes[end.GUID], known && p.lossyNodes[c.Far.GUID]:
			p.Skip(finding.CheckFabric, finding.Named(p.PortName(end.PortID)), "their link partners did not respond, which the lost packets may explain")
		case !known:
			unidentified = append(unidentified, end)
		case p.Node(c.Far.GUID).StoppedResponding: // node-faltering reports it
		case p.Has(c.Far.GUID):
			if _, reported := reportedAt[c.Link]; !reported {
				reportedAt[c.Link] = len(p.Findings)
				p.Report(p.withEnds(cableSilent.New(), c.Link))
			}
			f := &p.Findings[reportedAt[c.Link]]
			f.Seen = slices.Concat(f.Seen, p.totals(end))
		default:
			if !p.silentNodes[c.Far.GUID] {
				p.silentNodes[c.Far.GUID], listedAt[c.Far.GUID] = true, len(identified)
				identified = append(identified, silentNode{guid: c.Far.GUID})
			}
			s := &identified[listedAt[c.Far.GUID]]
			s.ends = append(s.ends, end)
		}
	}
	return identified, unidentified
}

func (p *pass) reportIdentified(s silentNode, recorded *subnet.Graph, layout Layout) {
	n, f := recorded.Node(s.guid), aboutNode(p.rule.New(), recorded, s.guid)
	f.Title = "the node has a link, but does not respond"
	if n.Kind == subnet.Switch {
		f.Title = "the switch has links, but does not respond"
		f.Subject.Tier = max(layout.TierBeyond(s.ends[0].PortID), 1) // the recorded part alone is too small to show its tier
	}
	if n.Kind == subnet.Switch || n.IsAggregationNode() { // which has no cable and no host
		f = f.WithCauses(switchHung, mKeyOrSlow)
	}
	f = p.withSilentPorts(f, s).Saw("when last seen, %s (%s) was there", n.Label(), s.guid)
	if p.hasLostMaster(s.guid) {
		f = f.Saw("it ran the master SM, and no other has taken over")
	}
	f, _ = p.withCutOff(f, s.guid, recorded)
	p.Report(f)
}

func (p *pass) reportUnidentified(nodes []silentNode) {
	if len(nodes) == 2 && p.mayBeOneCable(nodes[0], nodes[1]) {
		a, b := nodes[0].ends[0], nodes[1].ends[0]
		f := cableSilent.Saw("only these two ports get no response, so they are probably the ends of one cable")
		f = p.withEnds(f, &subnet.Link{A: *a, B: *b})
		f.Seen = append(f.Seen, p.totals(a, b)...)
		p.Report(f)
		return
	}
	for _, s := range nodes {
		f := p.rule.On(finding.Subject{Class: finding.Node, Name: "beyond " + p.PortName(s.ends[0].PortID), Tier: s.tier})
		if len(s.ends) > 1 {
			f = f.WithCauses(switchHung, mKeyOrSlow)
			f.Subject.Name += fmt.Sprintf(" and %d more", len(s.ends)-1)
			f.Title = "a node, probably one switch, has links but does not respond"
		}
		p.Report(p.withSilentPorts(f, s).Saw("the node and those behind it are unknown; an earlier sweep as --baseline would name them"))
	}
}

// mayBeOneCable reports whether two silent nodes each have a single port, which leads to the tier of the other's.
func (p *pass) mayBeOneCable(a, b silentNode) bool {
	leadsTo := func(from, to silentNode) bool {
		return len(from.ends) == 1 && from.tier != hostTier && from.tier == p.Node(to.ends[0].GUID).Tier
	}
	return leadsTo(a, b) && leadsTo(b, a) && a.ends[0].GUID != b.ends[0].GUID
}

// withSilentPorts locates a silent node, and attributes the errors on its cables to it.
func (p *pass) withSilentPorts(f finding.Finding, s silentNode) finding.Finding {
	const maxInFull, maxTotals = 2, 4
	f = f.Saw("no response through %s", words.Names(s.ends, 2*maxNamed, func(e *subnet.End) string {
		if len(s.ends) <= maxInFull {
			return locate(p.Graph, e.PortID)
		}
		return p.portName(e.PortID)
	}))
	for _, end := range s.ends {
		f = at(f, end.PortID)
	}
	totals := p.totals(s.ends...)
	f.Seen = append(f.Seen, totals[:min(len(totals), maxTotals)]...)
	if len(totals) > maxTotals {
		f = f.Saw("and %s on these ports", words.Count(len(totals)-maxTotals, "more error counter"))
	}
	return f
}

var cableSilent = rules.Add(60, finding.Kind{
	ID: "cable-silent", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckFabric,
	Title:  "the link is up, but passes no packets",
	Why:    "Both its nodes respond by other routes. Traffic that is routed over this cable is lost, until the SM stops using it.",
	Causes: []finding.Cause{link.BadContact},
}, nil)
