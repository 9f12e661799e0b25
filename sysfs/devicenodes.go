package sysfs

import (
	"errors"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
)

// A DeviceNode is a character device that the kernel offers for an RDMA device.
type DeviceNode struct {
	Path   string // such as /dev/infiniband/umad0; a container may lack it
	Device string
	Port   uint8 // zero for a verbs node, which serves them all
}

// UmadNodes lists the umad devices. Without ib_umad, the error matches [os.ErrNotExist].
func (f FS) UmadNodes() ([]DeviceNode, error) { return f.nodes("infiniband_mad", "umad") }

// VerbsNodes lists the uverbs devices. Without ib_uverbs, the error matches [os.ErrNotExist].
func (f FS) VerbsNodes() ([]DeviceNode, error) { return f.nodes("infiniband_verbs", "uverbs") }

// SMIHalf finds the umad device that carries subnet management for a planarized
// (XDR) port, whose own capabilities say that it carries none. That half has the
// same GUID and a port for each plane, of which the one in the highest state is returned.
func (f FS) SMIHalf(guid ib.GUID) (DeviceNode, error) {
	nodes, err := f.UmadNodes()
	if err != nil {
		return DeviceNode{}, err
	}
	var best DeviceNode
	var bestState ib.PortState
	for _, node := range nodes {
		dir := f.portDir(node.Device, node.Port)
		if !fact.Is(portGUID(dir), guid) {
			continue
		}
		capabilities, known := read(dir.At("cap_mask"), hw.ParseNumber[ib.Capabilities]).Get()
		if state := read(dir.At("state"), numbered[ib.PortState]).Or(0); known && capabilities.CarriesSMPs() && state > bestState {
			best, bestState = node, state
		}
	}
	if bestState == 0 {
		return DeviceNode{}, errors.New("the port may not send SMPs, and it has no SMI device to send them through")
	}
	return best, nil
}

func (f FS) nodes(class, prefix string) ([]DeviceNode, error) {
	dir := f.at("class", class)
	names, err := dir.List()
	var nodes []DeviceNode
	for _, name := range names {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if device, ok := read(dir.At(name, "ibdev"), verbatim[string]).Get(); ok {
			nodes = append(nodes, DeviceNode{"/dev/infiniband/" + name, device, read(dir.At(name, "port"), hw.ParseNumber[uint8]).Or(0)})
		}
	}
	return nodes, err
}
