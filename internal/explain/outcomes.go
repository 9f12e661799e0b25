package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// ProbeFailed is the finding for a card whose driver gave up on it.
var ProbeFailed = finding.Finding{
	ID: "driver-probe-failed", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card is on the PCI bus, but its driver failed to start",
	Why:   "With no driver there is no InfiniBand device, so ibstat prints nothing.",
}.WithCauses(needsPowerCycle, driverBug, wrongFirmware)

var adapterReset = finding.Finding{
	ID: "adapter-reset", Severity: finding.Critical, Affects: finding.Host,
	Title: "the card failed while in use, and the driver reset it",
	Why:   "A reset drops the links and breaks every connection on the card. The errors after it are its consequences.",
}.WithCauses(firmwareBug, badSlot, overheating)

var adapterRecovered = finding.Finding{
	ID: "adapter-recovered", Severity: finding.Warning, Affects: finding.Host,
	Title: "the card failed while in use, and came back after a reset",
	Why:   "The card works again, but the jobs that were using it have lost their connections, and the fault may return.",
}.WithCauses(firmwareBug, badSlot, overheating)

var adapterHot = finding.Finding{
	ID: "adapter-overheated", Severity: finding.Critical, Affects: finding.Host,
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

var unrecognised = finding.Finding{
	ID: "unrecognised-message", Severity: finding.Warning, Affects: finding.Host,
	Title: "an error that ibdoctor does not recognise",
	Why:   "It is shown with whatever could be decoded, and not guessed at.",
	Fix:   []finding.Step{finding.Run("See whether the adapters are well now.", "sudo ibdoctor status")},
}

var harmlessMessage = finding.Finding{
	ID: "harmless-message", Severity: finding.Note, Affects: finding.Host,
	Title: "a message that looks alarming, and is harmless",
	Why:   "Healthy hosts log it too. No action is needed.",
}

// outcomes is in order of precedence: an incident takes the first that any of
// its messages points to.
var outcomes = []*finding.Finding{
	&ProbeFailed, &adapterHot, &adapterRecovered, &adapterReset, &commandTimeout, &commandFailed,
	&cableRejected, &portTypeRefused, &unrecognised, &harmlessMessage,
}

// Templates returns every finding that this package can make.
func Templates() []finding.Finding {
	templates := make([]finding.Finding, len(outcomes))
	for i, outcome := range outcomes {
		templates[i] = *outcome
	}
	return templates
}
