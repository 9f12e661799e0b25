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

// noVerdict stands in the ledger for a question that stayed open, which is news too.
var noVerdict = history.Alarm{ID: "unknown", Severity: finding.Warning, Title: "the check could not come to a verdict"}

// Track enters a verdict in the history's ledger of what is new and what has cleared.
func Track(site Site, facts *host.Facts, v verdict.Verdict) {
	p := newPass(site, facts, nil)
	var entries []history.Alarm
	for _, f := range v.Findings {
		if f.Alarms() && v.Raised(f) || among(changeRules, f.ID) {
			entries = append(entries, p.ledgerEntry(f, v))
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

// IsUnreported reports whether a finding of the verdict that was last tracked has yet to be told.
func IsUnreported(state *history.State, f finding.Finding) bool {
	return (f.Alarms() || among(changeRules, f.ID)) && state.IsUnreported(f.ID, f.Subject.Name)
}

// IsNewlyUnknown is [IsNews] for the lack of a verdict.
func IsNewlyUnknown(state *history.State) bool { return state.IsUnreported(noVerdict.ID, "") }

// Cleared returns the alarms whose end has yet to be told.
func Cleared(state *history.State, keep time.Duration) []history.Alarm {
	return slices.DeleteFunc(slices.Clone(state.Alarms), func(a history.Alarm) bool {
		// What only another caller's flags have raised would come and go at every run.
		othersOwn := !a.Reported && (among(expectationRules, a.ID) || a.ID == noVerdict.ID || a.Keep > keep)
		return a.Cleared == nil || othersOwn || a.Severity == finding.Note
	})
}

func among(rules []rule, id finding.ID) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.Kind != nil && r.ID == id })
}

func (p *pass) ledgerEntry(f finding.Finding, v verdict.Verdict) history.Alarm {
	alarm := history.Alarm{ID: f.ID, Subject: f.Subject.Name, Place: placeOf(f.Subject), Severity: f.Severity, Title: f.Title}
	alarm.Affects, alarm.Keep = f.Affects, p.Policy.KeepEvents
	if !f.Alarms() {
		alarm.Place += " " + f.Seen[0] // each change is news of its own
	}
	// A counter that has saturated is no such case: it hides all that comes after.
	needs := f.Kind().Needs
	alarm.WithoutCheck = needs != finding.CheckCounters && !v.Covered(needs, f.Subject)
	return alarm
}

// placeOf names an adapter or a port in a way that a rename, or the loss of its driver, does not change.
func placeOf(subject finding.Subject) string {
	switch {
	case subject.PCI == "":
		return subject.Name
	case subject.Class == finding.Port:
		return subject.PCI + ":" + strconv.Itoa(int(subject.Port))
	}
	return subject.PCI
}
