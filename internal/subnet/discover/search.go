package discover

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A walk visits every node that no other port's walk has claimed, and asks
// those that announce a manager. It crosses each cable once.
type walk struct {
	client Client
	from   LocalPort
	nodes  *claims

	tasks   sync.WaitGroup
	arrived sync.Map // the sockets by which it has entered a switch

	mu        sync.Mutex
	search    subnet.SMSearch
	ran       bool
	sightings []subnet.SM
	meets     []string
}

func (w *walk) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *walk) run(ctx context.Context) {
	if w.from.Number == 0 {
		w.visit(ctx, nil)
	} else {
		w.visitSelf(ctx)
		w.visit(ctx, route{w.from.Number})
	}
	w.tasks.Wait()
	w.ran, w.search.Finished = true, ctx.Err() == nil
}

// addTo may be called only once run has returned, or will never start.
func (w *walk) addTo(survey *subnet.SMDiscovery) {
	if w.ran {
		survey.Search, survey.Meets = fact.Known(w.search), w.meets
		survey.SMs = append(survey.SMs, w.sightings...)
	}
}

// get counts a node that does not answer.
func (w *walk) get(ctx context.Context, at route, attribute mad.Attribute, port uint8) bool {
	err := w.client.Get(ctx, at.address(), attribute, uint32(port))
	if err != nil && ctx.Err() == nil {
		w.update(func() { w.search.Silent++ })
	}
	return err == nil
}

// claim reports whether this walk is the first at a node, and counts it if so.
func (w *walk) claim(guid ib.GUID, count *int) bool {
	owner, first := w.nodes.claim(guid, w.from.Name)
	w.update(func() {
		if first {
			*count++
		} else if owner != w.from.Name && !slices.Contains(w.meets, owner) {
			w.meets = append(w.meets, owner)
		}
	})
	return first
}

// visitSelf sends nothing unless a manager runs here: without one, the kernel never answers SMInfo.
func (w *walk) visitSelf(ctx context.Context) {
	if w.claim(w.from.GUID, &w.search.Adapters) && w.from.Capabilities.IsSM() {
		w.tasks.Go(func() { w.ask(ctx, nil, w.from.GUID, w.from.LID, w.from.Capabilities) })
	}
}

func (w *walk) visit(ctx context.Context, at route) {
	var node mad.NodeInfo
	if !w.get(ctx, at, &node, 0) {
		return
	}
	addressed, count := node.Port, &w.search.Adapters
	if node.Type == ib.Switch {
		addressed, count = 0, &w.search.Switches
		w.arrived.Store(subnet.PortID{GUID: node.GUID, Port: node.Port}, true)
	}
	if !w.claim(node.PortGUID, count) {
		return
	}
	var port mad.PortInfo
	if w.get(ctx, at, &port, addressed) && port.Capabilities.IsSM() {
		w.tasks.Go(func() { w.ask(ctx, at, node.PortGUID, port.LID, port.Capabilities) })
	}
	if node.Type == ib.Switch {
		w.explore(ctx, at, node)
	}
}

func (w *walk) explore(ctx context.Context, at route, node mad.NodeInfo) {
	var taken atomic.Int32
	for range perNode {
		w.tasks.Go(func() {
			for next := taken.Add(1); next <= int32(node.Ports) && ctx.Err() == nil; next = taken.Add(1) {
				number := uint8(next)
				if _, crossed := w.arrived.Load(subnet.PortID{GUID: node.GUID, Port: number}); crossed {
					continue
				}
				// A packet sent out of a port with no link is lost, and costs every try.
				var port mad.PortInfo
				if w.get(ctx, at, &port, number) && port.State >= ib.Initializing {
					w.visit(ctx, at.through(number))
				}
			}
		})
	}
}

// ask records a port that announces a manager.
func (w *walk) ask(ctx context.Context, at route, guid ib.GUID, lid ib.LID, announced ib.Capabilities) {
	seen := subnet.SM{SMProbe: subnet.SMProbe{LID: lid, Capabilities: fact.Known(announced)}, GUID: guid, Route: at.String()}
	seen.Description = describe(ctx, w.client, at.address())

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if w.from.Probe != nil && lid == w.from.Target.LID {
		go func() { // a manager that has just been found hung needs no second wait
			if followed := w.from.Probe(); subnet.Unanswered(followed.Info) && followed.NodeResponds() {
				cancel()
			}
		}()
	}
	seen.Info = askManager(ctx, w.client, at.address())
	w.update(func() { w.sightings = append(w.sightings, seen) })
}
