package history

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// mostAlarms bounds the ledger, whatever a log holds.
const mostAlarms = 1000

// An Alarm is an entry in the ledger behind --changes. Every run keeps the ledger,
// but only one with that flag marks an entry as told, so that a monitor's runs take no news from cron's.
type Alarm struct {
	ID       finding.ID       `json:"id"`
	Subject  string           `json:"subject,omitempty"`
	Severity finding.Severity `json:"severity"`
	Affects  finding.Reach    `json:"affects,omitempty"`
	Title    string           `json:"title"`
	Since    Clock            `json:"since"`
	Cleared  *Clock           `json:"cleared,omitempty"`
	Told     bool             `json:"told,omitempty"`
}

// Is reports whether a finding is this alarm, at whatever severity.
func (a Alarm) Is(f finding.Finding) bool { return a.ID == f.ID && a.Subject == f.Subject }

func (a Alarm) same(other Alarm) bool { return a.ID == other.ID && a.Subject == other.Subject }

// Track enters a run's alarms. One that is gone has cleared, unless the run could not have seen it.
func (s *State) Track(alarms []finding.Finding, outOfSight func(Alarm) bool) {
	for i, old := range s.Alarms {
		if old.Cleared == nil && !slices.ContainsFunc(alarms, old.Is) && !outOfSight(old) {
			s.Alarms[i].Cleared = new(s.Clock)
		}
	}
	entered := map[int]bool{}
	for _, f := range alarms { // worst first
		at := slices.IndexFunc(s.Alarms, func(a Alarm) bool { return a.Is(f) })
		if at < 0 && len(s.Alarms) < mostAlarms {
			at, s.Alarms = len(s.Alarms), append(s.Alarms, Alarm{ID: f.ID, Subject: f.Subject, Since: s.Clock})
		}
		if at >= 0 && !entered[at] {
			entered[at] = true
			a := &s.Alarms[at]
			a.Told = a.Told && f.Severity.Rank() <= a.Severity.Rank()
			a.Severity, a.Affects, a.Title, a.Cleared = f.Severity, f.Affects, f.Title, nil
		}
	}
}

// IsNews reports whether a standing alarm has yet to be told.
func (s *State) IsNews(f finding.Finding) bool {
	return !slices.ContainsFunc(s.Alarms, func(a Alarm) bool { return a.Is(f) && a.Told })
}

// MarkTold records that a ledger, as it was, has reached its reader.
func (s *State) MarkTold(told []Alarm) {
	var kept []Alarm
	for _, a := range s.Alarms {
		at := slices.IndexFunc(told, a.same)
		switch {
		case at < 0:
		case told[at].Cleared != nil && a.Cleared != nil:
			continue
		default:
			a.Told = told[at].Cleared == nil && told[at].Severity.Rank() >= a.Severity.Rank()
		}
		kept = append(kept, a)
	}
	s.Alarms = kept
}
