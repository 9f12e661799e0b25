package discover

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// maxPortFailures is how many PortInfo queries to one switch may fail before its other ports are skipped.
const maxPortFailures = 2

// A walk finds nodes and cables by directed route. It reads only NodeInfo and PortInfo, and leaves the rest
// to its passes. Its routes and its client stay usable after it has run.
type walk struct {
	*Sweeper
	client *umad.Client
	from   subnet.Access
	local  mad.PortInfo // of the port where the walk starts
	passes []pass

	// A minimal walk shares its client with other probes. It does not read a switch port whose cable it has
	// already crossed, and it crosses no more cables of a switch at once than it reads ports.
	minimal bool
	// claim reports whether to explore a new end port. It is called with mu held.
	claim func(mad.NodeInfo) bool
	// onSilence is called when a link partner has missed the quick tries.
	onSilence func()

	pacer *pacer
	tasks sync.WaitGroup
	abort context.CancelCauseFunc

	mu     sync.Mutex // guards what follows, and the nodes and their ports
	nodes  map[ib.GUID]*node
	cables [][2]*port
	sms    []subnet.SM
}

// A pass reads something more from what a walk finds. Any of its functions may be nil.
// The visits overlap with the walk, so they change nodes and ports only within [walk.update].
type pass struct {
	visitPort    func(context.Context, *walk, *node, *port) // each physical port, once its PortInfo is read
	visitEndPort func(context.Context, *walk, endPort)      // each end port, in a goroutine of its own
	afterWalk    func(context.Context, *walk)               // once, when every visit has ended
	finishMap    func(*walk, *subnet.Map)
}

// An endPort is a port that has a LID: port 0 of a switch, or a port of an HCA or a router.
type endPort struct {
	node    *node
	port    *port // nil for a switch
	target  target
	info    mad.PortInfo
	address subnet.Address
	first   bool // of its node
}

// A deviceError is a failure of the local port, after which timeouts would prove nothing about the subnet.
type deviceError struct{ error }

// newWalk also returns the context to run it in, which ends if the local port fails.
func newWalk(ctx context.Context, s *Sweeper, client *umad.Client, from subnet.Access, passes ...pass) (*walk, context.Context) {
	w := &walk{
		Sweeper: s, client: client, from: from, passes: passes, nodes: map[ib.GUID]*node{},
		claim: func(mad.NodeInfo) bool { return true }, onSilence: func() {},
		pacer: &pacer{window: newWindow(s.Window), timeout: s.Timeout, budget: newRetryBudget(maxLongTimeouts), sent: &s.Packets},
	}
	ctx, w.abort = context.WithCancelCause(ctx)
	return w, ctx
}

func (w *walk) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *walk) send(ctx context.Context, r request) error {
	err := w.pacer.send(ctx, r)
	if _, local := errors.AsType[*fs.PathError](err); local {
		w.abort(deviceError{err})
	}
	return err
}

// sendDirected takes another route for each try, and returns the last one.
func (w *walk) sendDirected(ctx context.Context, r request, to target, attribute mad.Attribute, modifier uint32) (taken route, err error) {
	r.send = func(try int, timeout time.Duration) error {
		base := to.via.routes.pick(try)
		taken = to.extend(base)
		address := taken.address()
		address.Timeout = timeout
		err := w.client.Get(ctx, address, attribute, modifier)
		if err == nil && try > 0 {
			to.via.routes.prefer(base)
		}
		return err
	}
	err = w.send(ctx, r)
	return taken, err
}

// get queries a known node by directed route.
func (w *walk) get(ctx context.Context, n *node, at target, attribute mad.Attribute, modifier uint32) error {
	_, err := w.sendDirected(ctx, request{node: n.window}, at, attribute, modifier)
	return err
}

// stoppedResponding records a failed query, unless the end of the walk caused it.
func (w *walk) stoppedResponding(ctx context.Context, n *node) {
	if ctx.Err() == nil {
		w.update(func() { n.StoppedResponding = true })
	}
}

// run walks the subnet from the local node, and returns when every visit has ended.
func (w *walk) run(ctx context.Context, self mad.NodeInfo) {
	defer w.tasks.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	n, _ := w.addNode(self)
	n.routes.add(nil)
	claimed := w.claim(self)
	if n.Kind == subnet.Switch {
		if claimed {
			w.tasks.Go(func() { w.exploreSwitch(ctx, n) })
		}
		return
	}
	own := n.port(w.from.Number)
	own.PortGUID = w.from.GUID
	w.tasks.Go(func() { w.cross(ctx, n, own) })
	if claimed {
		w.tasks.Go(func() {
			w.visitAdapterPort(ctx, endPort{node: n, port: own, target: target{via: n}, info: w.local, first: true})
		})
	}
}

func (w *walk) isCrossed(p *port) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return p.peer != nil
}

