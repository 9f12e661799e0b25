package host

import (
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
)

// A Distance is what traffic between an adapter and a GPU has to cross.
type Distance string

// The distances, nearest first.
const (
	SameSwitch Distance = "same PCIe switch"
	SameNode   Distance = "same NUMA node"
	ViaCPU     Distance = "through the CPU" // of which nothing more is known
	OtherNode  Distance = "another NUMA node"
)

// NearestGPU reports false on a host without GPUs.
func (f *Facts) NearestGPU(function Function) (nearest hw.PCIAddress, distance Distance, found bool) {
	best := 0
	for _, address := range slices.Sorted(maps.Keys(f.GPUs)) {
		if d, score := distanceBetween(function, f.GPUs[address]); score > best {
			nearest, distance, best = address, d, score
		}
	}
	return nearest, distance, best > 0
}

// distanceBetween also gives a score, which is the higher the nearer.
func distanceBetween(a, b Function) (Distance, int) {
	shared := 0
	for shared < min(len(a.Path), len(b.Path)) && a.Path[shared] == b.Path[shared] {
		shared++
	}
	node, known := a.NUMANode.Get()
	switch {
	case shared > 0:
		return SameSwitch, 3 + shared
	case known && fact.Is(b.NUMANode, node):
		return SameNode, 3
	case known && b.NUMANode.Known():
		return OtherNode, 1
	}
	return ViaCPU, 2
}

// IsGPU tells a compute GPU from a server's management display by its maker.
func IsGPU(id hw.PCIIdentity) bool {
	const nvidia, amd = 0x10de, 0x1002
	return id.Class.Or(0).Accelerator() && (fact.Is(id.Vendor, nvidia) || fact.Is(id.Vendor, amd))
}
