package verdict

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// Passed reports whether this run has made the check behind an earlier alarm again, and has not found the fault.
func (v Verdict) Passed(earlier finding.Earlier) bool {
	_, open := v.whyNotRechecked(earlier)
	return !open && !v.accountsFor(earlier.Finding)
}

// Covered reports whether a check was made on a subject.
func (v Verdict) Covered(check finding.Check, subject finding.Subject) bool {
	_, open := v.gapIn(check, subject)
	return !open
}

// Raised reports whether this run's own rules have raised an alarm.
func (v Verdict) Raised(f finding.Finding) bool {
	same := func(a alarm) bool { return a.SameAs(f) }
	return slices.ContainsFunc(ownersOf(f), func(o owner) bool { return slices.ContainsFunc(v.alarms[o], same) })
}

// accountsFor reports whether the run has raised an earlier alarm again, or one that hides it.
func (v Verdict) accountsFor(earlier finding.Finding) bool {
	return v.Raised(earlier) || v.alarms.hide(earlier)
}

func (v Verdict) whyNotRechecked(earlier finding.Earlier) (finding.NotChecked, bool) {
	if earlier.Obstacle != "" {
		return finding.NotChecked{ID: finding.CheckHistory, Reason: earlier.Obstacle}, true
	}
	for _, check := range earlier.Needs {
		if gap, open := v.gapIn(check, earlier.Subject); open {
			return gap, true
		}
	}
	return finding.NotChecked{}, false
}

func (v Verdict) gapIn(check finding.Check, subject finding.Subject) (finding.NotChecked, bool) {
	for _, open := range v.NotChecked {
		if open.ID == check && open.Concerns(subject) {
			return open, true
		}
	}
	return finding.NotChecked{ID: check, Reason: nothingToCheck}, !slices.Contains(v.completed, check)
}

// hasEquivalent reports whether the verdict has an alarm that an earlier one would have hidden.
func (v Verdict) hasEquivalent(earlier finding.Finding) bool {
	return slices.ContainsFunc(v.Findings, func(f finding.Finding) bool {
		return f.Alarms() && f.Subject.Name == earlier.Subject.Name && slices.Contains(f.Kind().HiddenBy, earlier.Kind())
	})
}

// carryOver keeps the earlier alarms that could not be checked again. A warning stays a warning.
// A critical alarm makes the status unknown, since it is no longer certain that jobs will fail.
func (v *Verdict) carryOver(alarms []finding.Earlier, site policy.Policy) {
	var gaps finding.Result
	for _, earlier := range alarms {
		gap, open := v.whyNotRechecked(earlier)
		f := earlier.Finding
		switch {
		case !open, v.accountsFor(f), site.Ignores(f.ID, f.Subject):
		case f.Severity == finding.Critical:
			v.Unverified = append(v.Unverified, f)
			gap.Subjects, gap.Essential = nil, true
			gap.Reason = fmt.Sprintf("an earlier check raised %s, which cannot be checked again: %s", f.ID, gap.Reason)
			gap.Fix = append(slices.Clip(gap.Fix), earlier.Accept)
			gaps.LeaveOpen(gap, f.Subject)
		case v.hasEquivalent(f):
		default:
			what := "the " + gap.ID.Words()
			if earlier.Obstacle != "" {
				what = "it"
			}
			f = f.Saw("an earlier check raised this, and %s could not be checked again: %s", what, gap.Reason)
			v.Findings = append(v.Findings, f)
		}
	}
	v.NotChecked = append(gaps.NotChecked, v.NotChecked...)
}
