package discover

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

const (
	// maxSuspects bounds the cables that one sweep probes.
	maxSuspects = 32
	// A route is probed until cleanProbes have all been answered, enough are lost, or maxProbes are sent.
	cleanProbes, maxProbes = 16, 48
	// The route up to a lossy cable gets controlFactor times as many probes, and may lose maxControlLosses.
	// If both routes lose packets at the same rate, that blames the cable less than once in 10,000 times.
	controlFactor, maxControlLosses = 4, 2
)

// This pass finds where packets are lost. It sends nothing unless some were, or a cable has counted physical errors.
var _ = addToSweep(pass{afterWalk: func(ctx context.Context, w *walk) {
	suspects := w.suspectRoutes()
	s := lossSearch{walk: w}
	// A loss on the first hop would show on every route.
	if len(suspects) == 0 || w.start.Kind != subnet.Switch && s.isLossy(ctx, route{w.from.Number}) {
		return
	}
	inParallel(w.Window, suspects, func(r route) bool {
		s.isLossy(ctx, r)
		return ctx.Err() == nil
	})
}})

// suspect records that tries to a target were lost on some routes, whose cables may not all have been crossed yet.
func (w *walk) suspect(to target, routes []route) {
	for _, r := range routes {
		w.update(func() { w.lostOn = append(w.lostOn, to.extend(r)) })
	}
}

// suspectSwitchOf records that a LID-routed try was lost, on a path that is known only near its end.
func (w *walk) suspectSwitchOf(n *node) { w.update(func() { w.lostTo = append(w.lostTo, n) }) }

// follow returns the port by which a route leaves each node, or nil if the walk does not know them all. It needs the lock.
func (w *walk) follow(r route) (exits []*port) {
	at := w.start
	for _, number := range r {
		exit := at.ports[number]
		if exit == nil || exit.peer == nil {
			return nil
		}
		exits, at = append(exits, exit), w.nodes[exit.peer.GUID]
	}
	return exits
}

// suspicion scores ports by the lost tries that may have left through them.
func (w *walk) suspicion() map[*port]float64 {
	scores := map[*port]float64{}
	share := func(ports []*port) {
		for _, p := range ports {
			scores[p] += 1 / float64(len(ports))
		}
	}
	for _, r := range w.lostOn {
		share(w.follow(r))
	}
	for _, n := range w.lostTo {
		var path []*port
		for _, p := range n.ports {
			if p.peer != nil && n.Kind != subnet.Switch {
				path = append(append(path, p), w.trunksOf(w.nodes[p.peer.GUID])...)
			}
		}
		share(append(path, w.trunksOf(n)...))
	}
	return scores
}

// trunksOf returns a node's ports that lead to switches.
func (w *walk) trunksOf(n *node) (trunks []*port) {
	for _, p := range n.ports {
		if p.peer != nil && w.nodes[p.peer.GUID].Kind == subnet.Switch {
			trunks = append(trunks, p)
		}
	}
	return trunks
}

// suspectRoutes returns a route across each of the cables that are likeliest to lose packets.
func (w *walk) suspectRoutes() (routes []route) {
	w.mu.Lock()
	defer w.mu.Unlock()
	scores := w.suspicion()
	for _, g := range w.Expected { // an alarm clears only when its cable has been probed again
		for end := range g.Ends() {
			if n := w.nodes[end.GUID]; n != nil && end.Probes.Lossy() {
				scores[n.ports[end.Port]] += maxProbes
			}
		}
	}
	score := func(c [2]*port) float64 { return scores[c[0]] + scores[c[1]] }
	counted := func(c [2]*port) uint64 { return c[0].Errors.Physical() + c[1].Errors.Physical() }
	cables := slices.DeleteFunc(slices.Clone(w.cables), func(c [2]*port) bool {
		return score(c) == 0 && counted(c) == 0
	})
	slices.SortFunc(cables, func(a, b [2]*port) int {
		return cmp.Or(cmp.Compare(score(b), score(a)), cmp.Compare(counted(b), counted(a)), a[0].Compare(b[0].PortID))
	})
	for _, c := range cables[:min(len(cables), maxSuspects)] {
		routes = append(routes, w.nodes[c[0].GUID].routes.pick(0).through(c[0].Port))
	}
	return routes
}

// A lossSearch probes each route at most once.
type lossSearch struct {
	*walk
	results sync.Map // a *future[bool] for each route's text
}

// isLossy reports whether a route loses packets, and records the probes at the hop where that starts.
func (s *lossSearch) isLossy(ctx context.Context, r route) bool {
	result := newFuture[bool]()
	if stored, started := s.results.LoadOrStore(r.String(), result); started {
		return stored.(*future[bool]).wait()
	}
	lossy, other := s.examine(ctx, r)
	result.set(lossy)
	if other != nil {
		s.isLossy(ctx, other)
	}
	return lossy
}

// examine also returns another route into the same switch, which shows whether the cable or the switch is at fault.
func (s *lossSearch) examine(ctx context.Context, r route) (lossy bool, other route) {
	found := s.probe(ctx, r, func(p subnet.Probes) bool {
		return p.Lossy() || p.Sent == maxProbes || p.Sent == cleanProbes && p.Lost == 0
	})
	if found.Lossy() && len(r) > 0 {
		before := r[:len(r)-1]
		control := s.probe(ctx, before, func(p subnet.Probes) bool { return p.Sent == controlFactor*found.Sent || p.Lost > maxControlLosses })
		if control.Lost > maxControlLosses {
			return s.isLossy(ctx, before), nil
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch exits := s.follow(r); {
	case ctx.Err() != nil:
		return false, nil
	case len(r) == 0:
		s.localProbes = found
	case exits != nil:
		entry := exits[len(exits)-1].peer
		if found.Lost == found.Sent && s.nodes[entry.GUID].StoppedResponding { // it is down, and that is reported
			return true, nil
		}
		if !entry.Probes.Lossy() {
			entry.Probes = found
		}
		if found.Lossy() {
			other = s.otherWayInto(entry)
		}
	}
	return found.Lossy(), other
}

// otherWayInto returns the shortest route that enters a port's switch only through another port, or nil.
func (s *lossSearch) otherWayInto(entry *port) (best route) {
	n := s.nodes[entry.GUID]
	for _, p := range s.trunksOf(n) {
		if p == entry || n.Kind != subnet.Switch {
			continue
		}
		r := s.nodes[p.peer.GUID].routes.pick(0)
		passesThrough := slices.ContainsFunc(s.follow(r), func(exit *port) bool { return exit.GUID == n.GUID })
		if r = r.through(p.peer.Port); !passesThrough && (best == nil || cmp.Or(len(r)-len(best), slices.Compare(r, best)) < 0) {
			best = r
		}
	}
	return best
}

// probe sends single SMPs along a route, one at a time.
func (s *lossSearch) probe(ctx context.Context, r route, enough func(subnet.Probes) bool) (p subnet.Probes) {
	at := s.start
	s.update(func() {
		if exits := s.follow(r); exits != nil {
			at = s.nodes[exits[len(exits)-1].peer.GUID]
		}
	})
	byRoute := &node{routes: routes{known: []route{r}}}
	for ; !enough(p) && ctx.Err() == nil; p.Sent++ {
		_, err := s.sendDirected(ctx, request{node: at.window, schedule: once}, target{via: byRoute}, &mad.NodeInfo{}, 0)
		if errors.Is(err, umad.ErrNoAnswer) {
			p.Lost++
		}
	}
	return p
}
