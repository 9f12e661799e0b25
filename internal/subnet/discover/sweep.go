package discover

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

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

	// Progress, which may be read during the sweep.
	Nodes, Cables, Packets atomic.Int64
	Sampling               atomic.Bool
}

var sweepPasses []pass

// addToSweep registers a pass where it is declared. No pass may rely on the order.
func addToSweep(p pass) pass { //nolint:unparam // the result lets it initialise a variable
	sweepPasses = append(sweepPasses, p)
	return p
}

// Sweep returns what it has found so far if the context ends.
func (s *Sweeper) Sweep(ctx context.Context, from subnet.Access) (*subnet.Map, error) {
	client, err := umad.Open(from.Device, s.options(from))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return s.sweep(ctx, client, from)
}

// options leave the retries to the pacer.
func (s *Sweeper) options(from subnet.Access) umad.Options {
	return umad.Options{Tries: 1, Window: s.Window, MKey: s.MKey, SMI: from.SMI}
}

func (s *Sweeper) sweep(ctx context.Context, client *umad.Client, from subnet.Access) (*subnet.Map, error) {
	started := time.Now()
	w, ctx := newWalk(ctx, s, client, from, sweepPasses...)
	defer w.abort(nil)

	var self mad.NodeInfo
	local := &node{window: newNodeWindow(), routes: routes{known: []route{nil}}}
	err := w.get(ctx, local, target{via: local}, &self, 0)
	if err == nil {
		err = w.get(ctx, local, target{via: local}, &w.local, uint32(from.Number))
	}
	if err != nil {
		return nil, fmt.Errorf("the local HCA does not respond to SMPs (%w); it may be a VF, or the fabric may have an M_Key", err)
	}

	var records saRecords
	waitForRecords := records.fetchOnSilence(ctx, w)
	w.run(ctx, self)
	waitForRecords()
	for _, pass := range w.passes {
		if pass.afterWalk != nil {
			pass.afterWalk(ctx, w)
		}
	}
	if failure, failed := errors.AsType[deviceError](context.Cause(ctx)); failed {
		return nil, fmt.Errorf("the port failed during the sweep: %w", failure.error)
	}

	m := w.subnetMap()
	m.Provides, m.Recorded = subnet.SweepContents(), records.missingFrom(m)
	m.Sweep = &subnet.Sweep{
		From: subnet.PortID{GUID: self.GUID}, Time: started.UTC().Truncate(time.Second), Packets: int(s.Packets.Load()),
		Finished: ctx.Err() == nil, SampleSeconds: s.Sample.Seconds(), SAResponded: m.Recorded != nil,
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
