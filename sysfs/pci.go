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

// UnmarshalText keeps anything but an address, or nothing, out of a PCIAddress.
func (a *PCIAddress) UnmarshalText(text []byte) (err error) {
	if *a = ""; len(text) > 0 {
		*a, err = ParsePCIAddress(string(text))
	}
	return err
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

// OmniPath reports whether the class is that of a fabric controller, which Omni-Path cards have.
func (c PCIClass) OmniPath() bool { return c>>8 == 0x0208 }

// Ethernet reports whether the class is that of an Ethernet controller.
func (c PCIClass) Ethernet() bool { return c>>8 == 0x0200 }

// Network reports whether the class is that of any network adapter.
func (c PCIClass) Network() bool { return c>>16 == 0x02 || c.InfiniBand() }

// Accelerator reports whether the class is that of a display controller or of a processing accelerator.
func (c PCIClass) Accelerator() bool { return c>>16 == 0x03 || c>>16 == 0x12 }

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
	Revision fact.Of[uint8]      `json:"revision,omitzero"`
	Driver   fact.Of[string]     `json:"driver"`         // absent if none is bound
	Parent   fact.Of[PCIAddress] `json:"parent"`         // of a virtual function; absent in a guest
	Path     []PCIAddress        `json:"path,omitempty"` // the bridges above it, from the root down
	NUMANode fact.Of[uint16]     `json:"numa_node,omitzero"`
	HasNet   bool                `json:"has_net"`
	// HasAuxiliaryRDMA is true if mlx5_core has offered the function to mlx5_ib.
	HasAuxiliaryRDMA bool   `json:"has_auxiliary_rdma"`
	AuxiliaryRDMA    string `json:"auxiliary_rdma,omitempty"` // the name under which the kernel logs that offer
	// RDMABound says whether mlx5_ib has taken that offer. If it has not, it is not loaded or its probe failed.
	RDMABound fact.Of[bool] `json:"rdma_bound,omitzero"`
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
		Revision:    read(dir.at("revision"), number[uint8]),
		Driver:      driverOf(dir),
		Path:        bridgesAbove(dir),
		NUMANode:    read(dir.at("numa_node"), number[uint16]), // -1, for unknown, does not parse
		HasNet:      slices.Contains(entries, "net"),
	}
	if at := slices.IndexFunc(entries, isAuxiliaryRDMA); at >= 0 {
		function.HasAuxiliaryRDMA, function.AuxiliaryRDMA = true, entries[at]
		if driver := driverOf(dir.at(entries[at])); driver.Known() || driver.Lacks(fact.Absent) {
			function.RDMABound = fact.Known(driver.Known())
		}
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

// The names of the auxiliary devices through which mlx5_core offers a function to mlx5_ib, before their numbers.
const (
	auxiliaryRDMA      = "mlx5_core.rdma."
	auxiliarySwitchdev = "mlx5_core.rdma-rep."
)

func isAuxiliaryRDMA(name string) bool {
	return strings.HasPrefix(name, auxiliaryRDMA) || strings.HasPrefix(name, auxiliarySwitchdev)
}

func bridgesAbove(function node) []PCIAddress {
	resolved, _ := function.resolve() // a dangling link still names them
	addresses := addressesIn(resolved.path)
	if len(addresses) < 2 {
		return nil
	}
	return addresses[:len(addresses)-1]
}

func addressesIn(path string) (addresses []PCIAddress) {
	for element := range strings.SplitSeq(path, "/") {
		if address, err := ParsePCIAddress(element); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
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
