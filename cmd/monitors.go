package cmd

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// A format is a value of --format.
type format string

const (
	textFormat       format = "text"
	jsonFormat       format = "json"
	nagiosFormat     format = "nagios"
	npdFormat        format = "npd"
	lineFormat       format = "line"
	prometheusFormat format = "prometheus"
)

var (
	commonFormats  = []format{textFormat, jsonFormat}
	monitorFormats = []format{nagiosFormat, npdFormat, lineFormat, prometheusFormat}
)

func (f format) write(w io.Writer, r *report.Report, view render.View) error {
	switch f {
	case jsonFormat:
		return render.JSON(w, r)
	case nagiosFormat:
		return render.Nagios(w, r)
	case npdFormat:
		return render.NPD(w, r)
	case lineFormat:
		return render.Line(w, r)
	case prometheusFormat:
		return render.Prometheus(w, r, time.Now())
	default:
		return render.Text(w, r, view)
	}
}

func (f format) exitCode(r *report.Report) int {
	if f == npdFormat {
		return render.NPDExitCode(r)
	}
	return r.Status.ExitCode()
}

// withMonitorFlags is withCommonFlags for a command that monitors call.
func withMonitorFlags(own ...cli.Flag) []cli.Flag {
	output := &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "replace `FILE` with the result in one step, even if the run fails"}
	return withFormats(slices.Concat(commonFormats, monitorFormats), append(own, output))
}

// A caller is whoever waits for the result. A monitor must get one in its own
// format even from a command line that does not parse, so this is read first.
type caller struct {
	format       format
	file         string // empty for standard output
	clash        error  // why the file that was named must not be written
	aboutAnother bool   // --from was given
	wantsVersion bool
}

func identifyCaller(commands []*cli.Command, args []string) caller {
	flags, words, _ := separate(commands, append(slices.Clip(args), "")) // its only error is a last flag without a value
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
	who.aboutAnother = values["from"] != ""
	if command != "check" || values["output"] == "-" {
		return who
	}
	who.file = values["output"]
	for _, input := range []string{"from", "log", "config"} {
		if sameFile(who.file, values[input]) {
			who.file, who.clash = "", usageError{fmt.Errorf("%s is also the input of --%s, and would be lost; name another file with -o", who.file, input)}
		}
	}
	return who
}

func (who caller) isMonitor() bool { return slices.Contains(monitorFormats, who.format) }

// readsEveryRun reports whether the caller would take silence for a result, or read the last run's.
func (who caller) readsEveryRun() bool { return who.isMonitor() || who.file != "" }
