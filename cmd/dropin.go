package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/dropin"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

// runDropIn runs a command line that starts with a drop-in's name: that of a
// link, or the first argument. The original tools' flags are never passed to urfave/cli.
func runDropIn(args []string) (code int, isDropIn bool) {
	dropin.ServeIfChild()
	if len(args) == 0 {
		return 0, false
	}
	tool, isDropIn := dropin.Find(filepath.Base(args[0]))
	if !isDropIn && len(args) > 1 {
		args = args[1:]
		tool, isDropIn = dropin.Find(args[0])
	}
	if !isDropIn {
		return 0, false
	}
	call := dropin.Call{Program: args[0], Version: thisBuild().version, Root: "/", Deadline: defaultDeadline}
	return writeOutcome(tool.Name, tool.Run(call, args[1:]), os.Stdout, os.Stderr), true
}

// writeOutcome returns the exit code.
func writeOutcome(name string, outcome dropin.Outcome, stdout, stderr io.Writer) int {
	fmt.Fprint(stderr, render.PrintableLines(string(outcome.Stderr)))
	if len(outcome.Stdout) > 0 {
		_, err := io.WriteString(stdout, render.PrintableLines(string(outcome.Stdout)))
		if err != nil && !errors.Is(err, syscall.EPIPE) {
			fmt.Fprintf(stderr, "%s: cannot write the result: %v\n", name, patherr.Cause(err))
			return dropin.ExitFailure
		}
	}
	if outcome.Hint != "" && isTerminal(stderr) {
		fmt.Fprintln(stderr, "hint:", render.Printable(outcome.Hint))
	}
	return outcome.Code
}

// dropInCommands puts the drop-ins in the help. Their action runs only if the name was not the first argument.
func dropInCommands() (builders []func() *cli.Command) {
	for _, tool := range dropin.Tools() {
		builders = append(builders, func() *cli.Command { return dropInCommand(tool) })
	}
	return builders
}

func dropInCommand(tool dropin.Tool) *cli.Command {
	return &cli.Command{
		Name:      tool.Name,
		Category:  "Drop-ins",
		Usage:     tool.Summary,
		UsageText: fmt.Sprintf("ibdoctor %s %s", tool.Name, tool.Operands),
		Description: fmt.Sprintf(`Has the flags, output and exit codes of %[1]s from infiniband-diags, and none
of ibdoctor's. A link to ibdoctor that is named %[1]s does the same.

  ibdoctor %[1]s -h
  ln -s "$(command -v ibdoctor)" /usr/local/bin/%[1]s`, tool.Name),
		SkipFlagParsing: true,
		Action: func(*cli.Context) error {
			const message = "%[1]s reads only this machine and takes only the original's flags; put it first, as in: ibdoctor %[1]s"
			return usageError{fmt.Errorf(message, tool.Name)}
		},
	}
}
