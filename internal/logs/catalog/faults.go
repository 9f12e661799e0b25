package catalog

import "github.com/ibdoctor/ibdoctor/internal/finding"

// The faults of an HCA, in order of precedence. A rejected command is not one, because any program can cause it.
var (
	ProbeFailed = Register(finding.Kind{
		ID: "driver-probe-failed", Severity: finding.Critical,
		Needs: finding.CheckPorts, Layer: finding.DriverLayer,
		Title:  "the HCA is on the PCI bus, but its driver failed to start",
		Why:    "With no driver there is no InfiniBand device, so ibstat prints nothing.",
		Causes: []finding.Cause{NeedsPowerCycle, DriverBug, WrongFirmware},
	}).With(Traits{Precedence: 1, Probe: true, EndsRecovery: true, FromFirmware: true, Instead: afterProbe, Refine: refineProbeFailed})
	HCAOverheated = Register(finding.Kind{
		ID: "card-overheated", Severity: finding.Critical,
		Title:  "the HCA overheated",
		Why:    "These cards have no fan and depend on the server's airflow. Overheating causes resets and damage.",
		Causes: []finding.Cause{Overheating},
	}).With(Traits{Precedence: 2})
	HCARecovered = Register(finding.Kind{
		ID: "card-recovered", Severity: finding.Warning,
		Title:  "the HCA failed, and recovered after a reset",
		Why:    "The HCA works again, but the jobs that were using it have lost their connections, and the fault may return.",
		Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
	}).With(Traits{Precedence: 3, EndsRecovery: true})
	HCAReset = Register(finding.Kind{
		ID: "card-reset", Severity: finding.Critical,
		Title:  "the HCA failed, and the driver had to reset it",
		Why:    "A reset takes the links down and breaks every connection on the HCA. The errors after it are consequences.",
		Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
	}).With(Traits{Precedence: 4, ExplainsReset: true, FromFirmware: true})
	FirmwareStopped = Register(finding.Kind{
		ID: "firmware-stopped", Severity: finding.Critical,
		Title:  "the HCA's firmware has stopped",
		Why:    "The firmware no longer passes the driver's health check. The port may still show Active, but carries no traffic.",
		Causes: []finding.Cause{FirmwareBug, BadSlot, Overheating},
	}).With(Traits{Precedence: 5, EndsRecovery: true, ExplainsReset: true, FromFirmware: true})
	CommandTimeout = Register(finding.Kind{
		ID: "firmware-command-timeout", Severity: finding.Critical,
		Title:  "the firmware did not respond to a command",
		Why:    "The driver controls the HCA through these commands, so an HCA that does not respond to one is effectively hung.",
		Causes: []finding.Cause{FirmwareBug, BadSlot},
	}).With(Traits{Precedence: 6, FromFirmware: true})
	PCIeError = Register(finding.Kind{
		ID: "pcie-error-event", Severity: finding.Warning,
		Title:  "the device had an uncorrectable PCIe error",
		Why:    "Data was lost on the bus. After a fatal error the kernel resets the link, which breaks every connection.",
		Causes: []finding.Cause{BadSlot, FirmwareBug},
	}).With(Traits{Precedence: 7})
	IOMMUFault = Register(finding.Kind{
		ID: "iommu-fault", Severity: finding.Warning,
		Title:  "the IOMMU blocked the device's access to memory",
		Why:    "The device used a DMA address that the kernel had not mapped for it. The data is lost, and the queue or command that needed it fails.",
		Causes: []finding.Cause{StrictIOMMU, DriverBug, BlockedPeerDMA},
	}).With(Traits{Precedence: 8})
	FirmwareError = Register(finding.Kind{
		ID: "firmware-error", Severity: finding.Warning,
		Title:  "the firmware reported an internal error",
		Why:    "Nothing in the log shows that the HCA stopped, but such errors often precede a failure.",
		Causes: []finding.Cause{FirmwareBug},
	}).With(Traits{Precedence: 9, ExplainsReset: true, FromFirmware: true})
	TemperatureHigh = Register(finding.Kind{
		ID: "temperature-event", Severity: finding.Warning,
		Title:  "the HCA or its cable's module exceeded its temperature limit",
		Why:    "An overheated module is powered off, and an overheated HCA shuts down soon after this warning.",
		Causes: []finding.Cause{Overheating},
	}).With(Traits{Precedence: 10})
	CableRejected = Register(finding.Kind{
		ID: "cable-rejected", Severity: finding.Warning,
		Title:  "the HCA rejected a cable",
		Why:    "The port stays down while this cable is plugged in.",
		Causes: []finding.Cause{BadCable, OldFirmware},
	}).With(Traits{Precedence: 11})
	SlotPower = Register(finding.Kind{
		ID: "slot-power", Severity: finding.Note,
		Title: "the slot advertises less power than the HCA needs",
		Why:   "Healthy hosts log this too. It matters only if a port or an optical module fails to power up.",
		Fix:   []finding.Step{finding.Do("If one fails to power up, move the card to a slot with more power, or use a copper cable.")},
	}).With(Traits{Precedence: 12})
)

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
