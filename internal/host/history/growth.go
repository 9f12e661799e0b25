package history

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// extendedSuffix marks the 64-bit form of a saturated counter among a tally's values.
const extendedSuffix = "_64"

func portValues(port host.Port) map[string]uint64 {
	values := map[string]uint64{}
	for _, counter := range ib.ErrorCounters() {
		short, read := port.Counters.Or(nil)[counter.Name].Get()
		if !read {
			continue
		}
		values[counter.Name] = short
		if long, _ := port.Count(counter); long > short {
			values[counter.Name+extendedSuffix] = long
		}
	}
	return values
}

// growthTo gives the minimum growth of each counter. A counter that has fallen was reset, so its growth is its value.
// A reboot does not reset the counters of every adapter, so it changes nothing here.
func (t *Tally) growthTo(values map[string]uint64) (growth map[string]uint64, reset map[string]bool) {
	growth, reset = map[string]uint64{}, map[string]bool{}
	for name, value := range values {
		before, read := t.Values[name]
		if !read {
			continue
		}
		counter := strings.TrimSuffix(name, extendedSuffix)
		if value < before {
			before, reset[counter] = 0, true
		}
		growth[counter] += value - before
	}
	return growth, reset
}

func errorCounter(name string) ib.Counter {
	all := ib.ErrorCounters()
	if at := slices.IndexFunc(all, func(c ib.Counter) bool { return c.Name == name }); at >= 0 {
		return all[at]
	}
	return ib.Counter{}
}

// trainingAllowance is what a healthy link may count while it comes up. The BIOS, the boot loader and the driver
// may each retrain it, and packets are dropped until the SM has configured the port.
func trainingAllowance(name string) uint64 {
	const events, errors = 3, 100
	switch counter := errorCounter(name); {
	case name == policy.FatalPCIe:
		return 0
	case name == ib.LinkDowned, counter.Physical && counter.Bits < 16:
		return events
	}
	return errors
}

// saturated lists the counters whose last reading was their maximum.
func (t Tally) saturated() (names []string) {
	for _, counter := range ib.ErrorCounters() {
		if counter.Saturated(t.Values[counter.Name]) {
			names = append(names, counter.Name)
		}
	}
	return names
}

// isBlind reports whether a counter is saturated, has no 64-bit form, and has not been accepted.
func (t Tally) isBlind(name string) bool {
	_, extended := t.Values[name+extendedSuffix]
	return !extended && slices.Contains(t.saturated(), name) && !slices.Contains(t.Accepted, name)
}
