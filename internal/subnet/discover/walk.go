package discover

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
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
	// onSilence is called when a link partner has missed its first tries.
	onSilence func()

	scope         *Scope // nil for the whole subnet
	vendor        vendorState
	jobPorts      map[subnet.PortID]bool // nil for all
	lanes         *subnet.Lanes
	routesChanged bool

	start       *node                     // the local one
	levels      *future[map[ib.LID]uint8] // the SL of each path
	pacer       *pacer
	saResponded atomic.Bool
	tasks       sync.WaitGroup
	abort       context.CancelCauseFunc

	mu       sync.Mutex // guards what follows, and the nodes and their ports
	nodes    map[ib.GUID]*node
	cables   [][2]*port
	sms      []subnet.SM
	smLID    ib.LID           // of some Active port
	partners map[target]*node // see likelyPartner

	lostOn      []route
	lostTo      []*node
	localProbes subnet.Probes
}

// A pass reads something more from what a walk finds. Any of its functions may be nil.
// The visits overlap with the walk, so they change nodes and ports only within [walk.update].
type pass struct {
	beforeWalk   hook
	visitPort    func(context.Context, *walk, *node, *port) // each physical port, once its PortInfo is read
	visitEndPort func(context.Context, *walk, endPort)      // each end port, in a goroutine of its own
	afterWalk    hook                                       // once, when every visit has ended
	resample     hook                                       // after the sample period, if there is one
	lastReads    hook                                       // once the other hooks that send MADs have run
	finishMap    func(*walk, *subnet.Map)
}

// A hook runs once in a sweep, and alone.
type hook func(context.Context, *walk)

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
		Sweeper: s, client: client, from: from, passes: passes, nodes: map[ib.GUID]*node{}, partners: map[target]*node{},
		claim: func(mad.NodeInfo) bool { return true }, onSilence: func() {},
		pacer: newPacer(s.Window, s.Timeout, func() { s.Packets.Add(1) }),
	}
	ctx, w.abort = context.WithCancelCause(ctx)
	return w, ctx
}

func (w *walk) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// checkDevice ends the walk if an error is of the local port.
func (w *walk) checkDevice(err error) error {
	if _, local := errors.AsType[*fs.PathError](err); local {
		w.abort(deviceError{err})
	}
	return err
}

// sendDirected takes another route for each try, and returns the last one.
func (w *walk) sendDirected(ctx context.Context, r request, to target, attribute mad.Attribute, modifier uint32) (route, error) {
	var tried []route // to to.via
	r.send = func(tries iter.Seq2[int, time.Duration]) error {
		started := time.Now()
		err := w.client.GetVia(ctx, func(yield func(umad.Address) bool) {
			for try, timeout := range tries {
				tried = append(tried, to.via.routes.pick(try))
				address := to.extend(tried[len(tried)-1]).address()
				address.Timeout = timeout
				if !yield(address) {
					return
				}
			}
		}, attribute, modifier)
		if len(tried) > 0 && w.Observe != nil {
			w.Observe(len(to.extend(tried[0])) == 0, attribute, time.Since(started), err)
		}
		return err
	}
	lost, err := w.pacer.send(ctx, r)
	if err != nil {
		return nil, w.checkDevice(err)
	}
	last := len(tried) - 1
	w.suspect(to, tried[last-lost:last])
	if lost > 0 {
		to.via.routes.prefer(tried[last])
	}
	return to.extend(tried[last]), nil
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
	w.start = n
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
	first := 1 + int(scatter(n.GUID)>>56)
	if w.minimal {
		first = 0 // leaves then read their uplinks last, when the spines have crossed those cables
	}
	numbers := make([]uint8, n.NumPorts)
	for i := range numbers {
		numbers[i] = uint8(1 + (first+i)%len(numbers))
	}
	if w.scope != nil {
		numbers = w.portsInScope(n)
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
	if e.info.ManagerLID.Assigned() && subnet.State(e.info.State).Active() {
		w.update(func() { w.smLID = cmp.Or(w.smLID, e.info.ManagerLID) })
	}
	for _, pass := range w.passes {
		if pass.visitEndPort != nil {
			w.tasks.Go(func() { pass.visitEndPort(ctx, w, e) })
		}
	}
}
