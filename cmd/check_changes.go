package cmd

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// chooseSilence makes a healthy check print nothing, and so one under cron whose host is still booting.
func (run *checkRun) chooseSilence(r *report.Envelope, view *text.View) {
	view.AlarmsOnly = true
	view.Silent = r.Status == verdict.OK || isOnlyBooting(r) && run.inv.format.name == "text" && !isTerminal(run.inv.stdout)
}

// changes are what a history knows of a run's findings.
type changes struct {
	alarms, cleared alarm.List
	isTracked       func(finding.Finding) bool
}

// keepChanges removes from a report what has already been reported. The status still covers everything.
func keepChanges(r *report.Envelope, view *text.View, c changes) {
	isUnreported := c.alarms.Unreported()
	newlyUnknown := r.Status == verdict.Unknown && !isOnlyBooting(r) && isUnreported(alarm.NoVerdict.ID, "")
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		isNew := c.isTracked(f) && isUnreported(f.ID, f.Subject.Name)
		if f.Alarms() && !isNew {
			r.Unchanged = append(r.Unchanged, report.MentionOf(f))
		}
		explainsUnknown := newlyUnknown && f.ID == render.NoAdapter
		return !isNew && !explainsUnknown
	})
	for _, a := range c.cleared {
		r.Cleared = append(r.Cleared, report.Mention{ID: a.ID, Severity: a.Severity, Subject: a.Subject, Title: a.Title})
	}
	view.Details, view.Silent = true, len(r.Findings)+len(r.Cleared) == 0 && !newlyUnknown
}

// noLongerRaised returns the alarms that --accept has cleared.
func noLongerRaised(before verdict.Verdict, after []finding.Finding) []finding.Finding {
	return slices.DeleteFunc(slices.Concat(before.Findings, before.Unverified), func(old finding.Finding) bool {
		return !old.Alarms() || slices.ContainsFunc(after, func(f finding.Finding) bool { return f.Alarms() && f.SameAs(old) })
	})
}

// addAccepted reports what --accept did to the baseline of the host or the fabric.
func addAccepted(r *report.Envelope, view *text.View, accepted []finding.Finding, saved bool, subject string) {
	view.Silent = false
	if !saved {
		r.Summary = "nothing was accepted, because the history could not be saved"
		return
	}
	r.Accepted = render.Map(accepted, report.MentionOf)
	r.Summary = "the " + subject + "'s current state is the new baseline"
	if remaining := r.Alarms(); len(remaining) > 0 {
		r.Summary = words.Count(len(remaining), "alarm") + " not cleared: fix the fault, or change the expect-* or ignore setting"
	}
}

// reportLostHistory makes a healthy check print that its history is unusable, since nobody would otherwise notice.
func (run *checkRun) reportLostHistory(r *report.Envelope, view *text.View) {
	isOther := func(open finding.NotChecked) bool { return open.ID != finding.CheckHistory }
	isForPeople := run.inv.format.name == "text" || run.inv.format.name == "brief"
	if lost := slices.DeleteFunc(slices.Clone(r.NotChecked), isOther); isForPeople && view.Silent && len(lost) > 0 {
		view.Silent, r.NotChecked = false, lost
	}
}

// isOnlyBooting reports whether the boot grace is the only reason that a report is not ok.
func isOnlyBooting(r *report.Envelope) bool {
	isOther := func(open finding.NotChecked) bool { return open.Essential && !open.Booting }
	return r.Status == verdict.Unknown && !slices.ContainsFunc(r.NotChecked, isOther) &&
		!slices.ContainsFunc(r.Findings, finding.Finding.Alarms)
}
