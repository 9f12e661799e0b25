package history

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

func (s *State) addLimits(site policy.Policy) {
	if s.Limits == nil {
		s.Limits = map[string][]policy.Limit{}
	}
	for _, c := range ib.ErrorCounters() {
		for _, limits := range []policy.Limits{site.Warn, site.Critical} {
			limit, set := limits[c.Name]
			if set && !slices.ContainsFunc(s.Limits[c.Name], func(known policy.Limit) bool { return known.Covers(limit) }) {
				s.Limits[c.Name] = append(slices.DeleteFunc(s.Limits[c.Name], limit.Covers), limit)
			}
		}
	}
}

// stillNeeded deletes the rises that can no longer raise an alarm for any caller.
func (s *State) stillNeeded(counter string, growth link.Growth) link.Growth {
	var period, keep time.Duration
	for _, limit := range s.Limits[counter] {
		period = max(period, limit.Per)
		if growth.Exceeds(limit, s.Clock-s.Keep) {
			keep = s.Keep
		}
	}
	return slices.DeleteFunc(growth, func(r link.Rise) bool { return r.To < s.Clock-period-keep })
}
