package discover

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// counting is how reading the counters goes at one switch and its hosts. If the
// way back from there is broken, the first few find that out for the rest.
type counting struct {
	portsKnown chan struct{} // closed once discovery has read them
	sumsPorts  bool
	// scouts holds how many more hosts may try in vain, once the switch has tried. It is
	// closed as soon as anything here has answered.
	scouts chan int
}

func newCounting() counting {
	return counting{portsKnown: make(chan struct{}), scouts: make(chan int, 1)}
}

func (w *sweep) askByLID(ctx context.Context, n *node, lid ib.LID, attribute mad.Attribute) error {
	if !lid.Assigned() || !subnet.State(w.local.State).Active() {
		return errMoot
	}
	return w.ask(ctx, question{lane: n.lane, expendable: true, send: func(_ int, wait time.Duration) error {
		return w.client.Get(ctx, umad.Address{LID: lid, PKeyIndex: w.from.PKeyIndex, Timeout: wait}, attribute, 0)
	}})
}

func (w *sweep) readErrors(ctx context.Context, n *node, lid ib.LID, number uint8) (subnet.Errors, error) {
	c := mad.PortCounters{Port: number}
	if err := w.askByLID(ctx, n, lid, &c); err != nil {
		return nil, err
	}
	errs := subnet.Errors{}
	for i, count := range [...]uint16{ // in the order of ib.ErrorCounters
		c.SymbolErrors, uint16(c.LinkErrorRecoveries), uint16(c.LinkDowned), c.RcvErrors, uint16(c.LocalLinkIntegrityErrors),
		uint16(c.ExcessiveBufferOverruns), c.RcvRemotePhysicalErrors, c.XmitDiscards, uint16(c.RcvConstraintErrors),
		uint16(c.XmitConstraintErrors), c.RcvSwitchRelayErrors, c.VL15Dropped,
	} {
		if count > 0 {
			errs[ib.ErrorCounters()[i].Name] = uint64(count)
		}
	}
	return errs, nil
}

// count makes a reading the latest of its port.
func (w *sweep) count(p *port, errs subnet.Errors) {
	w.update(func() { p.EarlierErrors, p.Errors = p.Errors, errs })
}

func (w *sweep) countPort(ctx context.Context, n *node, lid ib.LID, p *port) error {
	errs, err := w.readErrors(ctx, n, lid, p.Port)
	if err == nil {
		w.count(p, errs)
	}
	return err
}

// countEnd reads the counters of a port that is no switch's, and is cabled to neighbour.
func (w *sweep) countEnd(ctx context.Context, n *node, p *port, neighbour *node) {
	if !p.State.Active() {
		return
	}
	left, scouting := 0, false
	if neighbour.Kind == subnet.Switch {
		left, scouting = <-neighbour.counting.scouts
	}
	switch {
	case !scouting:
		_ = w.countPort(ctx, n, p.LID, p) // the port then has no reading, which the rules report
	case left > 0 && w.countPort(ctx, n, p.LID, p) == nil:
		close(neighbour.counting.scouts)
	default:
		neighbour.counting.scouts <- left - 1
	}
}

func (w *sweep) countSwitch(ctx context.Context, n *node) {
	const scouts = 2
	var agent mad.PerformanceInfo
	if errors.Is(w.askByLID(ctx, n, n.LID, &agent), umad.ErrNoAnswer) {
		n.counting.scouts <- scouts
		return
	}
	close(n.counting.scouts)
	n.counting.sumsPorts = agent.HasAllPortSelect()
	<-n.counting.portsKnown
	w.countPorts(ctx, n, func(p *port) bool { return p.linked })
}

// countPorts asks a switch for each port only if their sum is not zero, or not to be had.
func (w *sweep) countPorts(ctx context.Context, n *node, wanted func(*port) bool) {
	var ports []*port
	w.update(func() {
		ports = slices.DeleteFunc(slices.Collect(maps.Values(n.ports)), func(p *port) bool { return !wanted(p) })
	})
	if n.counting.sumsPorts && len(ports) > 1 {
		if sum, err := w.readErrors(ctx, n, n.LID, mad.AllPorts); err == nil && len(sum) == 0 {
			for _, p := range ports {
				w.count(p, sum)
			}
			return
		}
	}
	inParallel(perNode, ports, func(p *port) bool {
		lid := n.LID
		if n.Kind != subnet.Switch {
			lid = p.LID
		}
		return !errors.Is(w.countPort(ctx, n, lid, p), umad.ErrNoAnswer)
	})
}

// sample waits, and then reads again whatever could be read before.
func (w *sweep) sample(ctx context.Context) {
	w.Sampling.Store(true)
	select {
	case <-time.After(w.Sample):
	case <-ctx.Done():
	}
	inParallel(2*w.Window, slices.Collect(maps.Values(w.nodes)), func(n *node) bool {
		w.countPorts(ctx, n, func(p *port) bool { return p.Errors != nil })
		w.lookInOn(ctx, n)
		return ctx.Err() == nil
	})
}

// lookInOn asks by directed route whether a node that gave no second reading is still there, or only its route is gone.
func (w *sweep) lookInOn(ctx context.Context, n *node) {
	for _, p := range n.ports {
		if p.Errors != nil && p.EarlierErrors == nil {
			n.StoppedResponding = !w.get(ctx, n, p.spot, &mad.NodeInfo{}, 0) && ctx.Err() == nil || n.StoppedResponding
			return
		}
	}
}

// inParallel has some workers share the items. Each of them stops at its first failure.
func inParallel[T any](workers int, items []T, work func(T) (ok bool)) {
	queue := make(chan T, len(items))
	for _, item := range items {
		queue <- item
	}
	close(queue)
	var running sync.WaitGroup
	for range min(workers, len(items)) {
		running.Go(func() {
			for item := range queue {
				if !work(item) {
					return
				}
			}
		})
	}
	running.Wait()
}

// forgetMisaddressedCounters drops what was read from a LID that two ports have: either may have answered.
func forgetMisaddressedCounters(m *subnet.Map) {
	doubtful := map[subnet.PortID]bool{}
	for _, clash := range m.SharedLIDs() {
		for _, holder := range clash {
			doubtful[holder.PortID] = true
		}
	}
	for end := range m.Ends() {
		if doubtful[end.PortID] || doubtful[subnet.PortID{GUID: end.GUID}] {
			end.Errors, end.EarlierErrors = nil, nil
		}
	}
}
