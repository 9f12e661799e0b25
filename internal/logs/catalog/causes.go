package catalog

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	QueryFirmware      = "sudo mstflint -d PCI_ADDRESS query"
	QueryConfiguration = "sudo mstconfig -d PCI_ADDRESS query"
	moduleOptions      = "modprobe -c | grep -E '^options (mlx|ib_)'"
)

// What a change interrupts, and how it is made to outlast a reboot.
const (
	ModuleOptionApplies = "An option goes in a file in /etc/modprobe.d, and applies once the driver is reloaded, which interrupts all traffic on its cards."
	FewerVFsInterrupt   = "Changing their number removes them all first, which interrupts every guest that has one."
	keepBootOption      = "To keep it, add it to the kernel's command line in the boot loader's configuration."
)

func LoadModule(name string) finding.Step {
	return finding.Run("Load it; this interrupts nothing. To load it at each boot, name it in a file in /etc/modules-load.d.", "sudo modprobe "+name)
}

// The causes that messages share. Each test tells its cause from the others.
var (
	WrongFirmware = Cause("Firmware built for another board, or a bad flash.",
		finding.Run("Compare the PSID on the flash with the one that the vendor lists for the card's part number. "+
			"ConnectX and ConnectX-2 need an mstflint older than 4.21.", QueryFirmware))
	OldFirmware = Cause("The firmware is too old for what was asked of it.",
		finding.Run("Compare its version with the latest for this PSID, and update the firmware.", QueryFirmware))
	FirmwareBug = Cause("A bug in the firmware.",
		finding.Run("If there is newer firmware for this PSID, see whether it ends the errors.", QueryFirmware))
	DamagedFlash = Cause("The firmware on the flash is damaged.",
		finding.Run("Verify it, and burn the image for this PSID if that fails.", "sudo mstflint -d PCI_ADDRESS verify"))
	NeedsPowerCycle = Cause("The card is stuck, as after a crash, or after a firmware burn with no reboot.",
		finding.Do("Power-cycle the host; a warm reboot may not reset the card."))
	DPUNotBooted = Cause("On a BlueField: the card's own Arm system has not booted, and the host's side waits for it.",
		finding.Do("Look at its console, through rshim or its BMC. Install its system anew, which erases what is on it, or put the card in NIC mode."))
	FaultyHCA = Cause("The card itself is faulty.",
		finding.Do("If the error follows it to another host, and stays after a firmware update, replace it."))

	DriverBug = Cause("A bug or regression in this kernel's driver.",
		finding.Do("Boot another kernel, such as the last one that worked."))
	TablesTooLarge = Cause("The driver sized its tables for this many CPUs or this much RAM, and ran out of memory or of the card's MTT quota.",
		finding.Do("Boot with nr_cpus=8, then with mem=64G. If either helps, a newer kernel is the cure."))
	OutOfResources = Cause("Applications hold all that the card has of this resource.",
		finding.Run("See what is in use.", "rdma resource show"))

	BlockedDMA = Cause("The card cannot reach host memory: the IOMMU blocks its DMA, as is common with passthrough.",
		finding.Run("Look for IOMMU faults, on the hypervisor if there is one.", "sudo dmesg | grep -iE 'DMAR|AMD-Vi|iommu|smmu'"))
	BadPCIeSetting = Cause("The BIOS set the PCIe link up wrongly, such as its payload size or read completion boundary.",
		finding.Run("Compare RCB and MaxPayload with the port above the card, and update the BIOS.", "sudo lspci -vv -s PCI_ADDRESS"))
	BadSlot = Cause("PCIe errors from the slot, a riser or the BIOS cut the card off.",
		finding.Run("Look for them at the same moment; if there are any, reseat the card and update the BIOS.",
			"sudo dmesg | grep -E 'AER|PCIe Bus Error|EEH'"))
	DroppedOffBus = Cause("The card has dropped off the PCIe bus: a bad slot or riser, a loss of power, or it was reset or removed under its driver.",
		finding.Run("If it is missing or reads as rev ff, look for PCIe errors at that moment, reseat it and power-cycle the host.", "lspci -s PCI_ADDRESS"))
	MissingBAR = Cause("The kernel or the BIOS gave the card no address range (BAR).",
		finding.Run("If a region is missing or unassigned, boot with pci=realloc=off, or else pci=realloc, and turn on above-4G decoding. "+keepBootOption,
			"sudo lspci -vv -s PCI_ADDRESS"))
	LostInterrupts = Cause("The card's interrupts are not delivered: the BIOS, a bridge or the hypervisor routes them wrongly.",
		finding.Do("Load mlx4_core or ib_mthca with msi_x=0. If that helps, update the BIOS. "+ModuleOptionApplies))

	Overheating = Cause("Too little airflow over the card.",
		finding.Do("Check the fans and the card's heat sink. In a desktop case, point a fan at it."))
	BadCable = Cause("The cable or module is broken, or is not one that this card supports.",
		finding.Do("Reseat it, then try a cable that works elsewhere."))
	flappingLink = Cause("The cable, a module or the switch's port is failing.",
		finding.Do("Read the switch's log for the same moments, then swap the cable."))
	reconfigured = Cause("Something restarts the interface or the switch's port.",
		finding.Do("Look in the journal for the network service at the same moments."))
	NotVPI = Cause("The board, or its OEM firmware, is InfiniBand-only or Ethernet-only, not VPI.",
		finding.Run("Look up what the card's PSID supports.", QueryFirmware))
)

