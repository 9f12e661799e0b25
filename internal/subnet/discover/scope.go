package discover

import (
	"context"
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
)

// A Scope limits a sweep to some cables, and to the routes that lead to them. The zero value selects the local port's own cable.
type Scope struct {
	// Routes are from [subnet.Graph.RouteTo].
	Routes [][]subnet.PortID
	Health bool // the temperature, fans and power supplies of their switches are read too

	levels map[ib.LID]uint8 // kept for the next sweep
}

// SweepWithin maps only a part of one port's subnet, and reads all the details of its cables.
func (s *Sweeper) SweepWithin(ctx context.Context, from Port, scope *Scope) Outcome {
	client, err := umad.Open(from.Device, s.options(from.Access))
	if err != nil {
		return Outcome{Port: from, Err: err}
	}
	defer client.Close()
	m, err := s.sweep(ctx, client, from, func(w *walk) { w.scope = scope }, func([]ib.GUID) {})
	return Outcome{from, m, err}
}

// isWanted reports whether a port is an end of a cable that the sweep is about. It may be called only after the walk has run.
func (w *walk) isWanted(p *port) bool {
	if w.scope == nil {
		return w.jobPorts == nil || w.jobPorts[p.PortID]
	}
	isTarget := func(p *port) bool {
		if len(w.scope.Routes) == 0 {
			return p.GUID == w.start.GUID
		}
		return slices.ContainsFunc(w.scope.Routes, func(route []subnet.PortID) bool { return route[len(route)-1] == p.PortID })
	}
	return isTarget(p) || p.peer != nil && isTarget(p.peer)
}

// portsInScope returns the ports of a switch that are on a route, and those by which the walk has entered it.
func (w *walk) portsInScope(n *node) (numbers []uint8) {
	w.update(func() { numbers = slices.Collect(maps.Keys(n.ports)) })
	for _, route := range w.scope.Routes {
		for _, hop := range route {
			if hop.GUID == n.GUID && hop.Port <= n.NumPorts {
				numbers = append(numbers, hop.Port)
			}
		}
	}
	return group.Unique(numbers)
}
