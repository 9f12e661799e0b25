package subnet

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
)

// assignTiers numbers the switches by their distance from the leaves, which are tier 1.
func (g *Graph) assignTiers() {
	hosts, neighbours := map[ib.GUID]int{}, map[ib.GUID][]ib.GUID{}
	for n := range g.Switches() {
		n.Tier = 0
		for _, c := range g.cables[n.GUID] {
			if far := c.Far.GUID; g.IsSwitch(far) && !slices.Contains(neighbours[n.GUID], far) {
				neighbours[n.GUID] = append(neighbours[n.GUID], far)
			} else if !g.IsSwitch(far) && !g.Internal(c.Link) {
				hosts[n.GUID]++
			}
		}
	}

	var queue []*Node
	for n := range g.Switches() {
		// Sites plug the odd management host into a spine.
		busier := 0
		for _, other := range neighbours[n.GUID] {
			if hosts[other] > 2*hosts[n.GUID] {
				busier++
			}
		}
		if hosts[n.GUID] > 0 && busier < 2 {
			n.Tier, queue = 1, append(queue, n)
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, guid := range neighbours[queue[i].GUID] {
			if n := g.nodes[guid]; n.Tier == 0 {
				n.Tier, queue = queue[i].Tier+1, append(queue, n)
			}
		}
	}
	for n := range g.Switches() {
		if n.Tier == 0 || n.Tier == 3 && g.cabledLikeALeaf(neighbours[n.GUID], neighbours) {
			n.Tier = 1
		}
	}
	g.lowerBareBranches()
}

// lowerBareBranches puts back below the cores what hangs from them and has no hosts. By its
// distance alone, it would be a tiny tier above them.
func (g *Graph) lowerBareBranches() {
	const cores, tiny = 3, 8
	sizes := map[int]int{}
	for n := range g.Switches() {
		sizes[n.Tier]++
	}
	top := cores
	for sizes[top+1] > 0 && tiny*sizes[top+1] >= sizes[top] {
		top++
	}
	for n := range g.Switches() {
		if n.Tier > top {
			n.Tier = max(2*top-n.Tier, 1)
		}
	}
}

// cabledLikeALeaf tells a leaf that has no hosts from a core: one leaf is on all of its spines, where a core joins pods.
func (g *Graph) cabledLikeALeaf(spines []ib.GUID, neighbours map[ib.GUID][]ib.GUID) bool {
	return slices.ContainsFunc(neighbours[spines[0]], func(leaf ib.GUID) bool {
		return g.nodes[leaf].Tier == 1 && !slices.ContainsFunc(spines, func(spine ib.GUID) bool {
			return !slices.Contains(neighbours[leaf], spine)
		})
	})
}
