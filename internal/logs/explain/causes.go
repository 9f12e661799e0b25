package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

func cause(text string, test finding.Step) finding.Cause {
	return finding.Cause{Text: text, Test: test}
}

const (
	queryFirmware      = "sudo mstflint -d PCI_ADDRESS query"
	queryConfiguration = "sudo mstconfig -d PCI_ADDRESS query"
	moduleOptions      = "modprobe -c | grep -E '^options (mlx|ib_)'"
)

// What a change interrupts, and how it is made to outlast a reboot.
const (
	moduleOptionApplies = "An option goes in a file in /etc/modprobe.d, and applies once the driver is reloaded, which interrupts all traffic on its cards."
	fewerVFsInterrupt   = "Changing their number removes them all first, which interrupts every guest that has one."
	keepBootOption      = "To keep it, add it to the kernel's command line in the boot loader's configuration."
)

func loadModule(name string) finding.Step {
	return finding.Run("Load it; this interrupts nothing. To load it at each boot, name it in a file in /etc/modules-load.d.", "sudo modprobe "+name)
}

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
	noLiveReset = cause("This platform, or another function or host on the card, does not allow a reset while it runs.",
		finding.Do("Power-cycle the host instead."))
	silentDPU = cause("On a BlueField: the card's own Arm system has not booted, and the host's side waits for it.",
		finding.Do("Look at its console, through rshim or its BMC. Install its system anew, which erases what is on it, or put the card in NIC mode."))
	faultyCard = cause("The card itself is faulty.",
		finding.Do("If the error follows it to another host, and stays after a firmware update, replace it."))
	blankAddresses = cause("The firmware was burnt with blank GUIDs and MAC addresses.",
		finding.Run("If they are missing, set those on the card's label with mstflint's command sg. That writes to the flash, and applies after a reboot.", queryFirmware))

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
	badPCIeSetting = cause("The BIOS set the PCIe link up wrongly, such as its payload size or read completion boundary.",
		finding.Run("Compare RCB and MaxPayload with the port above the card, and update the BIOS.", "sudo lspci -vv -s PCI_ADDRESS"))
	badSlot = cause("PCIe errors from the slot, a riser or the BIOS cut the card off.",
		finding.Run("Look for them at the same moment; if there are any, reseat the card and update the BIOS.",
			"sudo dmesg | grep -E 'AER|PCIe Bus Error|EEH'"))
	offTheBus = cause("The card has dropped off the PCIe bus: a bad slot or riser, a loss of power, or it was reset or removed under its driver.",
		finding.Run("If it is missing or reads as rev ff, look for PCIe errors at that moment, reseat it and power-cycle the host.", "lspci -s PCI_ADDRESS"))
	missingBAR = cause("The kernel or the BIOS gave the card no address range (BAR).",
		finding.Run("If a region is missing or unassigned, boot with pci=realloc=off, or else pci=realloc, and turn on above-4G decoding. "+keepBootOption,
			"sudo lspci -vv -s PCI_ADDRESS"))
	lostInterrupts = cause("The card's interrupts are not delivered: the BIOS, a bridge or the hypervisor routes them wrongly.",
		finding.Do("Load mlx4_core or ib_mthca with msi_x=0. If that helps, update the BIOS. "+moduleOptionApplies))

	overheating = cause("Too little airflow over the card.",
		finding.Do("Check the fans and the card's heat sink. In a desktop case, point a fan at it."))
	badCable = cause("The cable or module is broken, or is not one that this card supports.",
		finding.Do("Reseat it, then try a cable that works elsewhere."))
	hungryModule = cause("The module draws more power than the port or the slot provides.",
		finding.Do("Try a copper cable. If that works, update the firmware, or use a module of lower power."))
	hotModule = cause("An optical module or active cable, which makes heat of its own, sits in the host's exhaust.",
		finding.Do("Read its temperature with ethtool -m or mstlink -m, under load. A passive copper cable makes none."))
	foreignModule = cause("The module is a third party's, which this firmware does not support.",
		finding.Do("Try one from the list in the firmware's release notes."))
	weakSlot = cause("The slot supplies, or advertises, too little power.",
		finding.Do("Move the card to another slot that gives 75 W, or connect its auxiliary power."))
	flappingLink = cause("The cable, a module or the switch's port is failing.",
		finding.Do("Read the switch's log for the same moments, then swap the cable."))
	reconfigured = cause("Something restarts the interface or the switch's port.",
		finding.Do("Look in the journal for the network service at the same moments."))
	autoSensing = cause("The port is left to detect its type, and the far end gives it nothing to go by.",
		finding.Run("Set LINK_TYPE_P1 or _P2 with mstconfig, or port_type_array in /etc/modprobe.d, to what the port is for. Either applies after a reboot.", queryConfiguration))
	notVPI = cause("The board, or its OEM firmware, is InfiniBand-only or Ethernet-only, not VPI.",
		finding.Run("Look up what the card's PSID supports.", queryFirmware))
)

