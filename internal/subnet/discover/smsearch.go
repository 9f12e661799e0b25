package discover

import (
	"context"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// smInfoTimeout is the shortest timeout for one try of SMInfo, which a process serves, and not firmware.
const smInfoTimeout = 360 * time.Millisecond

// This pass queries the SMs of a sweep.
var _ = addToSweep(pass{
	visitEndPort: func(ctx context.Context, w *walk, e endPort) {
		if !e.info.Capabilities.IsSM() {
			return
		}
		sm := w.querySM(ctx, e)
		sm.Node, sm.LID = e.node.GUID, e.address.LID
		if sm.Info.Known() || sm.Info.Lacks(fact.TimedOut) { // otherwise it has just exited, or the sweep has ended
			w.update(func() { w.sms = append(w.sms, sm) })
		}
	},
	finishMap: func(w *walk, m *subnet.Map) {
		for i, sm := range m.SMs {
			m.SMs[i].Description = fact.Known(w.nodes[sm.Node].Description)
		}
	},
})

// querySM is only for a port that has IsSM set: without an SM, the local kernel never responds to SMInfo.
func (w *walk) querySM(ctx context.Context, e endPort) subnet.SM {
	var info mad.SMInfo
	_, err := w.sendDirected(ctx, request{node: e.node.window, minTimeout: smInfoTimeout}, e.target, &info, 0)
	probe := subnet.SMProbe{LID: e.info.LID, Info: outcome(smInfoOf(info), err), Capabilities: fact.Known(e.info.Capabilities)}
	return subnet.SM{SMProbe: probe, GUID: e.address.PortGUID, Route: e.target.extend(e.target.via.routes.pick(0)).String()}
}

// searchPass queries the SMs of a search, which reads no other node's description.
func searchPass(from LocalPort) pass {
	return pass{visitEndPort: func(ctx context.Context, w *walk, e endPort) {
		if !e.info.Capabilities.IsSM() {
			return
		}
		var description mad.NodeDescription
		err := w.get(ctx, e.node, e.target, &description, 0)

		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if from.Probe != nil && e.info.LID == from.SM.LID {
			go func() { // do not wait again for an SM that the probe has found hung
				if probe := from.Probe(); subnet.Unanswered(probe.Info) && probe.NodeResponds() {
					cancel()
				}
			}()
		}
		sm := w.querySM(ctx, e)
		sm.Description = outcome(description.Text, err)
		w.update(func() { w.sms = append(w.sms, sm) })
	}}
}

// search looks for SMs on the end ports that no other local port's search has claimed.
func (f *SMFinder) search(ctx context.Context, client *umad.Client, from LocalPort) (found subnet.SMDiscovery) {
	w, ctx := newWalk(ctx, &Sweeper{Window: probeWindow}, client, subnet.Access{Number: from.Number, GUID: from.GUID}, searchPass(from))
	defer w.abort(nil)
	var search subnet.SMSearch
	w.minimal, w.local = true, mad.PortInfo{LID: from.LID, Capabilities: from.Capabilities}
	w.claim = func(info mad.NodeInfo) bool {
		owner, first := f.endPorts.claim(info.PortGUID, from.Name)
		switch {
		case first && info.Type == ib.Switch:
			search.Switches++
		case first:
			search.Adapters++
		case owner != from.Name && !slices.Contains(found.Meets, owner):
			found.Meets = append(found.Meets, owner)
		}
		return first
	}

	self := mad.NodeInfo{Type: ib.Adapter, GUID: from.GUID, PortGUID: from.GUID} // an HCA need not be queried
	if from.Number != 0 || get(ctx, client, umad.Directed(), &self, 0) == nil {
		w.run(ctx, self)
		search.Silent = w.subnetMap().CountSilent()
	} else if ctx.Err() == nil {
		search.Silent = 1
	}
	search.Finished = ctx.Err() == nil
	found.Search, found.SMs = fact.Known(search), w.sms
	return found
}
