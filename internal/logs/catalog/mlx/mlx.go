package mlx

import (
	"slices"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// CommandName captures a firmware command of mlx4 or mthca.
const CommandName = `([A-Z2]+_[A-Z2_]+)`

// Common holds what the drivers word alike, and what the kernel says of them.
var Common = catalog.Layer{
	Name: "mlx4, mlx5 and mthca", Project: "Linux", Class: catalog.Driver, Topic: logs.RDMA,
	Keywords: []string{"Mellanox", "mlxfw"},
	Prefix: `\bmlx4_en: (?P<subject>[a-zA-Z][\w.-]*\d\w*):|\bmlx[45]_(?:core|en|ib)(?::? ` + catalog.PCIAddress + `(?: [\w.-]+)?| (?P<subject>[\w.-]+))?:|<mlx4_ib>|` +
		`\bib_mthca:? ?(?:` + catalog.PCIAddress + `)?:|^mlx(?:[45]_\w+\.\w+|5_vdpa|5_vfio_pci|fw)(?: \S+)?:`,
	ExamplePrefix: "mlx4_core 0000:03:00.0: ",
	Preserve:      `\baborting\b|\bLSO\b`, Phrases: commandNames,
	Entries: slices.Concat(startup, events),
}

var rdmaDeviceFailed = catalog.AtSeverity(finding.Critical, catalog.OperationFailed)

var startup = []catalog.Entry{
	{
		Role:    catalog.Restart,
		Pattern: `^Initializing ` + catalog.PCIAddress,
		Source:  InMlx4 + "main.c",
		Example: "mlx4_core: Initializing 0000:03:00.0",
	},
	{
		Role: catalog.Context, // healthy hosts log these
		Pattern: `can't (?:disable|override BIOS) ASPM|couldn't set 64-bit (?:consistent )?PCI DMA mask|MSI-X vectors available|No PCI(?:-X| Express) capability|pci_enable_msix failed|` +
			`available PCIe bandwidth`,
		Source:  "drivers/pci/pcie/aspm.c",
		Example: "can't disable ASPM; OS doesn't have ASPM control",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage,
		Pattern: `VPD access failed|invalid (?:\w+ )?VPD tag|failed VPD read`,
		Source:  "drivers/pci/vpd.c",
		Example: "VPD access failed.  This is likely a firmware bug on this device.  Contact the card vendor for a firmware update",
		Why:     "A program such as lspci -vv read the card's part and serial numbers, and did not get them. Traffic does not depend on that.",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.LinkLimited,
		Pattern: `PCIe link width is x(\d{1,2}), device supports x(\d{1,2})|PCIe BW is different than|PCIe link speed is ([\d.]+)GT/s, device supports ([\d.]+)GT/s`,
		Source:  InMlx5 + "uar.c",
		Example: "PCIe link width is x4, device supports x8",
		Classify: func(m catalog.Match) *catalog.Outcome {
			switch {
			case m.Decimal(1) < m.Decimal(2):
				return catalog.LinkLimited
			case m.Groups[3] != m.Groups[4]:
				return catalog.OlderSlot
			}
			return nil
		},
	},
	{
		Role: catalog.Ends, Outcome: rdmaDeviceFailed,
		Pattern: `probe (?:of mlx[45]_core|with driver mlx[45]_ib)\.(?:rdma|ib|multiport)\S* failed with error`,
		Source:  "drivers/base/dd.c",
		Example: "mlx5_ib.rdma: probe of mlx5_core.rdma.0 failed with error -12",
		Title:   catalog.NoDeviceTitle, Why: catalog.NoDeviceWhy,
		Causes: catalog.Because(catalog.OldFirmware, catalog.DriverBug, catalog.LowMemory),
	},
	{
		Role: catalog.Ends, Outcome: catalog.OperationFailed,
		Pattern: `probe (?:of|with driver) mlx[45]_\w+\.\S+ failed with error`,
		Source:  "drivers/base/dd.c",
		Example: "mlx5_core.eth: probe of mlx5_core.eth.0 failed with error -12",
		Title:   "the card started, but its Ethernet interface or a subfunction did not",
		Why:     "That one is missing, and the rest of the card works.",
		Causes:  catalog.Because(catalog.EarlierCommand, catalog.ManyQueues, catalog.DriverBug),
	},
	{
		Role: catalog.Ends, Outcome: catalog.ProbeFailed,
		Pattern: `probe (?:of|with driver) \S+ failed with error ` + catalog.ErrnoNumber,
		Source:  "drivers/base/dd.c",
		Example: "mlx4_core: probe of 0000:03:00.0 failed with error -5",
		Causes:  ProbeCauses,
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Missing (?:UAR|DCS|registers BAR)|(?:Couldn't get|Cannot obtain) PCI resources|Cannot request \w+ region|error requesting BARs|bigger than PCI resource 2|` +
			`Cannot enable PCI device|Failed mapping initialization segment|Couldn't map (?:\w+ )+(?:register|region)`,
		Source:  InMlx4 + "main.c",
		Example: "Missing UAR, aborting",
		Decode:  catalog.Means("a range of the card's registers (a PCI BAR) is missing or unusable"),
		Causes:  catalog.Because(catalog.MissingBAR, catalog.DroppedOffBus),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed to obtain HW semaphore|PCI device did not come back after reset|Couldn't (?:save|restore|access) HCA|Failed to reset HCA`,
		Source:  InMlx4 + "reset.c",
		Example: "PCI device did not come back after reset, aborting",
		Decode:  catalog.Means("the driver could not reset the card"),
		Causes:  catalog.Because(catalog.NeedsPowerCycle, catalog.BadSlot),
	},
	{
		Outcome:  catalog.OperationFailed,
		Pattern:  `NOP command failed to generate (?:MSI-X )?interrupt|Trying again with(?:out)? MSI-X|interrupt routing problem`,
		Source:   InMlx4 + "main.c",
		Example:  "NOP command failed to generate interrupt (IRQ 217), aborting",
		Classify: FatalIfAborting(catalog.OperationFailed),
		Title:    "the card's MSI-X interrupts do not arrive",
		Why:      "The driver falls back to one shared interrupt, which is slow, and which a virtual function does not have.",
		Decode:   catalog.Means("the driver's test interrupt never arrived"),
		Causes:   catalog.Because(catalog.LostInterrupts),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Profile requires .* won't fit`,
		Source:  InMlx4 + "profile.c",
		Example: "Profile requires 0x1000000000 bytes; won't fit in 0x800000000 bytes of context memory",
		Causes:  catalog.Because(catalog.LargeParameters, catalog.TablesTooLarge),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed to map MCG context memory`,
		Source:  InMlx4 + "main.c",
		Example: "Failed to map MCG context memory, aborting",
		Decode:  catalog.Means("the card did not get the host memory for its table of multicast groups"),
		Causes:  catalog.Because(catalog.LargeSteering, catalog.LowMemory, catalog.BlockedDMA),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed to map \w+ context memory|Couldn't allocate (?:FW area|aux memory)`,
		Source:  InMlx4 + "main.c",
		Example: "Failed to map MTT context memory, aborting",
		Decode:  catalog.Means("the card did not get the host memory in which it keeps its tables (ICM)"),
		Causes:  catalog.Because(catalog.LowMemory, catalog.LargeParameters, catalog.BlockedDMA),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Can't set (?:consistent )?PCI DMA mask|Failed setting DMA capabilities`,
		Source:  InMlx4 + "main.c",
		Example: "Can't set PCI DMA mask, aborting",
		Decode:  catalog.Means("the kernel offers the card no way to reach host memory"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `HCA minimum page size of \d+ bigger|HCA has \d+ ports, but we only support`,
		Source:  InMlx4 + "main.c",
		Example: "HCA minimum page size of 8192 bigger than kernel PAGE_SIZE of 4096, aborting",
		Decode:  catalog.Means("the card's description of itself is not one that the driver can use"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.WrongFirmware),
	},
	{
		Outcome: catalog.CommandFailed, Classify: FatalIfAborting(catalog.CommandFailed),
		Pattern: `^(?:xxx )?` + CommandName + ` (?:command |for \w+ EQ \d+ )?failed(?:,? \(?` + catalog.ErrnoNumber + `)?|^` + CommandName + ` (?:command )?return(?:s|ed) ` + catalog.ErrnoNumber,
		Source:  InMlx4 + "eq.c",
		Example: "SW2HW_EQ failed (-5)",
		Decode:  func(m catalog.Match) string { return "that is " + CommandNamed(m.Groups[1]+m.Groups[3]).String() },
		Causes: func(m catalog.Match) []finding.Cause {
			errno := syscall.Errno(m.Decimal(2) + m.Decimal(4))
			if failed := CommandNamed(m.Groups[1] + m.Groups[3]); errno != 0 {
				return CommandCauses(failed, errno, m)
			} else if NeedsDMA(failed) {
				return []finding.Cause{catalog.BlockedDMA, catalog.BadPCIeSetting, catalog.WrongFirmware}
			}
			return nil
		},
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `[,.] aborting\.?(?: \(|$)`,
		Source:  InMlx4 + "main.c",
		Example: "Failed to initialize event queue table, aborting",
	},
	{
		Outcome: catalog.BadParameter,
		Pattern: `(?i)(?:invalid|illegal) .*module parameter|bad log_mtts_per_seg`,
		Source:  InMlx5 + "main.c",
		Example: "mlx5_core: WARNING: Invalid module parameter prof_sel 9, valid range 0-3, changing back to default(2)",
	},
}

// Directories of the kernel's source.
const (
	InMlx4   = "drivers/net/ethernet/mellanox/mlx4/"
	InMlx4IB = "drivers/infiniband/hw/mlx4/"
	InMlx5   = "drivers/net/ethernet/mellanox/mlx5/core/"
	InMlx5IB = "drivers/infiniband/hw/mlx5/"
	InMthca  = "drivers/infiniband/hw/mthca/"
)
