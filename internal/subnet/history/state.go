// Package history is what earlier checks saw of a fabric: the baseline of each subnet, and the recent growth
// of its counters. It does no I/O, and gives no verdict.
//
// A baseline only improves, so a loss is reported until it is repaired or accepted. Growth ages out.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// format is the version of the file. Within one, keys may be added but never changed.
const format = 1

// maxAlarms is several for each switch of the largest fabrics.
const maxAlarms = 10_000

// A State is all that is stored about the subnets of one host.
type State struct {
	Format int `json:"ibdoctor_fabric_state"`
	// Clock starts at the Unix time of the first check, and never goes back. All stored times are readings of it.
	Clock   time.Duration `json:"clock"`
	Last    Moment        `json:"last,omitzero"`
	Subnets []*Subnet     `json:"subnets,omitempty"`
	Alarms  alarm.List    `json:"alarms,omitempty"`
	// Keep is the longest that any caller keeps events, so that none erases another's.
	Keep time.Duration `json:"keep,omitempty"`
	// Limits holds, for each counter, the limits that any caller has applied, so that none erases the growth that another would report.
	Limits map[string][]policy.Limit `json:"limits,omitempty"`
	// Lost is true if this history replaces a damaged one, and has not been accepted.
	Lost bool `json:"lost,omitempty"`
}

// New returns the state of a fabric that has never been checked.
func New() *State { return &State{Format: format} }

// A Moment is when a run began its sweep.
type Moment struct {
	Time time.Time `json:"time"`
	// Within one boot the uptime measures the time between checks, so that setting the date distorts no rate.
	Uptime time.Duration `json:"uptime,omitempty"`
	Boot   string        `json:"boot,omitempty"`
}

// A Run is one check.
type Run struct {
	Moment
	Policy policy.Policy
	// Stale is true if another run may have read the counters later than this one, so that a lower count is no reset.
	Stale bool
}

// Advance moves the clock to a run's moment, and deletes the alarms that have not been raised for as long as events are kept.
func (s *State) Advance(run Run) {
	const maxGap = 10 * 365 * 24 * time.Hour
	s.Keep = max(s.Keep, run.Policy.KeepEvents)
	s.addLimits(run.Policy)
	if run.Stale {
		return
	}
	elapsed := run.Time.Sub(s.Last.Time)
	if run.Boot != "" && run.Boot == s.Last.Boot {
		elapsed = run.Uptime - s.Last.Uptime
	}
	if s.Last.Time.IsZero() {
		s.Clock = time.Duration(max(run.Time.Unix(), 0)) * time.Second
	} else {
		s.Clock += min(max(elapsed, 0), maxGap)
	}
	s.Last = run.Moment
	s.Alarms = slices.DeleteFunc(s.Alarms, func(a alarm.Alarm) bool {
		awaitsReport := a.Reported // --changes has printed it, and must say that it has cleared
		return a.Seen < s.Clock-s.Keep && !awaitsReport
	})
}

// Track records a run's alarms. An alarm that is no longer raised clears only if its check has passed.
func (s *State) Track(raised alarm.List, passed func(alarm.Alarm) bool) {
	s.Alarms.Track(raised, passed, s.Clock, maxAlarms)
}

// Baselines returns the baseline of each subnet.
func (s *State) Baselines() []*subnet.Graph {
	graphs := make([]*subnet.Graph, len(s.Subnets))
	for i, known := range s.Subnets {
		graphs[i] = known.Graph()
	}
	return graphs
}

// Encode returns the state as it is stored.
func (s *State) Encode() ([]byte, error) { return json.Marshal(s) }

// ErrDamaged means that the content is not a state. After any other error it may be a valid one.
var ErrDamaged = errors.New("it is damaged")

// Decode reads a stored state.
func Decode(content []byte) (*State, error) {
	// Read the version first: a newer format may change the type of any other key.
	var head struct {
		Format int `json:"ibdoctor_fabric_state"`
	}
	err := json.Unmarshal(content, &head)
	if err == nil && head.Format > format {
		return nil, fmt.Errorf("a newer ibdoctor wrote it, in format %d", head.Format)
	}
	// A list element as short as {} takes hundreds of bytes in memory. Every value that we write has a key, and is longer.
	const minValueSize = 8
	if err != nil || head.Format != format || bytes.Count(content, []byte(",")) > len(content)/minValueSize {
		return nil, ErrDamaged
	}
	var state State
	if json.Unmarshal(content, &state) != nil || len(state.Alarms) > maxAlarms || slices.ContainsFunc(state.Subnets, (*Subnet).isDamaged) {
		return nil, ErrDamaged
	}
	return &state, nil
}
