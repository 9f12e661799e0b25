package discover

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
)

const (
	// perNode is how many questions one node has at once. Real switches drop what they cannot queue.
	perNode = 2

	// shortestWait is for a first try on a quick fabric: two ticks of the slowest kernel clock, and some more.
	shortestWait = 25 * time.Millisecond
	// quickTries is how many tries every question gets before the long waits.
	quickTries = 3
	// lostCauses is how many questions may go through the long waits in vain. After that, the
	// last wait is halved, as a dead switch is then likelier than a slow one.
	lostCauses = 6
)

// errMoot ends a question that has been answered in another way while it waited.
var errMoot = errors.New("no longer needed")

// A pacer decides when a sweep's questions are sent, and how long each try is waited for.
// A try holds its place in the window until it times out, so short waits are what keeps
// a silent switch from stalling the rest, and the long last one what keeps a slow switch from being called silent.
type pacer struct {
	window    *gate
	longest   time.Duration
	roundTrip atomic.Int64 // smoothed; zero until the first answer
	patience  *credit      // for the long waits of expendable questions
	inVain    atomic.Int64
	sent      *atomic.Int64
}

// A lane is the way to one node.
type lane struct {
	*gate
	roundTrip atomic.Int64 // of its last answer
}

func newLane() *lane { return &lane{gate: newGate(perNode)} }

type question struct {
	lane *lane
	send func(try int, wait time.Duration) error

	leastWait time.Duration // for what a process answers, and not firmware
	moot      func() bool   // may be nil
	// An expendable question goes by LID. One broken route can lose thousands of
	// them, so most get only the quick tries once the long waits have proved vain.
	expendable bool
}

// ask returns [umad.ErrNoAnswer] once every try has gone unanswered.
func (p *pacer) ask(ctx context.Context, q question) (err error) {
	for try := range subnet.Tries {
		if q.expendable && try == quickTries {
			if !p.patience.borrow() {
				return err
			}
			defer func() { p.patience.settle(!errors.Is(err, umad.ErrNoAnswer)) }()
		}
		if err = p.try(ctx, q, try); isBusy(err) {
			time.Sleep(p.wait(q, try))
		} else if !errors.Is(err, umad.ErrNoAnswer) {
			return err
		}
	}
	p.inVain.Add(1)
	return err
}

func (p *pacer) try(ctx context.Context, q question, try int) error {
	ofNode, ofFabric := inconclusive, inconclusive
	q.lane.enter()
	p.window.enter()
	defer func() {
		p.window.leave(ofFabric)
		q.lane.leave(ofNode)
	}()
	if err := ctx.Err(); err != nil {
		return err
	} else if q.moot != nil && q.moot() {
		return errMoot
	}

	p.sent.Add(1)
	start := time.Now()
	err := q.send(try, p.wait(q, try))
	switch {
	case isBusy(err), errors.Is(err, umad.ErrNoAnswer) && !q.expendable: // what goes by LID has flow control, and is not lost for haste
		ofNode = congested
	case err == nil:
		ofNode, ofFabric = smooth, smooth
		if try > 0 { // only now is it known that a packet was dropped, and that the node is not simply dead
			ofFabric = congested
		}
		if q.leastWait == 0 {
			p.measure(q.lane, time.Since(start))
		}
	}
	return err
}

func (p *pacer) measure(l *lane, roundTrip time.Duration) {
	l.roundTrip.Store(int64(roundTrip))
	if smoothed := p.roundTrip.Load(); smoothed != 0 {
		roundTrip = (7*time.Duration(smoothed) + roundTrip) / 8
	}
	p.roundTrip.Store(max(int64(roundTrip), 1)) // a racing update is lost, and no harm done
}

// wait starts at four round trips, doubles from the third try on, and is the longest for the last.
func (p *pacer) wait(q question, try int) time.Duration {
	roundTrip := time.Duration(max(p.roundTrip.Load(), q.lane.roundTrip.Load()))
	first := max(4*roundTrip, shortestWait, q.leastWait)
	switch last := try == subnet.Tries-1; {
	case last && p.inVain.Load() >= lostCauses:
		return max(first, p.longest/2)
	case last, roundTrip == 0:
		return max(first, p.longest)
	}
	return max(first, min(first<<max(try-1, 0), p.longest))
}
