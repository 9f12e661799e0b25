package history

import (
	"maps"
	"slices"
	"time"
)

// mostRises bounds what is kept of a counter that rises at every check.
const mostRises = 48

// A Tally is the last reading of some counters, and how they have risen lately.
type Tally struct {
	At     Clock             `json:"at"`
	Values map[string]uint64 `json:"values,omitempty"`
	Rises  map[string][]Rise `json:"rises,omitempty"` // oldest first
}

// A Rise is a counter's growth between two readings.
type Rise struct {
	From  Clock  `json:"from"`
	To    Clock  `json:"to"`
	Count uint64 `json:"count"`
}

// observe takes a reading. If there is an excuse, it may remove growth that is no sign of a fault.
func (t *Tally) observe(values map[string]uint64, now Clock, run Run, excuse func(growth map[string]uint64)) {
	if len(values) == 0 {
		return
	}
	growth, fell := map[string]uint64{}, false
	for name, value := range values {
		if before, read := t.Values[name]; read && value > before {
			growth[name] = value - before
		} else if read && value < before {
			fell = true
		}
	}
	if fell && run.Overlapped { // an older reading, and no reset
		return
	}
	if excuse != nil {
		excuse(growth)
	}
	for name, count := range growth {
		if t.Rises == nil {
			t.Rises = map[string][]Rise{}
		}
		t.Rises[name] = thin(append(t.Rises[name], Rise{t.At, now, count}))
	}
	t.At, t.Values = now, values
}

// thin joins the two neighbours that together span least, which blurs a burst least.
func thin(rises []Rise) []Rise {
	if len(rises) <= mostRises {
		return rises
	}
	best := 0
	for i := range rises[1:] {
		if rises[i+1].To-rises[i].From < rises[best+1].To-rises[best].From {
			best = i
		}
	}
	rises[best].To, rises[best].Count = rises[best+1].To, rises[best].Count+rises[best+1].Count
	return slices.Delete(rises, best+1, best+2)
}

func (t *Tally) isOvergrown() bool {
	for _, rises := range t.Rises {
		if len(rises) > mostRises {
			return true
		}
	}
	return false
}

func (t *Tally) forgetBefore(limit Clock) {
	for name, rises := range t.Rises {
		t.Rises[name] = slices.DeleteFunc(rises, func(r Rise) bool { return r.To < limit })
	}
	maps.DeleteFunc(t.Rises, func(_ string, rises []Rise) bool { return len(rises) == 0 })
}

// Total joins all of a counter's rises.
func (t Tally) Total(counter string) (total Rise) {
	for i, rise := range t.Rises[counter] {
		if i == 0 {
			total.From = rise.From
		}
		total.To, total.Count = rise.To, total.Count+rise.Count
	}
	return total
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
