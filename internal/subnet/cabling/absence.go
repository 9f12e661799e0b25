package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var nodeMissing = finding.Register(finding.Kind{
	ID: "node-missing", Severity: finding.Warning, Affects: finding.Subnet, Needs: checkChanges,
	Title: "a node of the baseline is gone: its links are down",
	Why:   "Nothing on the subnet can reach it.",
	Causes: []finding.Cause{
		{Text: "It is switched off, or restarting.", Test: finding.Do("Check its power.")},
		{Text: "Its cable was pulled, or has failed.", Test: finding.Do("Reseat both ends. On a host, ibdoctor status says what its own port sees.")},
	},
	Fix: []finding.Step{newBaseline},
})

var nodeReplaced = finding.Register(finding.Kind{
	ID: "node-replaced", Severity: finding.Note, Affects: finding.Subnet, Needs: checkChanges,
	Title: "a node of the baseline has been replaced by a new one",
	Why:   "Its cables lead to another GUID. Partitions and node name maps go by GUID, and may still hold the old one.",
	Fix:   []finding.Step{newBaseline},
})

// unclear reports whether a port may have a link although the map shows none.
func (p *pass) unclear(s subnet.PortID) bool {
	return !p.Finished() || p.silent[s] || p.twins[s.GUID] || p.Node(s.GUID).StoppedResponding
}

// vacated returns the baseline's cables from a node that was not found to ports where it is seen not to be.
func (p *pass) vacated(guid ib.GUID) []subnet.Cable {
	if p.baseline == nil || p.Has(guid) || p.mute[guid] {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.baseline.Cables(guid)), func(c subnet.Cable) bool { return !p.Has(c.Far.GUID) || p.unclear(c.Far.PortID) })
}

// cutOffBy returns the nodes that cannot be seen because one is out, and that no other finding has named.
func (p *pass) cutOffBy(guid ib.GUID, g *subnet.Graph) []ib.GUID {
	behind := g.Reachable(guid, func(other ib.GUID) bool {
		return !p.Has(other) && !p.mute[other] && !p.cutOff[other] && len(p.vacated(other)) == 0
	})[1:]
	for _, other := range behind {
		p.cutOff[other] = true
	}
	return slices.DeleteFunc(behind, func(other ib.GUID) bool { return g.Node(other).IsAggregationNode() })
}

func (p *pass) withCutOff(f finding.Finding, guid ib.GUID, g *subnet.Graph) finding.Finding {
	if behind := p.cutOffBy(guid, g); len(behind) > 0 {
		return f.Saw("%s behind it could not be reached: %s", words.Count(len(behind), "node"), words.Names(behind, mostNamed, g.Name))
	}
	return f
}

// judgeAbsence makes one finding of a node of the baseline and of those that went with it, such as a switch's hosts.
func (p *pass) judgeAbsence(n *subnet.Node, changed map[*subnet.Link]bool) {
	cables := p.vacated(n.GUID)
	if len(cables) == 0 {
		return
	}
	f, successor := nodeReplaced.New(), ib.GUID(0)
	for _, c := range cables {
		if now, cabled := p.CableAt(c.Far.PortID); cabled && !p.baseline.Has(now.Far.GUID) {
			changed[now.Link], successor = true, now.Far.GUID
		} else {
			f = nodeMissing.New()
		}
	}
	f.Subject = finding.Named(p.baseline.Name(n.GUID))
	f = at(f, subnet.PortID{GUID: n.GUID})
	if len(cables) == 1 {
		f = f.Saw("%s was on %s", p.baseline.Locate(cables[0].Near.PortID), p.Locate(cables[0].Far.PortID))
	} else {
		f = f.Saw("%s (%s) was on %s", n.Label(), n.GUID, words.Names(cables, 2*mostNamed, func(c subnet.Cable) string { return p.PortName(c.Far.PortID) }))
	}
	for _, c := range cables {
		f = at(f, c.Far.PortID)
	}
	if successor != 0 {
		f = f.Saw("%s (%s) is there now", p.Node(successor).Label(), successor)
	}
	p.Report(p.withCutOff(f, n.GUID, p.baseline))
}
