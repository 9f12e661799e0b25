package link

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// A Rise is a counter's growth between two readings, whose times count from any fixed origin. A host's history stores it.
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
