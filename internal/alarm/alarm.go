// Package alarm tracks findings from one check to the next: which are new, which remain and which have cleared.
// The histories of a host and of a fabric both store them.
package alarm

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// An Alarm is a stored finding, for --changes. Every run updates the alarms, but only a run
// with that flag marks them as reported, so that a monitor's runs do not hide changes from cron's.
type Alarm struct {
	ID       finding.ID       `json:"id"`
	Place    string           `json:"place,omitempty"`   // distinguishes it from others of its id, and survives a rename
	Subject  string           `json:"subject,omitempty"` // the subject's latest name
	Severity finding.Severity `json:"severity"`
	Title    string           `json:"title"`
	Affects  finding.Reach    `json:"affects,omitempty"`
	At       []finding.Place  `json:"at,omitempty"` // only on a fabric

	// Seen is when it was last raised, and Keep how long that caller keeps events.
	Seen time.Duration `json:"seen,omitempty"`
	Keep time.Duration `json:"keep,omitempty"`
	// Restored is true if it comes from a drain reason, because the history that raised it is lost.
	Restored bool `json:"restored,omitempty"`
	// WithoutCheck is true if it was raised without the check that its kind needs, and so can clear without it.
	WithoutCheck bool           `json:"unproved,omitempty"`
	Cleared      *time.Duration `json:"cleared,omitempty"`
	Reported     bool           `json:"told,omitempty"`
}

// NoVerdict is stored for the status unknown, so that --changes reports that too.
var NoVerdict = Alarm{ID: "unknown", Severity: finding.Warning, Title: "the check could not reach a verdict"}

func (a Alarm) isWorseThan(other Alarm) bool { return a.Severity.Rank() > other.Severity.Rank() }

type key struct {
	id    finding.ID
	where string
}

func (a Alarm) key() key { return key{a.ID, a.Place} }

// A List is the alarms of one history.
type List []Alarm

// positions finds the worst alarm of each key.
func (l List) positions() map[key]int {
	positions := make(map[key]int, len(l))
	for i, a := range l {
		if at, listed := positions[a.key()]; !listed || a.isWorseThan(l[at]) {
			positions[a.key()] = i
		}
	}
	return positions
}

// Track records a run's alarms, up to a limit. An alarm that is no longer raised clears only if its check has passed.
func (l *List) Track(raised List, passed func(Alarm) bool, now time.Duration, limit int) {
	stored, worst := l.positions(), raised.positions()
	for i, old := range *l {
		if _, again := worst[old.key()]; old.Cleared == nil && !again && passed(old) {
			(*l)[i].Cleared = new(now)
		}
	}
	for i, a := range raised {
		a.Seen = now
		switch at, known := stored[a.key()]; {
		case worst[a.key()] != i:
		case known:
			a.Reported = (*l)[at].Reported && !a.isWorseThan((*l)[at])
			(*l)[at] = a
		case len(*l) < limit:
			*l = append(*l, a)
		}
	}
}

// Unreported returns a test of whether --changes has yet to report a finding that has just been tracked.
func (l List) Unreported() func(id finding.ID, subject string) bool {
	reported := map[key]bool{}
	for _, a := range l {
		if a.Cleared == nil && a.Reported {
			reported[key{a.ID, a.Subject}] = true
		}
	}
	return func(id finding.ID, subject string) bool { return !reported[key{id, subject}] }
}

// Cleared returns the cleared alarms that --changes has yet to report, for a caller that keeps events this long.
func (l List) Cleared(keep time.Duration) List {
	return slices.DeleteFunc(slices.Clone(l), func(a Alarm) bool {
		// An alarm that only another caller's flags raise would appear and clear at every run.
		fromOtherCaller := !a.Reported && (a.ID == NoVerdict.ID || a.Keep > keep)
		return a.Cleared == nil || fromOtherCaller || a.Severity == finding.Note
	})
}

// HasChanges reports whether [List.MarkReported] would change anything.
func (l List) HasChanges() bool {
	return slices.ContainsFunc(l, func(a Alarm) bool { return !a.Reported || a.Cleared != nil })
}

// MarkReported records that these alarms, as they were then, have been printed.
func (l *List) MarkReported(printed List) {
	var kept List
	positions := printed.positions()
	for _, a := range *l {
		switch at, wasPrinted := positions[a.key()]; {
		case !wasPrinted:
		case printed[at].Cleared != nil && a.Cleared != nil:
			continue
		default:
			a.Reported = printed[at].Cleared == nil && !a.isWorseThan(printed[at])
		}
		kept = append(kept, a)
	}
	*l = kept
}
