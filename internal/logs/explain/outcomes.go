package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// ProbeFailed is the finding for a card whose driver gave up on it.
var ProbeFailed = register(finding.Kind{
	ID: "driver-probe-failed", Severity: finding.Critical, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.DriverLayer,
	Title:  "the card is on the PCI bus, but its driver failed to start",
	Why:    "With no driver there is no InfiniBand device, so ibstat prints nothing.",
	Causes: []finding.Cause{needsPowerCycle, driverBug, wrongFirmware},
})

var adapterReset = register(finding.Kind{
	ID: "card-reset", Severity: finding.Critical, Affects: finding.Host,
	Title:  "the card failed, and the driver had to reset it",
	Why:    "A reset drops the links and breaks every connection on the card. The errors after it are its consequences.",
	Causes: []finding.Cause{firmwareBug, badSlot, overheating},
})

var adapterRecovered = register(finding.Kind{
	ID: "card-recovered", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card failed, and came back after a reset",
	Why:    "The card works again, but the jobs that were using it have lost their connections, and the fault may return.",
	Causes: []finding.Cause{firmwareBug, badSlot, overheating},
})

var firmwareStopped = register(finding.Kind{
	ID: "firmware-stopped", Severity: finding.Critical, Affects: finding.Host,
	Title:  "the card's firmware has stopped",
	Why:    "The driver polls the firmware's health, and has lost it. The port may still read Active, but carries nothing.",
	Causes: []finding.Cause{firmwareBug, badSlot, overheating},
})

var firmwareError = register(finding.Kind{
	ID: "firmware-error", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the firmware reported an internal error",
	Why:    "Nothing in the log shows that the card stopped, but such errors often come before that.",
	Causes: []finding.Cause{firmwareBug},
})

var busError = register(finding.Kind{
	ID: "pcie-error-event", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card met an uncorrectable PCIe error",
	Why:    "Data was lost on the bus. After a fatal one the kernel resets the link, which breaks every connection.",
	Causes: []finding.Cause{badSlot, firmwareBug},
})

var temperatureHigh = register(finding.Kind{
	ID: "temperature-event", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card or its cable's module has passed its temperature limit",
	Why:    "A hot module is switched off, and a hot card stops soon after its warning.",
	Causes: []finding.Cause{overheating},
})

var slotPower = register(finding.Kind{
	ID: "slot-power", Severity: finding.Note, Affects: finding.Host,
	Title: "the slot advertises less power than the card asks for",
	Why:   "Healthy hosts log this too. It matters only if a port or an optical module fails to power up.",
	Fix:   []finding.Step{finding.Do("If one does, move the card to a slot with more power, or use a copper cable.")},
})

var adapterHot = register(finding.Kind{
	ID: "card-overheated", Severity: finding.Critical, Affects: finding.Host,
	Title:  "the card is too hot",
	Why:    "These cards have no fan and count on a server's airflow. Heat ends in resets and in damage.",
	Causes: []finding.Cause{overheating},
})

var commandTimeout = register(finding.Kind{
	ID: "firmware-command-timeout", Severity: finding.Critical, Affects: finding.Host,
	Title:  "the firmware did not answer a command",
	Why:    "The driver controls the card through such commands, so a card that ignores one is as good as hung.",
	Causes: []finding.Cause{firmwareBug, badSlot},
})

var commandFailed = register(finding.Kind{
	ID: "firmware-command-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the firmware refused a command",
	Why:    "Whatever needed the command has failed. Nothing in the log shows that the card stopped.",
	Causes: []finding.Cause{firmwareBug, driverBug},
})

var cableRejected = register(finding.Kind{
	ID: "cable-rejected", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card rejected a cable",
	Why:    "The port stays down while this cable is in it.",
	Causes: []finding.Cause{badCable, oldFirmware},
})

var portTypeRefused = register(finding.Kind{
	ID: "port-type-refused", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a port cannot run the protocol that was asked of it",
	Why:    "The port keeps its old link layer, InfiniBand or Ethernet.",
	Causes: []finding.Cause{notVPI},
})

var correctedError = register(finding.Kind{
	ID: "pcie-corrected-error", Severity: finding.Note, Affects: finding.Host,
	Title:  "the card's PCIe link had to correct errors",
	Why:    "No data was lost, and a few such errors are harmless. A steady stream of them slows the link, and can come before its failure.",
	Causes: []finding.Cause{poorSignal, powerSaving},
})

var linkLimited = register(finding.Kind{
	ID: "pcie-link-limited", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card's PCIe link is narrower or slower than it could be",
	Why:   "The driver says at its start what the slot gives it. If that is less than the ports' rate, it caps their throughput.",
	Causes: []finding.Cause{
		cause("The slot has fewer lanes or an older generation than the card, or the BIOS has split it (bifurcation).",
			finding.Run("This compares both ends of every hop. If the slot is at its best, move the card to a better one.", "sudo ibdoctor pci")),
		cause("The link trained below what both ends can do: the card is badly seated, or a riser is poor.",
			finding.Do("If the slot can do more than it runs at, reseat the card and the riser."))},
})

