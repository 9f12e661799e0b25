package discover

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

const (
	fdr10 ib.Speed = "FDR10"

	// managerWait is for one try of SMInfo, which a busy process answers.
	managerWait = 360 * time.Millisecond
	// mostFailures is how many questions about its ports a switch may leave unanswered before it is left alone.
	mostFailures = 2
)

// A spot is where a directed question goes: to a node that has routes, or through one of its ports.
type spot struct {
	*node
	exit uint8 // 0 for the node itself
}

func (s spot) beyond(way route) route {
	if s.exit == 0 {
		return way
	}
	return way.through(s.exit)
}

// direct returns the route by which the answer came.
func (w *sweep) direct(ctx context.Context, q question, to spot, attribute mad.Attribute, modifier uint8) (taken route, err error) {
	q.send = func(try int, wait time.Duration) error {
		way := to.routes.pick(try)
		taken = to.beyond(way)
		address := taken.address()
		address.Timeout = wait
		err := w.client.Get(ctx, address, attribute, uint32(modifier))
		if err == nil && try > 0 {
			to.routes.prefer(way)
		}
		return err
	}
	err = w.ask(ctx, q)
	return taken, err
}

// get asks a known node, which is at a spot.
func (w *sweep) get(ctx context.Context, n *node, at spot, attribute mad.Attribute, modifier uint8) bool {
	_, err := w.direct(ctx, question{lane: n.lane}, at, attribute, modifier)
	return err == nil
}

func isOfTheDevice(err error) bool {
	_, is := errors.AsType[*fs.PathError](err)
	return is
}

// begin asks the host's own node, and sets out from there.
func (w *sweep) begin(ctx context.Context) (subnet.PortID, error) {
	here := spot{node: &node{}}
	here.routes.learn(nil)
	var info mad.NodeInfo
	if _, err := w.direct(ctx, question{lane: newLane()}, here, &info, 0); err != nil {
		return subnet.PortID{}, err
	}
	if _, err := w.direct(ctx, question{lane: newLane()}, here, &w.local, w.from.Number); err != nil {
		return subnet.PortID{}, err
	}
	n, _ := w.meet(info)
	n.routes.learn(nil)
	if n.Kind == subnet.Switch {
		w.tasks.Go(func() { w.exploreSwitch(ctx, n) })
		return subnet.PortID{GUID: n.GUID}, nil
	}
	own := n.port(w.from.Number)
	own.PortGUID = w.from.GUID
	w.tasks.Go(func() { w.cross(ctx, n, own) })
	w.tasks.Go(func() { w.exploreEnd(ctx, n, own, spot{node: n}, true) })
	return own.PortID, nil
}

var kinds = map[ib.NodeType]subnet.Kind{ib.Switch: subnet.Switch, ib.Router: subnet.Router}

func nodeOf(info mad.NodeInfo) subnet.Node {
	n := subnet.Node{GUID: info.GUID, Kind: subnet.Adapter, NumPorts: info.Ports, SystemGUID: info.SystemGUID, VendorID: info.VendorID, DeviceID: info.DeviceID}
	if kind, other := kinds[info.Type]; other {
		n.Kind = kind
	}
	if n.Kind == subnet.Switch {
		n.PortGUID = info.PortGUID
	}
	return n
}

// meet and [node.port] need the lock, once tasks run.
func (w *sweep) meet(info mad.NodeInfo) (n *node, isNew bool) {
	if n = w.nodes[info.GUID]; n != nil {
		return n, false
	}
	n = &node{Node: nodeOf(info), lane: newLane(), ports: map[uint8]*port{}}
	if n.Kind == subnet.Switch {
		n.counting = newCounting()
	}
	w.nodes[info.GUID] = n
	w.Nodes.Add(1)
	return n, true
}

func (n *node) port(number uint8) *port {
	if n.ports[number] == nil {
		n.ports[number] = &port{End: subnet.End{PortID: subnet.PortID{GUID: n.GUID, Port: number}}}
	}
	return n.ports[number]
}

// cross finds out what is at the far end of a cable, unless that end has been here first.
func (w *sweep) cross(ctx context.Context, n *node, near *port) {
	tries := 0
	q := question{lane: newLane(), moot: func() (crossed bool) {
		w.update(func() { crossed = near.peer != nil })
		if tries++; tries > quickTries && !crossed {
			w.fetchRecords(ctx) // while the long waits pass
		}
		return crossed
	}}
	var info mad.NodeInfo
	across := spot{n, near.Port}
	way, err := w.direct(ctx, q, across, &info, 0)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		near.silent = ctx.Err() == nil
		return
	}
	other, isNew := w.meet(info)
	far := other.port(info.Port)
	if near.peer == far {
		return
	}
	w.cables = append(w.cables, [2]*port{near, far})
	w.Cables.Add(1)
	isTwin := far.peer != nil || other.Kind != nodeOf(info).Kind // a second node with this GUID, which must not be taken for the first
	if near.peer = far; isTwin {
		return
	}
	far.peer = near

	if other.Kind != subnet.Switch {
		far.PortGUID = info.PortGUID
		w.tasks.Go(func() { w.exploreEnd(ctx, other, far, across, isNew) })
		return
	}
	other.routes.learn(way)
	if isNew {
		w.tasks.Go(func() { w.exploreSwitch(ctx, other) })
	} else if n.Kind == subnet.Switch {
		n.routes.learn(other.routes.pick(0).through(far.Port))
	}
}

