package cmd

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// defaultDeadline leaves a silent subnet manager its two seconds, and ends
// within the five that NHC and node-problem-detector allow.
const defaultDeadline = 4 * time.Second

// withCommonFlags adds the flags that every command takes. They are made anew
// each time, because a flag remembers what it has parsed.
func withCommonFlags(own ...cli.Flag) []cli.Flag {
	return withFormats(commonFormats, append(own, policyFlags(verdictSettings...)...))
}

func withFormats(formats []format, own []cli.Flag) []cli.Flag {
	return slices.Concat(own, []cli.Flag{
		&cli.StringFlag{Name: "from", Usage: "diagnose another host from `PATH`: a snapshot, an sosreport, a copy of /sys, or saved text (- for standard input)"},
		&cli.StringFlag{Name: "log", Usage: "take the kernel log from `FILE` (- for standard input)"},
	}, formatFlags(formats), []cli.Flag{
		&cli.DurationFlag{Name: "deadline", Value: defaultDeadline, Usage: readDeadlineUsage},
		&cli.StringFlag{Name: "state", Usage: "the history is in `DIR`", DefaultText: string(rootsStore) + " for root"},
	})
}

const readDeadlineUsage = "stop reading the host after `DURATION`, and report what was stuck"

// withDeadline gives the common flag the default and the meaning that it has in one command.
func withDeadline(deadline time.Duration, usage string, flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		if f, ok := flag.(*cli.DurationFlag); ok && f.Name == "deadline" {
			f.Value, f.Usage = deadline, usage
		}
	}
	return flags
}

func formatFlags(formats []format) []cli.Flag {
	return []cli.Flag{
		formatFlag{&cli.StringFlag{Name: "format", Value: string(textFormat), Usage: "write the result as `NAME`: " + words.Series(formats, "or")}, formats},
		&cli.BoolFlag{Name: "json", Usage: "short for --format json", DisableDefaultText: true},
	}
}

// The common flags that mean nothing to a command which does not look at a host's past, or at a host at all.
var (
	pastFlags = []string{"log", "state"}
	hostFlags = []string{"log", "state", "from", "deadline"}
)

// hiding keeps some flags out of the help. A script may still pass the common ones to every command.
func hiding(names []string, flags []cli.Flag) []cli.Flag {
	for _, flag := range flags {
		switch flag := flag.(type) {
		case *cli.StringFlag:
			flag.Hidden = slices.Contains(names, flag.Name)
		case *cli.GenericFlag:
			flag.Hidden = slices.Contains(names, flag.Name)
		case *cli.DurationFlag:
			flag.Hidden = slices.Contains(names, flag.Name)
		}
	}
	return flags
}

func checkFlags(c *cli.Context) error {
	for _, name := range []string{"from", "log", "device", "psid", "output", "state", "config", "image", "baseline", "node-name-map", "drain-file"} {
		// An unset shell variable must not quietly widen the question.
		if c.IsSet(name) && c.String(name) == "" {
			return misuse(c, "--%s is empty", name)
		}
	}
	switch named, offered := format(c.String("format")), formatsOf(c.Command); {
	case !slices.Contains(offered, named) && slices.Contains(monitorFormats, named):
		return misuse(c, "only check has the format %s, as in ibdoctor check --format %[1]s", named)
	case !slices.Contains(offered, named) && slices.Contains(mapFormats, named):
		return misuse(c, "only fabric has the format %s", named)
	case !slices.Contains(offered, named):
		return misuse(c, "there is no format %q, only %s", named, words.Series(offered, "and"))
	case c.Bool("json") && c.IsSet("format") && named != jsonFormat:
		return misuse(c, "--json contradicts --format %s", named)
	case c.String("from") == source.Stdin && (c.String("log") == source.Stdin || slices.Contains(c.Args().Slice(), source.Stdin)):
		return misuse(c, "standard input can be read only once; --from takes dmesg's output mixed in with the rest")
	case c.Duration("deadline") <= 0:
		return misuse(c, "--deadline must be above zero, as in 10s")
	}
	return nil
}

// A formatFlag is --format, with the values that its command takes.
type formatFlag struct {
	*cli.StringFlag
	offered []format
}

func formatsOf(command *cli.Command) []format {
	for _, flag := range command.Flags {
		if f, ok := flag.(formatFlag); ok {
			return f.offered
		}
	}
	return nil
}

func chosenFormat(c *cli.Context) format {
	if c.Bool("json") {
		return jsonFormat
	}
	return format(c.String("format"))
}

func wantsJSON(c *cli.Context) bool { return chosenFormat(c) == jsonFormat }

// repeated is the value of a flag that may be given several times, joined by commas.
// A StringSliceFlag would split a range of hosts at its commas, and double its width in the help.
type repeated struct{ text string }

func (r *repeated) String() string { return r.text }

func (r *repeated) Set(value string) error {
	if r.text != "" {
		r.text += ","
	}
	r.text += value
	return nil
}
