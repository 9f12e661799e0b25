package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var duplicateGUID = finding.Register(finding.Kind{
	ID: "duplicate-guid", Severity: finding.Critical, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title: "more than one node has this GUID",
	Why:   "The subnet manager cannot tell them apart, so it configures only one, or gives up its sweep.",
	Causes: []finding.Cause{
		{
			Text: "A card or a switch was flashed with an image that had another's GUIDs in it.",
			Test: finding.Run("Follow the cables named above. On each host, compare the GUIDs with those on the card's label.", "sudo mstflint -d PCI_ADDRESS query"),
		},
		{Text: "A cable was moved during the sweep.", Test: sweepAgain},
	},
})

var duplicateLID = finding.Register(finding.Kind{
	ID: "duplicate-lid", Severity: finding.Critical, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title: "more than one port has this LID",
	Why:   "Packets for that address reach only one of them. Their counters cannot be told apart either, and are left out.",
	Causes: []finding.Cause{
		{
			Text: "Two subnets have been joined, or a node has come from another, and the master has not swept since.",
			Test: finding.Run("Have the master sweep, and read its log. That interrupts the connections of the port that gets a new LID. "+
				"For OpenSM, run this on its host; it also rereads the configuration, so pending edits take effect. "+
				"UFM and a switch's SM have commands of their own.", "sudo pkill -HUP -x opensm"),
		},
		{Text: "The master keeps LIDs that conflict.", Test: finding.Do("Look for both GUIDs in its guid2lid file. Restarting OpenSM with --reassign_lids gives out all LIDs anew, which interrupts running jobs.")},
	},
})

var sharedDescription = finding.Register(finding.Kind{
	ID: "duplicate-description", Severity: finding.Note, Affects: finding.Subnet, Needs: health.CheckFabric,
	Title: "some nodes have the same name, and can be told apart only by GUID",
	Why:   "Unmanaged switches all have one description, and so do adapters until their host sets one.",
	Fix:   []finding.Step{finding.Do(`Name switches in a node name map, with lines such as 0x0002c90300f9bfa0 "leaf 1". On hosts, install rdma-core's rdma-ndd, which sets the name at each boot.`)},
})

var sweepAgain = finding.Run("Sweep again.", "sudo ibdoctor fabric")

func (p *pass) judgeAddresses() {
	p.findTwins()
	for _, holders := range p.SharedPortGUIDs() {
		f := p.heldBy(duplicateGUID.New(), holders)
		f.Subject = finding.Named(holders[0].PortGUID.String())
		p.Report(f)
	}
	for _, holders := range p.SharedLIDs() {
		f := p.heldBy(duplicateLID.New(), holders)
		f.Subject = finding.Named("LID " + decimal(holders[1].LID))
		p.Report(f)
	}
	p.findNamesakes()
}

// findTwins makes one finding of all the ports of a GUID that have several cables.
func (p *pass) findTwins() {
	for _, cables := range p.SharedPorts() {
		near := cables[0].Near.PortID
		if !p.twins[near.GUID] { // a node's ports come together
			p.twins[near.GUID] = true
			p.Report(p.aboutNode(duplicateGUID.New(), near.GUID))
			if p.IsSwitch(near.GUID) {
				p.Skip(health.CheckFabric, finding.Named(p.Name(near.GUID)), "of the switches that have its GUID, only one was explored")
			}
		}
		f := &p.Findings[len(p.Findings)-1]
		*f = f.Saw("%s is at the end of %d cables, from %s", p.Locate(near), len(cables),
			words.Names(cables, mostNamed, func(c subnet.Cable) string { return p.Locate(c.Far.PortID) }))
		for _, c := range cables {
			*f = at(*f, c.Far.PortID)
		}
	}
}

func (p *pass) heldBy(f finding.Finding, holders []subnet.AddressedPort) finding.Finding {
	for _, h := range holders[:min(len(holders), mostNamed)] {
		where := p.Locate(h.PortID)
		if c, cabled := p.CableAt(h.PortID); cabled {
			where += ", on " + p.PortName(c.Far.PortID) + ","
		}
		lids := "LID " + decimal(h.LID)
		if h.LMC > 0 {
			lids += " with LMC " + decimal(h.LMC)
		}
		f = at(f, h.PortID).Saw("%s has %s and the port GUID %s", where, lids, h.PortGUID)
	}
	return f
}

func (p *pass) findNamesakes() {
	const mostShown = 8
	var namesakes []*subnet.Node
	listed := map[string]bool{}
	for i := range p.Nodes {
		// In ibnetdiscover -p, each port of a card looks like a node.
		if n := &p.Nodes[i]; p.CountSameName(n) > 1 && n.Description != "" && !n.IsAggregationNode() && !listed[n.Label()] && !p.ByPortGUID {
			namesakes, listed[n.Label()] = append(namesakes, n), true
		}
	}
	slices.SortStableFunc(namesakes, func(a, b *subnet.Node) int { return p.CountSameName(b) - p.CountSameName(a) })
	f := sharedDescription.New()
	for _, n := range namesakes[:min(len(namesakes), mostShown)] {
		f = f.Saw("%d nodes are called %s", p.CountSameName(n), n.Label())
	}
	if len(namesakes) > 0 {
		p.Report(f)
	}
}
