package ingest

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// Limits that no real fleet comes near, and that keep any input from filling memory.
const (
	largestReport = 8 << 20
	mostLevels    = 100     // of nesting, each of which takes the decoder's stack
	mostValues    = 100_000 // in one report; each may take far more memory than text

	mostUnfinished = 256 << 20 // of all the reports whose ends are still to come
)

var (
	errTooManyHosts = fmt.Errorf("there are over %d hosts or reports; read them in several runs", hostlist.MaxHosts)
	errUnfinished   = fmt.Errorf("over %d MiB of reports are begun and not ended; save each host's to a file of its own", mostUnfinished>>20)
)

// A budget holds reading to the limits.
type budget struct {
	reports, labels, labelBytes, inRanges, unfinishedBytes int

	kept fleet.Interner
	err  error // a limit has been passed
}

func (b *budget) spendOnReports(count int) {
	if b.reports += count; b.reports > hostlist.MaxHosts {
		b.err = errTooManyHosts
	} else if b.kept.IsFull() {
		b.err = fleet.ErrTooVaried
	}
}

func (b *budget) spendOnLabel(l label) {
	if b.labels, b.labelBytes = b.labels+1, b.labelBytes+len(l); b.labels > hostlist.MaxHosts || b.labelBytes > hostlist.MaxHosts*hostlist.MaxNameLen {
		b.err = errTooManyHosts
	}
}

// spendOnRange allows for each host to be in a few: of equal output, and of equal exit codes.
func (b *budget) spendOnRange(hosts int) {
	if b.inRanges += hosts; b.inRanges > 4*hostlist.MaxHosts {
		b.err = errTooManyHosts
	}
}

func (b *budget) spendOnUnfinished(bytes int) {
	if b.unfinishedBytes += bytes; b.unfinishedBytes > mostUnfinished {
		b.err = errUnfinished
	}
}
