package explain

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	inAER = "drivers/pci/pcie/aer.c"
	// aerSource is a PCI address, or in old kernels a requester id.
	aerSource = `(?:id=)?(?P<device>` + pciAddress + `|[0-9a-f]{4}\b)`
	// A link may correct an error now and then. So many in a row mean that it is marginal.
	manyCorrected = 50
)

// pcie is what the kernel says of the bus, about adapters and other devices alike.
var pcie = layer{
	name: "PCIe", project: "Linux", kind: platform,
	entries: []entry{
		{
			role: trigger, outcome: correctedError, floodsAt: manyCorrected, unmistakable: true, learn: corrected(true),
			pattern: `\bCorrect(?:ed|able) error (?:message )?received(?: from|:) ` + aerSource,
			source:  inAER,
			example: "pcieport 0000:3a:00.0: AER: Multiple Correctable error message received from 0000:3b:00.0",
		},
		{
			outcome: busError, unmistakable: true, learn: corrected(false),
			pattern: `Uncorrect(?:ed|able) \((?:Non-)?Fatal\) error (?:message )?received(?: from|:) ` + aerSource,
			source:  inAER,
			example: "pcieport 0000:3a:00.0: AER: Uncorrectable (Fatal) error message received from 0000:3b:00.0",
		},
		{
			outcome: correctedError, floodsAt: manyCorrected, unmistakable: true, learn: corrected(true),
			pattern: `PCI[eE] Bus Error: severity=Correct`,
			source:  inAER,
			example: "mlx5_core 0000:3b:00.0: PCIe Bus Error: severity=Corrected, type=Physical Layer, (Receiver ID)",
		},
		{
			outcome: busError, unmistakable: true, learn: corrected(false),
			pattern: `PCI[eE] Bus Error: severity=Uncorrect`,
			source:  inAER,
			example: "mlx5_core 0000:3b:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)",
		},
		{
			outcome: busError, unmistakable: true, decisive: true, judge: bySeverity,
			pattern: `error status/mask=([0-9a-f]{8})/([0-9a-f]{8})`,
			source:  inAER,
			example: "mlx5_core 0000:3b:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)\n" +
				"mlx5_core 0000:3b:00.0:   device [15b3:101b] error status/mask=00044000/00010000",
			decode: func(m match) string { return describeBits(aerBitsIn(m.hex(1)&^m.hex(2), m.corrected.Or(false))) },
			causes: func(m match) []finding.Cause {
				return causesOfBits(aerBitsIn(m.hex(1)&^m.hex(2), m.corrected.Or(false)))
			},
		},
		{
			outcome: busError, unmistakable: true, decisive: true, floodsAt: manyCorrected,
			pattern: `: \[ ?(\d{1,2})\] ([A-Z].*)`,
			source:  inAER,
			example: "mlx5_core 0000:3b:00.0:    [14] CmpltTO                (First)",
			judge: func(m match) *finding.Kind {
				switch bits := aerBitNamed(m); {
				case bits == nil:
					return bySeverity(m)
				case bits[0].corrected:
					return correctedError
				}
				return busError
			},
			decode: func(m match) string { return describeBits(aerBitNamed(m)) },
			causes: func(m match) []finding.Cause { return causesOfBits(aerBitNamed(m)) },
		},
		{
			role: aside, unmistakable: true, // the rest of a report
			pattern: `TLP Header: |aer_(?:status|layer|uncor_severity)|Error of this Agent|Port link has been reset|device recovery successful|` +
				`error containment capabilities|found no error details for|can't find device of ID`,
			source:  inAER,
			example: "mlx5_core 0000:3b:00.0: AER:   TLP Header: 40000001 0000000f 90028090 00000000",
		},
		{
			outcome: busError, unmistakable: true,
			pattern: `AER: [Dd]evice recovery failed|can't recover \(|subordinate device reset failed`,
			source:  "drivers/pci/pcie/err.c",
			example: "mlx5_core 0000:3b:00.0: AER: device recovery failed",
			decode:  says("the device stays unusable until it is reset or the host reboots"),
		},
		{
			outcome: busError, unmistakable: true, learn: corrected(false),
			pattern: `containment event, status:`,
			source:  "drivers/pci/pcie/dpc.c",
			example: "pcieport 0000:3a:00.0: DPC: containment event, status:0x1f01 source:0x0000",
			decode:  says("the port cut its link off, to keep an error from spreading"),
		},
		{
			role: aside, unmistakable: true,
			pattern: `\[Hardware Error\]: event severity: (\w+)`,
			source:  "drivers/firmware/efi/cper.c",
			example: "{1}[Hardware Error]: event severity: corrected",
			learn:   func(m match, e *evidence) { e.firmwareCorrected = m.groups[1] == "corrected" || m.groups[1] == "info" },
		},
		{
			outcome: busError, unmistakable: true, floodsAt: manyCorrected,
			pattern: `\[Hardware Error\]: +device_id: ` + pciAddress,
			source:  "drivers/firmware/efi/cper.c",
			example: "{1}[Hardware Error]:   device_id: 0000:3b:00.0",
			decode:  says("the BIOS reported a PCIe error of this device"),
			judge: func(m match) *finding.Kind {
				if m.firmwareCorrected {
					return correctedError
				}
				return busError
			},
		},
		{
			role:    detail,
			pattern: `\[Hardware Error\]: +aer_(un)?cor_status: ` + hexNumber + `, aer_\w+_mask: ` + hexNumber,
			source:  "drivers/firmware/efi/cper.c",
			example: "{1}[Hardware Error]:   device_id: 0000:3b:00.0\n{1}[Hardware Error]:   aer_uncor_status: 0x00004000, aer_uncor_mask: 0x00100000",
			decode:  func(m match) string { return describeBits(aerBitsIn(m.hex(2)&^m.hex(3), m.groups[1] == "")) },
		},
		{
			outcome: busError, unmistakable: true, decisive: true, learn: isStalled,
			pattern: `EEH: (?:Detected PCI bus error|Frozen PHB\S+ detected|Recovering PHB|Unable to recover)|NMI: PCI system error`,
			source:  "arch/powerpc/kernel/eeh_driver.c",
			example: "EEH: Frozen PHB#3-PE#fd detected",
			decode:  says("the platform met an error on the PCI bus"),
			causes:  because(badSlot),
		},
		{
			outcome: busError, unmistakable: true, decisive: true, onlyOfAdapters: true, learn: isStalled,
			pattern: `pciehp:? .*Slot\(\S+\): (?:Link Down|Card not present)|to D0, device inaccessible|D3cold to D0 \(config space inaccessible|not ready \d+ms after .*giving up`,
			source:  "drivers/pci/pci.c",
			example: "mlx5_core 0000:3b:00.0: Unable to change power state from D3cold to D0, device inaccessible",
			title:   "the card dropped off the PCIe link",
			why:     "Its registers read as all ones until the link is back and the card has been reset.",
			causes:  because(offTheBus, needsPowerCycle),
		},
		{
			role: harmless, outcome: linkLimited, unmistakable: true, onlyOfAdapters: true,
			pattern: `(\d{1,4})\.\d+ Gb/s available PCIe bandwidth, limited by ([\d.]+) GT/s (?:PCIe )?x(\d{1,2}) link at (` + pciAddress +
				`) \(capable of (\d{1,4})\.\d+ Gb/s with ([\d.]+) GT/s (?:PCIe )?x(\d{1,2})`,
			source:  "drivers/pci/pci.c",
			example: "mlx5_core 0000:3b:00.0: 31.504 Gb/s available PCIe bandwidth, limited by 8.0 GT/s PCIe x4 link at 0000:3a:00.0 (capable of 126.016 Gb/s with 8.0 GT/s PCIe x16 link)",
			decode:  decodeBandwidth,
			judge: func(m match) *finding.Kind {
				// A slot that is one generation older halves it, and is a common design. A guest's links are fiction.
				if lanesLost := m.decimal(3) < m.decimal(7); !m.guest && (lanesLost || m.decimal(1)*5 < m.decimal(5)*2) {
					return linkLimited
				}
				return olderSlot
			},
		},
		{
			outcome: noAddressSpace, unmistakable: true, decisive: true, onlyOfAdapters: true,
			pattern: `: BAR [0-5]: (?:no space for|failed to assign|can't (?:assign|allocate|reserve)) \[?mem|: BAR [0-5] \[mem .*\]: (?:can't assign|failed to assign)|` +
				`can't enable device: BAR|(?:assigned|claimed); can't enable device`,
			source:  "drivers/pci/setup-res.c",
			example: "mlx5_core 0000:3b:00.0: BAR 0 [mem size 0x02000000 64bit pref]: can't assign; no space",
			causes:  because(missingBAR),
		},
		{
			outcome: noRoomForVFs, unmistakable: true, onlyOfAdapters: true,
			pattern: `: BAR (?:[7-9]|1[0-2]): (?:no space for|failed to assign) \[mem|: VF BAR \d \[mem .*\]: (?:can't|failed to) assign`,
			source:  "drivers/pci/setup-res.c",
			example: "mlx5_core 0000:3b:00.0: VF BAR 0 [mem size 0x01000000 64bit pref]: can't assign; no space",
		},
		{
			outcome: sriovFailed, unmistakable: true, decisive: true, onlyOfAdapters: true,
			pattern: `not enough MMIO resources for SR-IOV|VFs \(bus \w+ out of range|SR-IOV: (?:bus number out of range|IOV BARS not allocated)`,
			source:  "drivers/pci/iov.c",
			example: "mlx5_core 0000:3b:00.0: not enough MMIO resources for SR-IOV",
			causes:  because(sriovOffInBIOS),
		},
	},
}

