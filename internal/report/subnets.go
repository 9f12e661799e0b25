package report

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// The states of an administrator. A manager can be silent too.
const (
	Answers = "answers"
	Silent  = "silent"
)

// A Subnet is what the host can see of one subnet.
type Subnet struct {
	Port          string           `json:"port"`  // the first of Ports
	Ports         []string         `json:"ports"` // all of the host's ports that are on it
	Managers      []Manager        `json:"managers"`
	Administrator string           `json:"administrator,omitempty"` // if it was asked
	Search        *subnet.SMSearch `json:"search,omitempty"`
}

// A Manager is a subnet manager.
type Manager struct {
	LID         *ib.LID  `json:"lid,omitempty"` // it has none before any master has swept
	GUID        *ib.GUID `json:"guid,omitempty"`
	Description string   `json:"description,omitempty"`
	Priority    *uint8   `json:"priority,omitempty"`
	State       string   `json:"state"`
	Activity    *uint32  `json:"activity,omitempty"`
	Unconfirmed bool     `json:"unconfirmed,omitempty"` // State is the administrator's word, not its own
	Route       string   `json:"route,omitempty"`
}

// Subnets describes subnets and their managers.
func Subnets(subnets []subnet.SMSet) []Subnet {
	described := []Subnet{}
	for _, s := range subnets {
		entry := Subnet{Port: s.Ports[0], Ports: s.Ports, Managers: []Manager{}, Search: optional(s.Search)}
		switch {
		case s.SA.Known(), s.Listed.Known():
			entry.Administrator = Answers
		case subnet.Unanswered(s.SA):
			entry.Administrator = Silent
		}
		for _, m := range s.SMs {
			entry.Managers = append(entry.Managers, describeManager(m))
		}
		described = append(described, entry)
	}
	return described
}

func describeManager(m subnet.SM) Manager {
	manager := Manager{LID: unlessZero(m.LID), GUID: unlessZero(m.GUID), Description: m.Name(), State: Silent, Route: m.Route}
	account, known := m.LastKnown()
	if known {
		manager.Priority = &account.Priority
	}
	if known && !subnet.Unanswered(m.Info) {
		manager.State, manager.Activity, manager.Unconfirmed = account.State.String(), &account.Activity, !m.Info.Known()
	}
	return manager
}

func unlessZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
