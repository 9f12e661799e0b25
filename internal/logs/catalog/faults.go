package catalog

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// ProbeFailed is the finding for a card whose driver gave up on it.
var ProbeFailed = Register(finding.Kind{
	ID: "driver-probe-failed", Severity: finding.Critical,
	Needs: finding.CheckPorts, Layer: finding.DriverLayer,
	Title:  "the card is on the PCI bus, but its driver failed to start",
	Why:    "With no driver there is no InfiniBand device, so ibstat prints nothing.",
	Causes: []finding.Cause{NeedsPowerCycle, DriverBug, WrongFirmware},
}).With(Traits{Precedence: 1, Probe: true, EndsRecovery: true, FromFirmware: true, Instead: afterProbe, Refine: refineProbeFailed})

var HCAOverheated = Register(finding.Kind{
	ID: "card-overheated", Severity: finding.Critical,
	Title:  "the card is too hot",
	Why:    "These cards have no fan and count on a server's airflow. Heat ends in resets and in damage.",
	Causes: []finding.Cause{Overheating},
}).With(Traits{Precedence: 2})

var HCARecovered = Register(finding.Kind{
	ID: "card-recovered", Severity: finding.Warning,
	Title:  "the card failed, and came back after a reset",
	Why:    "The card works again, but the jobs that were using it have lost their connections, and the fault may return.",
	Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
}).With(Traits{Precedence: 3, EndsRecovery: true})

var HCAReset = Register(finding.Kind{
	ID: "card-reset", Severity: finding.Critical,
	Title:  "the card failed, and the driver had to reset it",
	Why:    "A reset drops the links and breaks every connection on the card. The errors after it are its consequences.",
	Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
}).With(Traits{Precedence: 4, ExplainsReset: true, FromFirmware: true})

var FirmwareStopped = Register(finding.Kind{
	ID: "firmware-stopped", Severity: finding.Critical,
	Title:  "the card's firmware has stopped",
	Why:    "The driver polls the firmware's health, and has lost it. The port may still read Active, but carries nothing.",
	Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
}).With(Traits{Precedence: 5, EndsRecovery: true, ExplainsReset: true, FromFirmware: true})

var CommandTimeout = Register(finding.Kind{
	ID: "firmware-command-timeout", Severity: finding.Critical,
	Title:  "the firmware did not answer a command",
	Why:    "The driver controls the card through such commands, so a card that ignores one is as good as hung.",
	Causes: []finding.Cause{FirmwareBug, BadSlot},
}).With(Traits{Precedence: 6, FromFirmware: true})

var PCIeError = Register(finding.Kind{
	ID: "pcie-error-event", Severity: finding.Warning,
	Title:  "the card met an uncorrectable PCIe error",
	Why:    "Data was lost on the bus. After a fatal one the kernel resets the link, which breaks every connection.",
	Causes: []finding.Cause{BadSlot, FirmwareBug},
}).With(Traits{Precedence: 7})

var IOMMUFault = Register(finding.Kind{
	ID: "iommu-fault", Severity: finding.Warning,
	Title:  "the IOMMU blocked the card's access to memory",
	Why:    "The card used an address that the kernel had not mapped for it. The data is lost, and the queue or command that needed it fails.",
	Causes: []finding.Cause{StrictIOMMU, DriverBug, BlockedPeerDMA},
}).With(Traits{Precedence: 8})

var FirmwareError = Register(finding.Kind{
	ID: "firmware-error", Severity: finding.Warning,
	Title:  "the firmware reported an internal error",
	Why:    "Nothing in the log shows that the card stopped, but such errors often come before that.",
	Causes: []finding.Cause{FirmwareBug},
}).With(Traits{Precedence: 9, ExplainsReset: true, FromFirmware: true})

var TemperatureHigh = Register(finding.Kind{
	ID: "temperature-event", Severity: finding.Warning,
	Title:  "the card or its cable's module has passed its temperature limit",
	Why:    "A hot module is switched off, and a hot card stops soon after its warning.",
	Causes: []finding.Cause{Overheating},
}).With(Traits{Precedence: 10})

var CableRejected = Register(finding.Kind{
	ID: "cable-rejected", Severity: finding.Warning,
	Title:  "the card rejected a cable",
	Why:    "The port stays down while this cable is in it.",
	Causes: []finding.Cause{BadCable, OldFirmware},
}).With(Traits{Precedence: 11})

var SlotPower = Register(finding.Kind{
	ID: "slot-power", Severity: finding.Note,
	Title: "the slot advertises less power than the card asks for",
	Why:   "Healthy hosts log this too. It matters only if a port or an optical module fails to power up.",
	Fix:   []finding.Step{finding.Do("If one does, move the card to a slot with more power, or use a copper cable.")},
}).With(Traits{Precedence: 12})

// afterProbe handles a step of the probe that fails later, during a reset or in normal operation.
func afterProbe(e Evidence) *Outcome {
	switch {
	case e.Resetting:
		return HCAReset
	case e.Running:
		return Unrecognised
	}
	return nil
}

func refineProbeFailed(f finding.Finding, i Incident) finding.Finding {
	if !i.Restarted || i.SeveralHosts {
		return f
	}
	f.Severity = finding.Warning
	return f.Saw("the driver was restarted later, and the log shows no such failure since")
}
