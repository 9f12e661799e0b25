package sysfs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
)

const pciDevices = "bus/pci/devices"

// A PCIAddress names a PCI function in full, as in 0000:03:00.0.
type PCIAddress string

var pciAddress = regexp.MustCompile(`^([0-9a-f]{4,8}:)?[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`)

// ParsePCIAddress also accepts lspci's short form, 03:00.0.
func ParsePCIAddress(s string) (PCIAddress, error) {
	lower := strings.ToLower(s)
	match := pciAddress.FindStringSubmatch(lower)
	switch {
	case match == nil:
		return "", fmt.Errorf("%q is not a PCI address", s)
	case match[1] == "":
		return PCIAddress("0000:" + lower), nil
	default:
		return PCIAddress(lower), nil
	}
}

// Slot is the address without its function number. The functions of one card share it.
func (a PCIAddress) Slot() string {
	slot, _, _ := strings.Cut(string(a), ".")
	return slot
}

// A PCIClass is the 24-bit class code of a function.
type PCIClass uint32

// InfiniBand reports whether the class is either of the two that mean InfiniBand.
func (c PCIClass) InfiniBand() bool { return c>>8 == 0x0207 || c>>8 == 0x0c06 }

// Ethernet reports whether the class is that of an Ethernet controller.
func (c PCIClass) Ethernet() bool { return c>>8 == 0x0200 }

// Network reports whether the class is that of any network adapter.
func (c PCIClass) Network() bool { return c>>16 == 0x02 || c.InfiniBand() }

// PCIIdentity is enough to tell whether a function is of interest.
type PCIIdentity struct {
	Address PCIAddress        `json:"address"`
	Vendor  fact.Of[uint16]   `json:"vendor"`
	Class   fact.Of[PCIClass] `json:"class"`
}

// A Function is a PCI function and what the kernel has made of it.
type Function struct {
	PCIIdentity
	DeviceID fact.Of[uint16]     `json:"device_id"`
	Driver   fact.Of[string]     `json:"driver"` // absent if none is bound
	Parent   fact.Of[PCIAddress] `json:"parent"` // of a virtual function; absent in a guest
	HasNet   bool                `json:"has_net"`
	// HasAuxiliaryRDMA is true if mlx5 has offered the function to its RDMA
	// driver. Under Socket Direct that yields no device of the function's own.
	HasAuxiliaryRDMA bool `json:"has_auxiliary_rdma"`
}

// PCIBus lists every PCI function, in order of address.
func (f FS) PCIBus() ([]PCIIdentity, error) {
	names, err := f.at(pciDevices).list()
	var bus []PCIIdentity
	for _, name := range names {
		if address, err := ParsePCIAddress(name); err == nil {
			bus = append(bus, f.identity(address))
		}
	}
	return bus, err
}

func (f FS) functionDir(address PCIAddress) node { return f.at(pciDevices, string(address)) }

func (f FS) identity(address PCIAddress) PCIIdentity {
	dir := f.functionDir(address)
	return PCIIdentity{address, read(dir.at("vendor"), number[uint16]), read(dir.at("class"), number[PCIClass])}
}

// Function reads one PCI function, without touching the card.
func (f FS) Function(address PCIAddress) Function {
	dir := f.functionDir(address)
	entries, err := dir.list()
	function := Function{
		PCIIdentity: f.identity(address),
		DeviceID:    read(dir.at("device"), number[uint16]),
		Driver:      driverOf(dir),
		HasNet:      slices.Contains(entries, "net"),
		HasAuxiliaryRDMA: slices.ContainsFunc(entries, func(name string) bool {
			return strings.HasPrefix(name, "mlx5_core.rdma.")
		}),
	}
	if err != nil { // and so the lack of a driver link means nothing
		function.Driver = fact.Missing[string](fact.Gap{Reason: fact.NotCaptured, Detail: err.Error()})
	}
	parent, err := dir.at("physfn").linkName()
	if err == nil {
		function.Parent = fact.From(ParsePCIAddress(parent))
	} else {
		function.Parent = fact.Missing[PCIAddress](fact.GapOf(err))
	}
	return function
}

// driverOf prefers the link, which dangles in most copies but still has the
// name, and falls back on uevent for copies made without links.
func driverOf(function node) fact.Of[string] {
	name, err := function.at("driver").linkName()
	if err != nil {
		uevent, _ := function.at("uevent").text()
		for line := range strings.Lines(uevent) {
			if name, found := strings.CutPrefix(line, "DRIVER="); found {
				return fact.Known(strings.TrimSpace(name))
			}
		}
	}
	return fact.From(name, err)
}
