package flash

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// FabricCards returns a card for each group of nodes that have the same chip, PSID and firmware.
// It leaves out other vendors' nodes. An HCA that is on several subnets counts once.
func FabricCards(subnets []*subnet.Graph) (cards []Card) {
	var maps []*subnet.Map
	for _, g := range subnets {
		maps = append(maps, g.Map)
	}
	g := subnet.NewGraph(subnet.Union(maps))
	var nodes []*subnet.Node
	for i := range g.Nodes {
		if n := &g.Nodes[i]; !n.IsAggregationNode() && (n.PSID != "" || subnet.HasVendorClass(n.VendorID, n.DeviceID)) {
			nodes = append(nodes, n)
		}
	}
	type board struct {
		device  uint16
		release string
	}
	for _, same := range group.By(nodes, func(n *subnet.Node) board { return board{n.DeviceID, n.Release()} }) {
		n := same[0]
		chip, isHCA := firmware.ChipByDeviceID(n.DeviceID)
		if !isHCA {
			chip = firmware.SwitchByDeviceID(n.DeviceID)
		}
		card := Card{Name: g.NameAll(same), Chip: chip, BoardID: n.PSID, Running: n.Firmware, isSwitch: n.Kind == subnet.Switch}
		for _, n := range same {
			card.Nodes = append(card.Nodes, n.GUID)
		}
		if card.guids = card.Nodes; n.PSID == "" {
			card.whyUnreliable = "the PSID could not be read over the fabric"
		}
		cards = append(cards, card)
	}
	slices.SortStableFunc(cards, func(a, b Card) int {
		return cmp.Or(cmp.Compare(a.BoardID, b.BoardID), a.running().Compare(b.running()))
	})
	return cards
}

// JudgeFabric is [Judge] for the cards of [FabricCards], of which there must be one.
// That an HCA's image does not fit the switches, or a switch's the HCAs, is no finding.
func JudgeFabric(files []File, cards []Card) Assessment {
	all := Judge(files, cards).Matches
	best := slices.MinFunc(all, func(a, b Match) int { return a.Fit.rank() - b.Fit.rank() }).Fit
	isOtherKind := func(card Card) bool {
		return !slices.ContainsFunc(all, func(m Match) bool {
			return m.Card.isSwitch == card.isSwitch && (m.Fit == best || m.Fit == Fits || m.Fit.Undecided())
		})
	}
	v := Judge(files, slices.DeleteFunc(slices.Clone(cards), isOtherKind))
	v.Others = slices.DeleteFunc(all, func(m Match) bool { return !isOtherKind(m.Card) })
	for i, f := range v.Findings {
		if f.ID == fitsSomeCards.ID {
			v.Findings[i].Title, v.Findings[i].Fix = "the image fits only some of the nodes", v.fabricSteps()
		}
	}
	for i, open := range v.NotChecked {
		if open.ID == CheckPSID {
			v.NotChecked[i].Fix = []finding.Step{findUnread}
		}
	}
	return v
}

var findUnread = finding.Run("Find out why a node could not be read. An HCA's own host also shows its PSID.", "sudo ibdoctor fabric")

// ListFabric is [CheckCards] for the cards of [FabricCards]. It leaves it to fabric to say which nodes are behind.
func ListFabric(cards []Card) finding.Result {
	result := checkCards(nil, "sudo ibdoctor fw-check --fabric IMAGE")
	for _, card := range cards {
		if _, known := card.PSID(); !known {
			result.Skip(CheckPSID, finding.Named(card.Name), whyNoPSID(card), findUnread)
		}
	}
	return result
}

// fabricSteps prints no command that burns a switch, since that differs between managed and unmanaged ones.
func (v *Assessment) fabricSteps() (steps []finding.Step) {
	for _, m := range v.matching(func(f Fit) bool { return f == Fits }) {
		if m.Card.isSwitch {
			steps = append(steps, finding.Do("Update each switch that it fits as its manual describes. A switch runs the image after a reset, which interrupts all its links."))
		} else {
			steps = append(steps, finding.Run("Run this on each host that it fits. It prints the steps to burn that host's HCAs.",
				command("sudo ibdoctor fw-check %s", operand(m.Candidate.File.Path))))
		}
	}
	return group.Unique(steps)
}
