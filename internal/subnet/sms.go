package subnet

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A SMInfo is a subnet manager's account of itself.
type SMInfo struct {
	GUID     ib.GUID    `json:"guid"`
	Priority uint8      `json:"priority"`
	State    ib.SMState `json:"state"`
	Activity uint32     `json:"activity"`
}

// isOf goes by the LID only as a last resort: two subnets that were just joined have the same LIDs.
func (s SM) isOf(other SM) bool {
	if s.GUID != 0 && other.GUID != 0 {
		return s.GUID == other.GUID
	}
	return s.LID == other.LID
}

func (s *SM) learn(other SM) {
	s.GUID, s.Route = cmp.Or(s.GUID, other.GUID), cmp.Or(s.Route, other.Route)
	s.Info, s.Listed = better(s.Info, other.Info), better(s.Listed, other.Listed)
	s.Description, s.ListedName = better(s.Description, other.Description), better(s.ListedName, other.ListedName)
	s.Capabilities = better(s.Capabilities, other.Capabilities)
}

// Name is the description of the manager's node, or empty.
func (s SM) Name() string { return s.Description.Or(s.ListedName.Or("")) }

// LastKnown is the manager's own answer or, failing that, what the master last saw of it.
func (s SM) LastKnown() (SMInfo, bool) { return better(s.Info, s.Listed).Get() }

// A SM is a manager that was heard of, and what came of asking it.
type SM struct {
	SMProbe
	GUID  ib.GUID `json:"guid,omitempty"`
	Route string  `json:"route,omitempty"` // by which the search found it, as smpquery -D takes it

	// As the master last saw it.
	Listed     fact.Of[SMInfo] `json:"listed,omitzero"`
	ListedName fact.Of[string] `json:"listed_name,omitzero"`
}

// A SMProbe is what came of asking for a manager. An answer is [fact.TimedOut]
// after silence, and [fact.Absent] if the node replied that nothing serves it.
type SMProbe struct {
	LID  ib.LID          `json:"lid"`
	Info fact.Of[SMInfo] `json:"manager"`

	// The controls, which tell a dead manager from a path that drops the question.
	Description  fact.Of[string]          `json:"description,omitzero"`
	Capabilities fact.Of[ib.Capabilities] `json:"capabilities,omitzero"`
	SA           fact.Of[uint8]           `json:"administrator,omitzero"` // its class version
}

// NodeAnswers reports whether subnet management packets reach the manager's node.
func (p SMProbe) NodeAnswers() bool {
	return p.Info.Lacks(fact.Absent) || p.Description.Known() || p.Capabilities.Known()
}

// NothingAnswers reports whether the SM, its node and the SA were all asked, and were all silent.
func (p SMProbe) NothingAnswers() bool {
	return p.Info.Lacks(fact.TimedOut) && !p.NodeAnswers() && !p.SA.Known() && !p.SA.Lacks(fact.Absent)
}

// Says reports whether the manager answered that it is in this state.
func (p SMProbe) Says(state ib.SMState) bool {
	manager, answered := p.Info.Get()
	return answered && manager.State == state
}

// A SMDiscovery is what one port found out about the managers of its subnet. Ports
// that turn out to share a subnet share the work, and [Subnets] puts it together.
type SMDiscovery struct {
	SA     fact.Of[uint8]    `json:"administrator,omitzero"` // its class version
	Listed fact.Of[int]      `json:"listed,omitzero"`        // how many managers it knows
	Search fact.Of[SMSearch] `json:"search,omitzero"`
	SMs    []SM              `json:"sightings,omitempty"`
	Meets  []string          `json:"meets,omitempty"` // the ports whose searches this one ran into
}

// A SMSearch says how much of the subnet was seen by directed route.
type SMSearch struct {
	Switches int  `json:"switches"`
	Adapters int  `json:"adapters"`   // their ports, this host's too
	Silent   int  `json:"unanswered"` // ports whose far end may hide a manager
	Finished bool `json:"finished"`   // not cut short by the deadline
}

// IsComplete reports whether no manager can have gone unseen.
func (s SMSearch) IsComplete() bool { return s.Finished && s.Silent == 0 }

func (s SMSearch) String() string {
	return words.Count(s.Switches, "switch") + " and " + words.Count(s.Adapters, "adapter port")
}

// Unanswered reports whether a question reached the subnet, and nothing there served it.
func Unanswered[T any](answer fact.Of[T]) bool {
	return answer.Lacks(fact.TimedOut) || answer.Lacks(fact.Absent)
}

// Tries is how often a question is sent. Every try but one may be lost, and a
// late reply to any of them still counts.
const Tries = 5
