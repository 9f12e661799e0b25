package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// SweepingPorts returns the ports from which a sweep can start, Active ones first. If there is none, the result says why.
func SweepingPorts(facts *host.Facts, chosen []host.Adapter) ([]host.Port, finding.Result) {
	p := newPass(Site{}, facts, chosen)
	var active, others []host.Port
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		switch gap, blocked := p.whyNoMADs(finding.CheckFabric, a, port); {
		case !port.InfiniBand() || !port.HasLink():
		case blocked:
			p.LeaveOpen(gap, a.PortSubject(port))
		case !port.Subnet.Access.Known():
			p.Skip(finding.CheckFabric, a.PortSubject(port), "the port could not be read in time", seeStatus)
		case port.Active():
			active = append(active, port)
		default:
			others = append(others, port)
		}
	})(p)
	ports := slices.Concat(active, others)
	switch {
	case facts.TimedOut:
		p.Skip(finding.CheckFabric, finding.Subject{}, "some of this host's adapters could not be read in time", seeStatus)
	case len(ports) == 0 && len(p.NotChecked) == 0:
		p.listNoSubnet()
	}
	for i := range p.NotChecked {
		p.NotChecked[i].ID = finding.CheckFabric
	}
	return ports, p.Result
}
