package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host/history/store"
)

// A caller is whoever waits for the result. A monitor must get one in its own
// format even from a command line that does not parse, so this is read first.
type caller struct {
	format       format
	file         string // empty for standard output
	drainFile    string
	clash        error // why the file that was named must not be written
	aboutAnother bool  // --from was given
	wantsVersion bool
}

func identifyCaller(commands []*cli.Command, args []string) caller {
	// With a spare word, a last flag cannot lack its value, which is the only error.
	flags, words, _ := separate(commands, append(slices.Clip(args), ""))
	command := ""
	if len(words) > 0 {
		command = words[0]
	}
	if command == "demo" { // which runs the line again, and has an exit code of its own
		return caller{}
	}
	who, values := caller{format: textFormat}, map[string]string{}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(strings.TrimLeft(flag, "-"), "="); name {
		case "version", "V":
			who.wantsVersion = true
		case "json":
			who.format = jsonFormat
		case "o":
			values["output"] = value
		default:
			values[name] = value
		}
	}
	if name, given := values["format"]; given {
		who.format = format(name)
	}
	who.drainFile = values["drain-file"]
	who.aboutAnother = values["from"] != ""
	if command != "check" || values["output"] == "-" {
		return who
	}
	who.file = values["output"]
	values["state"] = cmp.Or(store.Dir(values["state"]), rootsStore).File()
	for _, input := range []string{"from", "log", "config", "state", "drain-file"} {
		if sameFile(who.file, values[input]) {
			who.file, who.clash = "", usageError{fmt.Errorf("%s is also the input of --%s, and would be lost; name another file with -o", who.file, input)}
		}
	}
	return who
}

func (who caller) isMonitor() bool { return slices.Contains(monitorFormats, who.format) }

// readsEveryRun reports whether even a failed run owes the caller a result.
func (who caller) readsEveryRun() bool { return who.isMonitor() || who.file != "" }
