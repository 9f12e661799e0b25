package subnet

import (
	"cmp"
	"encoding/json"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// An SMInfo is what an SM reports about itself.
type SMInfo struct {
	GUID     ib.GUID    `json:"guid"`
	Priority uint8      `json:"priority"`
	State    ib.SMState `json:"state"`
	Activity uint32     `json:"activity"`
}

// An SM is a subnet manager that was found, and the result of querying it.
type SM struct {
	SMProbe
	GUID  ib.GUID `json:"guid,omitempty"`  // of its port
	Node  ib.GUID `json:"-"`               // known only on a [Map]
	Route string  `json:"route,omitempty"` // by which the search found it, as smpquery -D takes it

	// The SA's records, which are as old as the master's last sweep.
	Listed     fact.Of[SMInfo] `json:"listed,omitzero"`
	ListedName fact.Of[string] `json:"listed_name,omitzero"`
}

// StateName is the state that the SM reported, or "silent".
func (s SM) StateName() string {
	if info, responded := s.Info.Get(); responded {
		return info.State.String()
	}
	return "silent"
}

// sameAs compares LIDs only if a GUID is unknown: two subnets that were just joined have the same LIDs.
func (s SM) sameAs(other SM) bool {
	if s.GUID != 0 && other.GUID != 0 {
		return s.GUID == other.GUID
	}
	return s.LID == other.LID
}

func (s *SM) merge(other SM) {
	s.GUID, s.Route = cmp.Or(s.GUID, other.GUID), cmp.Or(s.Route, other.Route)
	s.Info, s.Listed = better(s.Info, other.Info), better(s.Listed, other.Listed)
	s.Description, s.ListedName = better(s.Description, other.Description), better(s.ListedName, other.ListedName)
	s.Capabilities = better(s.Capabilities, other.Capabilities)
}

// Name is the description of the SM's node, or empty.
func (s SM) Name() string { return s.Description.Or(s.ListedName.Or("")) }

// LastKnown is the SM's own response or, without one, the SA's record of it.
func (s SM) LastKnown() (SMInfo, bool) { return better(s.Info, s.Listed).Get() }

// An SMProbe is the result of querying an SM. A field is [fact.TimedOut] if there
// was no response, and [fact.Absent] if the node responded that it does not support the attribute.
type SMProbe struct {
	LID  ib.LID          `json:"lid"`
	Info fact.Of[SMInfo] `json:"manager"`

	// Control queries, which distinguish a dead SM from a path that drops the request.
	Description  fact.Of[string]          `json:"description,omitzero"`
	Capabilities fact.Of[ib.Capabilities] `json:"capabilities,omitzero"`
	SA           fact.Of[uint8]           `json:"administrator,omitzero"` // its class version
}

// NodeResponds reports whether SMPs reach the SM's node.
func (p SMProbe) NodeResponds() bool {
	return p.Info.Lacks(fact.Absent) || p.Description.Known() || p.Capabilities.Known()
}

// NothingResponds reports whether the SM, its node and the SA were all queried, and none responded.
func (p SMProbe) NothingResponds() bool {
	return p.Info.Lacks(fact.TimedOut) && !p.NodeResponds() && !p.SA.Known() && !p.SA.Lacks(fact.Absent)
}

// ReportsState reports whether the SM responded that it is in this state.
func (p SMProbe) ReportsState(state ib.SMState) bool {
	info, responded := p.Info.Get()
	return responded && info.State == state
}

// An SMDiscovery is what one port found out about the SMs of its subnet. Ports
// on the same subnet share the work, and [SMSets] combines their results.
type SMDiscovery struct {
	SA     fact.Of[uint8]    `json:"administrator,omitzero"` // its class version
	Listed fact.Of[int]      `json:"listed,omitzero"`        // how many SMs the SA lists
	Search fact.Of[SMSearch] `json:"search,omitzero"`
	SMs    []SM              `json:"sightings,omitempty"`
	Meets  []string          `json:"meets,omitempty"` // the ports whose searches this one ran into
}

// An SMSearch says how much of the subnet was seen by directed route.
type SMSearch struct {
	Switches int  `json:"switches"`
	Adapters int  `json:"adapters"`   // their ports, this host's too
	Silent   int  `json:"unanswered"` // ports whose far end did not respond, and may hide an SM
	Finished bool `json:"finished"`   // not cut short by the deadline
}

// IsComplete reports whether the search can have missed no SM.
func (s SMSearch) IsComplete() bool { return s.Finished && s.Silent == 0 }

func (s SMSearch) String() string {
	return words.Count(s.Switches, "switch") + " and " + words.Count(s.Adapters, "adapter port")
}

// Unanswered reports whether a request was sent, and either timed out or was refused as unsupported.
func Unanswered[T any](result fact.Of[T]) bool {
	return result.Lacks(fact.TimedOut) || result.Lacks(fact.Absent)
}

// Tries is how many times a request is sent outside a sweep. A late response to an earlier try still counts.
const Tries = 5

// An SMList is the SMs of a [Map]. A saved sweep stores them in a shorter form than a snapshot does.
type SMList []SM

type storedSM struct {
	LID         ib.LID  `json:"lid,omitempty"`
	GUID        ib.GUID `json:"guid"`
	Node        ib.GUID `json:"node_guid"`
	Description string  `json:"description,omitempty"`
	Priority    *uint8  `json:"priority,omitempty"`
	State       string  `json:"state"`
}

// MarshalJSON writes the form of a saved sweep.
func (l SMList) MarshalJSON() ([]byte, error) {
	stored := make([]storedSM, len(l))
	for i, sm := range l {
		stored[i] = storedSM{LID: sm.LID, GUID: sm.GUID, Node: sm.Node, Description: sm.Name(), State: sm.StateName()}
		if info, responded := sm.Info.Get(); responded {
			stored[i].Priority = &info.Priority
		}
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (l *SMList) UnmarshalJSON(data []byte) error {
	var stored []storedSM
	err := json.Unmarshal(data, &stored)
	*l = make(SMList, len(stored))
	for i, s := range stored {
		const isSM ib.Capabilities = 1 << 1 // a sweep lists only the ports that have this bit
		probe := SMProbe{LID: s.LID, Info: s.info(), Description: fact.Known(s.Description), Capabilities: fact.Known(isSM)}
		(*l)[i] = SM{SMProbe: probe, GUID: s.GUID, Node: s.Node}
	}
	return err
}

func (s storedSM) info() fact.Of[SMInfo] {
	info := SMInfo{GUID: s.GUID}
	if s.Priority != nil {
		info.Priority = *s.Priority
	}
	const states = 1 << 4
	for ; info.State < states; info.State++ {
		if info.State.String() == s.State {
			return fact.Known(info)
		}
	}
	return fact.Missing[SMInfo](fact.Gap{Reason: fact.TimedOut})
}
