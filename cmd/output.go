package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/render/monitor"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A diagnosis is the work of a command. It may adjust the view.
type diagnosis func(*cli.Context, *text.View) (report.Report, error)

// action words a command's report, and keeps its exit code.
func (inv *invocation) action(diagnose diagnosis) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := checkFlags(c); err != nil {
			return err
		}
		var view text.View
		if inv.caller.file == "" {
			view = inv.viewOf(inv.stdout)
		}
		r, err := diagnose(c, &view)
		if err != nil {
			if wantsJSON(c) && !isUsageError(err) && !inv.caller.readsEveryRun() { // a collector still gets its one line
				_ = render.JSON(inv.stdout, failedRun(c.Command.Name, inv.localName(c), err)) // err says more
			}
			return err
		}
		return inv.write(c, r, view)
	}
}

func (inv *invocation) write(c *cli.Context, r report.Report, view text.View) error {
	return inv.deliver(chosenFormat(c), r, view)
}

func (inv *invocation) deliver(f format, r report.Report, view text.View) error {
	inv.exitCode = f.exitCode(r)
	if inv.caller.file != "" {
		return replaceResult(inv.caller.file, f, r, view, inv.timeToWrite())
	}
	if err := f.write(inv.stdout, r, view); err != nil {
		return fmt.Errorf("cannot write the result: %w", err)
	}
	return nil
}

// replaceResult leaves this run's result in the file or, failing that, no file.
func replaceResult(name string, f format, r report.Report, view text.View, timeout time.Duration) error {
	var content bytes.Buffer
	if err := f.write(&content, r, view); err != nil {
		return err
	}
	if f == prometheusFormat { // the exporter is another user, whatever root's umask
		defer syscall.Umask(syscall.Umask(0o022))
	}
	err := writeOutput(name, content.Bytes(), readableByAll, timeout)
	if err != nil { // on a full disk, the last run's verdict would otherwise pass for this one's
		_, _ = bounded.Within(minWriteTime, func() (bool, error) {
			target, replaceable := atomicfile.Target(name)
			return replaceable && os.Remove(target) == nil, nil
		})
	}
	return err
}

// The modes of a new file.
const (
	readableByAll fs.FileMode = 0o644 // it is often written with sudo, and then read without
	ownerOnly     fs.FileMode = 0o600
)

// minWriteTime is left for the result even if the host has used up the deadline.
const minWriteTime = 250 * time.Millisecond

func (inv *invocation) timeToWrite() time.Duration {
	if inv.writeBy.IsZero() {
		return defaultDeadline
	}
	return max(time.Until(inv.writeBy), minWriteTime)
}

var errWriteLate = errors.New("it did not take the result within the deadline; a pipe needs a reader, and a slow disk a longer --deadline")

func writeOutput(name string, content []byte, mode fs.FileMode, timeout time.Duration) error {
	switch err := atomicfile.Write(name, content, mode, timeout); {
	case errors.Is(err, bounded.ErrTimeout):
		return fmt.Errorf("cannot write %s: %w", name, errWriteLate)
	case err != nil:
		return fmt.Errorf("cannot write %s: %w; -o needs a file in a writable directory with room", name, words.WithoutPath(err))
	}
	return nil
}

// sameFile reports whether an output would replace an input.
func sameFile(output, input string) bool {
	written, writtenErr := os.Stat(output)
	read, readErr := os.Stat(input)
	if input == source.Stdin {
		read, readErr = os.Stdin.Stat()
	}
	return writtenErr == nil && readErr == nil && written.Mode().IsRegular() && os.SameFile(written, read)
}

// fail reports the error that ended a run, and returns the exit code.
func (inv *invocation) fail(err error) int {
	var undelivered error
	if who := inv.caller; who.readsEveryRun() && !errors.Is(err, errWriteLate) {
		name := ""
		if !who.aboutAnother {
			name, _ = os.Hostname() // a nameless report is still a report
		}
		undelivered = inv.deliver(who.format, failedRun("check", name, err), text.View{})
		if who.format == nagiosFormat && who.file == "" && undelivered == nil {
			return verdict.Unknown.ExitCode() // a plugin speaks on stdout alone
		}
	}
	inv.printError(err)
	if undelivered != nil && undelivered.Error() != err.Error() {
		inv.printError(undelivered)
	}
	// A file that cannot be read leaves the condition unknown, like any other failure.
	if drained, _ := readDrainFile(inv.caller.drainFile); inv.caller.format == npdFormat && drained.reason != "" {
		return monitor.NPDProblem // any other code would end the node's condition
	}
	return verdict.Unknown.ExitCode()
}

func failedRun(command, hostName string, err error) report.Report {
	var failure finding.Result
	failure.Fail(finding.CheckInput, finding.Subject{}, err.Error())
	return new(report.New(command, hostName, verdict.Decide(verdict.Question{}, failure, policy.Policy{})))
}
