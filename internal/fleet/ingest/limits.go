package ingest

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// Limits on one report. A host whose report exceeds one is unknown.
const (
	maxReportBytes = 8 << 20
	maxValues      = 100_000 // a decoded value can take far more memory than its text
	maxDepth       = 100     // the decoder recurses for each level
)

// Limits on the whole input, which no real fleet comes near.
const (
	maxItems = 4 * hostlist.MaxHosts // host names and reports; a host's name also recurs in a few ranges
	maxBytes = 256 << 20             // in memory at one time
)

var (
	errTooManyItems = fmt.Errorf("the input has over %d host names and reports; read fewer hosts at a time", maxItems)
	errTooManyBytes = fmt.Errorf("the input has over %d MiB of incomplete reports or distinct findings; "+
		"save each host's report in its own file, or read fewer hosts at a time", maxBytes>>20)
)

// count adds to the totals of the input, and sets r.err if one exceeds its limit.
func (r *Reader) count(items, bytes int) {
	r.items += items
	r.bytes += bytes
	if r.items > maxItems {
		r.err = errTooManyItems
	} else if r.bytes+r.interner.Size() > maxBytes {
		r.err = errTooManyBytes
	}
}
