package sysfs

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

// markRepresentors marks all ports but the uplink of a device in switchdev mode.
func (f FS) markRepresentors(device string, ports []hw.Port) {
	if len(ports) < 2 {
		return
	}
	function := f.at(infinibandClass, device, "device")
	entries, _ := function.List() // a software device has none
	if !slices.ContainsFunc(entries, func(name string) bool { return strings.HasPrefix(name, auxiliarySwitchdev) }) {
		return
	}
	uplink := uplinkAmong(ports, uplinkIsUp(function))
	for i := range ports {
		ports[i].Representor = i != uplink
	}
}

// uplinkAmong picks the first or the last port, since drivers differ in where they put the uplink.
// The first can be the PF's own vport, which stays down.
func uplinkAmong(ports []hw.Port, uplinkIsUp bool) int {
	last := len(ports) - 1
	if uplinkIsUp && !fact.Is(ports[0].State, ib.Active) && fact.Is(ports[last].State, ib.Active) {
		return last
	}
	return 0
}

// uplinkIsUp goes by the interfaces' physical names: p0 for an uplink, and pf0vf1 for a VF's representor.
func uplinkIsUp(function Path) bool {
	net := function.At("net")
	names, _ := net.List() // without interfaces, nothing is up
	return slices.ContainsFunc(names, func(name string) bool {
		physical := read(net.At(name, "phys_port_name"), verbatim[string]).Or("")
		return strings.TrimRight(physical, "0123456789") == "p" && operState(net.At(name)) == "up"
	})
}
