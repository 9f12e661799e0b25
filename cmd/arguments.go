package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

const defaultCommand = "status"

// arrange puts a command line in the only order that urfave/cli understands:
// the command, its flags, "--", its arguments. So flags may stand anywhere.
func arrange(commands []*cli.Command, args []string) ([]string, error) {
	flags, words, err := separate(commands, args)
	if err != nil {
		return nil, err
	}
	asked := func(names ...string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return slices.Contains(names, flag) })
	}
	if len(words) > 0 && words[0] == "help" {
		flags, words = []string{"--help"}, words[1:]
	}
	switch {
	case len(words) == 0 && asked("--version", "-version", "-v", "-V"), slices.Equal(words, []string{"version"}):
		return []string{"--version"}, nil
	case len(words) == 0 && asked("--help", "-help", "-h"):
		return []string{"--help"}, nil
	case len(words) == 0:
		words = []string{defaultCommand}
	}

	name := words[0]
	switch {
	case !slices.ContainsFunc(commands, func(c *cli.Command) bool { return c.HasName(name) }):
		return nil, unknownCommand(commands, name)
	case asked("--help", "-help", "-h"):
		return []string{name, "--help"}, nil
	}
	return slices.Concat([]string{name}, flags, []string{"--"}, words[1:]), nil
}

// separate tells flags, with their values, from the other words.
func separate(commands []*cli.Command, args []string) (flags, words []string, err error) {
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			return flags, append(words, args...), nil
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			words = append(words, arg)
		case !takesValue(commands, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case len(args) == 0:
			return nil, nil, usageError{fmt.Errorf("%s needs a value", arg)}
		default:
			flags, args = append(flags, arg+"="+args[0]), args[1:]
		}
	}
	return flags, words, nil
}

func takesValue(commands []*cli.Command, name string) bool {
	for _, command := range commands {
		for _, flag := range command.Flags {
			if documented, ok := flag.(cli.DocGenerationFlag); ok && slices.Contains(flag.Names(), name) {
				return documented.TakesValue()
			}
		}
	}
	return false
}

func unknownCommand(commands []*cli.Command, name string) error {
	var names []string
	for _, command := range commands {
		names = append(names, command.Name)
	}
	if nearest, ok := words.Nearest(name, names); ok {
		return usageError{fmt.Errorf("there is no command %q; the nearest is %s, and ibdoctor --help lists them all", name, nearest)}
	}
	return usageError{fmt.Errorf("there is no command %q; ibdoctor --help lists them all", name)}
}
