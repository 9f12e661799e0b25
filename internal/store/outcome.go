package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

// An Outcome says what went wrong in reading or writing the state file.
type Outcome struct {
	File     string
	ReadErr  error  // a new state was used instead
	Damaged  bool   // ReadErr is for content that is no state
	Foreign  bool   // the file was another machine's, so a new state was used instead
	MovedTo  string // the file's new path, if it was damaged or foreign
	WriteErr error
}

var foreignHistory = finding.Register(finding.Kind{
	ID: "history-foreign", Severity: finding.Note, Affects: finding.Host,
	Needs: finding.CheckHistory, Layer: finding.ServiceLayer,
	Title: "the history belongs to another machine, and is not used",
	Why:   "Its host name, machine id or HCAs differ from this host's. That happens when an image is cloned with its /var/lib.",
	Fix:   []finding.Step{finding.Do("If this appears at every check, two hosts share the directory: give each its own with --state.")},
})

// Saved reports whether an update was written.
func (o Outcome) Saved() bool { return o.WriteErr == nil && (o.ReadErr == nil || o.MovedTo != "") }

// Unread reports whether the file may hold a valid history that this run could not use.
func (o Outcome) Unread() bool { return o.ReadErr != nil && !o.Damaged }

// Result reports the outcome to the user. It is empty if nothing went wrong.
func (o Outcome) Result() (result finding.Result) {
	skip := func(reason string, fix ...finding.Step) {
		result.Skip(finding.CheckHistory, finding.Subject{}, o.File+" "+reason, fix...)
	}
	switch {
	case o.Foreign && o.MovedTo != "":
		result.Report(foreignHistory.Saw("it was moved to %s", o.MovedTo))
	case o.Foreign:
		result.Report(foreignHistory.Saw("it is in %s", o.File))
	case o.MovedTo != "":
		skip("was damaged, and was moved to " + o.MovedTo + "; changes since the last check cannot be detected")
	case o.Damaged:
		skip("is damaged", finding.Do("The next check with write access moves it aside."))
	case errors.Is(o.ReadErr, bounded.ErrTimeout):
		skip("could not be read in time")
	case errors.Is(o.ReadErr, fs.ErrPermission):
		result.LeaveOpen(finding.NeedsRoot(finding.CheckHistory, "no permission to read "+o.File), finding.Subject{})
	case o.ReadErr != nil:
		skip(fmt.Sprint("is left as it is: ", patherr.Cause(o.ReadErr)),
			finding.Do("Remove it to start a new history, or name another directory with --state."))
	}
	if o.WriteErr != nil {
		skip(fmt.Sprint("could not be written, so this check is not recorded: ", patherr.Cause(o.WriteErr)),
			finding.Do("Name a writable directory with --state or, on a diskless node, set history = off."))
	}
	return result
}
