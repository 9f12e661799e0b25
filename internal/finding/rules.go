package finding

import (
	"cmp"
	"slices"
)

// A Rule is a kind of finding, and the check that reports it during a pass of type P.
type Rule[P any] struct {
	Order int
	Kind  *Kind // nil if the check reports kinds that are registered elsewhere
	Check func(P)
}

// Rules is a group of rules.
type Rules[P any] struct {
	// Layer is given to the kinds that name none.
	Layer Layer
	// All is sorted by Order. Go initialises variables in the order of their dependencies, so the order of declaration cannot serve.
	All []Rule[P]
}

// Add registers a kind, and adds its rule to the group. It is for the initialiser of a package's variable.
func (rs *Rules[P]) Add(order int, kind Kind, check func(P)) *Kind {
	kind.Layer = cmp.Or(kind.Layer, rs.Layer)
	return rs.Attach(order, Register(kind), check)
}

// Attach is [Rules.Add] for a kind that is already registered.
func (rs *Rules[P]) Attach(order int, kind *Kind, check func(P)) *Kind {
	at, _ := slices.BinarySearchFunc(rs.All, order, func(r Rule[P], order int) int { return r.Order - order })
	rs.All = slices.Insert(rs.All, at, Rule[P]{order, kind, check})
	return kind
}

// Has reports whether the group has a rule for an id.
func (rs *Rules[P]) Has(id ID) bool {
	return slices.ContainsFunc(rs.All, func(r Rule[P]) bool { return r.Kind != nil && r.Kind.ID == id })
}

// Where returns the rules whose kind passes a test.
func (rs *Rules[P]) Where(test func(*Kind) bool) *Rules[P] {
	return &Rules[P]{All: slices.DeleteFunc(slices.Clone(rs.All), func(r Rule[P]) bool { return r.Kind == nil || !test(r.Kind) })}
}
