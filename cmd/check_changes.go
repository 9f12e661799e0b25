package cmd

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// keepChanges removes from a report what has already been reported. The status still covers everything.
func keepChanges(r *report.Host, view *text.View, state *history.State, keep time.Duration) {
	newlyUnknown := r.Status == verdict.Unknown && !isOnlyBooting(r) && health.IsNewlyUnknown(state)
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		if f.Alarms() && !health.IsUnreported(state, f) {
			r.Unchanged = append(r.Unchanged, report.MentionOf(f))
		}
		explainsUnknown := newlyUnknown && len(r.Adapters) == 0 && !f.Alarms()
		return !health.IsUnreported(state, f) && !explainsUnknown
	})
	for _, alarm := range health.Cleared(state, keep) {
		r.Cleared = append(r.Cleared, report.Mention{ID: alarm.ID, Severity: alarm.Severity, Subject: alarm.Subject, Title: alarm.Title})
	}
	view.Details, view.Silent = true, len(r.Findings)+len(r.Cleared) == 0 && !newlyUnknown
}

func addAccepted(r *report.Host, view *text.View, outcome checkOutcome) {
	view.Silent = false
	if !outcome.saved {
		r.Summary = "nothing was accepted, because the history could not be saved"
		return
	}
	for _, f := range outcome.accepted {
		r.Accepted = append(r.Accepted, report.MentionOf(f))
	}
	r.Summary = "the host's current state is the new baseline"
	if remaining := r.Alarms(); len(remaining) > 0 {
		r.Summary = words.Count(len(remaining), "alarm") + " not cleared: fix the fault, or change the expect-* setting"
	}
}

// reportLostHistory makes a healthy check print that its history is unusable, since nobody would otherwise notice.
func reportLostHistory(r *report.Host, view *text.View) {
	isOther := func(open finding.NotChecked) bool { return open.ID != finding.CheckHistory }
	if lost := slices.DeleteFunc(slices.Clone(r.NotChecked), isOther); view.Silent && len(lost) > 0 {
		view.Silent, r.NotChecked = false, lost
	}
}

// isOnlyBooting reports whether the boot grace is the only reason that a report is not ok.
func isOnlyBooting(r *report.Host) bool {
	isOther := func(open finding.NotChecked) bool { return open.Essential && !open.Booting }
	return r.Status == verdict.Unknown && !slices.ContainsFunc(r.NotChecked, isOther) &&
		!slices.ContainsFunc(r.Findings, finding.Finding.Alarms)
}
