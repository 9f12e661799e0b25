package cabling

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var _ = rules.Add(190, finding.Kind{
	ID: "leaf-fewer-uplinks", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckFabric,
	HiddenBy: []*finding.Kind{cableLost, cableMoved, nodeMissing, neighbourSilent, cableSilent, nodeStopped},
	Title:    "the leaf has fewer uplinks than similar leaves",
	Why:      "It may be cabled that way by design. But if a cable has failed, its hosts share less bandwidth.",
	Fix:      []finding.Step{finding.Do("Compare it with the cabling plan. With --baseline, a lost cable is named.")},
}, func(p *pass) {
	const minSimilar = 2
	if !p.Finished() || len(p.duplicateGUIDs) > 0 {
		return
	}
	uplinks := map[ib.GUID]int{}
	for n := range p.Switches() {
		for _, c := range p.Cables(n.GUID) {
			if n.Tier == 1 && p.isSpine(c.Far.GUID) {
				uplinks[n.GUID]++
			}
		}
	}
	for n := range p.Switches() {
		own := uplinks[n.GUID]
		if own == 0 {
			continue
		}
		var others []int
		for _, leaf := range p.similarLeaves(n) {
			others = append(others, uplinks[leaf])
		}
		if usual, count := mode(others); 2*count > len(others) && len(others) >= minSimilar && own < usual {
			f := aboutNode(p.rule.New(), p.Graph, n.GUID)
			p.Report(f.Saw("%s; %d of %d similar leaves have %d", words.Count(own, "uplink"), count, len(others), usual))
		}
	}
})

func (p *pass) isSpine(guid ib.GUID) bool { return p.IsSwitch(guid) && p.Node(guid).Tier == 2 }

// similarLeaves returns the other leaves of the same model that share a spine with a leaf.
func (p *pass) similarLeaves(leaf *subnet.Node) (peers []ib.GUID) {
	seen := map[ib.GUID]bool{leaf.GUID: true}
	for _, up := range p.Cables(leaf.GUID) {
		if seen[up.Far.GUID] || !p.isSpine(up.Far.GUID) {
			continue
		}
		seen[up.Far.GUID] = true
		for _, down := range p.Cables(up.Far.GUID) {
			if peer := p.Node(down.Far.GUID); !seen[peer.GUID] && peer.Tier == 1 && modelOf(peer) == modelOf(leaf) {
				seen[peer.GUID] = true
				peers = append(peers, peer.GUID)
			}
		}
	}
	return peers
}
