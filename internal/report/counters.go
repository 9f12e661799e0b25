package report

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Counters is the report of counters.
type Counters struct {
	Envelope
	Ports []PortCounters `json:"counters,omitzero"`
}

// PortCounters are one port's totals, and with --watch their growth in the last interval.
type PortCounters struct {
	Port      string            `json:"port"`
	LID       ib.LID            `json:"-"`
	Values    map[string]uint64 `json:"values"` // by their names in sysfs, where data counts words of 4 bytes
	Saturated []string          `json:"saturated,omitempty"`

	Seconds float64           `json:"seconds,omitempty"`
	Growth  map[string]uint64 `json:"growth,omitzero"` // lacks a counter that is saturated, or was reset
}

// NewCounters describes the ports whose counters could be read.
func NewCounters(e Envelope, chosen []host.Adapter) *Counters {
	all := []PortCounters{}
	for _, a := range host.WithoutVFs(chosen) {
		for _, port := range a.Ports {
			counters := PortCounters{Port: port.Name, Values: map[string]uint64{}}
			if port.InfiniBand() && port.HasLink() { // a down port keeps a stale LID
				counters.LID = port.LID.Or(0)
			}
			for name, value := range port.Counters.Or(nil) {
				if n, ok := value.Get(); ok {
					counters.Values[name] = n
				}
			}
			for _, c := range slices.Concat(ib.TrafficCounters(), ib.ErrorCounters()) {
				if count, saturated := port.Count(c); saturated {
					counters.Saturated = append(counters.Saturated, c.Name)
				} else if count > 0 {
					counters.Values[c.Name] = count
				}
			}
			if len(counters.Values) > 0 {
				all = append(all, counters)
			}
		}
	}
	e.summarise("read the counters of " + words.Count(len(all), "port") + "; totals alone do not show a fault, only growth does")
	return &Counters{e, all}
}

// AddGrowth compares each port's counters with an earlier reading.
func AddGrowth(now, before []PortCounters, elapsed time.Duration) {
	for i, port := range now {
		now[i].Seconds, now[i].Growth = elapsed.Seconds(), map[string]uint64{}
		at := slices.IndexFunc(before, func(c PortCounters) bool { return c.Port == port.Port })
		if at < 0 {
			continue
		}
		for name := range port.Values {
			earlier, known := before[at].Values[name]
			if known && port.Values[name] >= earlier && !slices.Contains(before[at].Saturated, name) {
				now[i].Growth[name] = port.Values[name] - earlier
			}
		}
	}
}