var olderSlot = atSeverity(finding.Note, linkLimited)

var noAddressSpace = register(finding.Kind{
	ID: "pci-bar-unassigned", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the kernel found no address range (BAR) for the card",
	Why:    "The kernel often finds one at a second try. If it does not, the driver cannot start.",
	Causes: []finding.Cause{missingBAR},
})

var otherDevice = register(finding.Kind{
	ID: "other-device-error", Severity: finding.Warning, Affects: finding.Host, Scope: finding.Elsewhere,
	Title: "a PCIe or IOMMU error, of another device than an InfiniBand adapter",
	Why:   "It says nothing of the adapters or the fabric, though it can fail a job that uses the device.",
	Fix:   []finding.Step{finding.Run("See which device it is. Then check its seating and its firmware, and the BIOS.", "lspci -k -s PCI_ADDRESS")},
})

var linkLost = register(finding.Kind{
	ID: "link-lost", Severity: finding.Note, Affects: finding.Host,
	Title:  "a link that was up went down",
	Why:    "Once, that may be a restart of the interface or of the switch. Again and again, it is a flapping link, and breaks connections.",
	Causes: []finding.Cause{flappingLink, reconfigured},
})

var transmitStalled = register(finding.Kind{
	ID: "transmit-stalled", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a network interface stopped sending",
	Why:    "The card did not finish the packets in a queue for seconds. IP traffic hangs until the driver has restarted the queue.",
	Causes: []finding.Cause{pausedPort, starvedInterrupts, firmwareBug, driverBug},
})

var pausedPort = cause("The far end holds the port back with flow control.",
	finding.Do("Look for pause counters that grow in ethtool -S, and on the switch."))

var sriovFailed = register(finding.Kind{
	ID: "sriov-error", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card's virtual functions could not be enabled",
	Why:    "The physical function goes on working, but guests and containers may have no adapter.",
	Causes: []finding.Cause{sriovOffInBIOS, sriovOffInFirmware},
})

var resourcesExhausted = register(finding.Kind{
	ID: "resources-exhausted", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card or its driver ran out of a resource",
	Why:    "What exists keeps working, and whatever needs more of it fails.",
	Causes: []finding.Cause{outOfResources, lowMemory},
})

var operationFailed = register(finding.Kind{
	ID: "driver-operation-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the driver could not do what was asked of it",
	Why:    "Whatever needed it has failed. Nothing in the log shows that the card stopped.",
	Causes: []finding.Cause{earlierCommand, driverBug},
})

var badParameter = register(finding.Kind{
	ID: "module-parameter-wrong", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a driver was loaded with an option that it does not accept",
	Why:    "It goes on with the default, or does not load at all.",
	Causes: []finding.Cause{wrongParameter},
})

var firmwareOutdated = register(finding.Kind{
	ID: "firmware-outdated", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the card has older firmware than its driver expects",
	Why:    "The driver does without what the firmware lacks, which can be as much as the InfiniBand device.",
	Causes: []finding.Cause{oldFirmware},
})

// firmwareDated is for the advice that working cards get too.
var firmwareDated = variant(firmwareOutdated, finding.Kind{
	Severity: finding.Note, Title: firmwareOutdated.Title,
	Why:    "The driver does without a feature. On a card that works, that is harmless.",
	Causes: []finding.Cause{oldFirmware},
})

var slowStart = register(finding.Kind{
	ID: "firmware-slow-start", Severity: finding.Warning, Affects: finding.Host,
	Title:  "the firmware kept the driver waiting at its start",
	Why:    "The driver gives up after about two minutes. Until the firmware is ready, the card has no ports.",
	Causes: []finding.Cause{silentDPU, needsPowerCycle, oldFirmware},
})

var unrecognised = register(finding.Kind{
	ID: "unrecognised-message", Severity: finding.Warning, Affects: finding.Host,
	Title: "an error that ibdoctor does not recognise",
	Why:   "It is shown with whatever could be decoded, and not guessed at.",
	Fix:   []finding.Step{finding.Run("See whether the adapters are well now.", "sudo ibdoctor status")},
})

// unrecognisedRemark is a warning of a driver's that does not sound like a failure.
var unrecognisedRemark = variant(unrecognised, finding.Kind{
	Severity: finding.Note,
	Title:    "a remark of a driver's that ibdoctor does not recognise",
	Why:      "Nothing in it says that something failed, so it is only shown.",
})

var harmlessMessage = register(finding.Kind{
	ID: "harmless-message", Severity: finding.Note, Affects: finding.Host,
	Title: "a message that looks alarming, and is harmless",
	Why:   "Healthy hosts log it too. No action is needed.",
})
