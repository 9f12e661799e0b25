package cmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A usageError is a mistake on the command line, as opposed to input that cannot be read.
type usageError struct{ error }

func misuse(c *cli.Context, format string, args ...any) error {
	return usageError{fmt.Errorf("%w; see %s --help", fmt.Errorf(format, args...), c.Command.HelpName)}
}

var badValue = lazy.Compile(`^invalid value (".*") for flag -([\w-]+): parse error$`)

// onUsageError rewords what package flag says, which names no remedy.
func onUsageError(c *cli.Context, err error, _ bool) error {
	var names []string
	wanted := map[string]string{}
	for _, flag := range c.Command.VisibleFlags() {
		name := flag.Names()[0]
		names, wanted[name] = append(names, name), "a whole number"
		if _, ok := flag.(*cli.DurationFlag); ok {
			wanted[name] = "a time with its unit, as in 60s or 5m"
		}
	}
	if typed, ok := strings.CutPrefix(err.Error(), "flag provided but not defined: -"); ok && len(names) > 0 {
		if nearest, ok := words.Nearest(typed, names); ok {
			return misuse(c, "there is no flag --%s; the nearest is --%s", typed, nearest)
		}
		return misuse(c, "there is no flag --%s", typed)
	}
	if m := badValue().FindStringSubmatch(err.Error()); m != nil && wanted[m[2]] != "" {
		return misuse(c, "--%s takes %s, and not %s", m[2], wanted[m[2]], m[1])
	}
	return misuse(c, "%w", err)
}

func isUsageError(err error) bool {
	_, ok := errors.AsType[usageError](err)
	return ok
}
