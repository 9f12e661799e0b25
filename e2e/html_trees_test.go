package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// A tree is a made-up sweep of a healthy fat tree. A leaf's hosts are on its first ports.
type tree struct{ subnet.Map }

func newTree(spines, leaves, hostsPerLeaf int) *tree {
	m := &tree{}
	m.Sweep = &subnet.Sweep{Port: "mlx5_0:1", Finished: true, SMLID: 1}
	m.Provides = subnet.SweepContents()
	m.Nodes = make([]subnet.Node, 0, spines+leaves*(1+hostsPerLeaf)) // so that they stay in place
	for i := range spines {
		m.add(subnet.Switch, fmt.Sprint("spine", i+1))
	}
	var all []*subnet.Node
	for i := range leaves {
		all = append(all, m.add(subnet.Switch, fmt.Sprint("leaf", i+1)))
		for j := range hostsPerLeaf {
			m.join(all[i], m.add(subnet.Adapter, fmt.Sprint("host", i*hostsPerLeaf+j+1)))
		}
	}
	for i := range spines {
		for _, leaf := range all {
			m.join(&m.Nodes[i], leaf)
		}
	}
	m.SMs = []subnet.SM{{SMProbe: subnet.SMProbe{LID: 1, Info: fact.Known(subnet.SMInfo{State: ib.Master})}, Node: m.Nodes[0].GUID}}
	return m
}

func (m *tree) add(kind subnet.Kind, name string) *subnet.Node {
	n := subnet.Node{GUID: ib.GUID(0x0002c90300000001 + len(m.Nodes)), Kind: kind, Description: name}
	if kind == subnet.Switch {
		n.LID = ib.LID(n.GUID)
	}
	m.Nodes = append(m.Nodes, n)
	return &m.Nodes[len(m.Nodes)-1]
}

func (m *tree) join(a, b *subnet.Node) {
	nextPort := func(n *subnet.Node) subnet.End {
		n.NumPorts++
		hdr := ib.Abilities{Lanes: []int{1, 4}, Speeds: []ib.Speed{"HDR"}}
		end := subnet.End{
			PortID: subnet.PortID{GUID: n.GUID, Port: n.NumPorts}, State: subnet.State(ib.Active), Supported: hdr, Enabled: hdr, Errors: subnet.Errors{},
		}
		if n.Kind != subnet.Switch {
			end.LID = ib.LID(n.GUID)
		}
		return end
	}
	m.Links = append(m.Links, subnet.Link{A: nextPort(a), B: nextPort(b), Width: 4, Speed: "HDR"})
}

func (m *tree) named(name string) *subnet.Node {
	return &m.Nodes[slices.IndexFunc(m.Nodes, func(n subnet.Node) bool { return n.Description == name })]
}

// cableBelow returns the cable that leads down from a switch's port.
func (m *tree) cableBelow(n *subnet.Node, port uint8) *subnet.Link {
	return &m.Links[slices.IndexFunc(m.Links, func(l subnet.Link) bool { return l.A.GUID == n.GUID && l.A.Port == port })]
}

func (m *tree) saved(t *testing.T) string {
	t.Helper()
	content, err := json.Marshal(struct {
		Command string `json:"command"`
		subnet.Map
	}{"fabric", m.Map})
	if err != nil {
		t.Fatal(err)
	}
	return saved(t, content)
}

// warningColumns is a script for the x of each of the map's pixels that has a warning's colour.
const warningColumns = `(canvas => {
	const pixels = new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer);
	return [...pixels.keys()].filter(at => pixels[at] === 0xff0070e0).map(at => at % canvas.width);
})(document.querySelector('canvas'))`
