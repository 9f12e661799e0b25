package health

import (
	"slices"
	"strconv"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// noVerdict is stored for the status unknown, so that --changes reports that too.
var noVerdict = history.Alarm{ID: "unknown", Severity: finding.Warning, Title: "the check could not reach a verdict"}

// Track records a verdict's alarms in the history, and clears those whose checks have passed.
func Track(site Site, facts *host.Facts, v verdict.Verdict) {
	p := newPass(site, facts, nil)
	var entries []history.Alarm
	for _, f := range v.Findings {
		if f.Alarms() && v.Raised(f) || changeRules.Has(f.ID) {
			entries = append(entries, p.toAlarm(f, v))
		}
	}
	booting := slices.ContainsFunc(v.NotChecked, func(open finding.NotChecked) bool { return open.Booting })
	if v.Status == verdict.Unknown && !booting {
		entries = append(entries, noVerdict)
	}
	site.History.Track(entries, func(alarm history.Alarm) bool {
		if alarm.ID == noVerdict.ID {
			return !booting
		}
		return v.Passed(p.earlier(alarm))
	})
}

// IsUnreported reports whether --changes has yet to report a finding of the verdict that was last tracked.
func IsUnreported(state *history.State, f finding.Finding) bool {
	return (f.Alarms() || changeRules.Has(f.ID)) && state.IsUnreported(f.ID, f.Subject.Name)
}

// IsNewlyUnknown is [IsUnreported] for the status unknown.
func IsNewlyUnknown(state *history.State) bool { return state.IsUnreported(noVerdict.ID, "") }

// Cleared returns the cleared alarms that --changes has yet to report.
func Cleared(state *history.State, keep time.Duration) []history.Alarm {
	return slices.DeleteFunc(slices.Clone(state.Alarms), func(a history.Alarm) bool {
		// An alarm that only another caller's flags raise would appear and clear at every run.
		fromOtherCaller := !a.Reported && (expectationRules.Has(a.ID) || a.ID == noVerdict.ID || a.Keep > keep)
		return a.Cleared == nil || fromOtherCaller || a.Severity == finding.Note
	})
}

func (p *pass) toAlarm(f finding.Finding, v verdict.Verdict) history.Alarm {
	alarm := history.Alarm{ID: f.ID, Subject: f.Subject.Name, Place: stableKey(f.Subject), Severity: f.Severity, Title: f.Title}
	alarm.Affects, alarm.Keep = f.Affects, p.Policy.KeepEvents
	if !f.Alarms() {
		alarm.Place += " " + f.Seen[0] // each change is reported separately
	}
	// A counter's alarm always needs its check, since a saturated counter hides all later errors.
	needs := f.Kind().Needs
	alarm.WithoutCheck = needs != finding.CheckCounters && !v.Covered(needs, f.Subject)
	return alarm
}

// stableKey names an adapter or a port in a way that survives a rename and the loss of its driver.
func stableKey(subject finding.Subject) string {
	switch {
	case subject.PCI == "":
		return subject.Name
	case subject.Class == finding.Port:
		return subject.PCI + ":" + strconv.Itoa(int(subject.Port))
	}
	return subject.PCI
}
