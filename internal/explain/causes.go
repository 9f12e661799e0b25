package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

func cause(text string, test finding.Step) finding.Cause {
	return finding.Cause{Text: text, Test: test}
}

const queryFirmware = "sudo mstflint -d PCI_ADDRESS query"

// The causes that messages share. Each test tells its cause from the others.
var (
	wrongFirmware = cause("Firmware built for another board, or a bad flash.",
		finding.Run("Compare the PSID on the flash with the one that the vendor lists for the card's part number. "+
			"ConnectX and ConnectX-2 need an mstflint older than 4.21.", queryFirmware))
	oldFirmware = cause("The firmware is too old for what was asked of it.",
		finding.Run("Compare its version with the latest for this PSID, and update the firmware.", queryFirmware))
	firmwareBug = cause("A bug in the firmware.",
		finding.Run("If there is newer firmware for this PSID, see whether it ends the errors.", queryFirmware))
	damagedFlash = cause("The firmware on the flash is damaged.",
		finding.Run("Verify it, and burn the image for this PSID if that fails.", "sudo mstflint -d PCI_ADDRESS verify"))
	needsPowerCycle = cause("The card is stuck, as after a crash, or after a firmware burn with no reboot.",
		finding.Do("Power-cycle the host; a warm reboot may not reset the card."))

	driverBug = cause("A bug or regression in this kernel's driver.",
		finding.Do("Boot another kernel, such as the last one that worked."))
	tooLarge = cause("The driver sized its tables for this many CPUs or this much RAM, and ran out of memory or of the card's MTT quota.",
		finding.Do("Boot with nr_cpus=8, then with mem=64G. If either helps, a newer kernel is the cure."))
	outOfResources = cause("Applications hold all that the card has of this resource.",
		finding.Run("See what is in use.", "rdma resource show"))
	olderHost = cause("The hypervisor's driver is older than this guest's, and refuses what the virtual function asks.",
		finding.Do("Compare the two driver versions, and read the hypervisor's kernel log."))
	silentHost = cause("The physical function failed or was reset under this virtual function.",
		finding.Do("Read the hypervisor's kernel log for the same minute."))

	blockedDMA = cause("The card cannot reach host memory: the IOMMU blocks its DMA, as is common with passthrough.",
		finding.Run("Look for IOMMU faults, on the hypervisor if there is one.", "sudo dmesg | grep -iE 'DMAR|AMD-Vi|iommu|smmu'"))
	badPCIeSetting = cause("The BIOS set the PCIe link up wrongly, such as its read completion boundary.",
		finding.Run("Compare RCB and MaxPayload with the port above the card, and update the BIOS.", "sudo lspci -vv -s PCI_ADDRESS"))
	badSlot = cause("PCIe errors from the slot, a riser or the BIOS cut the card off.",
		finding.Run("Look for them at the same moment; if there are any, reseat the card and update the BIOS.",
			"sudo dmesg | grep -E 'AER|PCIe Bus Error|EEH'"))
	missingBAR = cause("The kernel or the BIOS gave the card no address range (BAR).",
		finding.Run("If a region is missing or unassigned, boot with pci=realloc=off, or else pci=realloc, and turn on above-4G decoding.",
			"sudo lspci -vv -s PCI_ADDRESS"))
	lostInterrupts = cause("The card's interrupts are not delivered: the BIOS, a bridge or the hypervisor routes them wrongly.",
		finding.Do("Load the driver with msi_x=0. If that helps, update the BIOS."))

	overheating = cause("Too little airflow over the card.",
		finding.Do("Check the fans and the card's heat sink. In a desktop case, point a fan at it."))
	badCable = cause("The cable or module is broken, or is not one that this card supports.",
		finding.Do("Reseat it, then try a cable that works elsewhere."))
	hungryModule = cause("The module draws more power than the port or the slot provides.",
		finding.Do("Try a copper cable. If that works, update the firmware, or use a module of lower power."))
	notVPI = cause("The board, or its OEM firmware, is InfiniBand-only or Ethernet-only, not VPI.",
		finding.Run("Look up what the card's PSID supports.", queryFirmware))
)
