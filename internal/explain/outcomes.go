package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// ProbeFailed is the finding for a card whose driver gave up on it.
var ProbeFailed = finding.Finding{
	ID: "driver-probe-failed", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card is on the PCI bus, but its driver failed to start",
	Why:   "With no driver there is no InfiniBand device, so ibstat prints nothing.",
}.WithCauses(needsPowerCycle, driverBug, wrongFirmware)

var adapterReset = finding.Finding{
	ID: "card-reset", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card failed, and the driver had to reset it",
	Why:   "A reset drops the links and breaks every connection on the card. The errors after it are its consequences.",
}.WithCauses(firmwareBug, badSlot, overheating)

var adapterRecovered = finding.Finding{
	ID: "card-recovered", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card failed, and came back after a reset",
	Why:   "The card works again, but the jobs that were using it have lost their connections, and the fault may return.",
}.WithCauses(firmwareBug, badSlot, overheating)

var firmwareStopped = finding.Finding{
	ID: "firmware-stopped", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card's firmware has stopped",
	Why:   "The driver polls the firmware's health, and has lost it. The port may still read Active, but carries nothing.",
}.WithCauses(firmwareBug, badSlot, overheating)

var firmwareError = finding.Finding{
	ID: "firmware-error", Severity: finding.Warning, Affects: finding.Host,
	Title: "the firmware reported an internal error",
	Why:   "Nothing in the log shows that the card stopped, but such errors often come before that.",
}.WithCauses(firmwareBug)

var busError = finding.Finding{
	ID: "pcie-error-event", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card met an uncorrectable PCIe error",
	Why:   "Data was lost on the bus. After a fatal one the kernel resets the link, which breaks every connection.",
}.WithCauses(badSlot, firmwareBug)

var temperatureHigh = finding.Finding{
	ID: "temperature-event", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card or its cable's module has passed its temperature limit",
	Why:   "A hot module is switched off, and a hot card stops soon after its warning.",
}.WithCauses(overheating)

var slotPower = finding.Finding{
	ID: "slot-power", Severity: finding.Note, Affects: finding.Host,
	Title: "the slot advertises less power than the card asks for",
	Why:   "Healthy hosts log this too. It matters only if a port or an optical module fails to power up.",
	Fix:   []finding.Step{finding.Do("If one does, move the card to a slot with more power, or use a copper cable.")},
}

var adapterHot = finding.Finding{
	ID: "card-overheated", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card is too hot",
	Why:   "These cards have no fan and count on a server's airflow. Heat ends in resets and in damage.",
}.WithCauses(overheating)

var commandTimeout = finding.Finding{
	ID: "firmware-command-timeout", Severity: finding.Critical, Affects: finding.Host,
	Title: "the firmware did not answer a command",
	Why:   "The driver controls the card through such commands, so a card that ignores one is as good as hung.",
}.WithCauses(firmwareBug, badSlot)

var commandFailed = finding.Finding{
	ID: "firmware-command-failed", Severity: finding.Warning, Affects: finding.Host,
	Title: "the firmware refused a command",
	Why:   "Whatever needed the command has failed. Nothing in the log shows that the card stopped.",
}.WithCauses(firmwareBug, driverBug)

var cableRejected = finding.Finding{
	ID: "cable-rejected", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card rejected a cable",
	Why:   "The port stays down while this cable is in it.",
}.WithCauses(badCable, oldFirmware)

var portTypeRefused = finding.Finding{
	ID: "port-type-refused", Severity: finding.Warning, Affects: finding.Host,
	Title: "a port cannot run the protocol that was asked of it",
	Why:   "The port keeps its old link layer, InfiniBand or Ethernet.",
}.WithCauses(notVPI)

var correctedError = finding.Finding{
	ID: "pcie-corrected-error", Severity: finding.Note, Affects: finding.Host,
	Title: "the card's PCIe link had to correct errors",
	Why:   "No data was lost, and a few such errors are harmless. A steady stream of them slows the link, and can come before its failure.",
}.WithCauses(poorSignal, powerSaving)

var linkLimited = finding.Finding{
	ID: "pcie-link-limited", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card's PCIe link is narrower or slower than it could be",
	Why:   "The driver says at its start what the slot gives it. If that is less than the ports' rate, it caps their throughput.",
}.WithCauses(
	cause("The slot has fewer lanes or an older generation than the card, or the BIOS has split it (bifurcation).",
		finding.Run("This compares both ends of every hop. If the slot is at its best, move the card to a better one.", "sudo ibdoctor pci")),
	cause("The link trained below what both ends can do: the card is badly seated, or a riser is poor.",
		finding.Do("If the slot can do more than it runs at, reseat the card and the riser.")))

var olderSlot = atSeverity(finding.Note, linkLimited)

