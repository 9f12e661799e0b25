package explain

import (
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// commandName captures a firmware command of mlx4 or mthca.
const commandName = `([A-Z2]+_[A-Z2_]+)`

// anyDriver holds what the drivers word alike, and what the kernel says of them.
var anyDriver = layer{
	name: "mlx4, mlx5 and mthca", project: "Linux", kind: cardDriver,
	speaker: `\bmlx4_en: (?P<subject>[a-zA-Z][\w.-]*\d\w*):|\bmlx[45]_(?:core|en|ib)(?::? ` + pciAddress + `(?: [\w.-]+)?| (?P<subject>[\w.-]+))?:|<mlx4_ib>|` +
		`\bib_mthca:? ?(?:` + pciAddress + `)?:|^mlx(?:[45]_\w+\.\w+|5_vdpa|5_vfio_pci|fw)(?: \S+)?:`,
	prefix:  "mlx4_core 0000:03:00.0: ",
	entries: slices.Concat(anyStartup, anyEvents),
}

// otherAdapters have no entries, so that their errors are at least shown.
var otherAdapters = layer{
	name: "other adapters", kind: cardDriver,
	speaker:   `^(?:ib_qib|ib_ipath|hfi1|irdma|bnxt_re|qedr|efa):? (?:` + pciAddress + `:)?`,
	complaint: `(?i)\b(?:fail\w*|error|fatal|timed out|timeout)\b`,
}

var rdmaDeviceFailed = atSeverity(finding.Critical, operationFailed)

var anyStartup = []entry{
	{
		role:    restart,
		pattern: `^Initializing ` + pciAddress,
		source:  inMlx4 + "main.c",
		example: "mlx4_core: Initializing 0000:03:00.0",
	},
	{
		role: aside, // healthy hosts log these
		pattern: `can't (?:disable|override BIOS) ASPM|couldn't set 64-bit (?:consistent )?PCI DMA mask|MSI-X vectors available|No PCI(?:-X| Express) capability|pci_enable_msix failed|` +
			`available PCIe bandwidth`,
		source:  "drivers/pci/pcie/aspm.c",
		example: "can't disable ASPM; OS doesn't have ASPM control",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `VPD access failed|invalid (?:\w+ )?VPD tag|failed VPD read`,
		source:  "drivers/pci/vpd.c",
		example: "VPD access failed.  This is likely a firmware bug on this device.  Contact the card vendor for a firmware update",
		why:     "A program such as lspci -vv read the card's part and serial numbers, and did not get them. Traffic does not depend on that.",
	},
	{
		role: harmless, outcome: linkLimited,
		pattern: `PCIe link width is x(\d{1,2}), device supports x(\d{1,2})|PCIe BW is different than|PCIe link speed is ([\d.]+)GT/s, device supports ([\d.]+)GT/s`,
		source:  inMlx5 + "uar.c",
		example: "PCIe link width is x4, device supports x8",
		judge: func(m match) *finding.Kind {
			switch {
			case m.decimal(1) < m.decimal(2):
				return linkLimited
			case m.groups[3] != m.groups[4]:
				return olderSlot
			}
			return nil
		},
	},
	{
		role: finale, outcome: rdmaDeviceFailed,
		pattern: `probe (?:of mlx[45]_core|with driver mlx[45]_ib)\.(?:rdma|ib|multiport)\S* failed with error`,
		source:  "drivers/base/dd.c",
		example: "mlx5_ib.rdma: probe of mlx5_core.rdma.0 failed with error -12",
		title:   noDevice, why: noDeviceMeans,
		causes: because(oldFirmware, driverBug, lowMemory),
	},
	{
		role: finale, outcome: operationFailed,
		pattern: `probe (?:of|with driver) mlx[45]_\w+\.\S+ failed with error`,
		source:  "drivers/base/dd.c",
		example: "mlx5_core.eth: probe of mlx5_core.eth.0 failed with error -12",
		title:   "the card started, but its Ethernet interface or a subfunction did not",
		why:     "That one is missing, and the rest of the card works.",
		causes:  because(earlierCommand, manyQueues, driverBug),
	},
	{
		role: finale, outcome: ProbeFailed,
		pattern: `probe (?:of|with driver) \S+ failed with error ` + errnoNumber,
		source:  "drivers/base/dd.c",
		example: "mlx4_core: probe of 0000:03:00.0 failed with error -5",
		causes:  probeCauses,
	},
	{
		outcome: ProbeFailed,
		pattern: `Missing (?:UAR|DCS|registers BAR)|(?:Couldn't get|Cannot obtain) PCI resources|Cannot request \w+ region|error requesting BARs|bigger than PCI resource 2|` +
			`Cannot enable PCI device|Failed mapping initialization segment|Couldn't map (?:\w+ )+(?:register|region)`,
		source:  inMlx4 + "main.c",
		example: "Missing UAR, aborting",
		decode:  says("a range of the card's registers (a PCI BAR) is missing or unusable"),
		causes:  because(missingBAR, offTheBus),
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed to obtain HW semaphore|PCI device did not come back after reset|Couldn't (?:save|restore|access) HCA|Failed to reset HCA`,
		source:  inMlx4 + "reset.c",
		example: "PCI device did not come back after reset, aborting",
		decode:  says("the driver could not reset the card"),
		causes:  because(needsPowerCycle, badSlot),
	},
	{
		outcome: operationFailed,
		pattern: `NOP command failed to generate (?:MSI-X )?interrupt|Trying again with(?:out)? MSI-X|interrupt routing problem`,
		source:  inMlx4 + "main.c",
		example: "NOP command failed to generate interrupt (IRQ 217), aborting",
		judge: func(m match) *finding.Kind {
			if strings.Contains(m.body, "aborting") {
				return ProbeFailed
			}
			return operationFailed
		},
		title:  "the card's MSI-X interrupts do not arrive",
		why:    "The driver falls back to one shared interrupt, which is slow, and which a virtual function does not have.",
		decode: says("the driver's test interrupt never arrived"),
		causes: because(lostInterrupts),
	},
	{
		outcome: ProbeFailed,
		pattern: `Profile requires .* won't fit`,
		source:  inMlx4 + "profile.c",
		example: "Profile requires 0x1000000000 bytes; won't fit in 0x800000000 bytes of context memory",
		causes:  because(largeParameters, tooLarge),
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed to map MCG context memory`,
		source:  inMlx4 + "main.c",
		example: "Failed to map MCG context memory, aborting",
		decode:  says("the card did not get the host memory for its table of multicast groups"),
		causes:  because(largeSteering, lowMemory, blockedDMA),
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed to map \w+ context memory|Couldn't allocate (?:FW area|aux memory)`,
		source:  inMlx4 + "main.c",
		example: "Failed to map MTT context memory, aborting",
		decode:  says("the card did not get the host memory in which it keeps its tables (ICM)"),
		causes:  because(lowMemory, largeParameters, blockedDMA),
	},
	{
		outcome: ProbeFailed,
		pattern: `Can't set (?:consistent )?PCI DMA mask|Failed setting DMA capabilities`,
		source:  inMlx4 + "main.c",
		example: "Can't set PCI DMA mask, aborting",
		decode:  says("the kernel offers the card no way to reach host memory"),
		causes:  because(blockedDMA, driverBug),
	},
	{
		outcome: ProbeFailed,
		pattern: `HCA minimum page size of \d+ bigger|HCA has \d+ ports, but we only support`,
		source:  inMlx4 + "main.c",
		example: "HCA minimum page size of 8192 bigger than kernel PAGE_SIZE of 4096, aborting",
		decode:  says("the card's description of itself is not one that the driver can use"),
		causes:  because(blockedDMA, wrongFirmware),
	},
	{
		outcome: commandFailed, judge: fatalIfAborting,
		pattern: `^(?:xxx )?` + commandName + ` (?:command |for \w+ EQ \d+ )?failed(?:,? \(?` + errnoNumber + `)?|^` + commandName + ` (?:command )?return(?:s|ed) ` + errnoNumber,
		source:  inMlx4 + "eq.c",
		example: "SW2HW_EQ failed (-5)",
		decode:  func(m match) string { return "that is " + mlx4Named(m.groups[1]+m.groups[3]).String() },
		causes: func(m match) []finding.Cause {
			errno := syscall.Errno(m.decimal(2) + m.decimal(4))
			if failed := mlx4Named(m.groups[1] + m.groups[3]); errno != 0 {
				return commandCauses(failed, errno, m)
			} else if needsDMA(failed) {
				return []finding.Cause{blockedDMA, badPCIeSetting, wrongFirmware}
			}
			return nil
		},
	},
	{
		outcome: ProbeFailed,
		pattern: `[,.] aborting\.?(?: \(|$)`,
		source:  inMlx4 + "main.c",
		example: "Failed to initialize event queue table, aborting",
	},
	{
		outcome: badParameter,
		pattern: `(?i)(?:invalid|illegal) .*module parameter|bad log_mtts_per_seg`,
		source:  inMlx5 + "main.c",
		example: "mlx5_core: WARNING: Invalid module parameter prof_sel 9, valid range 0-3, changing back to default(2)",
	},
}

func fatalIfAborting(m match) *finding.Kind {
	if strings.Contains(m.body, "aborting") {
		return ProbeFailed
	}
	return commandFailed
}

// probeCauses goes by the errno in group 1, for when no earlier message has said more.
func probeCauses(m match) []finding.Cause {
	switch syscall.Errno(m.decimal(1)) {
	case syscall.ENOMEM:
		return []finding.Cause{tooLarge, blockedDMA, driverBug}
	case syscall.ENOSPC:
		return []finding.Cause{fewVectors, driverBug}
	case syscall.ETIMEDOUT, syscall.EBUSY, syscall.EAGAIN:
		return []finding.Cause{needsPowerCycle, blockedDMA, oldFirmware}
	case syscall.EINVAL, syscall.ENOENT, syscall.EOPNOTSUPP:
		return []finding.Cause{driverBug, oldFirmware, needsPowerCycle}
	default:
		return nil
	}
}
