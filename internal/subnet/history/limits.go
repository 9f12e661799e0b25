package history

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// A Limit is a [policy.Limit] as it is stored.
type Limit struct {
	Count uint64        `json:"count"`
	Per   time.Duration `json:"per"`
}

// covers reports whether all growth that exceeds the other limit exceeds this one too.
func (l Limit) covers(other Limit) bool { return l.Count <= other.Count && l.Per >= other.Per }

func (s *State) addLimits(site policy.Policy) {
	if s.Limits == nil {
		s.Limits = map[string][]Limit{}
	}
	for _, c := range ib.ErrorCounters() {
		for _, limits := range []policy.Limits{site.Warn, site.Critical} {
			limit, set := limits[c.Name]
			if set && !slices.ContainsFunc(s.Limits[c.Name], func(known Limit) bool { return known.covers(Limit(limit)) }) {
				s.Limits[c.Name] = append(slices.DeleteFunc(s.Limits[c.Name], Limit(limit).covers), Limit(limit))
			}
		}
	}
}

// stillNeeded deletes the rises that can no longer raise an alarm for any caller.
func (s *State) stillNeeded(counter string, growth link.Growth) link.Growth {
	var period, keep time.Duration
	for _, limit := range s.Limits[counter] {
		period = max(period, limit.Per)
		if growth.Exceeds(policy.Limit(limit), s.Clock-s.Keep) {
			keep = s.Keep
		}
	}
	return slices.DeleteFunc(growth, func(r link.Rise) bool { return r.To < s.Clock-period-keep })
}
