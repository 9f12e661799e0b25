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
	// tableTimeout is for one try of a table, all of which must arrive within it.
	tableTimeout = 2 * time.Second
	// recordsGrace is how long a sweep that is otherwise done waits for the tables.
	recordsGrace = 500 * time.Millisecond
)

// saRecords are the SA's node and link tables. Until the master's next sweep, they still
// name a node that has stopped responding. They are not fetched from a healthy subnet.
type saRecords struct {
	responded bool
	nodes     []mad.NodeRecord
	links     []mad.LinkRecord
}

// fetchOnSilence starts the queries at the walk's first silent port, so that they overlap with its long timeouts.
// Call wait after the walk has run.
func (r *saRecords) fetchOnSilence(ctx context.Context, w *walk) (wait func()) {
	ctx, cancel := context.WithCancel(ctx)
	var fetching sync.WaitGroup
	if w.local.ManagerLID.Assigned() && subnet.State(w.local.State).Active() {
		w.onSilence = sync.OnceFunc(func() { fetching.Go(func() { r.query(ctx, w) }) })
	}
	return func() {
		defer cancel()
		defer time.AfterFunc(recordsGrace, cancel).Stop()
		fetching.Wait()
	}
}

func (r *saRecords) query(ctx context.Context, w *walk) {
	window := newNodeWindow()
	sa := umad.Address{LID: w.local.ManagerLID, ServiceLevel: w.local.ManagerSL, PKeyIndex: w.from.PKeyIndex}
	send := func(minTimeout time.Duration, query func() error) bool {
		return w.send(ctx, request{node: window, minTimeout: minTimeout, send: func(_ int, timeout time.Duration) error {
			sa.Timeout = timeout
			return query()
		}}) == nil
	}
	nodes := func() (err error) {
		r.nodes, err = umad.Table(ctx, w.client, sa, mad.AllNodes())
		return err
	}
	links := func() (err error) {
		r.links, err = umad.Table(ctx, w.client, sa, mad.AllLinks())
		return err
	}
	r.responded = send(minTimeout, func() error { return w.client.Get(ctx, sa, &mad.AdministrationInfo{}, 0) })
	if r.responded && send(tableTimeout, nodes) {
		send(tableTimeout, links)
	}
}

// missingFrom returns the recorded cables that a map lacks, with their nodes. It is nil unless
// some port is silent and the SA responded.
func (r *saRecords) missingFrom(found *subnet.Map) *subnet.Map {
	if !r.responded || len(found.Silent) == 0 {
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
				listed[n.GUID] = true
				n.Description = record.Description.Text
				m.Nodes = append(m.Nodes, n)
			}
		}
	}
	m.Sort()
	return m
}
