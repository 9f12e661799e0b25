package discover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Sweeper maps a subnet: it walks every cable, and runs every registered pass.
type Sweeper struct {
	Window  int           // requests in flight
	Timeout time.Duration // of a request's last try
	Sample  time.Duration // if not zero, the counters are read again after this long
	MKey    mad.MKey
	Depth   Depth
	Routes  bool // the whole forwarding tables are read
	Job     *Job // if it is not nil, the registers and the traffic are read only for that job's cables
	// Expected are earlier maps. They tell which node an SMP will reach, so that it counts in that node's limit,
	// and which cables lost packets.
	Expected []*subnet.Graph
	// Observe, if not nil, is told of each Get after its last try, and whether it was to the local HCA.
	Observe func(isLocal bool, attribute mad.Attribute, took time.Duration, err error)

	// Progress, which may be read during the sweep.
	Nodes, Cables, Packets atomic.Int64
	Sampling               atomic.Bool
}

// A Job says how to find the cables that some hosts can use.
type Job struct {
	Hosts           []string
	Names           subnet.Names
	AdaptiveRouting policy.Toggle
}

var sweepPasses []pass

// addToSweep registers a pass where it is declared. No pass may rely on the order.
func addToSweep(p pass) pass {
	sweepPasses = append(sweepPasses, p)
	return p
}

// A Port is a local port from which a subnet can be swept.
type Port struct {
	Name string
	subnet.Access
}

// ErrNoSMPs means that a port cannot start a sweep.
var ErrNoSMPs = errors.New("the local HCA does not respond to SMPs")

var errCutShort = errors.New("the run was cut short by Ctrl-C or --deadline, before this port's subnet was swept")

// An Outcome is the sweep from one port.
type Outcome struct {
	Port Port
	Map  *subnet.Map // nil if there is an error
	Err  error
}

// Sweep maps the subnet of each port that an earlier sweep has not found. The walks run one after
// another, and their sample periods overlap. It returns what it has found so far if the context ends.
func (s *Sweeper) Sweep(ctx context.Context, ports ...Port) []Outcome {
	return s.sweepAll(ctx, ports, func(from Port) (*umad.Client, error) { return umad.Open(from.Device, s.options(from.Access)) })
}

// options leave the retries to the pacer.
func (s *Sweeper) options(from subnet.Access) umad.Options {
	return umad.Options{Tries: 1, Window: s.Window, MKey: s.MKey, SMI: from.SMI}
}

func (s *Sweeper) sweepAll(ctx context.Context, ports []Port, open func(Port) (*umad.Client, error)) []Outcome {
	outcomes := make([]Outcome, 0, len(ports)) // it must not move while the sweeps write to it
	var sweeps sync.WaitGroup
	found := map[ib.GUID]bool{}
	for i, from := range ports {
		if found[from.GUID] {
			continue
		}
		if i > 0 && ctx.Err() != nil {
			outcomes = append(outcomes, Outcome{Port: from, Err: errCutShort})
			continue
		}
		client, err := open(from)
		outcomes = append(outcomes, Outcome{Port: from, Err: err})
		if err != nil {
			continue
		}
		result, walked := &outcomes[len(outcomes)-1], make(chan []ib.GUID, 1)
		sweeps.Go(func() {
			defer client.Close()
			defer close(walked)
			// The walk does not go beyond the switches that earlier sweeps have found.
			prepare := func(w *walk) {
				w.claim = func(info mad.NodeInfo) bool { return info.Type != ib.Switch || !found[info.PortGUID] }
			}
			result.Map, result.Err = s.sweep(ctx, client, from, prepare, func(guids []ib.GUID) { walked <- guids })
		})
		for _, guid := range <-walked {
			found[guid] = true
		}
	}
	sweeps.Wait()
	return outcomes
}

