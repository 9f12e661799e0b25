package cabling

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var (
	switchHung = finding.Cause{Text: "The switch is restarting, or its management has hung.", Test: finding.Run("Sweep again in a minute. If it is still silent, restart it, which interrupts all traffic through it.", sweepAgain.Command)}
	hostHung   = finding.Cause{Text: "The host is booting or has hung, or its adapter's firmware has.", Test: finding.Run("Sweep again in a minute. If it is still silent, look at that host.", sweepAgain.Command)}
	keyed      = finding.Cause{Text: "It has an M_Key, or takes more than half a second to answer.", Test: finding.Do("Sweep with --m-key, or with --timeout 3s.")}
)

var neighbourSilent = finding.Register(finding.Kind{
	ID: "neighbour-silent", Severity: finding.Warning, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title:  "a node has a link, but does not answer",
	Why:    "The subnet manager cannot configure it, and drops it and whatever lies behind it. Each of its sweeps is slowed by the timeouts.",
	Causes: []finding.Cause{hostHung, health.BadContact, keyed},
})

var nodeFaltered = finding.Register(finding.Kind{
	ID: "node-faltering", Severity: finding.Warning, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title: "the node answered at first, and then stopped",
	Why:   "It may be down by now. If that was before all its ports had been read, their cables and what lies behind them are missing from the map.",
	Causes: []finding.Cause{
		{Text: "It went down during the sweep.", Test: sweepAgain},
		{Text: "It is overloaded, or the only way to it loses packets.", Test: finding.Run("Ask more gently, and watch the errors.", "sudo ibdoctor fabric --window 2 --timeout 3s --sample 10s")},
	},
})

var cableSilent = finding.Register(finding.Kind{
	ID: "cable-silent", Severity: finding.Warning, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title:  "the link is up, but nothing gets through it",
	Why:    "Both its nodes answer by other routes. Whatever is routed over this cable is lost, until the subnet manager stops using it.",
	Causes: []finding.Cause{health.BadContact},
})

// A suspect is one thing that does not answer, and the ports whose cables lead to it.
type suspect struct {
	guid ib.GUID // zero if nothing says who it is
	tier int     // a guess, in that case
	ends []*subnet.End
}

func (p *pass) judgeSilence() {
	p.judgeFaltering()
	if len(p.Silent) == 0 {
		return
	}
	if len(p.Links) == 0 && p.Sweep != nil && p.Sweep.From.Port != 0 { // not even the first hop
		if p.Sweep.SAResponded {
			p.Fail(health.CheckFabric, finding.Named(p.Sweep.Port), "the subnet administrator answers, but the next node ignores subnet management: the fabric has an M_Key, or that node's management has hung",
				finding.Do("Set m-key in the configuration, or give --m-key. It is m_key in the master's opensm.conf."))
			return
		}
		p.Fail(health.CheckFabric, finding.Named(p.Sweep.Port), "the node at the far end of this port's cable does not answer")
	}

	known := subnet.NewGraph(cmp.Or(p.Recorded, &subnet.Map{}))
	named, nameless := p.identify(known)
	for _, s := range named {
		p.mute[s.guid] = true
	}
	for _, s := range named {
		p.reportNamed(s, known)
	}
	p.reportNameless(p.guess(nameless))
}

// judgeFaltering leaves out the hosts of a switch that has faltered itself.
func (p *pass) judgeFaltering() {
	for _, n := range p.Nodes {
		cables := p.Cables(n.GUID)
		viaFaltered := len(cables) > 0 && !slices.ContainsFunc(cables, func(c subnet.Cable) bool { return !p.IsSwitch(c.Far.GUID) || !p.Node(c.Far.GUID).StoppedResponding })
		if !n.StoppedResponding || n.Kind != subnet.Switch && viaFaltered {
			continue
		}
		f := p.aboutNode(nodeFaltered.New(), n.GUID).Saw("its GUID is %s", n.GUID)
		if len(cables) > 0 {
			f = f.Saw("it is on %s", words.Names(cables, 2, func(c subnet.Cable) string { return p.Locate(c.Far.PortID) }))
		}
		p.Report(f)
	}
}

