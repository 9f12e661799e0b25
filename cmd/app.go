// Package cmd is the command line. Each command gathers, judges and words, and
// has a file of its own.
//
// It is no library: [Main] is for ibdoctor's own main function.
package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// An invocation is one run of a command line.
type invocation struct {
	stdout, stderr io.Writer
	demoHost       string // a directory that stands in for this machine
	caller         caller
	exitCode       int
}

// Main runs the process's command line and returns its exit code.
func Main() (code int) {
	host.ServeIfChild()
	inv := &invocation{stdout: os.Stdout, stderr: os.Stderr}
	defer inv.surviveCrash(&code)
	// A closed pipe then fails the write instead of killing us before the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if code, isDropIn := runDropIn(os.Args); isDropIn {
		return code
	}
	// A reader that has seen enough and left, like head, changes no verdict.
	if err := inv.run(os.Args[1:]); err != nil && !errors.Is(err, syscall.EPIPE) {
		return inv.fail(err)
	}
	return inv.exitCode
}

// surviveCrash is deferred. Go exits 2 on a panic, which a monitor would read as critical.
func (inv *invocation) surviveCrash(code *int) {
	if crash := recover(); crash != nil {
		*code = inv.fail(fmt.Errorf("crashed, which is a bug; please report this: %v", crash))
		fmt.Fprintf(inv.stderr, "%s", debug.Stack())
	}
}

// run wraps urfave/cli, which left alone would exit by itself, print usage
// errors on stdout, and take flags after an argument for arguments.
func (inv *invocation) run(args []string) error {
	app := &cli.App{
		Name:      "ibdoctor",
		Usage:     "say what is wrong with InfiniBand here, and what to do next",
		UsageText: "ibdoctor [COMMAND] [ARGUMENT...] [FLAG...]",
		Description: "With no command, ibdoctor runs status. It only ever reads.\n" +
			"Exit codes: 0 ok, 1 warning, 2 critical, 3 unknown.",
		Version: version(),
		Commands: []*cli.Command{
			inv.statusCommand(), inv.smCommand(), inv.fwCheckCommand(), inv.fwInfoCommand(),
			inv.explainCommand(), inv.checkCommand(), inv.fleetCommand(), inv.fabricCommand(),
			inv.pciCommand(), inv.countersCommand(), inv.snapshotCommand(), inv.demoCommand(),
		},
		Writer:          inv.stdout,
		ErrWriter:       inv.stderr,
		HideHelpCommand: true,
		ExitErrHandler:  func(*cli.Context, error) {},
		OnUsageError:    onUsageError,
	}
	app.Commands = append(app.Commands, dropInCommands()...)
	for _, command := range app.Commands {
		command.HideHelpCommand, command.OnUsageError = true, onUsageError
	}
	inv.caller = identifyCaller(app.Commands, args)
	if inv.caller.clash != nil {
		return inv.caller.clash
	}
	if inv.caller.isMonitor() {
		inv.exitCode = report.Unknown.ExitCode() // help and the version are no verdict
		if inv.caller.wantsVersion {
			args = []string{"--version"}
		}
	}
	args, err := arrange(app.Commands, args)
	if err != nil {
		return err
	}
	return app.Run(append([]string{app.Name}, args...))
}

// A usageError is a mistake on the command line, as opposed to input that cannot be read.
type usageError struct{ error }

func misuse(c *cli.Context, format string, args ...any) error {
	return onUsageError(c, fmt.Errorf(format, args...), false)
}

func onUsageError(c *cli.Context, err error, _ bool) error {
	return usageError{fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)}
}

func isUsageError(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
