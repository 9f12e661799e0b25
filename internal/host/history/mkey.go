package history

import (
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// A KeyUse says how a port's SMPs were sent when an M_Key dropped them. The key itself is never stored.
type KeyUse string

// The uses of a key. It is empty for a port whose SMPs get through.
const (
	WithKey    KeyUse = "with-key"
	WithoutKey KeyUse = "without-key"
)

func keyUseOf(site policy.Policy) KeyUse {
	if site.MKey != 0 {
		return WithKey
	}
	return WithoutKey
}

// MKeyProtectedPorts lists the ports whose SMPs would be dropped again. Each dropped SMP sends a trap to the master SM.
// They are tried again after a reboot, after --accept, and when a key is first set.
func (s *State) MKeyProtectedPorts(site policy.Policy) (ports []subnet.PortID) {
	for _, card := range s.Cards {
		for _, port := range card.Ports {
			if port.Dropped == keyUseOf(site) {
				ports = append(ports, subnet.PortID{GUID: card.GUID, Port: port.Number})
			}
		}
	}
	return ports
}

func (p *Port) observeSMPs(info host.SubnetInfo, site policy.Policy) {
	switch {
	case info.DropsSMPs():
		p.Dropped = keyUseOf(site)
	case info.Neighbour.Known():
		p.Dropped = ""
	}
}

func (s *State) retrySMPs() {
	for _, card := range s.Cards {
		for i := range card.Ports {
			card.Ports[i].Dropped = ""
		}
	}
}
