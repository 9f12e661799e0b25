package explain

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

var iommuFault = register(finding.Kind{
	ID: "iommu-fault", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the IOMMU blocked the card's access to memory",
	Why:    "The card used an address that the kernel had not mapped for it. The data is lost, and the queue or command that needed it fails.",
	Causes: []finding.Cause{strictIOMMU, driverBug, blockedPeerDMA},
})

var (
	strictIOMMU = cause("The IOMMU refuses the card's DMA: its tables, from the BIOS or the hypervisor, do not cover what the card uses.",
		finding.Do("Boot with iommu=pt. If that ends the faults, keep it in the boot loader's configuration, and update the BIOS and the kernel."))
	reservedRegion = cause("The BIOS reserves memory for the slot (an RMRR), so the card cannot be given to a guest.",
		finding.Do("Update the BIOS, or have the server's vendor exclude the slot."))
)

var iommu = layer{
	name: "IOMMU", project: "Linux", kind: platform,
	entries: []entry{
		{
			outcome: iommuFault, unmistakable: true, decisive: true, learn: isStalled,
			pattern: `INTR-REMAP\]?:? Request device \[+(?P<device>[0-9a-f:.x]+)\]`,
			source:  "drivers/iommu/intel/dmar.c",
			example: "DMAR: [INTR-REMAP] Request device [3b:00.0] fault index 0x2f [fault reason 0x26] Blocked an interrupt request due to source-id verification failure",
			title:   "the IOMMU blocked the card's interrupt",
			why:     "Whatever waits for it times out.",
			causes:  because(lostInterrupts, strictIOMMU),
		},
		{
			outcome: iommuFault, unmistakable: true, decisive: true, learn: isStalled,
			pattern: `\[DMA (?:Read|Write)[^\]]*\] Request device \[(?P<device>[0-9a-f:.x]+)\](?:.*fault reason (?:0x)?([0-9a-f]{2})\])?`,
			source:  "drivers/iommu/intel/dmar.c",
			example: "DMAR: [DMA Read NO_PASID] Request device [3b:00.0] fault addr 0xffbf4000 [fault reason 0x06] PTE Read access is not set",
			decode: func(m match) string {
				const unknown, unmapped = "the IOMMU has no entry for this device at all", "the address is not mapped for the device, or no longer"
				return map[string]string{"01": unknown, "02": unknown, "03": unknown, "05": unmapped, "06": unmapped}[m.groups[2]]
			},
			causes: because(strictIOMMU, driverBug, blockedPeerDMA),
		},
		{
			outcome: iommuFault, unmistakable: true, decisive: true, learn: isStalled,
			pattern: `Event logged \[(IO_PAGE_FAULT|ILLEGAL_DEV_TABLE_ENTRY|INVALID_DEVICE_REQUEST|IOTLB_INV_TIMEOUT)(?: device=(?P<device>[0-9a-f:.]+))?`,
			source:  "drivers/iommu/amd/iommu.c",
			example: "mlx5_core 0000:3b:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0021 address=0xfe7f4000 flags=0x0020]",
			causes:  because(strictIOMMU, driverBug, blockedPeerDMA),
		},
		{
			outcome: iommuFault, unmistakable: true, decisive: true,
			pattern: `arm-smmu.*: (?:event 0x([0-9a-f]{2}) received|Unhandled context fault|Blocked unknown Stream ID|Unexpected global fault)`,
			source:  "drivers/iommu/arm/arm-smmu-v3/arm-smmu-v3.c",
			example: "arm-smmu-v3 arm-smmu-v3.1.auto: event 0x10 received:",
			decode: func(m match) string {
				return cmp.Or(map[int]string{ // EVT_ID_* in arm-smmu-v3.h
					0x10: "a translation fault", 0x11: "an address size fault", 0x12: "an access fault", 0x13: "a permission fault",
				}[m.hex(1)], "a fault") + " of a device that the IOMMU knows only by its stream id"
			},
			causes: because(strictIOMMU, driverBug),
		},
		{
			outcome: iommuFault, unmistakable: true, decisive: true, onlyOfAdapters: true,
			pattern: `Failed to add to iommu group`,
			source:  "drivers/iommu/iommu.c",
			example: "mlx5_core 0000:3b:00.0: Failed to add to iommu group 52: -16",
			title:   "the kernel could not put the card under the IOMMU",
			why:     "Its driver then gets no memory for DMA.",
			causes:  because(driverBug, strictIOMMU),
		},
		{
			outcome: iommuFault, unmistakable: true, onlyOfAdapters: true,
			pattern: `ineligible for IOMMU domain attach`,
			source:  "drivers/iommu/intel/iommu.c",
			example: "mlx5_core 0000:3b:00.0: DMAR: Device is ineligible for IOMMU domain attach due to platform RMRR requirement.  Contact your platform vendor.",
			title:   "the card cannot be passed through to a guest",
			why:     "The guest fails to start.",
			causes:  because(reservedRegion),
		},
		{
			outcome: resourcesExhausted, unmistakable: true, decisive: true, onlyOfAdapters: true,
			pattern: `swiotlb buffer is full`,
			source:  "kernel/dma/swiotlb.c",
			example: "mlx5_core 0000:3b:00.0: swiotlb buffer is full (sz: 4096 bytes), total 32768 (slots), used 32768 (slots)",
			title:   cannotMap, causes: because(noMappings),
		},
	},
}
