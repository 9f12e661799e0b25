// Package verdict turns what the rules have found into the status of a run.
// Every command does that through [Decide], which alone hides consequences and applies ignore and require.
package verdict

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// Status is the verdict on a whole run.
type Status string

// The statuses, in order of their exit codes.
const (
	OK       Status = "ok"
	Warning  Status = "warning"
	Critical Status = "critical"
	Unknown  Status = "unknown"
)

// ExitCode follows the convention of Nagios plugins.
func (s Status) ExitCode() int { return slices.Index([]Status{OK, Warning, Critical, Unknown}, s) }

const nothingToCheck = "there was nothing to check"

// A Question is what a command must answer.
type Question struct {
	// Own lists the checks that must have been completed for the status to be ok.
	Own []finding.Check
	// Side lists those that leave the status alone when they are not made, unless the site requires them.
	Side []finding.Check
}

// A Verdict is the answer to a question.
type Verdict struct {
	Status     Status
	Findings   []finding.Finding // worst first
	NotChecked []finding.NotChecked
	Ignored    []finding.Finding
	// Unverified holds the critical alarms of earlier runs that could not be checked again.
	Unverified []finding.Finding

	completed []finding.Check
	alarms    alarmIndex
}

// Decide gives the status critical for a critical finding. Otherwise it is unknown
// if the question is not answered, and otherwise that of the worst finding.
func Decide(question Question, result finding.Result, site policy.Policy) Verdict {
	v := Verdict{NotChecked: slices.Clone(result.NotChecked), completed: result.Completed}
	v.alarms = indexAlarms(result.Findings, site)
	for _, f := range result.Findings {
		if !v.alarms.hide(f) {
			v.admit(f, site)
		}
	}
	v.carryOver(result.Earlier, site)
	slices.SortStableFunc(v.Findings, func(a, b finding.Finding) int { return b.Severity.Rank() - a.Severity.Rank() })

	worst := finding.Note
	if len(v.Findings) > 0 {
		worst = v.Findings[0].Severity
	}
	answered := v.answers(question, site.Required, worst)
	switch {
	case worst == finding.Critical:
		v.Status = Critical
	case !answered:
		v.Status = Unknown
	case worst == finding.Warning:
		v.Status = Warning
	default:
		v.Status = OK
	}
	return v
}

func (v *Verdict) admit(f finding.Finding, site policy.Policy) {
	switch {
	case !site.Ignores(f.ID, f.Subject):
		v.Findings = append(v.Findings, f)
	case f.Kind().Mandatory:
		v.Findings = append(v.Findings, f.Saw("a setting asks to ignore %s, but a reason not to flash cannot be ignored", f.ID))
	default:
		v.Ignored = append(v.Ignored, f)
	}
}

// answers marks the open checks that the answer depends on, and reports whether there are none.
func (v *Verdict) answers(question Question, required []finding.Check, worst finding.Severity) bool {
	answered := len(question.Own) > 0
	for _, check := range slices.Concat(question.Own, question.Side) {
		isRequired := slices.Contains(required, check)
		lacking := !slices.Contains(v.completed, check) && (isRequired || slices.Contains(question.Own, check))
		listed := false
		for i := range v.NotChecked {
			if open := &v.NotChecked[i]; open.ID == check {
				listed = true
				open.Required = open.Required || isRequired
				open.Essential = open.Essential || isRequired || lacking
			}
		}
		answered = answered && !lacking
		if lacking && !listed && worst != finding.Critical && !finding.HasEssentialGap(v.NotChecked) {
			open := finding.NotChecked{ID: check, Reason: nothingToCheck, Essential: true, Required: isRequired}
			v.NotChecked = append(v.NotChecked, open)
		}
	}
	return answered && !finding.HasEssentialGap(v.NotChecked)
}
