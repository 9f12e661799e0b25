package cabling

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

var fewerUplinks = finding.Register(finding.Kind{
	ID: "leaf-fewer-uplinks", Severity: finding.Note, Affects: finding.Subnet, Needs: health.CheckFabric,
	HiddenBy: []*finding.Kind{cableLost, cableMoved, nodeMissing, neighbourSilent, cableSilent, nodeFaltered},
	Title:    "the leaf has fewer uplinks than its peers",
	Why:      "An empty port is no fault, and it may be built that way. But if a cable has died, its hosts share what is left.",
	Fix:      []finding.Step{finding.Do("Compare it with the cabling plan. With --baseline, a lost cable is named.")},
})

// judgeUplinks takes like leaves that share a spine for peers.
func (p *pass) judgeUplinks() {
	const fewestPeers = 2
	if !p.Finished() || len(p.twins) > 0 {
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
		if uplinks[n.GUID] == 0 {
			continue
		}
		var counts []int
		for _, peer := range p.peersOf(n) {
			counts = append(counts, uplinks[peer])
		}
		if usual, ofMost := mode(counts); ofMost && len(counts) >= fewestPeers && uplinks[n.GUID] < usual {
			p.Report(p.aboutNode(fewerUplinks.New(), n.GUID).Saw("it has %d, and most of the %d like leaves on its spines have %d", uplinks[n.GUID], len(counts), usual))
		}
	}
}

func (p *pass) isSpine(guid ib.GUID) bool { return p.IsSwitch(guid) && p.Node(guid).Tier == 2 }

func (p *pass) peersOf(leaf *subnet.Node) (peers []ib.GUID) {
	seen := map[ib.GUID]bool{leaf.GUID: true}
	for _, up := range p.Cables(leaf.GUID) {
		if seen[up.Far.GUID] || !p.isSpine(up.Far.GUID) {
			continue
		}
		seen[up.Far.GUID] = true
		for _, down := range p.Cables(up.Far.GUID) {
			if peer := p.Node(down.Far.GUID); !seen[peer.GUID] && peer.Tier == 1 && modelOf(peer) == modelOf(leaf) {
				peers, seen[peer.GUID] = append(peers, peer.GUID), true
			}
		}
	}
	return peers
}