var noRoomForVFs = variant(sriovFailed, finding.Kind{
	Severity: finding.Note,
	Title:    "there is no address space for the card's virtual functions",
	Why:      "That is harmless unless they are to be enabled. The kernel may also have found room later in the boot.",
	Causes:   []finding.Cause{sriovOffInBIOS},
})

// corrected notes which of its two registers the next lines of a report are about.
func corrected(is bool) func(match, *evidence) {
	return func(_ match, e *evidence) { e.corrected, e.stalled = fact.Known(is), e.stalled || !is }
}

func bySeverity(m match) *finding.Kind {
	switch is, known := m.corrected.Get(); {
	case !known:
		return nil
	case is:
		return correctedError
	}
	return busError
}

func decodeBandwidth(m match) string {
	var losses []string
	if m.decimal(3) < m.decimal(7) {
		losses = append(losses, fmt.Sprintf("the link has %s of the card's %s lanes", m.groups[3], m.groups[7]))
	}
	if speed, best := strings.TrimSuffix(m.groups[2], ".0"), strings.TrimSuffix(m.groups[6], ".0"); speed != best {
		losses = append(losses, fmt.Sprintf("it runs an older PCIe generation, at %s GT/s of %s", speed, best))
	}
	return strings.Join(losses, "; ")
}