// readLocalPort returns the local node, and sets w.local.
func (w *walk) readLocalPort(ctx context.Context) (self mad.NodeInfo, err error) {
	local := &node{window: newNodeWindow(), routes: routes{known: []route{nil}}}
	err = w.get(ctx, local, target{via: local}, &self, 0)
	if err == nil {
		err = w.get(ctx, local, target{via: local}, &w.local, uint32(w.from.Number))
	}
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return self, errCutShort
	case err != nil:
		return self, fmt.Errorf("%w (%w); it may be a VF, or the fabric may have an M_Key", ErrNoSMPs, err)
	}
	return self, nil
}

// runPasses calls one hook of each pass that has it.
func (w *walk) runPasses(ctx context.Context, hookOf func(pass) hook) {
	for _, pass := range w.passes {
		if run := hookOf(pass); run != nil {
			run(ctx, w)
		}
	}
}

// sample waits for the sample period, and then has the passes read again.
func (w *walk) sample(ctx context.Context) {
	if w.Sample <= 0 {
		return
	}
	w.Sampling.Store(true)
	pause(ctx, w.Sample)
	w.runPasses(ctx, func(p pass) hook { return p.resample })
}

// sweep calls walked with the GUIDs of the subnet's end ports, as soon as they are known.
func (s *Sweeper) sweep(ctx context.Context, client *umad.Client, from Port, prepare func(*walk), walked func([]ib.GUID)) (*subnet.Map, error) {
	started := time.Now()
	w, ctx := newWalk(ctx, s, client, from.Access, sweepPasses...)
	defer w.abort(nil)
	prepare(w)
	self, err := w.readLocalPort(ctx)
	if err != nil {
		return nil, err
	}

	w.runPasses(ctx, func(p pass) hook { return p.beforeWalk })
	var records saRecords
	waitForRecords := records.fetchOnSilence(ctx, w)
	w.run(ctx, self)
	waitForRecords()
	walked(w.portGUIDs())
	lost := int(w.pacer.lost.Load())
	tries := subnet.Probes{Sent: int(w.pacer.answered.Load()) + lost, Lost: lost}
	w.completeRoutes(ctx)
	w.runPasses(ctx, func(p pass) hook { return p.afterWalk })
	w.sample(ctx)
	w.runPasses(ctx, func(p pass) hook { return p.lastReads })
	m, err := w.finish(ctx, from, self, started)
	if err == nil {
		m.Recorded, m.Sweep.Tries = records.missingFrom(m), tries
	}
	return m, err
}

// finish returns the map, unless the local port has failed.
func (w *walk) finish(ctx context.Context, from Port, self mad.NodeInfo, started time.Time) (*subnet.Map, error) {
	if failure, failed := errors.AsType[deviceError](context.Cause(ctx)); failed {
		return nil, fmt.Errorf("the port failed during the sweep: %w", failure.error)
	}
	m := w.subnetMap()
	m.Provides, m.Lanes = subnet.SweepContents(), w.lanes
	m.Provides.SMs, m.Provides.Routes = w.scope == nil, w.Routes
	m.Sweep = &subnet.Sweep{
		Port: from.Name, From: subnet.PortID{GUID: self.GUID}, Time: started.UTC().Truncate(time.Second), Packets: int(w.pacer.sent.Load()),
		Finished: ctx.Err() == nil, SampleSeconds: w.Sample.Seconds(), SAResponded: w.saResponded.Load(), SMLID: w.smLID,
		Probes: w.localProbes, Routes: w.Routes, RoutesChanged: w.routesChanged, ForJob: w.Job != nil,
	}
	if nodeOf(self).Kind != subnet.Switch {
		m.Sweep.From.Port = from.Number
	}
	if w.local.ManagerLID.Assigned() {
		m.Sweep.SMLID = w.local.ManagerLID
	}
	for _, pass := range w.passes {
		if pass.finishMap != nil {
			pass.finishMap(w, m)
		}
	}
	m.Sweep.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return m, nil
}

// portGUIDs may be called only after the walk has run.
func (w *walk) portGUIDs() (guids []ib.GUID) {
	for _, n := range w.nodes {
		guids = append(guids, n.PortGUID)
		for _, p := range n.ports {
			guids = append(guids, p.PortGUID)
		}
	}
	return slices.DeleteFunc(guids, func(guid ib.GUID) bool { return guid == 0 })
}
