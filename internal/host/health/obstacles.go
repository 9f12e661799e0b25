package health

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// These two have no logic: they word what kept a check from its work.

var readerStuck = rule{Kind: finding.Register(finding.Kind{
	ID: "reader-stuck", Severity: finding.Critical, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.BusLayer,
	Title: "an earlier check is still stuck in reading the adapter",
	Why:   "Not even a kill ends a read that waits for the card's firmware, and every program that opens the card waits likewise. Another check would only add a process.",
	Fix:   []finding.Step{finding.Run("Look for command timeouts; if there are any, power-cycle the host.", "sudo dmesg | ibdoctor explain")},
})}

var foreignHistory = rule{Kind: finding.Register(finding.Kind{
	ID: "history-foreign", Severity: finding.Note, Affects: finding.Host,
	Needs: finding.CheckHistory, Layer: finding.ServiceLayer,
	Title: "the history was another machine's, and is not used",
	Why:   "Its host name, machine id or cards are not this host's, as when an image is cloned with its /var/lib.",
	Fix:   []finding.Step{finding.Do("If this comes at every check, two hosts share the directory: give each its own with --state.")},
})}

// ReaderStuck is the result of a check that did not begin.
func ReaderStuck(site Site, overdue time.Duration) finding.Result {
	p := newPass(site, host.NewFacts(), nil)
	p.Report(readerStuck.Saw("its reader should have ended %s ago", words.Roughly(overdue)))
	p.Fail(finding.CheckPorts, finding.Subject{}, "no second reader was started")
	p.recallAlarms()
	return p.Result
}

// HistoryObstacles says why the history could not be used or kept, if it could not.
func HistoryObstacles(outcome history.Outcome) (result finding.Result) {
	switch {
	case outcome.Foreign && outcome.SetAside != "":
		result.Report(foreignHistory.Saw("it has been set aside as %s", outcome.SetAside))
	case outcome.Foreign:
		result.Report(foreignHistory.Saw("it is in %s", outcome.File))
	case outcome.SetAside != "":
		result.Skip(finding.CheckHistory, finding.Subject{}, fmt.Sprintf("%s was damaged, and has been set aside as %s; the host is learnt anew, so a loss since the last check goes unseen", outcome.File, outcome.SetAside))
	case errors.Is(outcome.Unread, history.ErrDamaged):
		result.Skip(finding.CheckHistory, finding.Subject{}, outcome.File+" is damaged", finding.Do("The next check that may write there sets it aside."))
	case errors.Is(outcome.Unread, bounded.ErrTimeout):
		result.Skip(finding.CheckHistory, finding.Subject{}, outcome.File+" could not be read in time")
	case errors.Is(outcome.Unread, fs.ErrPermission):
		result.LeaveOpen(needsRoot(finding.CheckHistory, "no permission to read "+outcome.File), finding.Subject{})
	case outcome.Unread != nil:
		result.Skip(finding.CheckHistory, finding.Subject{}, fmt.Sprintf("%s is left alone: %s", outcome.File, words.WithoutPath(outcome.Unread)),
			finding.Do("Remove it to start afresh, or name another directory with --state."))
	}
	if outcome.Unsaved != nil {
		result.Skip(finding.CheckHistory, finding.Subject{}, fmt.Sprintf("%s could not be written, so the next check will not know of this one: %s", outcome.File, words.WithoutPath(outcome.Unsaved)),
			finding.Do("Name a writable directory with --state or, on a diskless node, set history = off."))
	}
	return result
}
