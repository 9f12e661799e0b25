package report

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// A Subnet is what the host can see of one subnet.
type Subnet struct {
	Port     string    `json:"port"`  // the first of Ports
	Ports    []string  `json:"ports"` // all of the host's ports that follow this manager
	Managers []Manager `json:"managers"`
}

// A Manager is a subnet manager.
type Manager struct {
	LID         ib.LID   `json:"lid"`
	GUID        *ib.GUID `json:"guid,omitempty"`
	Description string   `json:"description,omitempty"`
	Priority    *uint8   `json:"priority,omitempty"`
	State       string   `json:"state"`
	Activity    *uint32  `json:"activity,omitempty"`
}

// Subnets lists the subnets that were asked, and those known to have no manager.
// Only a GUID shows that two ports share one: separate fabrics reuse LIDs and prefixes.
func Subnets(chosen []host.Adapter) []Subnet {
	subnets := []Subnet{}
	for _, a := range chosen {
		for _, port := range a.Ports {
			subnet := Subnet{Port: port.Name, Ports: []string{port.Name}, Managers: []Manager{}}
			manager, asked := describeManager(port)
			known := slices.IndexFunc(subnets, func(s Subnet) bool { return slices.ContainsFunc(s.Managers, manager.is) })
			switch {
			case known >= 0:
				subnets[known].Ports = append(subnets[known].Ports, port.Name)
			case asked:
				subnet.Managers = append(subnet.Managers, manager)
				subnets = append(subnets, subnet)
			case port.InfiniBand() && port.Unconfigured():
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets
}

func (m Manager) is(other Manager) bool {
	return m.GUID != nil && other.GUID != nil && *m.GUID == *other.GUID
}

// describeManager reports false if the question never left the host.
func describeManager(port host.Port) (Manager, bool) {
	probe, _ := port.Uplink.Probe.Get()
	manager := Manager{LID: probe.LID, Description: probe.Description.Or(""), State: "silent"}
	info, answered := probe.Manager.Get()
	if answered {
		manager.GUID, manager.Priority, manager.Activity = &info.GUID, &info.Priority, &info.Activity
		manager.State = info.State.String()
	}
	return manager, answered || probe.Manager.Lacks(fact.TimedOut) || probe.Manager.Lacks(fact.Absent)
}
