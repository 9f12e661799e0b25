package finding

import (
	"slices"
	"strings"
)

// A Check is one of the things that a command checks. Scripts and the setting require rely on its id.
type Check string

// The checks that several packages share. The others are declared beside their rules.
const (
	CheckAdapters     Check = "adapters"
	CheckLog          Check = "kernel-log"
	CheckPorts        Check = "ports"
	CheckRate         Check = "rate"
	CheckFarEnd       Check = "far-end"
	CheckPCIe         Check = "pcie"
	CheckCounters     Check = "counters"
	CheckSM           Check = "subnet-manager"
	CheckHistory      Check = "history"
	CheckExpectations Check = "expectations"
	CheckConfig       Check = "configuration"
	// CheckFabric is the check of a sweep as a whole.
	CheckFabric Check = "fabric"
	// CheckInput is left open by a run that ended in an error.
	CheckInput Check = "input"
)

// Words names the check in a sentence.
func (c Check) Words() string {
	words := strings.NewReplacer("subnet-manager", "SM", "managers", "SMs", "pcie", "PCIe", "acs", "ACS", "psid", "PSID", "-", " ")
	return words.Replace(string(c))
}

// NotChecked is a check, or a part of one, that was not made. It never counts as passed.
type NotChecked struct {
	ID       Check     `json:"id"`
	Subjects []Subject `json:"subjects,omitempty"` // none if the check was not made at all
	Reason   string    `json:"reason"`
	// Essential is true if the status cannot be ok or warning without it.
	Essential bool   `json:"essential,omitempty"`
	Required  bool   `json:"required,omitempty"` // by the site, which makes it essential
	NeedsRoot bool   `json:"needs_root,omitempty"`
	Fix       []Step `json:"fix,omitempty"`
	// NotInCopy is true if the check needs a live host, or something that a saved copy of the host lacks.
	NotInCopy bool `json:"-"`
	// Booting is true if the check was left open because the host is within its boot grace.
	Booting bool `json:"-"`
}

// NeedsRoot returns the entry for a check that lacked permission.
func NeedsRoot(check Check, reason string) NotChecked {
	return NotChecked{ID: check, Reason: reason, NeedsRoot: true, Fix: []Step{Do("Run this again with sudo.")}}
}

// Concerns reports whether a subject is among those that were not checked, is a part of one, or has one as a part.
func (n NotChecked) Concerns(subject Subject) bool {
	return len(n.Subjects) == 0 || slices.ContainsFunc(n.Subjects, subject.Overlaps)
}
