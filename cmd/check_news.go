package cmd

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/text"
)

// noVerdict stands in the ledger for an unknown status, which is news too.
var noVerdict = finding.Finding{ID: "unknown", Severity: finding.Warning, Title: "the check could not come to a verdict"}

func isUnknown(result finding.Result) bool {
	return report.New("", "", result).Status == report.Unknown
}

// alarmsOf returns what the ledger keeps of a result, worst first.
func alarmsOf(result finding.Result) []finding.Finding {
	alarms := slices.DeleteFunc(report.New("", "", result).Findings, func(f finding.Finding) bool { return !f.Alarms() })
	if isUnknown(result) {
		alarms = append(alarms, noVerdict)
	}
	return alarms
}

// tellChanges leaves in a report only what has not been told. Its status stays that of the whole.
func tellChanges(r *report.Report, view *render.View, v verdict) {
	newlyUnknown := r.Status == report.Unknown && v.state.IsNews(noVerdict)
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		if f.Alarms() && !v.state.IsNews(f) {
			r.Unchanged = append(r.Unchanged, report.MentionOf(f))
			return true
		}
		return !f.Alarms() && !newlyUnknown
	})
	for _, alarm := range v.state.Alarms {
		// What only another caller's flags have raised would come and go at every run.
		othersOwn := !alarm.Told && (health.IsExpectation(alarm.ID) || alarm.ID == noVerdict.ID)
		if alarm.Cleared != nil && !othersOwn {
			r.Cleared = append(r.Cleared, report.Mention{ID: alarm.ID, Severity: alarm.Severity, Subject: alarm.Subject, Title: alarm.Title})
		}
	}
	view.Silent = len(r.Findings)+len(r.Cleared) == 0 && !newlyUnknown
}

func tellAccepted(r *report.Report, view *render.View, v verdict) {
	for _, f := range v.accepted {
		r.Accepted = append(r.Accepted, report.MentionOf(f))
	}
	view.Silent = false
	switch standing := len(alarmsOf(v.Result)); {
	case r.Status == report.OK:
		r.Summary = "the host as it is now is the new normal"
	case r.Status != report.Unknown:
		r.Summary = text.Count(standing, "alarm") + " cannot be accepted: a present fault needs a repair, and an expectation another setting"
	}
}

// insistOnHistory breaks the silence of a check that has lost its memory, which nobody would otherwise learn.
func insistOnHistory(c *cli.Context, r *report.Report, view *render.View) {
	isOther := func(open finding.NotChecked) bool { return open.ID != health.CheckHistory }
	if lost := slices.DeleteFunc(slices.Clone(r.NotChecked), isOther); view.Silent && len(lost) > 0 && chosenFormat(c) == textFormat {
		view.Silent, r.NotChecked = false, lost
	}
}
