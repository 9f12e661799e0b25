package paste

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

// Counters reads perfquery's output, which does not say whose port it describes.
func Counters(content []byte) fact.Of[hw.Counters] {
	known := slices.Concat(ib.ErrorCounters(), ib.TrafficCounters())
	counters := hw.Counters{}
	for lines := input.Lines(bytes.NewReader(content)); lines.Scan(); {
		name, value, _ := strings.Cut(input.Clean(lines.Text()), ":")
		if at := slices.IndexFunc(known, func(c ib.Counter) bool { return c.PerfQuery == name }); at >= 0 {
			counters[known[at].Name] = fact.From(strconv.ParseUint(strings.TrimLeft(value, "."), 10, 64))
		}
	}
	if len(counters) == 0 {
		return fact.Of[hw.Counters]{}
	}
	return fact.Known(counters)
}
