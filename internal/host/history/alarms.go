package history

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
)

// maxAlarms bounds the stored alarms, whatever a log holds.
const maxAlarms = 1000

// Track records a run's alarms. An alarm that is no longer raised clears only if its check has passed.
func (s *State) Track(raised alarm.List, passed func(alarm.Alarm) bool) {
	s.Alarms.Track(raised, passed, s.Clock, maxAlarms)
}

// Restore adds an alarm for which the host was drained, unless the history accounts for it. A history that has
// been accepted does: either that happened after the drain, or the history is older than the drain.
func (s *State) Restore(drained alarm.Alarm) {
	known := slices.ContainsFunc(s.Alarms, func(a alarm.Alarm) bool { return a.ID == drained.ID && a.Subject == drained.Subject })
	if !known && s.Accepted.IsZero() && len(s.Alarms) < maxAlarms {
		drained.Seen, drained.Restored = s.Clock, true
		s.Alarms = append(s.Alarms, drained)
	}
}
