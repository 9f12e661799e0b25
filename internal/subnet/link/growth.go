package link

import (
	"math"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A Rise is a counter's growth between two readings, whose times count from any fixed origin. The histories store it.
type Rise struct {
	From  time.Duration `json:"from"`
	To    time.Duration `json:"to"`
	Count uint64        `json:"count"`
	// Uncertain is true if plugging in a cable may account for it, so that it is at most a warning.
	Uncertain bool `json:"uncertain,omitempty"`
}

// Growth is the rises of one counter, oldest first.
type Growth []Rise

// RisesWithLinkLoss is true of the counters that rise when a cable is pulled or plugged in.
func RisesWithLinkLoss(c ib.Counter) bool { return c.Physical || c.Name == ib.XmitDiscards }

// TrainingAllowance is what a healthy link may count while it comes up. The BIOS, the boot loader and the driver
// may each retrain it, and packets are dropped until the SM has configured the port.
func TrainingAllowance(c ib.Counter) uint64 {
	const events, errors = 3, 100
	if c.Name == ib.LinkDowned || c.Physical && c.Bits < 16 {
		return events
	}
	return errors
}

// RiseOf compares two readings of a counter. If it has fallen, it was reset, and has risen by its value since.
// A saturated reading cannot be compared with a 64-bit one.
func RiseOf(c ib.Counter, before, now uint64) (rise uint64, reset bool) {
	switch {
	case c.Saturated(before) && now > before, c.Saturated(now) && before > now:
		return 0, false
	case now < before:
		return now, true
	}
	return now - before, false
}

// HostRebooted reports whether reboots explain the link losses that the two ends of a host's cable have counted.
// A flap counts at both ends, whereas an HCA's counters restart when its host boots, and so stay low.
func HostRebooted(atSwitch, atHCA, totalAtHCA uint64, span time.Duration) bool {
	reboots := policy.Limit{Count: 6, Per: 24 * time.Hour}
	hasRestarted := atHCA == 0 || totalAtHCA <= TrainingAllowance(ib.Counter{Name: ib.LinkDowned})
	return hasRestarted && atHCA < atSwitch && !Growth{{To: span, Count: atSwitch}}.Exceeds(reboots, 0)
}

// MaxRises bounds what is kept of a counter that rises at every check.
const MaxRises = 48

// Add appends a rise. Beyond [MaxRises] it joins the two adjacent ones with the shortest span, which loses the least detail.
func (g Growth) Add(rise Rise) Growth {
	g = append(g, rise)
	if len(g) <= MaxRises {
		return g
	}
	best := 0
	for i := range g[1:] {
		if g[i+1].To-g[i].From < g[best+1].To-g[best].From {
			best = i
		}
	}
	g[best].To, g[best].Count = g[best+1].To, g[best].Count+g[best+1].Count
	g[best].Uncertain = g[best].Uncertain && g[best+1].Uncertain
	return slices.Delete(g, best+1, best+2)
}

// JudgeRate is for a rise within a shorter time than a limit's period. It gives a warning if a counter
// that keeps to the limit would rise so fast by chance less than once in 100,000 times.
func JudgeRate(site policy.Policy, counter string, rise uint64, span time.Duration) (severity finding.Severity, remark string) {
	const chance = 1e-5
	for _, limits := range []policy.Limits{site.Warn, site.Critical} {
		limit, set := limits[counter]
		if !set || span >= limit.Per {
			continue
		}
		// This is the Chernoff bound on the tail of a Poisson distribution.
		count, expected := float64(rise), float64(limit.Count)*span.Seconds()/limit.Per.Seconds()
		if count > expected && count-expected+count*math.Log(expected/count) < math.Log(chance) {
			return finding.Warning, ", a rate above the limit " + counter + ":" + limit.String()
		}
	}
	return finding.Note, ""
}

// Judge compares the growth with the site's limits, over the windows that end at or after since.
// The severity is a note if no limit is exceeded. The remark names the limit as a setting would, unless that limit is zero.
func (g Growth) Judge(site policy.Policy, counter string, since time.Duration) (severity finding.Severity, remark string) {
	certain := slices.DeleteFunc(slices.Clone(g), func(r Rise) bool { return r.Uncertain })
	for _, level := range []struct {
		growth   Growth
		limits   policy.Limits
		severity finding.Severity
	}{{certain, site.Critical, finding.Critical}, {g, site.Warn, finding.Warning}, {g, site.Critical, finding.Warning}} {
		if limit, set := level.limits[counter]; set && level.growth.Exceeds(limit, since) {
			if limit.Count > 0 {
				remark = ", above the limit " + counter + ":" + limit.String()
			}
			return level.severity, remark
		}
	}
	return finding.Note, ""
}

// Exceeds reports whether the counter rose by more than a limit, in a window that ends at or after since.
func (g Growth) Exceeds(limit policy.Limit, since time.Duration) bool {
	return g.Peak(limit.Per, since) > float64(limit.Count)
}

// Peak is the most that the counter rose in any window of this length that ends at or after since.
// A longer rise counts in proportion, and a shorter one is never scaled up.
func (g Growth) Peak(window, since time.Duration) (peak float64) {
	for last, end := range g {
		if end.To < since {
			continue
		}
		var count float64
		start := end.To - window
		for _, rise := range g[:last+1] {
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

// Total joins the rises that ended at or after since.
func (g Growth) Total(since time.Duration) (total Rise) {
	for _, rise := range g {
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
