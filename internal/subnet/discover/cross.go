package discover

import (
	"context"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

func (w *walk) isCrossed(p *port) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return p.peer != nil
}

// likelyPartner returns the known node that a port probably leads to, or nil. The baseline may say which.
// Otherwise it is where the same port led on the switches that were found through the same neighbour.
func (w *walk) likelyPartner(n *node, near *port) *node {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, g := range w.Expected {
		if c, cabled := g.CableAt(near.PortID); cabled {
			return w.nodes[c.Far.GUID]
		}
	}
	return w.partners[target{n.parent, near.Port}]
}

// crossing is the request for the first SMP through a cable, whose destination is not certain.
func (w *walk) crossing(n *node, near *port) request {
	r := request{node: newNodeWindow(), superseded: func() bool { return w.isCrossed(near) }, onSilence: w.onSilence}
	if w.minimal {
		return r
	}
	r.gates = []*window{n.crossings.window} // parallel cables lead to the same switch
	r.node.roundTrip = n.crossings.roundTrip
	if partner := w.likelyPartner(n, near); partner != nil {
		r.gates = append(r.gates, partner.window.window)
		r.node.roundTrip = partner.window.roundTrip
	}
	return r
}

// cross identifies a port's link partner, unless the cable has been crossed from that end.
func (w *walk) cross(ctx context.Context, n *node, near *port) {
	var info mad.NodeInfo
	across := target{n, near.Port}
	taken, err := w.sendDirected(ctx, w.crossing(n, near), across, &info, 0)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		near.silent = ctx.Err() == nil
		return
	}
	other, isNew := w.addNode(info)
	far := other.port(info.Port)
	if near.peer == far || far.peer == near { // it was crossed from both ends at once
		return
	}
	w.cables = append(w.cables, [2]*port{near, far})
	w.Cables.Add(1)
	isDuplicate := far.peer != nil || other.Kind != nodeOf(info).Kind // a second node with this GUID must not be taken for the first
	near.peer = far
	if isDuplicate {
		return
	}
	far.peer = near

	if other.Kind != subnet.Switch {
		far.PortGUID = info.PortGUID
		if w.claim(info) {
			w.tasks.Go(func() { w.exploreAdapterPort(ctx, endPort{node: other, port: far, target: across, first: isNew}) })
		}
		return
	}
	other.routes.add(taken)
	w.partners[target{n.parent, near.Port}] = other
	if isNew {
		other.parent = n
		other.window.roundTrip.Store(n.crossings.roundTrip.Load())
	}
	if isNew && w.claim(info) {
		w.tasks.Go(func() { w.exploreSwitch(ctx, other) })
	} else if n.Kind == subnet.Switch {
		n.routes.add(other.routes.pick(0).through(far.Port))
	}
}
