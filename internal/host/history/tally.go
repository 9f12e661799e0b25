package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
)

// maxRises bounds what is kept of a counter that rises at every check.
const maxRises = 48

// A Tally is the last reading of some counters, and how they have risen lately.
type Tally struct {
	At     Clock             `json:"at"`
	Values map[string]uint64 `json:"values,omitempty"`
	Rises  map[string][]Rise `json:"rises,omitempty"` // oldest first

	// Booted is when the host last booted, if that was after the last reading.
	Booted *Clock `json:"booted,omitempty"`
	// Accepted lists the counters that were accepted as saturated.
	Accepted []string `json:"accepted,omitempty"`
}

// A Rise is a counter's growth between two readings.
type Rise struct {
	From  Clock  `json:"from"`
	To    Clock  `json:"to"`
	Count uint64 `json:"count"`
	// Uncertain is true if plugging a cable in may account for it, so that it is at most a warning.
	Uncertain bool `json:"uncertain,omitempty"`
}

// observe takes a reading. seenDown is true if the link was down at this reading or the last.
func (t *Tally) observe(values map[string]uint64, now Clock, run Run, seenDown bool) {
	if len(values) == 0 {
		return
	}
	growth, reset := t.growthTo(values)
	if len(reset) > 0 && run.Overlapped { // an older reading, and no reset
		return
	}
	from := t.At
	if t.Booted != nil {
		from = min(*t.Booted, now)
	}
	wentDown := seenDown || growth[ib.LinkDowned] > 0
	for name, count := range growth {
		byLinkLoss := wentDown && risesWithLinkLoss(name)
		if reset[name] || t.Booted != nil {
			count -= min(count, trainingAllowance(name))
		} else if byLinkLoss {
			continue
		}
		if count > 0 {
			t.add(name, Rise{From: from, To: now, Count: count, Uncertain: byLinkLoss})
		}
	}
	t.Accepted = slices.DeleteFunc(t.Accepted, func(name string) bool {
		value, read := values[name]
		return read && value < t.Values[name]
	})
	t.At, t.Values, t.Booted = now, values, nil
}

func (t *Tally) add(counter string, rise Rise) {
	if t.Rises == nil {
		t.Rises = map[string][]Rise{}
	}
	t.Rises[counter] = mergeClosest(append(t.Rises[counter], rise))
}

// mergeClosest joins the two neighbours that together span least, which blurs a burst least.
func mergeClosest(rises []Rise) []Rise {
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

func (t *Tally) forgetBefore(limit Clock) {
	for name, rises := range t.Rises {
		if !t.isBlind(name) {
			t.Rises[name] = slices.DeleteFunc(rises, func(r Rise) bool { return r.To < limit })
		}
	}
	maps.DeleteFunc(t.Rises, func(_ string, rises []Rise) bool { return len(rises) == 0 })
}

// Since returns the horizon that holds for a counter. What led to its saturation never ages out:
// the errors may well go on unseen.
func (t Tally) Since(counter string, horizon Clock) Clock {
	if t.isBlind(counter) {
		return math.MinInt64
	}
	return horizon
}

// Total joins the rises of a counter that ended at or after since.
func (t Tally) Total(counter string, since Clock) (total Rise) {
	for _, rise := range t.Rises[counter] {
		if rise.To < since {
			continue
		}
		if total.Count == 0 {
			total.From = rise.From
		}
		total.To, total.Count = rise.To, total.Count+rise.Count
	}
	return total
}

// Certain returns the tally without the rises that are uncertain.
func (t Tally) Certain() Tally {
	all := t.Rises
	t.Rises = map[string][]Rise{}
	for name, rises := range all {
		t.Rises[name] = slices.DeleteFunc(slices.Clone(rises), func(r Rise) bool { return r.Uncertain })
	}
	return t
}

// Peak is the most that a counter has risen within any stretch of this length that ends
// at or after since. A longer rise counts in proportion, and a shorter one is never scaled up.
func (t Tally) Peak(counter string, within time.Duration, since Clock) (peak float64) {
	rises := t.Rises[counter]
	for last, end := range rises {
		if end.To < since {
			continue
		}
		var count float64
		start := end.To - Clock(within)
		for _, rise := range rises[:last+1] {
			if rise.From >= start {
				count += float64(rise.Count)
			} else if rise.To > start {
				count += float64(rise.Count) * float64(rise.To-start) / float64(rise.To-rise.From)
			}
		}
		peak = max(peak, count)
	}
	return peak
}
