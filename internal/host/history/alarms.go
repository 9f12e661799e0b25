package history

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// maxAlarms bounds the stored alarms, whatever a log holds.
const maxAlarms = 1000

// An Alarm is a stored finding, for --changes. Every run updates the alarms, but only a run
// with that flag marks them as reported, so that a monitor's runs do not hide changes from cron's.
type Alarm struct {
	ID       finding.ID       `json:"id"`
	Place    string           `json:"place,omitempty"`   // distinguishes it from others of its id, and survives a rename
	Subject  string           `json:"subject,omitempty"` // the subject's latest name
	Severity finding.Severity `json:"severity"`
	Title    string           `json:"title"`
	Affects  finding.Reach    `json:"affects,omitempty"`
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

func (a Alarm) same(other Alarm) bool { return a.ID == other.ID && a.Place == other.Place }

func (a Alarm) isWorseThan(other Alarm) bool { return a.Severity.Rank() > other.Severity.Rank() }

// Track records a run's alarms. An alarm that is no longer raised clears only if its check has passed.
func (s *State) Track(alarms []Alarm, passed func(Alarm) bool) {
	for i, old := range s.Alarms {
		if old.Cleared == nil && !slices.ContainsFunc(alarms, old.same) && passed(old) {
			s.Alarms[i].Cleared = new(s.Clock)
		}
	}
	for _, alarm := range alarms {
		alarm.Seen = s.Clock
		switch at := slices.IndexFunc(s.Alarms, alarm.same); {
		case slices.ContainsFunc(alarms, func(other Alarm) bool { return other.same(alarm) && other.isWorseThan(alarm) }):
		case at >= 0:
			alarm.Reported = s.Alarms[at].Reported && !alarm.isWorseThan(s.Alarms[at])
			s.Alarms[at] = alarm
		case len(s.Alarms) < maxAlarms:
			s.Alarms = append(s.Alarms, alarm)
		}
	}
}

// Restore adds an alarm for which the host was drained, unless the history accounts for it. A history that has
// been accepted does: either that happened after the drain, or the history is older than the drain.
func (s *State) Restore(alarm Alarm) {
	known := slices.ContainsFunc(s.Alarms, func(a Alarm) bool { return a.ID == alarm.ID && a.Subject == alarm.Subject })
	if !known && s.Accepted.IsZero() && len(s.Alarms) < maxAlarms {
		alarm.Seen, alarm.Restored = s.Clock, true
		s.Alarms = append(s.Alarms, alarm)
	}
}

// IsUnreported reports whether --changes has yet to report a finding that has just been tracked.
func (s *State) IsUnreported(id finding.ID, subject string) bool {
	reported := func(a Alarm) bool { return a.ID == id && a.Subject == subject && a.Cleared == nil && a.Reported }
	return !slices.ContainsFunc(s.Alarms, reported)
}

// MarkReported records that these alarms, as they were then, have been printed.
func (s *State) MarkReported(printed []Alarm) {
	var kept []Alarm
	for _, a := range s.Alarms {
		at := slices.IndexFunc(printed, a.same)
		switch {
		case at < 0:
		case printed[at].Cleared != nil && a.Cleared != nil:
			continue
		default:
			a.Reported = printed[at].Cleared == nil && !a.isWorseThan(printed[at])
		}
		kept = append(kept, a)
	}
	s.Alarms = kept
}
