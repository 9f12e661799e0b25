package catalog

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

var CommandFailed = Register(finding.Kind{
	ID: "firmware-command-failed", Severity: finding.Warning,
	Title:  "the firmware refused a command",
	Why:    "Whatever needed the command has failed. Nothing in the log shows that the card stopped.",
	Causes: []finding.Cause{FirmwareBug, DriverBug},
})

var PCIeCorrected = Register(finding.Kind{
	ID: "pcie-corrected-error", Severity: finding.Note,
	Title:  "the card's PCIe link had to correct errors",
	Why:    "No data was lost, and a few such errors are harmless. A steady stream of them slows the link, and can come before its failure.",
	Causes: []finding.Cause{PoorSignal, PowerSaving},
}).With(Traits{AnyDevice: true})

var LinkLimited = Register(finding.Kind{
	ID: "pcie-link-limited", Severity: finding.Warning,
	Title: "the card's PCIe link is narrower or slower than it could be",
	Why:   "The driver says at its start what the slot gives it. If that is less than the ports' rate, it caps their throughput.",
	Causes: []finding.Cause{
		Cause("The slot has fewer lanes or an older generation than the card, or the BIOS has split it (bifurcation).",
			finding.Run("This compares both ends of every hop. If the slot is at its best, move the card to a better one.", "sudo ibdoctor pci")),
		Cause("The link trained below what both ends can do: the card is badly seated, or a riser is poor.",
			finding.Do("If the slot can do more than it runs at, reseat the card and the riser."))},
})

var OlderSlot = AtSeverity(finding.Note, LinkLimited)

var BARUnassigned = Register(finding.Kind{
	ID: "pci-bar-unassigned", Severity: finding.Warning,
	Title:  "the kernel found no address range (BAR) for the card",
	Why:    "The kernel often finds one at a second try. If it does not, the driver cannot start.",
	Causes: []finding.Cause{MissingBAR},
}).With(Traits{Refine: refineBARUnassigned})

var OtherDevice = Register(finding.Kind{
	ID: "other-device-error", Severity: finding.Warning, Scope: finding.Elsewhere,
	Title: "a PCIe or IOMMU error, of another device than an InfiniBand adapter",
	Why:   "It says nothing of the adapters or the fabric, though it can fail a job that uses the device.",
	Fix:   []finding.Step{finding.Run("See which device it is. Then check its seating and its firmware, and the BIOS.", "lspci -k -s PCI_ADDRESS")},
})

var LinkLost = Register(finding.Kind{
	ID: "link-lost", Severity: finding.Note,
	Title:  "a link that was up went down",
	Why:    "Once, that may be a restart of the interface or of the switch. Again and again, it is a flapping link, and breaks connections.",
	Causes: []finding.Cause{flappingLink, reconfigured},
})

var TransmitStalled = Register(finding.Kind{
	ID: "transmit-stalled", Severity: finding.Warning,
	Title:  "a network interface stopped sending",
	Why:    "The card did not finish the packets in a queue for seconds. IP traffic hangs until the driver has restarted the queue.",
	Causes: []finding.Cause{pausedPort, DelayedInterrupts, FirmwareBug, DriverBug},
})

var pausedPort = Cause("The far end holds the port back with flow control.",
	finding.Do("Look for pause counters that grow in ethtool -S, and on the switch."))

var SRIOVFailed = Register(finding.Kind{
	ID: "sriov-error", Severity: finding.Warning,
	Title:  "the card's virtual functions could not be enabled",
	Why:    "The physical function goes on working, but guests and containers may have no adapter.",
	Causes: []finding.Cause{SRIOVOffInBIOS, SRIOVOffInFirmware},
})

var ResourcesExhausted = Register(finding.Kind{
	ID: "resources-exhausted", Severity: finding.Warning,
	Title:  "the card or its driver ran out of a resource",
	Why:    "What exists keeps working, and whatever needs more of it fails.",
	Causes: []finding.Cause{OutOfResources, LowMemory},
})

var OperationFailed = Register(finding.Kind{
	ID: "driver-operation-failed", Severity: finding.Warning,
	Title:  "the driver could not do what was asked of it",
	Why:    "Whatever needed it has failed. Nothing in the log shows that the card stopped.",
	Causes: []finding.Cause{EarlierCommand, DriverBug},
})

var BadParameter = Register(finding.Kind{
	ID: "module-parameter-wrong", Severity: finding.Warning,
	Title:  "a driver was loaded with an option that it does not accept",
	Why:    "It goes on with the default, or does not load at all.",
	Causes: []finding.Cause{WrongParameter},
})

var FirmwareOutdated = Register(finding.Kind{
	ID: "firmware-outdated", Severity: finding.Warning,
	Title:  "the card has older firmware than its driver expects",
	Why:    "The driver does without what the firmware lacks, which can be as much as the InfiniBand device.",
	Causes: []finding.Cause{OldFirmware},
})

var Unrecognised = Register(finding.Kind{
	ID: "unrecognised-message", Severity: finding.Warning,
	Title: "an error that ibdoctor does not recognise",
	Why:   "It is shown with whatever could be decoded, and not guessed at.",
	Fix:   []finding.Step{finding.Run("See whether the adapters are well now.", "sudo ibdoctor status")},
})

// UnrecognisedWarning is a warning of a driver's that does not sound like a failure.
var UnrecognisedWarning = Variant(Unrecognised, finding.Kind{
	Severity: finding.Note,
	Title:    "a remark of a driver's that ibdoctor does not recognise",
	Why:      "Nothing in it says that something failed, so it is only shown.",
})

var HarmlessMessage = Register(finding.Kind{
	ID: "harmless-message", Severity: finding.Note,
	Title: "a message that looks alarming, and is harmless",
	Why:   "Healthy hosts log it too. No action is needed.",
})

// IPoIBStalled has the causes that apply to InfiniBand.
var IPoIBStalled = Variant(TransmitStalled, finding.Kind{
	Severity: finding.Warning, Title: TransmitStalled.Title, Why: TransmitStalled.Why,
	Causes: []finding.Cause{StalledFabric, DelayedInterrupts, DriverBug},
})

// Titles and explanations that the messages of several layers share.
const (
	DMAMapTitle   = "the kernel could not map memory for the card"
	RejectedTitle = "the driver refused a program's request"
	RejectedWhy   = "The program gets an error. Nothing shows that the card is at fault."
	NoDeviceTitle = "the kernel could not set up the InfiniBand device"
	NoDeviceWhy   = "The device, or one of its ports, is missing from ibstat or cannot be managed."
)

// InCore is the directory of ib_core's source.
const InCore = "drivers/infiniband/core/"

func refineBARUnassigned(f finding.Finding, i Incident) finding.Finding {
	if i.Restarted || !i.OnHCA {
		f.Severity = finding.Note
	}
	return f
}

// verbsObject matches the objects that programs request from the HCA.
var verbsObject = lazy.Compile(`(?i)(?:\b|_)(?:mkey|mr|umem|pd|qp|dct|cq|srq|xrq|uar|memic|general_object)\b`)

// CausedByJob reports whether a finding is only a rejected request for a verbs object, which any job can cause on a healthy HCA.
func CausedByJob(f finding.Finding) bool {
	rejected := f.ID == CommandFailed.ID || f.ID == OperationFailed.ID
	return rejected && f.Severity == finding.Warning && len(f.Seen) > 0 && verbsObject().MatchString(f.Seen[0])
}
