package discover

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
)

const (
	// maxPerNode is how many requests to one node may be in flight. Real switches drop what they cannot queue.
	maxPerNode = 2

	// minTimeout is for a first try on a fast fabric: a little over two ticks of the slowest kernel clock.
	minTimeout = 25 * time.Millisecond
	// quickTries is how many tries every request gets before the long timeouts.
	quickTries = 3
	// maxLongTimeouts is how many requests may fail every try. After that the last timeout
	// is halved, since a dead switch is then more likely than a slow one.
	maxLongTimeouts = 6
)

// errSuperseded ends a request whose result has become known in another way.
var errSuperseded = errors.New("no longer needed")

// A pacer decides when a walk's requests are sent, and the timeout of each try. A try keeps its place
// in the window until it times out. Short timeouts keep a silent switch from stalling the other
// requests, and the long last one keeps a slow switch from being reported as silent.
type pacer struct {
	window    *window
	timeout   time.Duration // of the last try; if zero, the client's own timeout and retries apply
	roundTrip atomic.Int64  // smoothed; zero until the first response
	budget    *retryBudget  // for the long timeouts of LID-routed requests
	timeouts  atomic.Int64  // requests that failed every try
	sent      *atomic.Int64
}

// A nodeWindow limits the requests to one node.
type nodeWindow struct {
	*window
	roundTrip atomic.Int64 // of its last response
}

func newNodeWindow() *nodeWindow { return &nodeWindow{window: newWindow(maxPerNode)} }

type request struct {
	node *nodeWindow
	send func(try int, timeout time.Duration) error

	minTimeout time.Duration // for an attribute that a process serves, and not firmware
	superseded func() bool   // may be nil
	// One broken route can lose thousands of LID-routed requests, so they get
	// only the quick tries once the retry budget is spent.
	byLID bool
}

// send returns [umad.ErrNoAnswer] once every try has timed out.
func (p *pacer) send(ctx context.Context, r request) (err error) {
	if p.timeout == 0 {
		return retryBusy(ctx, func() error { return p.try(ctx, r, 0) })
	}
	for try := range subnet.Tries {
		if r.byLID && try == quickTries {
			if !p.budget.take() {
				return err
			}
			defer func() { p.budget.finish(!errors.Is(err, umad.ErrNoAnswer)) }()
		}
		err = p.try(ctx, r, try)
		if isBusy(err) {
			time.Sleep(p.timeoutOf(r, try))
		} else if !errors.Is(err, umad.ErrNoAnswer) {
			return err
		}
	}
	p.timeouts.Add(1)
	return err
}

func (p *pacer) try(ctx context.Context, r request, try int) error {
	ofNode, ofFabric := inconclusive, inconclusive
	r.node.acquire()
	p.window.acquire()
	defer func() {
		p.window.release(ofFabric)
		r.node.release(ofNode)
	}()
	if err := ctx.Err(); err != nil {
		return err
	} else if r.superseded != nil && r.superseded() {
		return errSuperseded
	}

	p.sent.Add(1)
	start := time.Now()
	err := r.send(try, p.timeoutOf(r, try))
	switch {
	case isBusy(err), errors.Is(err, umad.ErrNoAnswer) && !r.byLID: // unlike VL15, data VLs have flow control
		ofNode = congested
	case err == nil:
		ofNode, ofFabric = uncongested, uncongested
		if try > 0 { // only now is it known that a packet was dropped, and that the node is not dead
			ofFabric = congested
		}
		if r.minTimeout == 0 {
			p.measure(r.node, time.Since(start))
		}
	}
	return err
}

func (p *pacer) measure(node *nodeWindow, roundTrip time.Duration) {
	node.roundTrip.Store(int64(roundTrip))
	if smoothed := p.roundTrip.Load(); smoothed != 0 {
		roundTrip = (7*time.Duration(smoothed) + roundTrip) / 8
	}
	p.roundTrip.Store(max(int64(roundTrip), 1)) // a concurrent update may be lost, which is harmless
}

// timeoutOf starts at four round trips, doubles from the third try on, and is longest for the last.
func (p *pacer) timeoutOf(r request, try int) time.Duration {
	roundTrip := time.Duration(max(p.roundTrip.Load(), r.node.roundTrip.Load()))
	first := max(4*roundTrip, minTimeout, r.minTimeout)
	switch last := try == subnet.Tries-1; {
	case p.timeout == 0:
		return 0
	case last && p.timeouts.Load() >= maxLongTimeouts:
		return max(first, p.timeout/2)
	case last, roundTrip == 0:
		return max(first, p.timeout)
	}
	return max(first, min(first<<max(try-1, 0), p.timeout))
}

// A window limits the requests in flight, and queues the others in order.
// Like TCP's, it halves on a loss and grows slowly without one.
type window struct {
	mu        sync.Mutex
	maxSize   int
	size      int
	inFlight  int
	successes int // since the size last changed
	waiting   []chan struct{}
}

func newWindow(size int) *window { return &window{maxSize: size, size: size} }

func (w *window) acquire() {
	w.mu.Lock()
	if w.inFlight < w.size {
		w.inFlight++
		w.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	w.waiting = append(w.waiting, turn)
	w.mu.Unlock()
	<-turn
}

// A congestion is what the result of a request shows about the load.
type congestion int

const (
	inconclusive congestion = iota
	uncongested
	congested
)

func (w *window) release(c congestion) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch c {
	case congested:
		w.size, w.successes = max(w.size/2, 1), 0
	case uncongested:
		w.successes++
		if w.successes > w.size {
			w.size, w.successes = min(w.size+1, w.maxSize), 0
		}
	case inconclusive:
	}
	for w.inFlight--; w.inFlight < w.size && len(w.waiting) > 0; w.inFlight++ {
		close(w.waiting[0])
		w.waiting = w.waiting[1:]
	}
}

// A retryBudget is a number of tokens. A request that takes one returns it only if it gets a response.
type retryBudget struct {
	tokens chan struct{}
	left   atomic.Int64
}

func newRetryBudget(tokens int) *retryBudget {
	b := &retryBudget{tokens: make(chan struct{}, tokens)}
	b.left.Store(int64(tokens))
	for range tokens {
		b.tokens <- struct{}{}
	}
	return b
}

// take waits while every token is in use, and reports false once all are lost.
func (b *retryBudget) take() bool {
	_, granted := <-b.tokens
	return granted
}

func (b *retryBudget) finish(responded bool) {
	if responded {
		b.tokens <- struct{}{}
	} else if b.left.Add(-1) == 0 {
		close(b.tokens)
	}
}
