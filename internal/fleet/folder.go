package fleet

import (
	"cmp"
	"slices"
)

// A folder collects the hosts that have each key.
type folder[K comparable, V any] struct {
	byKey  map[K]*group[V]
	groups []*group[V]
}

type group[V any] struct {
	value V // the first that came with the key
	hosts []string
}

// add returns the group's value. Each host's keys must come together.
func (f *folder[K, V]) add(key K, host string, value V) V {
	if f.byKey == nil {
		f.byKey = map[K]*group[V]{}
	}
	g := f.byKey[key]
	if g == nil {
		g = &group[V]{value: value}
		f.byKey[key], f.groups = g, append(f.groups, g)
	}
	if len(g.hosts) == 0 || g.hosts[len(g.hosts)-1] != host {
		g.hosts = append(g.hosts, host)
	}
	return g.value
}

func (f *folder[K, V]) commonestFirst() []*group[V] {
	slices.SortStableFunc(f.groups, func(a, b *group[V]) int { return cmp.Compare(len(b.hosts), len(a.hosts)) })
	return f.groups
}
