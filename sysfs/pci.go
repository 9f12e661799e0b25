package sysfs

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
)

const pciDevices = "bus/pci/devices"

// PCIBus lists every PCI function, in order of address. The chipset's are most of a server's, so it leaves out their vendors,
// and most of their classes.
func (f FS) PCIBus() ([]hw.PCIIdentity, error) {
	names, err := f.at(pciDevices).List()
	bus := make([]hw.PCIIdentity, 0, len(names))
	slotStart, readAll := 0, f.mayBeGuest()
	for _, name := range names {
		address, err := hw.ParsePCIAddress(name)
		if err != nil {
			continue
		}
		if len(bus) > 0 && address.Slot() != bus[slotStart].Address.Slot() {
			slotStart = len(bus)
		}
		id := hw.PCIIdentity{Address: address}
		if readAll || !isChipsetSlot(bus[slotStart:]) {
			id.Class = f.class(address)
			if !id.Class.Or(0).Chipset() || len(bus) == 0 { // the first shows whether a copy has vendors at all
				id.Vendor = f.vendor(address)
			}
		}
		bus = append(bus, id)
	}
	return bus, err
}

// isChipsetSlot judges a slot by its first functions, since all of them are on one chip.
// It takes two, because a hypervisor that hides itself can put an HCA in the slot of its watchdog.
func isChipsetSlot(functions []hw.PCIIdentity) bool {
	return len(functions) >= 2 && functions[0].Class.Or(0).Chipset() && functions[1].Class.Or(0).Chipset()
}

// mayBeGuest reports whether a hypervisor may have put unrelated functions in one slot. Only an x86 CPU shows that none has.
func (f FS) mayBeGuest() bool {
	const hypervisor = ",009F" // X86_FEATURE_HYPERVISOR
	cpu, err := f.at("devices/system/cpu/modalias").text()
	return err == nil && (!strings.HasPrefix(cpu, "cpu:type:x86") || strings.Contains(cpu, hypervisor))
}

func (f FS) functionDir(address hw.PCIAddress) Path { return f.at(pciDevices, string(address)) }

func (f FS) identity(address hw.PCIAddress) hw.PCIIdentity {
	return hw.PCIIdentity{Address: address, Vendor: f.vendor(address), Class: f.class(address)}
}

func (f FS) vendor(address hw.PCIAddress) fact.Of[uint16] {
	return read(f.functionDir(address).At("vendor"), hw.ParseNumber[uint16])
}

func (f FS) class(address hw.PCIAddress) fact.Of[hw.PCIClass] {
	return read(f.functionDir(address).At("class"), hw.ParseNumber[hw.PCIClass])
}

// Function reads one PCI function, without accessing the hardware.
func (f FS) Function(address hw.PCIAddress) hw.Function {
	dir := f.functionDir(address)
	entries, err := dir.List()
	function := hw.Function{
		PCIIdentity: f.identity(address),
		DeviceID:    read(dir.At("device"), hw.ParseNumber[uint16]),
		Revision:    read(dir.At("revision"), hw.ParseNumber[uint8]),
		Driver:      driverOf(dir),
		Path:        bridgesAbove(dir),
		NUMANode:    read(dir.At("numa_node"), hw.ParseNumber[uint16]), // -1, for unknown, does not parse
		HasNet:      slices.Contains(entries, "net"),
	}
	if slices.Contains(entries, "iommu_group") {
		function.IOMMUTranslates = read(dir.At("iommu_group/type"), func(domain string) (bool, error) { return strings.HasPrefix(domain, "DMA"), nil })
	}
	if at := slices.IndexFunc(entries, isAuxiliaryRDMA); at >= 0 {
		function.HasAuxiliaryRDMA, function.AuxiliaryRDMA = true, entries[at]
		if driver := driverOf(dir.At(entries[at])); driver.Known() || driver.Lacks(fact.Absent) {
			function.RDMABound = fact.Known(driver.Known())
		}
	}
	if err != nil { // a missing driver link then proves nothing
		function.Driver = fact.Missing[string](fact.Gap{Reason: fact.NotCaptured, Detail: err.Error()})
	}
	parent, err := dir.At("physfn").linkName()
	parentAddress, parseErr := hw.ParsePCIAddress(parent)
	function.Parent = fact.From(parentAddress, cmp.Or(err, parseErr))
	return function
}

// The names of the auxiliary devices that mlx5_core creates for mlx5_ib, without their numbers.
const (
	auxiliaryRDMA      = "mlx5_core.rdma."
	auxiliarySwitchdev = "mlx5_core.rdma-rep."
)

func isAuxiliaryRDMA(name string) bool {
	return strings.HasPrefix(name, auxiliaryRDMA) || strings.HasPrefix(name, auxiliarySwitchdev)
}

func bridgesAbove(function Path) []hw.PCIAddress {
	resolved, _ := function.resolve() // a dangling link still names them
	addresses := addressesIn(resolved.path)
	if len(addresses) < 2 {
		return nil
	}
	return addresses[:len(addresses)-1]
}

func addressesIn(path string) (addresses []hw.PCIAddress) {
	for element := range strings.SplitSeq(path, "/") {
		if address, err := hw.ParsePCIAddress(element); err == nil {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// driverOf prefers the link, which dangles in most copies but still has the
// name, and falls back on uevent for copies made without links.
func driverOf(function Path) fact.Of[string] {
	name, err := function.At("driver").linkName()
	if err != nil {
		uevent, _ := function.At("uevent").text()
		for line := range strings.Lines(uevent) {
			if name, found := strings.CutPrefix(line, "DRIVER="); found {
				return fact.Known(strings.TrimSpace(name))
			}
		}
	}
	return fact.From(name, err)
}

// Temperatures reads an adapter's sensors. Only mlx5 has any, and only on recent kernels.
func (f FS) Temperatures(address hw.PCIAddress) ([]hw.Temperature, error) {
	hwmon := f.functionDir(address).At("hwmon")
	monitors, err := hwmon.List()
	var readings []hw.Temperature
	for _, monitor := range monitors {
		files, _ := hwmon.At(monitor).List() // an unreadable one has no sensors
		for _, file := range files {
			sensor, isInput := strings.CutSuffix(file, "_input")
			if !isInput || !strings.HasPrefix(sensor, "temp") {
				continue
			}
			attribute := func(name string) Path { return hwmon.At(monitor, sensor+"_"+name) }
			if celsius, ok := read(attribute("input"), parseMillidegrees).Get(); ok {
				label := read(attribute("label"), verbatim[string]).Or(sensor)
				limit := read(attribute("crit"), parseMillidegrees).Or(0)
				readings = append(readings, hw.Temperature{Sensor: label, Celsius: celsius, Limit: limit})
			}
		}
	}
	return readings, err
}

func parseMillidegrees(s string) (float64, error) {
	n, err := strconv.ParseInt(s, 10, 32)
	return float64(n) / 1000, err
}