// cross identifies a port's link partner, unless the cable has been crossed from that end.
func (w *walk) cross(ctx context.Context, n *node, near *port) {
	tries := 0
	r := request{node: newNodeWindow(), superseded: func() bool {
		crossed := w.isCrossed(near)
		tries++
		if tries > quickTries && !crossed {
			w.onSilence()
		}
		return crossed
	}}
	var info mad.NodeInfo
	across := target{n, near.Port}
	taken, err := w.sendDirected(ctx, r, across, &info, 0)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		near.silent = ctx.Err() == nil
		return
	}
	other, isNew := w.addNode(info)
	far := other.port(info.Port)
	if near.peer == far {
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
	if isNew && w.claim(info) {
		w.tasks.Go(func() { w.exploreSwitch(ctx, other) })
	} else if n.Kind == subnet.Switch {
		n.routes.add(other.routes.pick(0).through(far.Port))
	}
}

func (w *walk) exploreAdapterPort(ctx context.Context, e endPort) {
	if w.get(ctx, e.node, e.target, &e.info, uint32(e.port.Port)) != nil {
		w.stoppedResponding(ctx, e.node)
		return
	}
	w.visitAdapterPort(ctx, e)
}

func (w *walk) visitAdapterPort(ctx context.Context, e endPort) {
	e.address = addressOf(e.info, e.port.PortGUID)
	w.update(func() { e.port.Address = e.address })
	w.visitPort(ctx, e.node, e.port, e.target, e.info)
	w.visitEndPort(ctx, e)
}

func (w *walk) exploreSwitch(ctx context.Context, n *node) {
	w.tasks.Go(func() {
		e := endPort{node: n, target: target{via: n}, first: true}
		if w.get(ctx, n, e.target, &e.info, 0) != nil {
			w.stoppedResponding(ctx, n)
		}
		e.address = addressOf(e.info, n.PortGUID)
		w.update(func() { n.Address = e.address })
		w.visitEndPort(ctx, e)
	})

	// Similar switches are cabled alike. If all began at port 1, they would all query the same neighbour at once.
	first := 1 + int(n.GUID*0x9e3779b97f4a7c15>>56)
	if w.minimal {
		first = 0 // leaves then read their uplinks last, when the spines have crossed those cables
	}
	numbers := make([]uint8, n.NumPorts)
	for i := range numbers {
		numbers[i] = uint8(1 + (first+i)%len(numbers))
	}
	var failures atomic.Int32
	inParallel(maxPerNode, numbers, func(number uint8) bool {
		if !w.exploreSwitchPort(ctx, n, number) {
			failures.Add(1)
		}
		return failures.Load() < maxPortFailures && ctx.Err() == nil
	})
	close(n.portsRead)
}

func (w *walk) exploreSwitchPort(ctx context.Context, n *node, number uint8) (ok bool) {
	var p *port
	w.update(func() { p = n.port(number) })
	var info mad.PortInfo
	r := request{node: n.window, superseded: func() bool { return w.minimal && w.isCrossed(p) }}
	if _, err := w.sendDirected(ctx, r, target{via: n}, &info, uint32(number)); errors.Is(err, errSuperseded) {
		return true
	} else if err != nil {
		w.stoppedResponding(ctx, n)
		return false
	}
	w.visitPort(ctx, n, p, target{via: n}, info)
	// An SMP that is sent out of a port with no link is lost, and costs every try.
	if w.minimal && info.State >= ib.Initializing {
		w.cross(ctx, n, p)
	} else if !w.minimal && p.linked {
		w.tasks.Go(func() { w.cross(ctx, n, p) })
	}
	return true
}

func (w *walk) visitPort(ctx context.Context, n *node, p *port, at target, info mad.PortInfo) {
	end := cableEndOf(info)
	w.update(func() {
		n.Ports = append(n.Ports, subnet.Port{Number: p.Port, State: info.State, PhysicalState: info.PhysicalState})
		p.State, p.Supported, p.Enabled = subnet.State(info.State), end.Supported, end.Enabled
		p.rate, p.target = end.Rate, at
		p.linked = info.PhysicalState == ib.LinkUp || info.State >= ib.Initializing
	})
	for _, pass := range w.passes {
		if pass.visitPort != nil {
			pass.visitPort(ctx, w, n, p)
		}
	}
}

func (w *walk) visitEndPort(ctx context.Context, e endPort) {
	for _, pass := range w.passes {
		if pass.visitEndPort != nil {
			w.tasks.Go(func() { pass.visitEndPort(ctx, w, e) })
		}
	}
}

// inParallel shares the items among some workers. A worker stops when work returns false.
func inParallel[T any](workers int, items []T, work func(T) (ok bool)) {
	var taken atomic.Int64
	var running sync.WaitGroup
	for range min(workers, len(items)) {
		running.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				if !work(items[i]) {
					return
				}
			}
		})
	}
	running.Wait()
}
