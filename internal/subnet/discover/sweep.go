package discover

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Sweeper maps a subnet: every node and cable by directed route, and their error counters by LID.
type Sweeper struct {
	Window  int           // questions in flight
	Timeout time.Duration // of a question's last try
	Sample  time.Duration // if not zero, the counters are read again after this long
	MKey    mad.MKey

	// How far it has got, which may be read meanwhile.
	Nodes, Cables, Packets atomic.Int64
	Sampling               atomic.Bool
}

// A sweepClient sends each question once.
type sweepClient interface {
	Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) error
	Nodes(ctx context.Context, administrator umad.Address) ([]mad.NodeRecord, error)
	Links(ctx context.Context, administrator umad.Address) ([]mad.LinkRecord, error)
}

// Sweep returns what it has found so far if the context ends.
func (s *Sweeper) Sweep(ctx context.Context, from subnet.Access) (*subnet.Map, error) {
	client, err := umad.Open(from.Device, umad.Options{Tries: 1, Window: s.Window, MKey: s.MKey, SMI: from.SMI})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return s.sweepWith(ctx, Port{client}, from)
}

// A sweep is the state of one run.
type sweep struct {
	*Sweeper
	client sweepClient
	from   subnet.Access
	pacer  pacer
	tasks  sync.WaitGroup
	abort  context.CancelCauseFunc

	local   mad.PortInfo // written before any task starts
	records records

	mu       sync.Mutex // guards what follows, and the nodes and their ports
	nodes    map[ib.GUID]*node
	cables   [][2]*port
	managers []subnet.SM
}

type node struct {
	subnet.Node
	lane   *lane
	routes routes // only of a switch, and of the node where the sweep starts
	ports  map[uint8]*port

	lacksVendorInfo atomic.Bool
	counting        counting // only of a switch
}

type port struct {
	subnet.End
	rate   ib.Rate
	linked bool
	peer   *port
	spot   spot // by which it was read
	silent bool // nothing answered through it
}

// A deviceError is a failure of this host's own port, after which silence would prove nothing.
type deviceError struct{ error }

func (s *Sweeper) sweepWith(ctx context.Context, client sweepClient, from subnet.Access) (*subnet.Map, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	w := &sweep{Sweeper: s, client: client, from: from, abort: abort, nodes: map[ib.GUID]*node{}}
	w.pacer.window, w.pacer.longest, w.pacer.patience, w.pacer.sent = newGate(s.Window), s.Timeout, newCredit(lostCauses), &s.Packets

	started := time.Now()
	origin, err := w.begin(ctx)
	if err != nil {
		return nil, fmt.Errorf("this host's own adapter does not answer subnet management (%w), as on a virtual function or a fabric with an M_Key", err)
	}
	w.tasks.Wait()
	recorded := w.awaitRecords()
	if s.Sample > 0 {
		w.sample(ctx)
	}
	if failure, failed := errors.AsType[deviceError](context.Cause(ctx)); failed {
		return nil, fmt.Errorf("the port failed during the sweep: %w", failure.error)
	}

	m := w.asMap()
	m.Recorded = recorded.beyond(m)
	m.Sweep = &subnet.Sweep{
		From: origin, Time: started.UTC().Truncate(time.Second), Seconds: time.Since(started).Round(time.Millisecond).Seconds(),
		Packets: int(s.Packets.Load()), Finished: ctx.Err() == nil, SampleSeconds: s.Sample.Seconds(),
		SAResponded: m.Recorded != nil,
	}
	if w.local.ManagerLID.Assigned() {
		m.Sweep.SMLID = w.local.ManagerLID
	}
	return m, nil
}

func (w *sweep) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// ask gives up the whole sweep on an error that is not the subnet's.
func (w *sweep) ask(ctx context.Context, q question) error {
	err := w.pacer.ask(ctx, q)
	if isOfTheDevice(err) {
		w.abort(deviceError{err})
	}
	return err
}

// asMap may be called only once every task has ended.
func (w *sweep) asMap() *subnet.Map {
	m := &subnet.Map{Nodes: make([]subnet.Node, 0, len(w.nodes)), Links: make([]subnet.Link, len(w.cables)), SMs: w.managers}
	m.Provides = subnet.SweepContents()
	for _, n := range w.nodes {
		m.Nodes = append(m.Nodes, n.Node)
		for _, p := range n.ports {
			if p.silent && p.peer == nil {
				m.Silent = append(m.Silent, p.End)
			}
		}
	}
	for i, ends := range w.cables {
		rate := ends[0].rate
		if other := ends[1].rate; rate.Lanes == 0 || other.Speed == fdr10 {
			rate = other
		}
		m.Links[i] = subnet.Link{A: ends[0].End, B: ends[1].End, Width: rate.Lanes, Speed: rate.Speed}
	}
	for i, manager := range m.SMs {
		m.SMs[i].Description = fact.Known(w.nodes[manager.Node].Description)
	}
	m.Sort()
	forgetMisaddressedCounters(m)
	return m
}
