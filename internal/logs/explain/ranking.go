package explain

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const mostCauses = 4

// causes are those of the decisive messages, then of the first other that has
// any. It returns nil if the outcome's own stand.
func (i *incident) causes() []finding.Cause {
	var decisive, first []finding.Cause
	for _, l := range i.lines {
		e, m := l.entry, l.match
		m.probeFailed = i.outcome == ProbeFailed
		// What fails during a reset says nothing of why there was one.
		consequence := l.follows || l.resetting && e.outcome != adapterReset && e.outcome != firmwareStopped && e.outcome != firmwareError
		switch {
		case e.causes == nil, i.outcome.Alarms() && l.outcome != nil && !l.outcome.Alarms():
		case e.decisive && !l.follows:
			decisive = append(decisive, e.causes(m)...)
		case (first == nil || first[0] == earlierCommand) && !consequence:
			if causes := e.causes(m); causes != nil {
				first = causes
			}
		}
	}
	var causes []finding.Cause
	for _, c := range slices.Concat(decisive, i.subject.rank(first)) {
		if len(causes) < mostCauses && !slices.Contains(causes, c) && (c != blockedDMA || !slices.Contains(causes, strictIOMMU)) {
			causes = append(causes, c)
		}
	}
	return causes
}

// rank moves the causes that the machine makes more likely or less, and says why.
func (e evidence) rank(causes []finding.Cause) []finding.Cause {
	var first, middle, last []finding.Cause
	cpus, counted := e.possibleCPUs.Get()
	for _, c := range causes {
		switch {
		case c == driverBug && e.prerelease:
			c.Text += " This kernel is not a release."
			first = append(first, c)
		case c == blockedDMA && (e.guest || e.virtual):
			c.Text += " This is a guest or a virtual function."
			middle = append(middle, c)
		case c == blockedDMA && fact.Is(e.iommu, false):
			c.Text += " No IOMMU translates on this host, so it would be a hypervisor's."
			last = append(last, c)
		case c == tooLarge && counted:
			c.Text += fmt.Sprintf(" This host has %d possible CPUs.", cpus)
			middle = append(middle, c)
		default:
			middle = append(middle, c)
		}
	}
	return slices.Concat(first, middle, last)
}

// firmwareOutcomes are those that another board's firmware could bring about.
var firmwareOutcomes = []*finding.Kind{ProbeFailed, adapterReset, firmwareStopped, commandTimeout, firmwareError}

// afterNewPSID puts the firmware first, for a card that has been seen to change its PSID.
func afterNewPSID(causes []finding.Cause) []finding.Cause {
	changed := wrongFirmware
	changed.Text = "Firmware built for another board: the card's PSID has changed."
	others := slices.DeleteFunc(causes, func(c finding.Cause) bool { return c.Test == wrongFirmware.Test })
	return append([]finding.Cause{changed}, others[:min(len(others), mostCauses-1)]...)
}
