package discover

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
)

// A route is the port to leave by at each hop.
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

// routes are the known ways to one switch. The bad cable that a sweep is looking
// for may lie on one of them, so each try of a question takes another.
type routes struct {
	mu    sync.Mutex
	known []route // the best first
}

func (r *routes) pick(try int) route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.known[try%len(r.known)]
}

// learn passes over a way that is a long detour, or that leads through the switch itself.
func (r *routes) learn(way route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	const longestDetour = 2
	extends := func(known route) bool { return len(known) <= len(way) && slices.Equal(known, way[:len(known)]) }
	switch {
	case len(r.known) == 0 || len(way) < len(r.known[0]):
		r.known = slices.Insert(r.known[:min(len(r.known), subnet.Tries-1)], 0, way)
	case len(r.known) < subnet.Tries && len(way) <= len(r.known[0])+longestDetour && !slices.ContainsFunc(r.known, extends):
		r.known = append(r.known, way)
	}
}

// prefer puts first a way that has worked where another failed.
func (r *routes) prefer(way route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at := slices.IndexFunc(r.known, func(known route) bool { return slices.Equal(known, way) }); at > 0 {
		r.known[0], r.known[at] = r.known[at], r.known[0]
	}
}
