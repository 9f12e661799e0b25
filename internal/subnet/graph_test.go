package subnet

import (
	"testing"

	"github.com/ibdoctor/ibdoctor/ib"
)

func TestTiers(t *testing.T) {
	// Two pods under nine cores. Leaves 13 and 15 have no hosts, and spine 21 has a management host.
	m, ports := &Map{}, map[ib.GUID]uint8{}
	join := func(a ib.GUID, others ...ib.GUID) {
		for _, b := range others {
			ports[a]++
			ports[b]++
			m.Links = append(m.Links, Link{A: End{PortID: PortID{a, ports[a]}}, B: End{PortID: PortID{b, ports[b]}}})
		}
	}
	join(11, 21, 22, 101, 102, 103)
	join(12, 21, 22, 104, 105, 106)
	join(13, 21, 22)
	join(14, 23, 107)
	join(21, 108)
	for core := ib.GUID(31); core <= 39; core++ {
		join(core, 21, 23, 24)
	}
	join(15, 24)
	for guid := range ports {
		m.Nodes = append(m.Nodes, Node{GUID: guid, Kind: map[bool]Kind{true: Switch, false: Adapter}[guid < 100]})
	}
	for n := range NewGraph(m).Switches() {
		if n.Tier != int(n.GUID/10) {
			t.Errorf("switch %d is in tier %d", uint64(n.GUID), n.Tier)
		}
	}
}

func TestSharedLIDs(t *testing.T) {
	for want, addresses := range map[int][]Address{
		0: {{1, 4, 2}, {2, 8, 0}, {3, 0, 0}, {4, 0, 0}, {5, 9, 0}, {5, 9, 0}}, // ranges that touch, none yet, and two planes
		1: {{1, 4, 2}, {2, 7, 0}},
		2: {{1, 4, 0}, {2, 4, 0}, {3, 4, 0}, {4, 5, 0}, {5, 5, 0}},
	} {
		m := &Map{}
		for i, address := range addresses {
			m.Nodes = append(m.Nodes, Node{GUID: ib.GUID(i), Address: address})
		}
		if got := m.SharedLIDs(); len(got) != want {
			t.Errorf("%v: %v", addresses, got)
		}
	}
}

func TestHostAndDeviceComeFromAUniqueDescription(t *testing.T) {
	g := NewGraph(&Map{Nodes: []Node{
		{GUID: 1, Kind: Adapter, Description: "gpu07 mlx5_2", Alias: "rack 3"},
		{GUID: 2, Kind: Adapter, Description: "localhost mlx5_0"},
		{GUID: 3, Kind: Adapter, Description: "localhost mlx5_0"},
		{GUID: 4, Kind: Adapter, Description: "MT4123 ConnectX6 Mellanox Technologies"},
		{GUID: 5, Kind: Switch, Description: "leaf 1"},
	}})
	for i, want := range []string{"gpu07/mlx5_2", "/", "/", "/", "/"} {
		if n := g.Nodes[i]; n.Host+"/"+n.Device != want {
			t.Errorf("%q: host %q, device %q", n.Description, n.Host, n.Device)
		}
	}
}
