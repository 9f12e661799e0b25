package history

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// maxAlarms bounds the ledger, whatever a log holds.
const maxAlarms = 1000

// An Alarm is an entry in the ledger behind --changes. Every run keeps the ledger,
// but only one with that flag marks an entry as told, so that a monitor's runs take no news from cron's.
type Alarm struct {
	ID       finding.ID       `json:"id"`
	Place    string           `json:"place,omitempty"`   // tells it from others of its id
	Subject  string           `json:"subject,omitempty"` // as it was last called
	Severity finding.Severity `json:"severity"`
	Title    string           `json:"title"`
	Affects  finding.Reach    `json:"affects,omitempty"`
	// Seen is when it was last raised, and Keep how long that caller keeps events.
	Seen Clock         `json:"seen,omitempty"`
	Keep time.Duration `json:"keep,omitempty"`
	// Restored is true if it comes from a drain reason, because the history that had raised it is lost.
	Restored bool `json:"restored,omitempty"`
	// WithoutCheck is true if it was raised without the check that it usually rests on, and so can clear without it.
	WithoutCheck bool   `json:"unproved,omitempty"`
	Cleared      *Clock `json:"cleared,omitempty"`
	Reported     bool   `json:"told,omitempty"`
}

func (a Alarm) same(other Alarm) bool { return a.ID == other.ID && a.Place == other.Place }

func (a Alarm) isWorseThan(other Alarm) bool { return a.Severity.Rank() > other.Severity.Rank() }

// Track enters a run's alarms. One that is gone has cleared only if its check has passed.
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

// Restore enters an alarm for which the host was drained, unless the history accounts for it.
// One that was accepted does: either that came after the drain, or the history has lasted since before it.
func (s *State) Restore(alarm Alarm) {
	known := slices.ContainsFunc(s.Alarms, func(a Alarm) bool { return a.ID == alarm.ID && a.Subject == alarm.Subject })
	if !known && s.Accepted.IsZero() && len(s.Alarms) < maxAlarms {
		alarm.Seen, alarm.Restored = s.Clock, true
		s.Alarms = append(s.Alarms, alarm)
	}
}

// IsUnreported reports whether a finding that has just been tracked has yet to be told.
func (s *State) IsUnreported(id finding.ID, subject string) bool {
	return !slices.ContainsFunc(s.Alarms, func(a Alarm) bool { return a.ID == id && a.Subject == subject && a.Cleared == nil && a.Reported })
}

// MarkReported records that a ledger, as it was, has reached its reader.
func (s *State) MarkReported(told []Alarm) {
	var kept []Alarm
	for _, a := range s.Alarms {
		at := slices.IndexFunc(told, a.same)
		switch {
		case at < 0:
		case told[at].Cleared != nil && a.Cleared != nil:
			continue
		default:
			a.Reported = told[at].Cleared == nil && !a.isWorseThan(told[at])
		}
		kept = append(kept, a)
	}
	s.Alarms = kept
}
