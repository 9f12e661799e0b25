package umadtest

import (
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Fabric is a subnet whose links are all Active at 4X QDR, with shortest-path routes.
// The zero value is empty. Change it only while no request is in flight, or in Intercept.
type Fabric struct {
	SMLID ib.LID // that every port reports
	// Intercept, if set, sees each request that reaches a node, after the node has filled in its response.
	// It may change the response or its delay. Its result is that of a [Func].
	Intercept func(r *Request, at *Node) error
	// Sent counts every try, whether or not it arrived.
	Sent int

	mu sync.Mutex
}

// A Node is a switch, or an HCA with one port.
type Node struct {
	Info        mad.NodeInfo
	LID         ib.LID
	Description string
	SM          *mad.SMInfo // if one runs here; a master also serves the SA's tables
	Ports       []Port      // indexed by port number

	Silent bool          // it neither responds nor forwards, but its links stay up and the SA still lists it
	Delay  time.Duration // of each response
}

// A Port is a port of a node.
type Port struct {
	Counters mad.PortCounters

	peer     *Node
	peerPort uint8
}

// NewHCA returns an HCA whose GUIDs equal its LID.
func NewHCA(lid ib.LID, description string) *Node { return newNode(ib.Adapter, lid, description, 1) }

// NewSwitch returns a switch whose GUIDs equal its LID.
func NewSwitch(lid ib.LID, description string, ports uint8) *Node {
	return newNode(ib.Switch, lid, description, ports)
}

func newNode(kind ib.NodeType, lid ib.LID, description string, ports uint8) *Node {
	info := mad.NodeInfo{Type: kind, Ports: ports, GUID: ib.GUID(lid), PortGUID: ib.GUID(lid)}
	return &Node{Info: info, LID: lid, Description: description, Ports: make([]Port, 1+int(ports))}
}

// Connect cables a port of the node to a port of another.
func (n *Node) Connect(port uint8, peer *Node, peerPort uint8) {
	n.Ports[port].peer, n.Ports[port].peerPort = peer, peerPort
	peer.Ports[peerPort].peer, peer.Ports[peerPort].peerPort = n, port
}

// Disconnect removes the cable at a port.
func (n *Node) Disconnect(port uint8) {
	p := &n.Ports[port]
	p.peer.Ports[p.peerPort].peer = nil
	p.peer = nil
}

// Open returns a client on one of the fabric's nodes.
func (f *Fabric) Open(local *Node, options umad.Options) *umad.Client {
	return Open(options, func(r *Request) error {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.Sent++
		at, arrived := local.deliver(r)
		if !arrived {
			return umad.ErrNoAnswer
		}
		r.Delay = at.node.Delay
		err := f.respond(r, at)
		if err == nil && f.Intercept != nil {
			err = f.Intercept(r, at.node)
		}
		return err
	})
}

// A destination is a node, with the ports by which a packet leaves the sender and enters the node.
type destination struct {
	node        *Node
	exit, entry uint8
}

func (n *Node) self() destination {
	if n.Info.Type == ib.Switch {
		return destination{node: n}
	}
	return destination{node: n, entry: 1}
}

// destinations returns every node that can be reached from this one, nearest first.
func (n *Node) destinations(throughSilent bool) []destination {
	found, seen := []destination{n.self()}, map[*Node]bool{n: true}
	for i := 0; i < len(found); i++ {
		for number, p := range found[i].node.Ports {
			if p.peer == nil || seen[p.peer] || p.peer.Silent && !throughSilent {
				continue
			}
			next := destination{p.peer, found[i].exit, p.peerPort}
			if i == 0 {
				next.exit = uint8(number)
			}
			seen[p.peer] = true
			found = append(found, next)
		}
	}
	return found
}

func (n *Node) deliver(r *Request) (at destination, arrived bool) {
	if r.Class != mad.DirectedRoute {
		for _, at := range n.destinations(false) {
			if at.node.LID == r.LID {
				return at, !at.node.Silent
			}
		}
		return at, false
	}
	at = n.self()
	for _, exit := range r.Path {
		if at.node.Silent || int(exit) >= len(at.node.Ports) || at.node.Ports[exit].peer == nil {
			return at, false
		}
		p := at.node.Ports[exit]
		at = destination{node: p.peer, entry: p.peerPort}
	}
	return at, !at.node.Silent
}
