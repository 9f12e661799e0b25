package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var nodeStopped = rules.Add(50, finding.Kind{
	ID: "node-faltering", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckFabric,
	Title: "the node stopped responding during the sweep",
	Why:   "It may be down now. If some of its ports had not been read, their cables and the nodes behind them are missing from the map.",
	Causes: []finding.Cause{
		{Text: "It went down during the sweep.", Test: sweepAgain},
		{Text: "It is overloaded, or the only route to it loses packets.",
			Test: finding.Run("Sweep more slowly, and watch the errors.", "sudo ibdoctor fabric --window 2 --timeout 3s --sample 10s")},
	},
}, func(p *pass) {
	// The nodes behind one that has stopped cannot respond either, so each group is reported at its nearest node.
	stopped, nodes := map[ib.GUID]bool{}, []ib.GUID{}
	for _, n := range p.Nodes {
		if n.StoppedResponding && !p.losesLocally {
			stopped[n.GUID], nodes = true, append(nodes, n.GUID)
		}
	}
	if p.Sweep != nil && len(nodes) > 0 {
		nodes = append(p.Reachable(p.Sweep.From.GUID, func(ib.GUID) bool { return true }), nodes...)
	}
	for _, guid := range nodes {
		if !stopped[guid] {
			continue
		}
		together := p.Reachable(guid, func(other ib.GUID) bool { return stopped[other] })
		for _, other := range together {
			delete(stopped, other)
		}
		p.reportStopped(together)
	}
})

var linksDown = finding.Cause{
	Text: "The links that lead there went down, such as this host's own.",
	Test: finding.Run("Check this host's port, and sweep again.", "sudo ibdoctor status"),
}

func (p *pass) reportStopped(nodes []ib.GUID) {
	guid, cables := nodes[0], p.Cables(nodes[0])
	isLossy := func(c subnet.Cable) bool {
		return c.Near.Probes.Lossy() || p.lossyNodes[c.Far.GUID] && len(cables) == 1
	}
	if p.lossyNodes[guid] || slices.ContainsFunc(cables, isLossy) {
		p.Skip(finding.CheckFabric, finding.Named(p.Name(guid)), "they stopped responding, which the lost packets may explain")
		return
	}
	f := aboutNode(p.rule.New(), p.Graph, guid).Saw("its GUID is %s", guid)
	if len(cables) > 0 {
		f = f.Saw("it is on %s", p.farEnds(cables, 2))
	}
	if len(nodes) > 1 {
		f = f.Saw("%s beyond it stopped too: %s", words.Count(len(nodes)-1, "node"), words.Names(nodes[1:], maxNamed, p.Name))
		f = f.WithCauses(append([]finding.Cause{linksDown}, p.rule.Causes...)...)
	}
	p.Report(f)
}
