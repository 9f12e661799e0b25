package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// maxRises bounds what is kept of a counter that rises at every check.
const maxRises = 48

// A Tally is the last reading of some counters, and how they have risen lately.
type Tally struct {
	At     time.Duration          `json:"at"`
	Values map[string]uint64      `json:"values,omitempty"`
	Rises  map[string]link.Growth `json:"rises,omitempty"` // oldest first

	// Booted is when the host last booted, if that was after the last reading.
	Booted *time.Duration `json:"booted,omitempty"`
	// Accepted lists the counters that were accepted as saturated.
	Accepted []string `json:"accepted,omitempty"`
}

// observe takes a reading. seenDown is true if the link was down at this reading or the last.
func (t *Tally) observe(values map[string]uint64, now time.Duration, run Run, seenDown bool) {
	if len(values) == 0 {
		return
	}
	growth, reset := t.growthTo(values)
	if len(reset) > 0 && run.Overlapped { // an older reading, not a reset
		return
	}
	from := t.At
	if t.Booted != nil {
		from = min(*t.Booted, now)
	}
	wentDown := seenDown || growth[ib.LinkDowned] > 0
	for name, count := range growth {
		byLinkLoss := wentDown && link.RisesWithLinkLoss(errorCounter(name))
		if reset[name] || t.Booted != nil {
			count -= min(count, trainingAllowance(name))
		} else if byLinkLoss {
			continue
		}
		if count > 0 {
			t.add(name, link.Rise{From: from, To: now, Count: count, Uncertain: byLinkLoss})
		}
	}
	t.Accepted = slices.DeleteFunc(t.Accepted, func(name string) bool {
		value, read := values[name]
		return read && value < t.Values[name]
	})
	t.At, t.Values, t.Booted = now, values, nil
}

func (t *Tally) add(counter string, rise link.Rise) {
	if t.Rises == nil {
		t.Rises = map[string]link.Growth{}
	}
	t.Rises[counter] = mergeClosest(append(t.Rises[counter], rise))
}

// mergeClosest bounds the list by joining the two adjacent rises with the shortest span, which loses the least detail.
func mergeClosest(rises link.Growth) link.Growth {
	if len(rises) <= maxRises {
		return rises
	}
	best := 0
	for i := range rises[1:] {
		if rises[i+1].To-rises[i].From < rises[best+1].To-rises[best].From {
			best = i
		}
	}
	rises[best].To, rises[best].Count = rises[best+1].To, rises[best].Count+rises[best+1].Count
	rises[best].Uncertain = rises[best].Uncertain && rises[best+1].Uncertain
	return slices.Delete(rises, best+1, best+2)
}

func (t *Tally) exceedsLimits() bool {
	for _, rises := range t.Rises {
		if len(rises) > maxRises {
			return true
		}
	}
	return false
}

func (t *Tally) forgetBefore(limit time.Duration) {
	for name, rises := range t.Rises {
		if !t.isBlind(name) {
			t.Rises[name] = slices.DeleteFunc(rises, func(r link.Rise) bool { return r.To < limit })
		}
	}
	maps.DeleteFunc(t.Rises, func(_ string, rises link.Growth) bool { return len(rises) == 0 })
}

// Since returns the horizon for a counter. The rises that saturated it never age out, since the errors may continue undetected.
func (t Tally) Since(counter string, horizon time.Duration) time.Duration {
	if t.isBlind(counter) {
		return math.MinInt64
	}
	return horizon
}
