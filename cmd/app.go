// Package cmd is the command line. Each command has a file of its own name, in which it
// gathers facts, applies the rules and returns a report. formats.go lists the ways to write a report.
//
// It is not a library: [Main] is for ibdoctor's own main function.
package cmd

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	_ "github.com/ibdoctor/ibdoctor/cmd/early" // starts the child that reads the host
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/sys/spawn"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// An invocation is one run of a command line.
type invocation struct {
	stdout, stderr io.Writer
	pipeWidth      int    // the width of a pipe or a file: 0, except for the examples in the docs
	demoHost       string // a directory that is read instead of this machine
	otherHosts     bool   // the input is from other hosts, although --from is not given

	line       commandLine
	format     format
	resultFile string    // the -o of check, which replaces standard output
	writeBy    time.Time // the deadline for that file, if the whole run has one
	exitCode   int
}

// Main runs the process's command line and returns its exit code.
func Main() (code int) {
	gather.ServeIfChild()
	defer spawn.Finish()
	inv := &invocation{stdout: os.Stdout, stderr: os.Stderr}
	defer inv.recoverCrash(&code)
	// A closed pipe then fails the write instead of killing us before the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if code, isDropIn := runDropIn(os.Args); isDropIn {
		return code
	}
	// A reader that exits early, such as head, does not change the exit code.
	if err := inv.run(os.Args[1:]); err != nil && !errors.Is(err, syscall.EPIPE) {
		return inv.fail(err)
	}
	return inv.exitCode
}

// recoverCrash is deferred. Go exits 2 on a panic, which a monitor would read as critical.
func (inv *invocation) recoverCrash(code *int) {
	if crash := recover(); crash != nil {
		*code = inv.fail(fmt.Errorf("crashed, which is a bug; please report this: %v", crash))
		fmt.Fprintf(inv.stderr, "%s", debug.Stack())
	}
}

const setUpCategory = "Setup"

// commands yields the commands in the order of the help. Each is built when it is first reached, so that status waits for no other.
func (inv *invocation) commands() iter.Seq[*cli.Command] {
	builders := slices.Concat([]func() *cli.Command{
		inv.statusCommand, inv.smCommand, inv.fwCheckCommand, inv.fwInfoCommand,
		inv.explainCommand, inv.checkCommand, inv.fleetCommand, inv.fabricCommand,
		inv.linkCommand, inv.pathCommand, inv.pciCommand, inv.countersCommand, inv.snapshotCommand,
		inv.selftestCommand, inv.demoCommand,
	}, dropInCommands(), []func() *cli.Command{inv.completionCommand, inv.manualCommand})
	var built []*cli.Command
	return func(yield func(*cli.Command) bool) {
		for i, build := range builders {
			if i == len(built) {
				built = append(built, build())
			}
			if !yield(built[i]) {
				return
			}
		}
	}
}

// wholeApp has every command, for help and completion.
func wholeApp() *cli.App { return newApp(slices.Collect(new(invocation).commands())...) }

func newApp(commands ...*cli.Command) *cli.App {
	return &cli.App{
		Name:      "ibdoctor",
		Usage:     "say what is wrong with InfiniBand here, and what to do next",
		UsageText: "ibdoctor [COMMAND] [ARGUMENT...] [FLAG...]",
		Description: `With no command, ibdoctor runs status. It changes nothing. Flags may come
anywhere on the line. It exits 0 for ok, 1 for a warning, 2 for critical and 3 for unknown.

  sudo ibdoctor                   # what is wrong here?
  dmesg | ibdoctor explain        # what does this message mean?
  ibdoctor fw-check fw.bin        # is this image for this HCA?
  ibdoctor demo                   # try it without hardware
  ibdoctor check --help           # a command's flags and examples`,
		Commands:       commands,
		HideHelp:       true,
		ExitErrHandler: func(*cli.Context, error) {},
	}
}

func (inv *invocation) run(args []string) error {
	commands := inv.commands()
	return inv.dispatch(commands, parseCommandLine(commands, args))
}

func findCommand(commands iter.Seq[*cli.Command], name string) *cli.Command {
	for command := range commands {
		if command.HasName(name) {
			return command
		}
	}
	return nil
}

func (inv *invocation) dispatch(commands iter.Seq[*cli.Command], line commandLine) error {
	inv.line = line
	if err := inv.chooseOutput(); err != nil {
		return err
	}
	if inv.format.monitor {
		inv.exitCode = verdict.Unknown.ExitCode() // a monitor must not take help or the version for ok
	}
	wantsHelp := line.isOn("help", "h")
	if line.command() == "help" {
		wantsHelp, line.words = true, line.words[1:]
	}
	noCommand := len(line.words) == 0
	command := findCommand(commands, line.command())
	app := newApp(command)
	switch {
	case line.dangling != "":
		return usageError{fmt.Errorf("%s needs a value", line.dangling)}
	case line.isOn("version", "V") && inv.format.monitor, line.isOn("version", "V", "v") && noCommand,
		slices.Equal(line.words, []string{"version"}):
		_, err := fmt.Fprintln(inv.stdout, app.Name, "version", thisBuild())
		return err
	case command == nil:
		return unknownCommand(wholeApp().Commands, line.command())
	case wantsHelp && noCommand:
		return text.Help(inv.stdout, programTopic(wholeApp()), inv.viewOf(inv.stdout))
	case wantsHelp: // urfave/cli's own help wraps a flag's description out of its column
		return text.Help(inv.stdout, commandTopic(command), inv.viewOf(inv.stdout))
	}
	command.HideHelp = true
	args := []string{app.Name, command.Name}
	if !command.SkipFlagParsing {
		command.Before = line.setFlags
		args = append(args, "--")
	}
	return app.Run(append(args, line.words[min(1, len(line.words)):]...))
}