// Of a card that runs short, or is asked for too much.
var (
	LowMemory = Cause("The host is short of memory, or of large contiguous blocks of it.",
		finding.Run("Look for failed allocations at the same moment. Raising vm.min_free_kbytes keeps more in reserve; a file in /etc/sysctl.d sets it at each boot.", "sudo dmesg | grep -E 'allocation failure|oom-kill'"))
	NoDMAAddresses = Cause("The kernel has run out of DMA addresses: in the IOMMU, or in its bounce buffer (swiotlb).",
		finding.Do("Boot with iommu=pt. In an encrypted or Xen guest, raise swiotlb= instead. "+keepBootOption))
	SmallTables = Cause("The driver's table for this resource is set too small for the load.",
		finding.Run("Compare the parameters with the defaults, and raise the one that applies, such as log_mtts_per_seg. "+ModuleOptionApplies, moduleOptions))
	LargeParameters = Cause("The module's parameters ask for larger tables than the card or the host can hold.",
		finding.Run("Remove its log_num_* and log_mtts_per_seg options from /etc/modprobe.d and reload it, which interrupts all traffic on its cards.", moduleOptions))
	WrongParameter = Cause("An option in modprobe.d or on the kernel's command line is wrong, or is meant for another version of the driver.",
		finding.Run("Compare the options with those that modinfo -p lists, and rebuild the initramfs after a change.", moduleOptions))
	ManyQueues = Cause("The interface has more or larger queues than there is memory or interrupts for.",
		finding.Do("Lower them with ethtool -L and -G, which interrupts the interface's traffic for a moment. To keep that, put it in the interface's configuration."))
	FewVectors = Cause("The host has no interrupt vectors left for this many functions and CPUs.",
		finding.Do("See that x2APIC and interrupt remapping are on in the BIOS, and enable fewer queues or virtual functions. "+FewerVFsInterrupt))
	DelayedInterrupts = Cause("A CPU was too busy to take the card's interrupt, or the interrupt was lost on its way.",
		finding.Run("Look for stalls at the same moment.", "sudo dmesg | grep -iE 'soft lockup|rcu.*stall|No irq handler'"))
	SmallBAR = Cause("The firmware's settings make the card's doorbell range too small.",
		finding.Run("Look at the BAR's size among them.", QueryConfiguration))
	ShortQueue = Cause("The program made its completion queue too short, or stopped polling it.",
		finding.Do("Find the program that failed at that moment, and raise the depth of its queues."))
	BeyondLimits = Cause("The program asked for a larger queue, or another kind, than this card offers.",
		finding.Run("Compare its settings with the card's limits.", "ibv_devinfo -v"))
	UnsupportedFeature = Cause("The card does not support it in its present mode, such as on a virtual function or on bonded ports (LAG).",
		finding.Do("Find the program or setting that asks for it at that moment. Try that on a plain physical function, or turn the feature off."))
	EarlierCommand = Cause("A firmware command failed just before, and this is its consequence.",
		finding.Run("Look for the first error of the card, in the whole log.", "sudo ibdoctor explain"))
	SecurityPolicy = Cause("SELinux's policy does not let this context manage the subnet or use the partition.",
		finding.Run("If there is a denial, update or extend the policy. setenforce 0 confirms it, but leaves the whole host unprotected until setenforce 1.", "sudo ausearch -m avc | grep infiniband"))
	LargeSteering = Cause("The multicast table is large: flow steering or the parameter log_num_mgm_entry_size sets its size.",
		finding.Run("Load mlx4_core with log_num_mgm_entry_size=10, which turns device-managed flow steering off. "+ModuleOptionApplies, moduleOptions))
)

