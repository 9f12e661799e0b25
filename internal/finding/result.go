package finding

import (
	"slices"
	"strings"
)

// A Result is what the rules have found, before any setting is applied. A check counts
// as made only if a rule says so, so the zero Result gives the verdict unknown.
type Result struct {
	Findings   []Finding
	NotChecked []NotChecked
	Completed  []Check
	Earlier    []Earlier
}

// An Earlier alarm is one that a past run raised. It remains until its checks have been made again.
type Earlier struct {
	Finding
	Needs []Check
	// Obstacle says why those checks cannot show that the fault is gone, if they cannot.
	Obstacle string
	Accept   Step // clears it without those checks
}

// Report adds a finding, with its subject's names in its commands.
func (r *Result) Report(f Finding) {
	f.Fix = f.Subject.fill(f.Fix)
	r.Findings = append(r.Findings, f)
}

// Complete records that checks were made from evidence, apart from the subjects that are skipped.
func (r *Result) Complete(checks ...Check) {
	for _, check := range checks {
		if !slices.Contains(r.Completed, check) {
			r.Completed = append(r.Completed, check)
		}
	}
}

// Skip records a part of a check that was not made, and without which the question can still be answered.
func (r *Result) Skip(check Check, subject Subject, reason string, fix ...Step) {
	r.LeaveOpen(NotChecked{ID: check, Reason: reason, Fix: fix}, subject)
}

// Fail records a part of a check that was not made, and without which there is no answer.
func (r *Result) Fail(check Check, subject Subject, reason string, fix ...Step) {
	r.LeaveOpen(NotChecked{ID: check, Reason: reason, Fix: fix, Essential: true}, subject)
}

// LeaveOpen adds a subject to the entry that has the same check and reason, or else adds the entry.
func (r *Result) LeaveOpen(open NotChecked, subject Subject) {
	at := slices.IndexFunc(r.NotChecked, func(n NotChecked) bool { return n.ID == open.ID && n.Reason == open.Reason })
	if at < 0 {
		at = len(r.NotChecked)
		open.Fix = subject.fill(open.Fix)
		r.NotChecked = append(r.NotChecked, open)
	}
	entry := &r.NotChecked[at]
	entry.Essential = entry.Essential || open.Essential
	// A subject's repeats come together, and searching them all would take quadratic time.
	if last := len(entry.Subjects) - 1; !subject.IsZero() && (last < 0 || entry.Subjects[last].Name != subject.Name) {
		entry.Subjects = append(entry.Subjects, subject)
	}
}

// HasEssentialGap reports whether something is open without which there is no answer.
func HasEssentialGap(notChecked []NotChecked) bool {
	return slices.ContainsFunc(notChecked, func(open NotChecked) bool { return open.Essential })
}

// Merge adds another result to this one.
func (r *Result) Merge(other Result) {
	r.Findings = append(r.Findings, other.Findings...)
	r.NotChecked = append(r.NotChecked, other.NotChecked...)
	r.Earlier = append(r.Earlier, other.Earlier...)
	r.Complete(other.Completed...)
}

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
	CheckBER          Check = "ber"
	CheckModules      Check = "modules"
	CheckSM           Check = "subnet-manager"
	CheckHistory      Check = "history"
	CheckExpectations Check = "expectations"
	CheckConfig       Check = "configuration"
	CheckRoutes       Check = "routes"
	// CheckFabric is the check of a sweep as a whole.
	CheckFabric Check = "fabric"
	// CheckInput is left open by a run that ended in an error.
	CheckInput Check = "input"
)

// Words names the check in a sentence.
func (c Check) Words() string {
	if c == CheckBER {
		return "BER"
	}
	words := strings.NewReplacer("subnet-manager", "SM", "managers", "SMs", "pcie", "PCIe", "acs", "ACS", "vfs", "VFs", "psid", "PSID", "ipoib", "IPoIB", "mtu", "MTU", "sl-to-vl", "SL to VL", "-", " ")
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
