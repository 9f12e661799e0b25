package sysfs

import (
	"path/filepath"
	"strings"

	procfs "github.com/prometheus/procfs/sysfs"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

func (f FS) interfaceOf(device string, port hw.Port) fact.Of[hw.Interface] {
	if fact.Is(port.LinkLayer, ib.Ethernet) {
		// Only the GID table names bonds and the parents of software devices.
		name, ok := read(f.portDir(device, port.Number).At("gid_attrs/ndevs/0"), verbatim[string]).Get()
		if ok && !strings.Contains(name, "/") {
			return fact.Known(f.bondOrInterface(name))
		}
	}
	net := f.at(infinibandClass, device, "device/net")
	names, err := net.List()
	if err != nil {
		return fact.Missing[hw.Interface](fact.GapOf(err))
	}
	for _, name := range names {
		dir := net.At(name)
		// Old kernels count ports in dev_id, and newer ones in dev_port.
		index := max(read(dir.At("dev_port"), hw.ParseNumber[uint8]).Or(0), read(dir.At("dev_id"), hw.ParseNumber[uint8]).Or(0))
		isChild := read(dir.At("parent"), verbatim[string]).Known() // an IPoIB partition
		if index+1 == port.Number && !isChild {
			return fact.Known(hw.Interface{Name: name, State: operState(dir)})
		}
	}
	return fact.Missing[hw.Interface](fact.Gap{Reason: fact.Absent})
}

func (f FS) bondOrInterface(name string) hw.Interface {
	dir := f.at("class/net", name)
	iface := hw.Interface{Name: name, State: operState(dir)}
	members, _ := dir.At("bonding/slaves").text() // absent for all but a bond
	for member := range strings.FieldsSeq(members) {
		iface.Members = append(iface.Members, hw.Interface{Name: member, State: operState(f.at("class/net", filepath.Base(member)))})
	}
	return iface
}

// operState reads the one attribute: NetClassByIface would also read the
// speed, which is a firmware command under the kernel's network lock.
func operState(dir Path) string {
	name, err := dir.At("operstate").locate()
	var iface procfs.NetClassIface
	if err != nil || procfs.ParseNetClassAttribute(filepath.Dir(name), filepath.Base(name), &iface) != nil {
		return ""
	}
	state, _, _ := strings.Cut(iface.OperState, "\n")
	return state
}
