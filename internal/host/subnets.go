package host

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
)

// Subnets returns the subnets that the chosen adapters have asked, and those of their ports that
// are known to have no manager. In a snapshot, a port that was not chosen may have asked for them.
func (f *Facts) Subnets(chosen []Adapter) []discover.Subnet {
	var views []discover.View
	for _, a := range f.Adapters() {
		for _, port := range a.Ports {
			probe, _ := port.Uplink.Probe.Get()
			asked := probe.Manager.Known() || discover.Silent(probe.Manager) || port.Uplink.Survey.Known()
			if asked || a.Role == Principal && port.InfiniBand() && port.Unconfigured() {
				views = append(views, discover.View{Port: port.Name, Followed: port.Uplink.Probe, Survey: port.Uplink.Survey})
			}
		}
	}
	var subnets []discover.Subnet
	for _, s := range discover.Subnets(views) {
		if s.Ports = slices.DeleteFunc(s.Ports, func(port string) bool { return !hasPort(chosen, port) }); len(s.Ports) > 0 {
			subnets = append(subnets, s)
		}
	}
	return subnets
}

func hasPort(adapters []Adapter, name string) bool {
	return slices.ContainsFunc(adapters, func(a Adapter) bool {
		return slices.ContainsFunc(a.Ports, func(p Port) bool { return p.Name == name })
	})
}
