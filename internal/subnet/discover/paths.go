package discover

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// levelsPass gets the SL for each LID from the SA. Under LASH, DFSSSP, Nue or torus-2QoS, another SL can cause a credit loop.
var levelsPass = addToSweep(pass{
	beforeWalk: func(ctx context.Context, w *walk) {
		w.levels = newFuture[map[ib.LID]uint8]()
		w.tasks.Go(func() { w.levels.set(w.levelsInScope(ctx)) })
	},
	finishMap: func(w *walk, m *subnet.Map) {
		m.Sweep.DefaultSL = w.canSendByLID() && w.levels.wait() == nil && w.scope == nil
		m.Sweep.LimitedMember = w.from.PKey != ib.DefaultFull
	},
})

func (w *walk) canSendByLID() bool { return subnet.State(w.local.State).Active() }

func (w *walk) levelsInScope(ctx context.Context) map[ib.LID]uint8 {
	if w.scope == nil {
		return w.queryLevels(ctx)
	}
	if w.scope.levels == nil && len(w.scope.Routes) > 0 { // one hop cannot form a credit loop
		w.scope.levels = w.queryLevels(ctx)
	}
	return w.scope.levels
}

// queryLevels returns nil if the SA gives no paths.
func (w *walk) queryLevels(ctx context.Context) (levels map[ib.LID]uint8) {
	if !w.saResponds(ctx) {
		return nil
	}
	for _, path := range fetchTable(ctx, w, mad.PathsFrom(ib.GID{Prefix: w.local.SubnetPrefix, GUID: w.from.GUID})) {
		if levels == nil {
			levels = map[ib.LID]uint8{}
		}
		levels[path.DestinationLID] = path.ServiceLevel
	}
	return levels
}

var (
	errNoLID   = errors.New("the port has no LID, or the local port is not Active")
	errLimited = errors.New("the node would count a P_Key violation")
)

// addressByLID refuses to address another HCA from a limited member of the default partition.
func (w *walk) addressByLID(n *node, lid ib.LID) (umad.Address, error) {
	if !lid.Assigned() || !w.canSendByLID() {
		return umad.Address{}, errNoLID
	}
	levels := w.levels.wait()
	level, hasPath := levels[lid]
	if w.from.PKey != ib.DefaultFull && lid != w.local.LID && (n.Kind != subnet.Switch || levels != nil && !hasPath) {
		return umad.Address{}, errLimited
	}
	return umad.Address{LID: lid, ServiceLevel: level, PKeyIndex: w.from.PKeyIndex}, nil
}

// getByLID queries a node's PMA.
func (w *walk) getByLID(ctx context.Context, n *node, lid ib.LID, attribute mad.Attribute) error {
	to, err := w.addressByLID(n, lid)
	if err != nil {
		return err
	}
	lost, err := w.pacer.sendByLID(ctx, request{node: n.window, send: w.getFrom(ctx, to, attribute)})
	if lost > 0 {
		w.suspectSwitchOf(n)
	}
	return w.checkDevice(err)
}

// getFrom sends every try to one LID.
func (w *walk) getFrom(ctx context.Context, to umad.Address, attribute mad.Attribute) func(iter.Seq2[int, time.Duration]) error {
	return func(tries iter.Seq2[int, time.Duration]) error {
		started := time.Now()
		err := w.client.GetVia(ctx, func(yield func(umad.Address) bool) {
			for _, to.Timeout = range tries {
				if !yield(to) {
					return
				}
			}
		}, attribute, 0)
		if w.Observe != nil {
			w.Observe(to.LID == w.local.LID, attribute, time.Since(started), err)
		}
		return err
	}
}