// exploreEnd reads one port of a node that is no switch.
func (w *sweep) exploreEnd(ctx context.Context, n *node, p *port, at spot, isNew bool) {
	info, answered := w.readPort(ctx, n, p, at)
	if !answered {
		return
	}
	w.update(func() { p.Address = addressOf(info, p.PortGUID) })
	if info.Capabilities.IsSM() {
		w.tasks.Go(func() { w.askManager(ctx, n, at, addressOf(info, p.PortGUID)) })
	}
	if isNew {
		w.describe(ctx, n, at)
	}
	w.countEnd(ctx, n, p, at.node)
}

func (w *sweep) exploreSwitch(ctx context.Context, n *node) {
	at := spot{node: n}
	w.tasks.Go(func() {
		var management mad.PortInfo
		var info mad.SwitchInfo
		answered := w.get(ctx, n, at, &management, 0)
		address := addressOf(management, n.PortGUID)
		w.update(func() { n.Address, n.StoppedResponding = address, n.StoppedResponding || !answered && ctx.Err() == nil })
		w.tasks.Go(func() { w.countSwitch(ctx, n) })
		if management.Capabilities.IsSM() {
			w.tasks.Go(func() { w.askManager(ctx, n, at, address) })
		}
		w.describe(ctx, n, at)
		if w.get(ctx, n, at, &info, 0) {
			w.update(func() { n.EnhancedPort0 = info.EnhancedPort0() })
		}
	})

	// Like switches have like cabling. If all began at port 1, they would all press one neighbour at once.
	first := int(n.GUID * 0x9e3779b97f4a7c15 >> 56)
	var taken, failures atomic.Int32
	var readers sync.WaitGroup
	for range perNode {
		readers.Go(func() {
			for i := int(taken.Add(1)); i <= int(n.NumPorts) && failures.Load() < mostFailures && ctx.Err() == nil; i = int(taken.Add(1)) {
				var p *port
				w.update(func() { p = n.port(uint8(1 + (first+i)%int(n.NumPorts))) })
				// A packet sent out of a port with no link is lost, and costs every try.
				if info, answered := w.readPort(ctx, n, p, at); !answered {
					failures.Add(1)
				} else if hasLink(info) {
					w.tasks.Go(func() { w.cross(ctx, n, p) })
				}
			}
		})
	}
	readers.Wait()
	close(n.counting.portsKnown)
}

func hasLink(info mad.PortInfo) bool {
	return info.PhysicalState == ib.LinkUp || info.State >= ib.Initializing
}

func addressOf(info mad.PortInfo, guid ib.GUID) subnet.Address {
	if !info.LID.Assigned() {
		return subnet.Address{PortGUID: guid}
	}
	return subnet.Address{PortGUID: guid, LID: info.LID, LMC: info.LMC}
}

func (w *sweep) readPort(ctx context.Context, n *node, p *port, at spot) (info mad.PortInfo, answered bool) {
	if !w.get(ctx, n, at, &info, p.Port) {
		w.update(func() { n.StoppedResponding = n.StoppedResponding || ctx.Err() == nil })
		return info, false
	}
	rate, _ := info.Rate()
	supported, enabled := info.Supported(), info.Enabled()
	if rate.Speed == "QDR" && mayDoFDR10(n.VendorID, n.DeviceID) && !n.lacksVendorInfo.Load() {
		var vendor mad.VendorPortInfo
		if !w.get(ctx, n, at, &vendor, p.Port) {
			n.lacksVendorInfo.Store(true)
		}
		can, may, does := vendor.FDR10()
		if can {
			supported.Speeds = append(supported.Speeds, fdr10)
		}
		if may {
			enabled.Speeds = append(enabled.Speeds, fdr10)
		}
		if does {
			rate.Speed = fdr10
		}
	}
	w.update(func() {
		p.State, p.Supported, p.Enabled = subnet.State(info.State), supported, enabled
		n.Ports = append(n.Ports, subnet.Port{Number: p.Port, State: info.State, PhysicalState: info.PhysicalState})
		p.rate, p.linked, p.spot = rate, hasLink(info), at
	})
	return info, true
}

// mayDoFDR10 covers the devices that libibnetdisc asks: SwitchX to Quantum, ConnectX-3 to
// ConnectX-6 and BlueField, and Bull's builds of them.
func mayDoFDR10(vendor uint32, device uint16) bool {
	const bull = 0x119f
	switch device {
	case 0xc738, 0xc739, 0xc73a, 0xc73b, 0xc839, 0xcb20, 0xcf08, 0xcf09, 0xd2f0, 0xa2d2:
		return true
	}
	return 0x1003 <= device && device <= 0x101b || vendor == bull && 0x1b02 <= device && device <= 0x1bf0
}

func (w *sweep) describe(ctx context.Context, n *node, at spot) {
	var description mad.NodeDescription
	if w.get(ctx, n, at, &description, 0) {
		w.update(func() { n.Description = description.Text })
	}
}

func (w *sweep) askManager(ctx context.Context, n *node, at spot, address subnet.Address) {
	manager := subnet.SM{SMProbe: subnet.SMProbe{LID: address.LID, Capabilities: fact.Known[ib.Capabilities](2)}, GUID: address.PortGUID, Node: n.GUID}
	var info mad.SMInfo
	_, err := w.direct(ctx, question{lane: n.lane, leastWait: managerWait}, at, &info, 0)
	if err != nil && !errors.Is(err, umad.ErrNoAnswer) { // it has just ended, or the sweep has
		return
	}
	manager.Info = outcome(managerOf(info), err)
	w.update(func() { w.managers = append(w.managers, manager) })
}