var noAddressSpace = finding.Finding{
	ID: "pci-bar-unassigned", Severity: finding.Warning, Affects: finding.Host,
	Title: "the kernel found no address range (BAR) for the card",
	Why:   "The kernel often finds one at a second try. If it does not, the driver cannot start.",
}.WithCauses(missingBAR)

var otherDevice = finding.Finding{
	ID: "other-device-error", Severity: finding.Warning, Affects: finding.Host, Scope: finding.Elsewhere,
	Title: "a PCIe or IOMMU error, of another device than an InfiniBand adapter",
	Why:   "It says nothing of the adapters or the fabric, though it can fail a job that uses the device.",
	Fix:   []finding.Step{finding.Run("See which device it is. Then check its seating and its firmware, and the BIOS.", "lspci -k -s PCI_ADDRESS")},
}

var linkLost = finding.Finding{
	ID: "link-lost", Severity: finding.Note, Affects: finding.Host,
	Title: "a link that was up went down",
	Why:   "Once, that may be a restart of the interface or of the switch. Again and again, it is a flapping link, and breaks connections.",
}.WithCauses(flappingLink, reconfigured)

var transmitStalled = finding.Finding{
	ID: "transmit-stalled", Severity: finding.Warning, Affects: finding.Host,
	Title: "a network interface stopped sending",
	Why:   "The card did not finish the packets in a queue for seconds. IP traffic hangs until the driver has restarted the queue.",
}.WithCauses(pausedPort, starvedInterrupts, firmwareBug, driverBug)

var pausedPort = cause("The far end holds the port back with flow control.",
	finding.Do("Look for pause counters that grow in ethtool -S, and on the switch."))

var sriovFailed = finding.Finding{
	ID: "sriov-error", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card's virtual functions could not be enabled",
	Why:   "The physical function goes on working, but guests and containers may have no adapter.",
}.WithCauses(sriovOffInBIOS, sriovOffInFirmware)

var resourcesExhausted = finding.Finding{
	ID: "resources-exhausted", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card or its driver ran out of a resource",
	Why:   "What exists keeps working, and whatever needs more of it fails.",
}.WithCauses(outOfResources, lowMemory)

var operationFailed = finding.Finding{
	ID: "driver-operation-failed", Severity: finding.Warning, Affects: finding.Host,
	Title: "the driver could not do what was asked of it",
	Why:   "Whatever needed it has failed. Nothing in the log shows that the card stopped.",
}.WithCauses(earlierCommand, driverBug)

var badParameter = finding.Finding{
	ID: "module-parameter-wrong", Severity: finding.Warning, Affects: finding.Host,
	Title: "a driver was loaded with an option that it does not accept",
	Why:   "It goes on with the default, or does not load at all.",
}.WithCauses(wrongParameter)

var firmwareOutdated = finding.Finding{
	ID: "firmware-outdated", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card has older firmware than its driver expects",
	Why:   "The driver does without what the firmware lacks, which can be as much as the InfiniBand device.",
}.WithCauses(oldFirmware)

// firmwareDated is for the advice that working cards get too.
var firmwareDated = finding.Finding{
	ID: firmwareOutdated.ID, Severity: finding.Note, Affects: finding.Host, Title: firmwareOutdated.Title,
	Why: "The driver does without a feature. On a card that works, that is harmless.",
}.WithCauses(oldFirmware)

var slowStart = finding.Finding{
	ID: "firmware-slow-start", Severity: finding.Warning, Affects: finding.Host,
	Title: "the firmware kept the driver waiting at its start",
	Why:   "The driver gives up after about two minutes. Until the firmware is ready, the card has no ports.",
}.WithCauses(silentDPU, needsPowerCycle, oldFirmware)

var unrecognised = finding.Finding{
	ID: "unrecognised-message", Severity: finding.Warning, Affects: finding.Host,
	Title: "an error that ibdoctor does not recognise",
	Why:   "It is shown with whatever could be decoded, and not guessed at.",
	Fix:   []finding.Step{finding.Run("See whether the adapters are well now.", "sudo ibdoctor status")},
}

// unrecognisedRemark is a warning of a driver's that does not sound like a failure.
var unrecognisedRemark = finding.Finding{
	ID: unrecognised.ID, Severity: finding.Note, Affects: finding.Host,
	Title: "a remark of a driver's that ibdoctor does not recognise",
	Why:   "Nothing in it says that something failed, so it is only shown.",
}

func atSeverity(severity finding.Severity, f finding.Finding) finding.Finding {
	f.Severity = severity
	return f
}

var harmlessMessage = finding.Finding{
	ID: "harmless-message", Severity: finding.Note, Affects: finding.Host,
	Title: "a message that looks alarming, and is harmless",
	Why:   "Healthy hosts log it too. No action is needed.",
}
