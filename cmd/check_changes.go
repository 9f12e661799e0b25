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

// tellChanges leaves in a report only what has not been told. Its status stays that of the whole.
func tellChanges(r *report.Host, view *text.View, state *history.State, keep time.Duration) {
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

func tellAccepted(r *report.Host, view *text.View, v checkOutcome) {
	view.Silent = false
	if !v.kept {
		r.Summary = "nothing was accepted, since the history could not be kept"
		return
	}
	for _, f := range v.accepted {
		r.Accepted = append(r.Accepted, report.MentionOf(f))
	}
	r.Summary = "the host as it is now is the new normal"
	if standing := slices.DeleteFunc(slices.Clone(r.Findings), func(f finding.Finding) bool { return !f.Alarms() }); len(standing) > 0 {
		r.Summary = words.Count(len(standing), "alarm") + " cannot be accepted: fix the fault, or change the expect-* setting"
	}
}

// insistOnHistory breaks the silence of a check that has lost its memory, which nobody would otherwise learn.
func insistOnHistory(r *report.Host, view *text.View) {
	isOther := func(open finding.NotChecked) bool { return open.ID != finding.CheckHistory }
	if lost := slices.DeleteFunc(slices.Clone(r.NotChecked), isOther); view.Silent && len(lost) > 0 {
		view.Silent, r.NotChecked = false, lost
	}
}

// isOnlyBooting reports whether the boot grace is all that keeps a report from being ok. Cron is not told of that.
func isOnlyBooting(r *report.Host) bool {
	otherGap := func(open finding.NotChecked) bool { return open.Essential && !open.Booting }
	return r.Status == verdict.Unknown && !slices.ContainsFunc(r.NotChecked, otherGap) && !slices.ContainsFunc(r.Findings, finding.Finding.Alarms)
}
