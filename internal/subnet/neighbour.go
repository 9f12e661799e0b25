package subnet

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
)

// An CableEnd is one end of a cable.
type CableEnd struct {
	Supported ib.Abilities `json:"supported"`
	Enabled   ib.Abilities `json:"enabled"`
	MTU       int          `json:"mtu,omitempty"`
	Rate      ib.Rate      `json:"rate,omitzero"`
}

// A Neighbour is the node at the far end of a port's cable.
type Neighbour struct {
	GUID        ib.GUID           `json:"guid"`
	Type        ib.NodeType       `json:"type"`
	Port        uint8             `json:"port"`
	Description fact.Of[string]   `json:"description"`
	Near        fact.Of[CableEnd] `json:"near"`
	Far         fact.Of[CableEnd] `json:"far"`
}

// Ends returns both ends of the cable, if both answered.
func (n Neighbour) Ends() (near, far CableEnd, ok bool) {
	near, nearKnown := n.Near.Get()
	far, farKnown := n.Far.Get()
	return near, far, nearKnown && farKnown
}

// A Trace is what could be seen of a port's own cable and switch while its SM was silent.
type Trace struct {
	NeedsMKey fact.Of[bool] `json:"needs_m_key"` // of the port itself, and so probably of its neighbour
	// CableSilent is true if the port's own agent answered, and the node at the far end did not.
	CableSilent bool `json:"cable_silent,omitempty"`

	// These come from the switch's forwarding table, which no SM has changed since it fell silent.
	Switch    fact.Of[Neighbour] `json:"switch,omitzero"`
	Uplinks   []Uplink           `json:"uplinks,omitempty"`
	LocalLIDs int                `json:"local_lids,omitempty"` // reached through its other ports
}

// LostLIDs counts the LIDs behind the uplinks if every one of them is dead, and is otherwise zero.
func (t Trace) LostLIDs() (lost int) {
	for _, uplink := range t.Uplinks {
		if !uplink.Dead {
			return 0
		}
		lost += uplink.LIDs
	}
	return lost
}

// An Uplink is a port of a switch by which more LIDs are reached than one adapter has.
type Uplink struct {
	Port uint8 `json:"port"`
	LIDs int   `json:"lids"`
	Dead bool  `json:"dead,omitempty"` // known to be down, or to pass nothing
}

// An Access is all that a sweep must know of the port from which it starts.
type Access struct {
	Device    string  `json:"device"`
	SMI       string  `json:"smi,omitempty"` // the device of a planarized port's other half
	Number    uint8   `json:"number"`        // by which directed routes leave
	GUID      ib.GUID `json:"guid"`
	PKeyIndex uint16  `json:"pkey_index"`
}
