package sysfs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

// Ports reads a device's ports, in order. Most attributes cost firmware
// commands, so each is read once and no table is walked.
func (f FS) Ports(device string) ([]hw.Port, error) {
	names, err := f.at(infinibandClass, device, "ports").List()
	if err != nil {
		return nil, err
	}
	ports := []hw.Port{}
	for _, name := range names {
		if n, err := hw.ParseNumber[uint8](name); err == nil {
			ports = append(ports, f.port(device, n))
		}
	}
	slices.SortFunc(ports, func(a, b hw.Port) int { return int(a.Number) - int(b.Number) })
	f.markRepresentors(device, ports)
	return ports, nil
}

func (f FS) portDir(device string, port uint8) Path {
	return f.at(infinibandClass, device, "ports", strconv.Itoa(int(port)))
}

func (f FS) port(device string, n uint8) hw.Port {
	dir := f.portDir(device, n)
	port := hw.Port{
		Number:        n,
		State:         read(dir.At("state"), numbered[ib.PortState]),
		PhysicalState: read(dir.At("phys_state"), numbered[ib.PhysicalState]),
		LinkLayer:     read(dir.At("link_layer"), verbatim[ib.LinkLayer]),
		Rate:          read(dir.At("rate"), ib.ParseRate),
		LID:           read(dir.At("lid"), hw.ParseNumber[ib.LID]),
		LMC:           read(dir.At("lid_mask_count"), hw.ParseNumber[uint8]),
		SMLID:         read(dir.At("sm_lid"), hw.ParseNumber[ib.LID]),
		SMSL:          read(dir.At("sm_sl"), hw.ParseNumber[uint8]),
		Capabilities:  read(dir.At("cap_mask"), hw.ParseNumber[ib.Capabilities]),
		GUID:          portGUID(dir),
		Setting:       read(f.at(infinibandClass, device, "device/mlx4_port"+strconv.Itoa(int(n))), verbatim[string]),
	}
	if port.LinkLayer.Lacks(fact.Absent) && port.SMLID.Known() {
		// Kernels from before RoCE have no such file.
		port.LinkLayer = fact.Known(ib.InfiniBand)
	}
	port.Interface = f.interfaceOf(device, port)
	return port
}

// portGUID takes the lower half of the first GID, as there is no file for the GUID.
func portGUID(port Path) fact.Of[ib.GUID] {
	return read(port.At("gids/0"), func(s string) (ib.GUID, error) {
		gid, err := ib.ParseGID(s)
		return gid.GUID, err
	})
}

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
	// Drivers put the uplink first or last. The first port can be the PF's own vport, which stays down.
	uplink, last := 0, len(ports)-1
	if !fact.Is(ports[0].State, ib.Active) && fact.Is(ports[last].State, ib.Active) && uplinkIsUp(function) {
		uplink = last
	}
	for i := range ports {
		ports[i].Representor = i != uplink
	}
}

// uplinkIsUp checks the interfaces' physical names: p0 for an uplink, and pf0vf1 for a VF's representor.
func uplinkIsUp(function Path) bool {
	net := function.At("net")
	names, _ := net.List() // without interfaces, nothing is up
	return slices.ContainsFunc(names, func(name string) bool {
		physical := read(net.At(name, "phys_port_name"), verbatim[string]).Or("")
		return strings.TrimRight(physical, "0123456789") == "p" && operState(net.At(name)) == "up"
	})
}
