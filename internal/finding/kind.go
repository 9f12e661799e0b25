package finding

import (
	"cmp"
	"maps"
	"slices"
)

// A Kind is all that the findings of one id have in common. Its commands may hold
// placeholders such as PCI_ADDRESS.
type Kind struct {
	ID         ID
	Severity   Severity
	Affects    Reach
	Scope      Scope
	Title, Why string
	Causes     []Cause // likeliest first
	Fix        []Step  // after the tests of its causes

	// Needs is the check that can raise the finding. An alarm clears only when that has been made again.
	Needs Check
	// Layer is where the fault lies on a host. A critical fault in an earlier layer of the same port or adapter hides it.
	Layer Layer
	// HiddenBy lists the kinds that describe the same fault better.
	// An alarm of such a kind hides a finding of this one that is no worse, and whose subject overlaps with its own.
	HiddenBy []*Kind
	// Mandatory is true of a reason not to flash, which no setting can ignore.
	Mandatory bool
}

// A Layer is a part of a host on which the later ones depend.
type Layer int

// The layers, from the PCI bus outward. A kind that is not about a host has none.
const (
	BusLayer Layer = iota + 1
	DriverLayer
	FirmwareLayer
	LinkLayer
	ServiceLayer // all that a working link offers: its rate, its SM and its counters
)

// registry is written only while packages are initialised.
var registry = map[ID]*Kind{}

// Register adds a kind to the registry. It is for the initialiser of a package's variable.
func Register(kind Kind) *Kind {
	if registry[kind.ID] != nil {
		panic("the finding " + kind.ID + " is registered twice")
	}
	registry[kind.ID] = &kind
	return &kind
}

// Lookup finds a registered kind.
func Lookup(id ID) (*Kind, bool) {
	kind, registered := registry[id]
	return kind, registered
}

// KindOf is [Lookup] for an id from a stored report or history. One that only a newer ibdoctor knows gets an empty kind.
func KindOf(id ID) *Kind {
	if kind, registered := Lookup(id); registered {
		return kind
	}
	return &Kind{ID: id}
}

// IDs lists the registered kinds in alphabetical order.
func IDs() []ID { return slices.Sorted(maps.Keys(registry)) }

// Templates returns a finding of each registered kind, with no subject or evidence.
func Templates() (templates []Finding) {
	for _, id := range IDs() {
		templates = append(templates, registry[id].New())
	}
	return templates
}

// New starts a finding about the host or the subnet as a whole.
func (k *Kind) New() Finding {
	f := Finding{ID: k.ID, Severity: k.Severity, Affects: k.Affects, Scope: k.Scope, Title: k.Title, Why: k.Why}
	return f.WithCauses(k.Causes...).ThenDo(k.Fix...)
}

// On starts a finding about a subject.
func (k *Kind) On(subject Subject) Finding {
	f := k.New()
	f.Subject = subject
	return f
}

// Saw starts a finding with one piece of evidence.
func (k *Kind) Saw(format string, args ...any) Finding { return k.New().Saw(format, args...) }

// Alarms reports whether the kind's usual severity changes the exit code.
func (k *Kind) Alarms() bool { return k.Severity != Note }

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
