package host

import "github.com/ibdoctor/ibdoctor/internal/fabric"

// Subnets returns the subnets that these adapters have asked, and those of their
// ports that are known to have no manager.
func Subnets(chosen []Adapter) []fabric.Subnet {
	var views []fabric.View
	for _, a := range chosen {
		for _, port := range a.Ports {
			probe, _ := port.Uplink.Probe.Get()
			asked := probe.Manager.Known() || fabric.Silent(probe.Manager) || port.Uplink.Survey.Known()
			if asked || a.Role == Principal && port.InfiniBand() && port.Unconfigured() {
				views = append(views, fabric.View{Port: port.Name, Followed: port.Uplink.Probe, Survey: port.Uplink.Survey})
			}
		}
	}
	return fabric.Subnets(views)
}
