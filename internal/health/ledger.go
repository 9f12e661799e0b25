package health

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/history"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// noVerdict stands in the ledger for a question that stayed open, which is news too.
var noVerdict = finding.Finding{ID: "unknown", Severity: finding.Warning, Title: "the check could not come to a verdict"}

// Track enters a result in the history's ledger of what is new and what has cleared.
func Track(state *history.State, facts *host.Facts, result finding.Result) {
	s := sight{facts.Adapters(), result}
	var entries []history.Alarm
	for _, f := range result.Findings {
		if f.Alarms() || among(changeRules, f.ID) {
			entries = append(entries, s.entry(f))
		}
	}
	if result.Unanswered && !slices.ContainsFunc(result.Findings, isCritical) {
		entries = append(entries, s.entry(noVerdict))
	}
	state.Track(entries, s.misses)
}

// IsNews reports whether a finding of the result that was last tracked has yet to be told.
func IsNews(state *history.State, f finding.Finding) bool {
	return (f.Alarms() || among(changeRules, f.ID)) && state.IsNews(f)
}

// IsNewlyUnknown is [IsNews] for the lack of a verdict.
func IsNewlyUnknown(state *history.State) bool { return state.IsNews(noVerdict) }

// Cleared returns the alarms whose end has yet to be told.
func Cleared(state *history.State) []history.Alarm {
	return slices.DeleteFunc(slices.Clone(state.Alarms), func(a history.Alarm) bool {
		// What only another caller's flags have raised would come and go at every run.
		othersOwn := !a.Told && (among(expectationRules, a.ID) || a.ID == noVerdict.ID)
		return a.Cleared == nil || othersOwn || a.Severity == finding.Note
	})
}

func among(rules []rule, id finding.ID) bool {
	return slices.ContainsFunc(rules, func(r rule) bool { return r.ID == id })
}

// A sight is what one run could see.
type sight struct {
	adapters []host.Adapter
	finding.Result
}

func (s sight) entry(f finding.Finding) history.Alarm {
	alarm := history.Alarm{ID: f.ID, Subject: f.Subject, Place: s.placeOf(f.Subject), Severity: f.Severity, Title: f.Title}
	if !f.Alarms() {
		alarm.Place += " " + f.Seen[0] // each change is news of its own
	}
	// A counter that has filled up is no such case: it hides all that comes after.
	alarm.Unproved = s.leftOpen(basisOf(f.ID), alarm.Place) && basisOf(f.ID) != CheckCounters
	return alarm
}

// placeOf names an adapter or a port in a way that a rename, or the loss of its driver, does not change.
func (s sight) placeOf(subject string) string {
	for _, a := range s.adapters {
		if a.Function.Address == "" {
			continue
		}
		if a.Name() == subject {
			return string(a.Function.Address)
		}
		for _, port := range a.Ports {
			if port.Name == subject {
				return string(a.Function.Address) + ":" + strconv.Itoa(int(port.Number))
			}
		}
	}
	return subject
}

// covers reports whether a subject is a place, or the adapter that the place is on.
func (s sight) covers(subject, place string) bool {
	above := s.placeOf(subject)
	return above == place || strings.HasPrefix(place, above+":")
}

func (s sight) leftOpen(check finding.ID, place string) bool {
	return slices.ContainsFunc(s.NotChecked, func(open finding.NotChecked) bool {
		return open.ID == check && (len(open.Subjects) == 0 || slices.ContainsFunc(open.Subjects, func(subject string) bool { return s.covers(subject, place) }))
	})
}

// misses reports whether the run could not have shown an earlier alarm, and so has not shown it to be over.
func (s sight) misses(alarm history.Alarm) bool {
	cardIsGone := alarm.Place != "" && alarm.ID != cardMissing.ID && !slices.ContainsFunc(s.adapters, func(a host.Adapter) bool { return s.covers(a.Name(), alarm.Place) })
	hides := func(f finding.Finding) bool {
		upstream := isCritical(f) && (f.Affects == finding.Host || among(managerRules, alarm.ID))
		return f.ID == readTimedOut.ID || f.ID == cardMissing.ID && cardIsGone || upstream && f.Subject != "" && s.covers(f.Subject, alarm.Place)
	}
	ignored := slices.ContainsFunc(s.Ignored, func(f finding.Finding) bool { return f.ID == alarm.ID && s.placeOf(f.Subject) == alarm.Place })
	return ignored || slices.ContainsFunc(s.Findings, hides) || s.leftOpen(CheckPorts, alarm.Place) ||
		!alarm.Unproved && s.leftOpen(basisOf(alarm.ID), alarm.Place)
}

// basisOf names the check that a finding rests on, besides that of the ports.
func basisOf(id finding.ID) finding.ID {
	switch {
	case id == linkDegraded.ID:
		return checkFarEnd
	case id == rateFell.ID:
		return CheckRate
	case id == cardMissing.ID:
		return checkAdapters
	case id == errorsRising.ID, id == linkFlapping.ID, id == packetsDropped.ID:
		return CheckCounters
	case among(pcieRules, id):
		return checkPCIe
	case among(managerRules, id) && id != noManager.ID:
		return CheckManager
	case among(expectationRules, id):
		return checkExpectations
	case id == newKernelErrors.ID, !among(allRules(), id) && id != noVerdict.ID: // the others are the log's own
		return checkLog
	}
	return CheckPorts
}
