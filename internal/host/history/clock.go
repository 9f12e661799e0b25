package history

import (
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// A moment is when a run read the host.
type moment struct {
	Time   time.Time              `json:"time"`
	Uptime fact.Of[time.Duration] `json:"uptime,omitzero"`
	Boot   string                 `json:"boot,omitempty"`
}

const (
	// uptimeSlack is how far the uptime may seem to go back within one boot, since it is known only to the second.
	uptimeSlack = 2 * time.Second
	maxGap      = 10 * 365 * 24 * time.Hour
)

// advance moves the clock to a run's moment, and reports whether the host has booted since the last.
func (s *State) advance(facts *host.Facts, run Run) (rebooted bool) {
	now, last := moment{facts.Time.Or(run.Now), facts.Uptime, facts.Identity.BootID}, s.Last
	if last == nil {
		s.Last = &now
		return false
	}
	uptime, timed := now.Uptime.Get()
	before, wasTimed := last.Uptime.Get()
	wentBack := timed && wasTimed && uptime < before
	if wentBack && run.Overlapped {
		return false
	}
	rebooted = differ(now.Boot, last.Boot) || wentBack && before-uptime > uptimeSlack

	elapsed := now.Time.Sub(last.Time)
	if rebooted {
		elapsed = max(elapsed, uptime)
	} else if timed && wasTimed {
		elapsed = uptime - before
	}
	s.Clock += min(max(elapsed, 0), maxGap)
	s.Last = &now
	return rebooted
}

// differ is false if either is unknown.
func differ[T comparable](a, b T) bool {
	var unknown T
	return a != unknown && b != unknown && a != b
}

// WrittenSince reports whether a run has read the host after these facts were, so that they are the older.
func (s *State) WrittenSince(facts *host.Facts, now time.Time) bool {
	read, timed := facts.Time.Get()
	return timed && s.Last != nil && s.Last.Time.After(read) && !s.Last.Time.After(now)
}
