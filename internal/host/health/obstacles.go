package health

import (
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var readerStuck = rule{Kind: finding.Register(finding.Kind{
	ID: "reader-stuck", Severity: finding.Critical, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.BusLayer,
	Title: "an earlier check is still stuck in reading the adapter",
	Why:   "Not even a kill ends a read that waits for the card's firmware, and every program that opens the card waits likewise. Another check would only add a process.",
	Fix:   []finding.Step{finding.Run("Look for command timeouts; if there are any, power-cycle the host.", "sudo dmesg | ibdoctor explain")},
})}

// ReaderStuck is the result of a check that did not begin.
func ReaderStuck(site Site, overdue time.Duration) finding.Result {
	p := newPass(site, host.NewFacts(), nil)
	p.Report(readerStuck.Saw("its reader should have ended %s ago", words.Roughly(overdue)))
	p.Fail(finding.CheckPorts, finding.Subject{}, "no second reader was started")
	p.recallAlarms()
	return p.Result
}
