package finding

import "slices"

// A Rule is a kind of finding, and the check that reports it during a pass of type P.
type Rule[P any] struct {
	Order int
	Kind  *Kind // nil if the check reports kinds that are registered elsewhere
	Check func(P)
}

// Rules is a group of rules, sorted by their order. Go initialises variables in
// the order of their dependencies, so the order of declaration cannot serve for that.
type Rules[P any] []Rule[P]

// Add registers a kind, and adds its rule to the group. It is for the initialiser of a package's variable.
func (rs *Rules[P]) Add(order int, kind Kind, check func(P)) *Kind {
	return rs.Attach(order, Register(kind), check)
}

// Attach is [Rules.Add] for a kind that is already registered.
func (rs *Rules[P]) Attach(order int, kind *Kind, check func(P)) *Kind {
	at, _ := slices.BinarySearchFunc(*rs, order, func(r Rule[P], order int) int { return r.Order - order })
	*rs = slices.Insert(*rs, at, Rule[P]{order, kind, check})
	return kind
}

// Has reports whether the group has a rule for an id.
func (rs Rules[P]) Has(id ID) bool {
	return slices.ContainsFunc(rs, func(r Rule[P]) bool { return r.Kind != nil && r.Kind.ID == id })
}

// Where returns the rules whose kind passes a test.
func (rs Rules[P]) Where(test func(*Kind) bool) Rules[P] {
	return slices.DeleteFunc(slices.Clone(rs), func(r Rule[P]) bool { return r.Kind == nil || !test(r.Kind) })
}
