package discover

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/umad"
)

// A route is a directed route: the exit port at each hop.
type route []uint8

func (r route) address() umad.Address { return umad.Directed(r...) }

func (r route) through(port uint8) route { return append(slices.Clip(r), port) }

func (r route) String() string {
	hops := []string{"0"}
	for _, port := range r {
		hops = append(hops, strconv.Itoa(int(port)))
	}
	return strings.Join(hops, ",")
}

// A target is where a directed request goes: to a node that has routes, or out of one of its ports.
type target struct {
	via  *node
	exit uint8 // 0 for the node itself
}

// extend turns a route to t.via into a route to the target.
func (t target) extend(r route) route {
	if t.exit == 0 {
		return r
	}
	return r.through(t.exit)
}

// routes are the known routes to one switch. The bad cable that a sweep is looking
// for may lie on one of them, so each try of a request takes another.
type routes struct {
	mu    sync.Mutex
	known []route // the best first
}

func (r *routes) pick(try int) route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[try%len(r.known)]
}

// add ignores a route that is a long detour, or that leads through the switch itself.
func (r *routes) add(path route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const maxRoutes, maxDetour = 5, 2
	extends := func(known route) bool { return len(known) <= len(path) && slices.Equal(known, path[:len(known)]) }
	switch {
	case len(r.known) == 0 || len(path) < len(r.known[0]):
		r.known = slices.Insert(r.known[:min(len(r.known), maxRoutes-1)], 0, path)
	case len(r.known) < maxRoutes && len(path) <= len(r.known[0])+maxDetour && !slices.ContainsFunc(r.known, extends):
		r.known = append(r.known, path)
	}
}

// prefer puts first a route that has worked where another failed.
func (r *routes) prefer(path route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.known, func(known route) bool { return slices.Equal(known, path) }); at > 0 {
		r.known[0], r.known[at] = r.known[at], r.known[0]
	}
}
