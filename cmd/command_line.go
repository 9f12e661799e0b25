package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

const defaultCommand = "status"

// A commandLine holds the parsed arguments. urfave/cli does not parse them, because it
// takes no flag after an argument, and stops at the first error, after which a monitor's format is still needed.
type commandLine struct {
	flags    []flagArg
	words    []string // the command and its arguments
	dangling string   // the last flag, if its value is missing
}

// A flagArg is a flag as it was typed, without its dashes. A boolean flag's value is "true" unless one is given.
type flagArg struct{ name, value string }

// parseCommandLine looks a flag up in all commands to see whether it takes a value, since the command may follow the flag.
func parseCommandLine(commands iter.Seq[*cli.Command], args []string) (line commandLine) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		name, value, hasValue := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-"), "=")
		switch {
		case arg == "--":
			line.words, args = append(line.words, args...), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			line.words = append(line.words, arg)
		case hasValue:
			line.flags = append(line.flags, flagArg{name, value})
		case !takesValue(commands, name):
			line.flags = append(line.flags, flagArg{name, "true"})
		case len(args) == 0:
			line.dangling = arg
		default:
			line.flags = append(line.flags, flagArg{name, args[0]})
			args = args[1:]
		}
	}
	if line.command() == "demo" && len(line.words) > 2 && line.isOn("help", "h") { // the help of the demo's command
		line.words = line.words[2:]
	}
	return line
}

func takesValue(commands iter.Seq[*cli.Command], name string) bool {
	for command := range commands {
		if flag, ok := findFlag(command.Flags, name).(cli.DocGenerationFlag); ok {
			return flag.TakesValue()
		}
	}
	return false
}

func findFlag(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func (l commandLine) command() string {
	if len(l.words) == 0 {
		return defaultCommand
	}
	return l.words[0]
}

// values returns every value of a flag, given under any of its names.
func (l commandLine) values(names ...string) (values []string) {
	for _, f := range l.flags {
		if slices.Contains(names, f.name) {
			values = append(values, f.value)
		}
	}
	return values
}

func (l commandLine) has(names ...string) bool { return len(l.values(names...)) > 0 }

func (l commandLine) isOn(names ...string) bool { return slices.Contains(l.values(names...), "true") }

// value returns the last value of a flag.
func (l commandLine) value(names ...string) string {
	if values := l.values(names...); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// list joins the values of a flag that may be repeated. A StringSliceFlag would split a range of hosts at its commas.
func (l commandLine) list(name string) string { return strings.Join(l.values(name), ",") }

// setFlags passes the values to the command's flags, which convert them, and then checks the common ones.
func (l commandLine) setFlags(c *cli.Context) error {
	for _, arg := range l.flags {
		flag := findFlag(c.Command.Flags, arg.name)
		if flag == nil {
			return unknownFlag(c, arg.name)
		}
		name := flag.Names()[0]
		if arg.name != name && l.has(name) {
			return usageErrorf(c, "-%s is short for --%s; give only one of them", arg.name, name)
		}
		// If the last of two values won, a pass would seem to cover both HCAs.
		if (name == "device" || name == "psid") && arg.value != l.value(arg.name) {
			return usageErrorf(c, "--%s is given twice; check one HCA at a time", name)
		}
		if c.Set(name, arg.value) != nil {
			return usageErrorf(c, "--%s %s", name, describeBadValue(flag, arg.value))
		}
	}
	return cmp.Or(checkCommonFlags(c), l.checkFromFiles(c))
}

// unknownFlag names the other commands that have a flag, or else the nearest flag of this one.
func unknownFlag(c *cli.Context, name string) error {
	var own, otherCommands []string
	for _, visible := range c.Command.VisibleFlags() {
		own = append(own, visible.Names()[0])
	}
	for _, command := range wholeApp().Commands {
		if findFlag(command.VisibleFlags(), name) != nil {
			otherCommands = append(otherCommands, command.Name)
		}
	}
	typed := "--" + name
	if len(name) == 1 {
		typed = "-" + name
	}
	if len(otherCommands) > 0 {
		return usageErrorf(c, "there is no flag %s for %s, only for %s", typed, c.Command.Name, strings.Join(otherCommands, ", "))
	}
	return usageErrorf(c, "there is no flag %s%s", typed, suggestion(name, "--", own))
}

// describeBadValue says what the flag takes, since package flag only says "parse error".
func describeBadValue(flag cli.Flag, value string) string {
	if hidden, ok := flag.(hiddenFlag); ok {
		flag = hidden.DocGenerationFlag
	}
	switch flag.(type) {
	case *cli.DurationFlag:
		return fmt.Sprintf("takes a time with its unit, as in 60s or 5m, not %q", value)
	case *cli.BoolFlag:
		return "takes no value"
	}
	return fmt.Sprintf("takes a whole number, not %q", value) // a string is never a bad value
}

func unknownCommand(commands []*cli.Command, name string) error {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name)
	}
	return usageError{fmt.Errorf("there is no command %q%s; see ibdoctor --help", name, suggestion(name, "", names))}
}

// suggestion is empty unless a valid word is near the mistyped one.
func suggestion[Word ~string](typed, prefix string, valid []Word) string {
	if nearest, ok := words.Nearest(typed, valid); ok {
		return "; the nearest is " + prefix + string(nearest)
	}
	return ""
}

// A usageError is a mistake on the command line, as opposed to input that cannot be read.
type usageError struct{ error }

func usageErrorf(c *cli.Context, format string, args ...any) error {
	return usageError{fmt.Errorf("%w; see %s --help", fmt.Errorf(format, args...), c.Command.HelpName)}
}

func isUsageError(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}
