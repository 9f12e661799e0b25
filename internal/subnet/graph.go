package subnet

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Graph is a [Map] in which things can be looked up.
type Graph struct {
	*Map
	nodes  map[ib.GUID]*Node
	links  map[PortID]*Link
	cables map[ib.GUID][]Cable
	names  map[string]int // how many nodes go by each
}

// A Cable is a link as seen from one of its nodes.
type Cable struct {
	*Link
	Near, Far *End
}

// NewGraph indexes a map, whose nodes and links must then stay in place, and works out each switch's tier.
func NewGraph(m *Map) *Graph {
	g := &Graph{
		Map: m, nodes: make(map[ib.GUID]*Node, len(m.Nodes)), links: make(map[PortID]*Link, 2*len(m.Links)),
		cables: make(map[ib.GUID][]Cable, len(m.Nodes)), names: make(map[string]int, len(m.Nodes)),
	}
	for i := range m.Nodes {
		g.nodes[m.Nodes[i].GUID] = &m.Nodes[i]
		g.names[m.Nodes[i].called()]++
	}
	for i := range m.Links {
		l := &m.Links[i]
		g.links[l.A.PortID], g.links[l.B.PortID] = l, l
		g.cables[l.A.GUID] = append(g.cables[l.A.GUID], Cable{l, &l.A, &l.B})
		g.cables[l.B.GUID] = append(g.cables[l.B.GUID], Cable{l, &l.B, &l.A})
	}
	for _, cables := range g.cables {
		slices.SortStableFunc(cables, func(a, b Cable) int { return cmp.Compare(a.Near.Port, b.Near.Port) })
	}
	g.assignTiers()
	return g
}

// Has reports whether a node is on the map.
func (g *Graph) Has(guid ib.GUID) bool { return g.nodes[guid] != nil }

// Node returns a node. For one that is not on the map, it knows only the GUID.
func (g *Graph) Node(guid ib.GUID) *Node {
	if n := g.nodes[guid]; n != nil {
		return n
	}
	return &Node{GUID: guid}
}

// CableAt returns the cable in a socket.
func (g *Graph) CableAt(s PortID) (Cable, bool) {
	l := g.links[s]
	if l == nil {
		return Cable{}, false
	}
	near, far := l.From(s)
	return Cable{l, near, far}, true
}

// Cables returns a node's cables, in the order of its ports.
func (g *Graph) Cables(guid ib.GUID) []Cable { return g.cables[guid] }

// Switches yields every switch.
func (g *Graph) Switches() iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for i := range g.Nodes {
			if g.Nodes[i].Kind == Switch && !yield(&g.Nodes[i]) {
				return
			}
		}
	}
}

// IsSwitch reports whether a node is known to be a switch.
func (g *Graph) IsSwitch(guid ib.GUID) bool { return g.Has(guid) && g.nodes[guid].Kind == Switch }

// Internal reports whether a link lies inside a switch, and so is no cable that anyone could touch.
func (g *Graph) Internal(l *Link) bool {
	return g.Node(l.A.GUID).IsAggregationNode() || g.Node(l.B.GUID).IsAggregationNode()
}

// AddressOf returns the address at which an end is reached.
func (g *Graph) AddressOf(e *End) Address {
	if g.IsSwitch(e.GUID) {
		return g.nodes[e.GUID].Address
	}
	return e.Address
}

func (n *Node) called() string { return strings.TrimSpace(cmp.Or(n.Alias, n.Description)) }

// Label is what a node is called, which other nodes may be called too.
func (n *Node) Label() string { return cmp.Or(n.called(), n.GUID.String()) }

// Namesakes is how many nodes are called like this one, itself included.
func (g *Graph) Namesakes(n *Node) int { return g.names[n.called()] }

// Name tells a node from every other: by its label, and by its GUID where it must.
func (g *Graph) Name(guid ib.GUID) string {
	n := g.Node(guid)
	if n.called() != "" && g.Namesakes(n) > 1 {
		return n.Label() + " " + guid.String()
	}
	return n.Label()
}

// PortName names a socket briefly.
func (g *Graph) PortName(s PortID) string { return fmt.Sprintf("%s port %d", g.Name(s.GUID), s.Port) }

// Locate names a socket as a technician needs it.
func (g *Graph) Locate(s PortID) string {
	if called := g.Node(s.GUID).called(); called != "" {
		return fmt.Sprintf("%s port %d (%s)", called, s.Port, s.GUID)
	}
	return g.PortName(s)
}

// Island returns the nodes that can be reached from one without leaving those that belong.
func (g *Graph) Island(start ib.GUID, belongs func(ib.GUID) bool) []ib.GUID {
	island, seen := []ib.GUID{start}, map[ib.GUID]bool{start: true}
	for i := 0; i < len(island); i++ {
		for _, c := range g.cables[island[i]] {
			if !seen[c.Far.GUID] && belongs(c.Far.GUID) {
				island, seen[c.Far.GUID] = append(island, c.Far.GUID), true
			}
		}
	}
	return island
}
