package catalog

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// MaxCauses is the most that one finding lists.
const MaxCauses = 4

// Uninformative reports whether a message's causes only point to another message, whose causes are then better.
func Uninformative(causes []finding.Cause) bool { return causes == nil || causes[0] == EarlierCommand }

// Rank returns the causes of a finding: the decisive ones, then the others as the evidence orders them.
func (e Evidence) Rank(decisive, others []finding.Cause) []finding.Cause {
	var causes []finding.Cause
	for _, c := range slices.Concat(decisive, e.reorder(others)) {
		repeated := slices.Contains(causes, c) || c == BlockedDMA && slices.Contains(causes, StrictIOMMU)
		if !repeated && len(causes) < MaxCauses {
			causes = append(causes, c)
		}
	}
	return causes
}

// reorder moves the causes that the evidence makes more or less likely, and adds the reason to their text.
func (e Evidence) reorder(causes []finding.Cause) []finding.Cause {
	var first, middle, last []finding.Cause
	cpus, counted := e.PossibleCPUs.Get()
	for _, c := range causes {
		group := &middle
		switch {
		case c == DriverBug && e.Prerelease:
			c.Text += " This kernel is not a release."
			group = &first
		case c == BlockedDMA && (e.Guest || e.VF):
			c.Text += " This is a guest or a VF."
		case c == BlockedDMA && fact.Is(e.IOMMU, false):
			c.Text += " No IOMMU translates addresses on this host, so it would have to be a hypervisor's."
			group = &last
		case c == TablesTooLarge && counted:
			c.Text += fmt.Sprintf(" This host has %d possible CPUs.", cpus)
		}
		*group = append(*group, c)
	}
	return slices.Concat(first, middle, last)
}

// AfterPSIDChange puts the firmware first, for an HCA whose PSID has changed.
func AfterPSIDChange(causes []finding.Cause) []finding.Cause {
	changed := Cause("The firmware is for another board: the HCA's PSID has changed.", WrongFirmware.Test)
	others := slices.DeleteFunc(causes, func(c finding.Cause) bool { return c.Test == changed.Test })
	return append([]finding.Cause{changed}, others[:min(len(others), MaxCauses-1)]...)
}
