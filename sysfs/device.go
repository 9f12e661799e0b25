package sysfs

import (
	"fmt"
	"strings"

	procfs "github.com/prometheus/procfs/sysfs"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

const infinibandClass = "class/infiniband"

// DeviceNames lists the RDMA devices. Without ib_core, the error matches
// [os.ErrNotExist].
func (f FS) DeviceNames() ([]string, error) {
	class := f.at(infinibandClass)
	// procfs would follow a link out of a copy, so give it a path with none.
	name, err := class.locate()
	if err != nil {
		return nil, err
	}
	sys, found := strings.CutSuffix(name, infinibandClass)
	if !found {
		return nil, fmt.Errorf("%s is a link to elsewhere", class.path)
	}
	tree, err := procfs.NewFS(sys)
	if err != nil {
		return nil, class.withPath(err)
	}
	names, err := tree.InfiniBandClassDevices()
	return names, class.withPath(err)
}

// Device reads a device's identity.
func (f FS) Device(name string) hw.Device {
	dir := f.at(infinibandClass, name)
	return hw.Device{
		Name:            name,
		Function:        functionOf(dir),
		Type:            read(dir.At("node_type"), numbered[ib.NodeType]),
		HCAType:         read(dir.At("hca_type"), verbatim[string]),
		Revision:        read(dir.At("hw_rev"), verbatim[string]),
		Firmware:        read(dir.At("fw_ver"), verbatim[string]),
		BoardID:         read(dir.At("board_id"), verbatim[string]),
		Description:     read(dir.At("node_desc"), verbatim[string]),
		NodeGUID:        read(dir.At("node_guid"), ib.ParseGUID),
		SystemImageGUID: read(dir.At("sys_image_guid"), ib.ParseGUID),
		Subfunction:     read(dir.At("device/sfnum"), verbatim[string]).Known(),
	}
}

// functionOf finds the nearest PCI function above a device. A subfunction has
// an auxiliary device in between, and a copy may have kept only one of the links.
func functionOf(device Path) fact.Of[hw.PCIAddress] {
	for _, n := range []Path{device.At("device"), device} {
		resolved, _ := n.resolve() // a dangling link still names the function
		if addresses := addressesIn(resolved.path); addresses != nil {
			return fact.Known(addresses[len(addresses)-1])
		}
	}
	return fact.Missing[hw.PCIAddress](fact.Gap{Reason: fact.Absent})
}
