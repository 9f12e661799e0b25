package discover

import (
	"context"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

const (
	// tableWait is for one try of a table, all of which must arrive within it.
	tableWait = 2 * time.Second
	// recordsGrace is how long a sweep that is otherwise done waits for the tables.
	recordsGrace = 500 * time.Millisecond
)

// records are the subnet administrator's tables. Until the master's next sweep, they
// still name a node that has fallen silent. A healthy subnet is never asked for them.
type records struct {
	once   sync.Once
	cancel context.CancelFunc
	done   chan struct{}

	answered bool
	nodes    []mad.NodeRecord
	links    []mad.LinkRecord
}

// fetchRecords returns at once.
func (w *sweep) fetchRecords(ctx context.Context) {
	r := &w.records
	r.once.Do(func() {
		if !w.local.ManagerLID.Assigned() || !subnet.State(w.local.State).Active() {
			return
		}
		ctx, r.cancel = context.WithCancel(ctx)
		r.done = make(chan struct{})
		lane := newLane()
		ask := func(leastWait time.Duration, send func(umad.Address) error) bool {
			return w.ask(ctx, question{lane: lane, leastWait: leastWait, send: func(_ int, wait time.Duration) error {
				return send(umad.Address{LID: w.local.ManagerLID, ServiceLevel: w.local.ManagerSL, PKeyIndex: w.from.PKeyIndex, Timeout: wait})
			}}) == nil
		}
		go func() {
			defer close(r.done)
			r.answered = ask(shortestWait, func(to umad.Address) error { return w.client.Get(ctx, to, &mad.AdministrationInfo{}, 0) })
			_ = r.answered &&
				ask(tableWait, func(to umad.Address) (err error) { r.nodes, err = w.client.Nodes(ctx, to); return err }) &&
				ask(tableWait, func(to umad.Address) (err error) { r.links, err = w.client.Links(ctx, to); return err })
		}()
	})
}

// awaitRecords may be called only once every task has ended.
func (w *sweep) awaitRecords() *records {
	if r := &w.records; r.done != nil {
		defer time.AfterFunc(recordsGrace, r.cancel).Stop()
		defer r.cancel()
		<-r.done
	}
	return &w.records
}

// beyond returns the recorded cables that the map lacks, with their nodes. It is nil unless
// some port is silent, and the administrator is not.
func (r *records) beyond(found *subnet.Map) *subnet.Map {
	if !r.answered || len(found.Silent) == 0 {
		return nil
	}
	cabled := map[subnet.PortID]bool{}
	for _, l := range found.Links {
		cabled[l.A.PortID], cabled[l.B.PortID] = true, true
	}
	byLID := map[ib.LID]mad.NodeRecord{}
	for _, record := range r.nodes {
		byLID[record.LID] = record
	}
	m, listed := &subnet.Map{Nodes: []subnet.Node{}, Links: []subnet.Link{}}, map[ib.GUID]bool{}
	for _, l := range r.links {
		from, fromKnown := byLID[l.FromLID]
		to, toKnown := byLID[l.ToLID]
		a, b := subnet.PortID{GUID: from.Node.GUID, Port: l.FromPort}, subnet.PortID{GUID: to.Node.GUID, Port: l.ToPort}
		if !fromKnown || !toKnown || cabled[a] || cabled[b] {
			continue
		}
		cabled[a], cabled[b] = true, true
		m.Links = append(m.Links, subnet.Link{A: subnet.End{PortID: a}, B: subnet.End{PortID: b}})
		for _, record := range []mad.NodeRecord{from, to} {
			if n := nodeOf(record.Node); !listed[n.GUID] {
				n.Description, listed[n.GUID] = record.Description.Text, true
				m.Nodes = append(m.Nodes, n)
			}
		}
	}
	m.Sort()
	return m
}