// Of a card that runs short, or is asked for too much.
var (
	lowMemory = cause("The host is short of memory, or of large contiguous blocks of it.",
		finding.Run("Look for failed allocations at the same moment. Raising vm.min_free_kbytes keeps more in reserve; a file in /etc/sysctl.d sets it at each boot.", "sudo dmesg | grep -E 'allocation failure|oom-kill'"))
	littleLockedMemory = cause("The program's limit on locked memory is too low.",
		finding.Run("Run this as the job does. Set memlock to unlimited in limits.conf, and LimitMEMLOCK for the daemon that starts it.", "ulimit -l"))
	noMappings = cause("The kernel has run out of DMA addresses: in the IOMMU, or in its bounce buffer (swiotlb).",
		finding.Do("Boot with iommu=pt. In an encrypted or Xen guest, raise swiotlb= instead. "+keepBootOption))
	smallTables = cause("The driver's table for this resource is set too small for the load.",
		finding.Run("Compare the parameters with the defaults, and raise the one that applies, such as log_mtts_per_seg. "+moduleOptionApplies, moduleOptions))
	largeParameters = cause("The module's parameters ask for larger tables than the card or the host can hold.",
		finding.Run("Remove its log_num_* and log_mtts_per_seg options from /etc/modprobe.d and reload it, which interrupts all traffic on its cards.", moduleOptions))
	wrongParameter = cause("An option in modprobe.d or on the kernel's command line is wrong, or is meant for another version of the driver.",
		finding.Run("Compare the options with those that modinfo -p lists, and rebuild the initramfs after a change.", moduleOptions))
	manyQueues = cause("The interface has more or larger queues than there is memory or interrupts for.",
		finding.Do("Lower them with ethtool -L and -G, which interrupts the interface's traffic for a moment. To keep that, put it in the interface's configuration."))
	fewVectors = cause("The host has no interrupt vectors left for this many functions and CPUs.",
		finding.Do("See that x2APIC and interrupt remapping are on in the BIOS, and enable fewer queues or virtual functions. "+fewerVFsInterrupt))
	starvedInterrupts = cause("A CPU was too busy to take the card's interrupt, or the interrupt was lost on its way.",
		finding.Run("Look for stalls at the same moment.", "sudo dmesg | grep -iE 'soft lockup|rcu.*stall|No irq handler'"))
	smallBAR = cause("The firmware's settings make the card's doorbell range too small.",
		finding.Run("Look at the BAR's size among them.", queryConfiguration))
	shortQueue = cause("The program made its completion queue too short, or stopped polling it.",
		finding.Do("Find the program that failed at that moment, and raise the depth of its queues."))
	beyondLimits = cause("The program asked for a larger queue, or another kind, than this card offers.",
		finding.Run("Compare its settings with the card's limits.", "ibv_devinfo -v"))
	unsupportedFeature = cause("The card does not support it in its present mode, such as on a virtual function or on bonded ports (LAG).",
		finding.Do("Find the program or setting that asks for it at that moment. Try that on a plain physical function, or turn the feature off."))
	wrongPeerAddress = cause("A program gave a queue pair an address that the port cannot use: a wrong GID index, LID or MTU.",
		finding.Run("Compare its settings with the port's.", "ibv_devinfo -v"))
	earlierCommand = cause("A firmware command failed just before, and this is its consequence.",
		finding.Run("Look for the first error of the card, in the whole log.", "sudo ibdoctor explain"))
	unbondablePorts = cause("The ports cannot be bonded in this state: they have virtual functions in use, differ in their modes, or the bond's mode is not one of 1, 2 and 4.",
		finding.Do("Make the bond before any virtual function is bound."))
	securityPolicy = cause("SELinux's policy does not let this context manage the subnet or use the partition.",
		finding.Run("If there is a denial, update or extend the policy. setenforce 0 confirms it, but leaves the whole host unprotected until setenforce 1.", "sudo ausearch -m avc | grep infiniband"))
	largeSteering = cause("The multicast table is large: flow steering or the parameter log_num_mgm_entry_size sets its size.",
		finding.Run("Load mlx4_core with log_num_mgm_entry_size=10, which turns device-managed flow steering off. "+moduleOptionApplies, moduleOptions))
	corruptBlock = cause("The data was corrupted in the storage or in a host's memory. The link has checksums of its own.",
		finding.Do("Read the storage target's log, and both hosts' memory errors."))
)

// Of SR-IOV.
var (
	sriovOffInFirmware = cause("The firmware has SR-IOV turned off, or allows fewer virtual functions.",
		finding.Run("Look at SRIOV_EN and NUM_OF_VFS. A change needs a power cycle.", queryConfiguration))
	sriovOffInBIOS = cause("The BIOS left no address space or bus numbers for the virtual functions.",
		finding.Do("Turn on SR-IOV, ARI and above-4G decoding in the BIOS, or boot with pci=realloc. "+keepBootOption))
	smallQuota = cause("The card's resources are shared among all virtual functions, and this guest needs more than its part.",
		finding.Do("Give the guest fewer CPUs, or enable fewer virtual functions. "+fewerVFsInterrupt))
	crashedGuest = cause("The guest crashed, or was stopped without unloading its driver.",
		finding.Do("Read that guest's log. If the messages end once it has restarted, nothing more is needed."))
	activeGuests = cause("Virtual functions were still assigned or in use.",
		finding.Do("Stop the guests before the driver. If the card does not start again, reboot."))
	guestOversteps = cause("A tool, a subnet manager or a setting asks for more than this function is allowed.",
		finding.Do("Run it on the physical function, or on another host."))
	refusedGUID = cause("The subnet manager does not give out alias GUIDs, or this one is already in use.",
		finding.Do("Look in OpenSM's log for the refusal, and at the admin_guids under /sys/class/infiniband/*/iov."))
)
