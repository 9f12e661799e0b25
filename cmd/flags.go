package cmd

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/source"
)

// defaultDeadline leaves a silent subnet manager its two seconds, and ends
// within the five that NHC and node-problem-detector allow.
const defaultDeadline = 4 * time.Second

var formats = []string{"text", "json"}

// withCommonFlags adds the flags that every command takes. They are made anew
// each time, because a flag remembers what it has parsed.
func withCommonFlags(own ...cli.Flag) []cli.Flag {
	return append(own,
		&cli.StringFlag{Name: "from", Usage: "diagnose another host from `PATH`: a snapshot, an sosreport, a copy of /sys, or saved text (- for standard input)"},
		&cli.StringFlag{Name: "log", Usage: "take the kernel log from `FILE` (- for standard input)"},
		&cli.StringFlag{Name: "format", Value: formats[0], Usage: "write the result as `NAME`: " + strings.Join(formats, " or ")},
		&cli.BoolFlag{Name: "json", Usage: "short for --format json", DisableDefaultText: true},
		&cli.DurationFlag{Name: "deadline", Value: defaultDeadline, Usage: "stop reading the host after `DURATION`, and report what was stuck"},
		&cli.StringFlag{Name: "state", Usage: "`DIR` for history; accepted, but this version keeps none"},
	)
}

func checkFlags(c *cli.Context) error {
	for _, name := range []string{"from", "log", "device", "psid", "output"} {
		// An unset shell variable must not quietly widen the question.
		if c.IsSet(name) && c.String(name) == "" {
			return misuse(c, "--%s is empty", name)
		}
	}
	switch {
	case !slices.Contains(formats, c.String("format")):
		return misuse(c, "there is no format %q, only %s", c.String("format"), strings.Join(formats, " and "))
	case c.Bool("json") && c.IsSet("format") && c.String("format") != "json":
		return misuse(c, "--json contradicts --format %s", c.String("format"))
	case c.String("from") == source.Stdin && (c.String("log") == source.Stdin || slices.Contains(c.Args().Slice(), source.Stdin)):
		return misuse(c, "standard input can be read only once; --from takes dmesg's output mixed in with the rest")
	case c.Duration("deadline") <= 0:
		return misuse(c, "--deadline must be above zero, as in 10s")
	}
	return nil
}

func wantsJSON(c *cli.Context) bool { return c.Bool("json") || c.String("format") == "json" }
