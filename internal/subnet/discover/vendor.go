package discover

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Depth says how much a sweep reads with the vendor's class.
type Depth int

// The depths. Each includes those before it.
const (
	NoVendorMADs Depth = iota
	Identities         // each node's PSID and firmware
	Symptoms           // each port's BER, each switch's health, and the modules of the cables that have a symptom
	BitErrors          // the modules of the cables with the highest BER
	AllModules
)

const (
	// firstNodes of each model are asked before the others, which are left alone if those all ignore the class.
	// On a fabric with a VS_Key, each request may count as a violation.
	firstNodes = 4
	// firstTimeout is how long they have to respond.
	firstTimeout = 250 * time.Millisecond
	// silenceAllowance is how much longer a sweep may take for the nodes that ignore the class, before it asks no new ones.
	silenceAllowance = 450 * time.Millisecond
)

// vendorPass reads the vendor's registers. It follows the walk, so that it asks only the nodes that are known to respond by LID.
var vendorPass = addToSweep(pass{
	afterWalk: func(ctx context.Context, w *walk) {
		var models sync.WaitGroup
		for _, nodes := range group.By(w.vendorNodes(), func(n *node) uint16 { return n.DeviceID }) {
			models.Go(func() { w.readModel(ctx, nodes) })
		}
		models.Wait()
	},
	resample: func(ctx context.Context, w *walk) {
		w.eachReader(ctx, func(n *node) {
			for _, p := range n.ports {
				if earlier := p.BER; earlier != nil {
					p.BER = cmp.Or(n.registers.readBER(p.Port, p.rate), earlier)
					p.RecentBER = p.BER.Since(earlier)
				}
			}
		})
	},
	lastReads: readDetails,
	finishMap: func(w *walk, m *subnet.Map) {
		m.Sweep.Registers, m.Sweep.SomeModules = w.Depth >= Symptoms, w.vendor.someModules
	},
})

// vendorState is what the nodes of one walk share.
type vendorState struct {
	waited           atomic.Int64 // for the requests that got no response, in all
	likelyLocalPorts sync.Map
	someModules      bool
}

// vendorNodes returns the nodes to ask: those whose PMA has responded.
func (w *walk) vendorNodes() (nodes []*node) {
	if w.Depth == NoVendorMADs {
		return nil
	}
	for _, n := range w.nodes {
		switch {
		case n.IsAggregationNode(), !slices.ContainsFunc(n.sortedPorts(), w.isWanted):
		case !subnet.HasVendorClass(n.VendorID, n.DeviceID):
			n.Unread = subnet.Unsupported
		case n.respondingLID().Assigned():
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(scatter(a.GUID), scatter(b.GUID)) })
	return nodes
}

// scatter orders GUIDs so that those of one rack are far apart.
func scatter(guid ib.GUID) uint64 { return uint64(guid) * 0x9e3779b97f4a7c15 }

func (n *node) sortedPorts() []*port {
	return slices.SortedFunc(maps.Values(n.ports), func(a, b *port) int { return cmp.Compare(a.Port, b.Port) })
}

func (n *node) respondingLID() ib.LID {
	for _, p := range n.sortedPorts() {
		if p.Errors != nil {
			return n.lidOf(p)
		}
	}
	return 0
}

// readModel gives the later nodes a few times as long as the first ones took.
func (w *walk) readModel(ctx context.Context, nodes []*node) {
	first, others := nodes[:min(len(nodes), firstNodes)], nodes[min(len(nodes), firstNodes):]
	timeout := quickTimeout
	inParallel(firstNodes, first, func(n *node) bool {
		took := w.readNode(ctx, n, firstTimeout)
		w.update(func() { timeout = max(timeout, min(3*took, 2*firstTimeout)) })
		return true
	})
	responds := slices.ContainsFunc(first, func(n *node) bool { return n.Unread != subnet.Ignored })
	inParallel(w.Window, others, func(n *node) bool {
		if n.Unread = subnet.NotAsked; responds && ctx.Err() == nil {
			w.readNode(ctx, n, timeout)
		}
		return true
	})
}

// readNode returns how long GeneralInfo took, if it was served.
func (w *walk) readNode(ctx context.Context, n *node, timeout time.Duration) (took time.Duration) {
	var switchPorts uint8
	if n.Kind == subnet.Switch {
		switchPorts = n.NumPorts
	}
	lid := n.respondingLID()
	r := newRegisterReader(func(attribute mad.Attribute) error {
		elapsed, err := w.sendVendor(ctx, n, lid, attribute, timeout)
		if _, isFirst := attribute.(*mad.GeneralInfo); isFirst && err == nil {
			took = elapsed
		}
		return err
	}, switchPorts, &w.vendor.likelyLocalPorts)
	defer func() { n.Vendor = r.Vendor }()
	if !r.identify() || w.Depth < Symptoms {
		return took
	}
	n.registers = r
	for _, p := range n.sortedPorts() {
		switch {
		case !w.isWanted(p):
		case p.linked && link.HasFEC(p.rate.Speed) && !w.isInternal(p):
			p.BER = r.readBER(p.Port, p.rate)
		case !p.linked && ib.PortState(p.State) == ib.Down:
			if status := r.readStatus(p.Port); status.Opcode != nil {
				p.PHY = &link.PHY{Status: status}
			}
		}
	}
	if n.Kind == subnet.Switch && (w.scope == nil || w.scope.Health) {
		r.readHealth()
	}
	return took
}

func (w *walk) isInternal(p *port) bool {
	return p.peer != nil && w.nodes[p.peer.GUID].IsAggregationNode()
}

// sendVendor gives GeneralInfo one try and a register two, unless packets are being lost.
// Once the allowance for silence is spent it asks no new nodes, and at twice that it sends nothing.
func (w *walk) sendVendor(ctx context.Context, n *node, lid ib.LID, attribute mad.Attribute, timeout time.Duration) (took time.Duration, err error) {
	to, err := w.addressByLID(n, lid)
	if err != nil {
		return 0, err
	}
	// A minimum also keeps the time of a register, which may involve the module's slow bus, out of the round trip.
	r, allowance := request{node: n.window, schedule: quickly, outlastsLoss: true, minTimeout: timeout}, time.Duration(w.Window)*silenceAllowance
	if _, isRegister := attribute.(mad.Register); isRegister {
		r.schedule, r.minTimeout, allowance = twice, quickTimeout, 2*allowance
	}
	r.superseded = func() bool { return time.Duration(w.vendor.waited.Load()) >= allowance }
	r.send = func(tries iter.Seq2[int, time.Duration]) error {
		started := time.Now()
		err := w.getFrom(ctx, to, attribute)(tries)
		if took = time.Since(started); errors.Is(err, umad.ErrNoAnswer) {
			w.vendor.waited.Add(int64(took))
		}
		return err
	}
	_, err = w.pacer.send(ctx, r)
	return took, w.checkDevice(err)
}

// eachReader visits the nodes that serve registers.
func (w *walk) eachReader(ctx context.Context, visit func(*node)) {
	w.eachNode(func(n *node) {
		if n.registers != nil && ctx.Err() == nil {
			visit(n)
			n.Vendor = n.registers.Vendor
		}
	})
}