// identify reports the cables between nodes that answer, and sorts the other silent ports by who is behind them.
func (p *pass) identify(known *subnet.Graph) (named []suspect, nameless []*subnet.End) {
	places, deadCables := map[ib.GUID]int{}, map[*subnet.Link]int{}
	for i := range p.Silent {
		end := &p.Silent[i]
		switch c, remembered := known.CableAt(end.PortID); {
		case !remembered:
			nameless = append(nameless, end)
		case p.Node(c.Far.GUID).StoppedResponding: // and has been reported
		case p.Has(c.Far.GUID):
			if _, reported := deadCables[c.Link]; !reported {
				deadCables[c.Link] = len(p.Findings)
				p.Report(aboutCable(cableSilent.New(), p.Graph, c.Link))
			}
			f := &p.Findings[deadCables[c.Link]]
			f.Seen = slices.Concat(f.Seen, p.totals(end))
		default:
			if _, listed := places[c.Far.GUID]; !listed {
				places[c.Far.GUID], named = len(named), append(named, suspect{guid: c.Far.GUID})
			}
			s := &named[places[c.Far.GUID]]
			s.ends = append(s.ends, end)
		}
	}
	return named, nameless
}

func (p *pass) reportNamed(s suspect, known *subnet.Graph) {
	n, f := known.Node(s.guid), neighbourSilent.New()
	if f.Title = "the node has a link, but does not answer"; n.Kind == subnet.Switch {
		f = f.WithCauses(switchHung, keyed)
		f.Title = "the switch has links, but does not answer"
	} else if n.IsAggregationNode() { // which has no cable and no host
		f = f.WithCauses(switchHung, keyed)
	}
	f.Subject = finding.Named(known.Name(s.guid))
	f = p.withNeighbours(at(f, subnet.PortID{GUID: s.guid}), s).Saw("when last seen, %s (%s) was there", n.Label(), s.guid)

	p.Report(p.withCutOff(f, s.guid, known))
}

func (p *pass) reportNameless(suspects []suspect) {
	if len(suspects) == 2 && p.mayBeOneCable(suspects[0], suspects[1]) {
		a, b := suspects[0].ends[0], suspects[1].ends[0]
		f := cableSilent.Saw("nothing answers through these two ports and no others, so they are probably one cable's")
		f = aboutCable(f, p.Graph, &subnet.Link{A: *a, B: *b})
		f.Seen = append(f.Seen, p.totals(a, b)...)
		p.Report(f)
		return
	}
	for _, s := range suspects {
		f := neighbourSilent.New()
		f.Subject = finding.Named("beyond " + p.PortName(s.ends[0].PortID))
		if len(s.ends) > 1 {
			f = f.WithCauses(switchHung, keyed)
			f.Subject.Name += fmt.Sprintf(" and %d more", len(s.ends)-1)
			f.Title = "what seems to be one switch has links, but does not answer"
		}
		p.Report(p.withNeighbours(f, s).Saw("nothing says who it is or what lies behind it; with --baseline, an earlier sweep would"))
	}
}

// withNeighbours locates a suspect, and takes the errors on its cables for its doing.
func (p *pass) withNeighbours(f finding.Finding, s suspect) finding.Finding {
	const mostInFull, mostTotals = 2, 4
	name := p.PortName
	if len(s.ends) <= mostInFull {
		name = p.Locate
	}
	f = f.Saw("nothing answers through %s", words.Names(s.ends, 2*mostNamed, func(e *subnet.End) string { return name(e.PortID) }))
	for _, end := range s.ends {
		f = at(f, end.PortID)
	}
	totals := p.totals(s.ends...)
	if f.Seen = append(f.Seen, totals[:min(len(totals), mostTotals)]...); len(totals) > mostTotals {
		f = f.Saw("and %s on these ports", words.Count(len(totals)-mostTotals, "more error counter"))
	}
	return f
}