// Of SR-IOV.
var (
	SRIOVOffInFirmware = Cause("The firmware has SR-IOV turned off, or allows fewer virtual functions.",
		finding.Run("Look at SRIOV_EN and NUM_OF_VFS. A change needs a power cycle.", QueryConfiguration))
	SRIOVOffInBIOS = Cause("The BIOS left no address space or bus numbers for the virtual functions.",
		finding.Do("Turn on SR-IOV, ARI and above-4G decoding in the BIOS, or boot with pci=realloc. "+keepBootOption))
	PrivilegedRequest = Cause("A tool, a subnet manager or a setting asks for more than this function is allowed.",
		finding.Do("Run it on the physical function, or on another host."))
)

// Causes that the fabric tools or the drivers share with other layers.
var (
	PoorSignal = Cause("A poor signal on the link: the card is badly seated, or the slot or a riser is marginal at this speed.",
		finding.Do("Reseat the card, then try another slot. If a lower PCIe generation in the BIOS ends the errors, it is the signal."))
	PowerSaving = Cause("The link's power saving (ASPM) does not work with this board.",
		finding.Do("Boot with pcie_aspm=off, and see whether the errors end. "+keepBootOption))
	StrictIOMMU = Cause("The IOMMU refuses the card's DMA: its tables, from the BIOS or the hypervisor, do not cover what the card uses.",
		finding.Do("Boot with iommu=pt. If that ends the faults, keep it in the boot loader's configuration, and update the BIOS and the kernel."))
	SecondSM = Cause("Another program on this port, such as a second OpenSM, already handles these requests.",
		finding.Run("See who holds the management devices.", "sudo fuser -v /dev/infiniband/umad* /dev/infiniband/issm*"))
	OutsidePartition = Cause("A port is missing from a partition, or has only limited membership.",
		finding.Run("Compare this on both hosts with partitions.conf.", "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*"))
	StalledFabric = Cause("The fabric gives the port no credits to send: a link is congested or failing, or the routing has a loop.",
		finding.Run("Look for PortXmitWait and PortXmitDiscards that grow, here and on the switches.", "sudo ibqueryerrors"))
	PeerRefuses = Cause("The peer's software refused the connection: the two ends differ in version or settings, or it does not admit this client.",
		finding.Do("The peer's log for the same moment gives its reason."))
)

// Causes of a VF's failure.
var (
	OlderPFDriver = Cause("The hypervisor's driver is older than this guest's, and refuses what the virtual function asks.",
		finding.Do("Compare the two driver versions, and read the hypervisor's kernel log."))
	PFFailed = Cause("The physical function failed or was reset under this virtual function.",
		finding.Do("Read the hypervisor's kernel log for the same minute."))
)
