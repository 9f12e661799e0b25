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
		// A spine may have a few management hosts, which do not make it a leaf.
		withMoreHosts := 0
		for _, other := range neighbours[n.GUID] {
			if hosts[other] > 2*hosts[n.GUID] {
				withMoreHosts++
			}
		}
		if hosts[n.GUID] > 0 && withMoreHosts < 2 {
			n.Tier = 1
			queue = append(queue, n)
		}
	}
	for i := 0; i < len(queue); i++ {
		for _, guid := range neighbours[queue[i].GUID] {
			if n := g.nodes[guid]; n.Tier == 0 {
				n.Tier = queue[i].Tier + 1
				queue = append(queue, n)
			}
		}
	}
	for n := range g.Switches() {
		if n.Tier == 0 || n.Tier == 3 && g.cabledLikeALeaf(neighbours[n.GUID], neighbours) {
			n.Tier = 1
		}
	}
	g.lowerHostlessBranches()
}

// lowerHostlessBranches moves below the cores a branch that has no hosts. By its distance
// from the leaves alone, it would be a tiny tier above them.
func (g *Graph) lowerHostlessBranches() {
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

// cabledLikeALeaf distinguishes a leaf without hosts from a core. Some other leaf is on
// all of the same spines, whereas the spines of a core are in different pods.
func (g *Graph) cabledLikeALeaf(spines []ib.GUID, neighbours map[ib.GUID][]ib.GUID) bool {
	return slices.ContainsFunc(neighbours[spines[0]], func(leaf ib.GUID) bool {
		return g.nodes[leaf].Tier == 1 && !slices.ContainsFunc(spines, func(spine ib.GUID) bool {
			return !slices.Contains(neighbours[leaf], spine)
		})
	})
}
