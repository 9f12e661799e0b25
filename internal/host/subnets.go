package host

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// SMSets returns the subnets that the chosen adapters have queried, and those of their ports that
// are known to have no SM. In a snapshot, a port that was not chosen may have queried them.
func (f *Facts) SMSets(chosen []Adapter) []subnet.SMSet {
	var views []subnet.SMView
	for _, a := range f.Adapters() {
		for _, port := range a.Ports {
			probe, _ := port.Subnet.Probe.Get()
			queried := probe.Info.Known() || subnet.Unanswered(probe.Info) || port.Subnet.Discovery.Known()
			if queried || a.Role == DataRole && port.InfiniBand() && port.Unconfigured() {
				views = append(views, subnet.SMView{Port: port.Name, Probe: port.Subnet.Probe, Discovery: port.Subnet.Discovery})
			}
		}
	}
	var subnets []subnet.SMSet
	for _, s := range subnet.SMSets(views) {
		s.Ports = slices.DeleteFunc(s.Ports, func(port string) bool { return !HasPort(chosen, port) })
		if len(s.Ports) > 0 {
			subnets = append(subnets, s)
		}
	}
	return subnets
}

// HasPort reports whether one of the adapters has a port of this name.
func HasPort(adapters []Adapter, name string) bool {
	return slices.ContainsFunc(adapters, func(a Adapter) bool {
		return slices.ContainsFunc(a.Ports, func(p Port) bool { return p.Name == name })
	})
}
