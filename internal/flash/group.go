package flash

// GroupBy puts together the items that have the same key, and keeps their order.
func GroupBy[T any, K comparable](items []T, key func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		k := key(item)
		at, seen := places[k]
		if !seen {
			at = len(groups)
			places[k] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// unique keeps the first of equal items.
func unique[T comparable](items []T) (firsts []T) {
	for _, group := range GroupBy(items, func(item T) T { return item }) {
		firsts = append(firsts, group[0])
	}
	return firsts
}
