package cmd

import (
	"io"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/render/monitor"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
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

func (f format) write(w io.Writer, r report.Report, view text.View) error {
	switch f {
	case jsonFormat:
		return render.JSON(w, r)
	case nagiosFormat:
		return monitor.Nagios(w, r)
	case npdFormat:
		return monitor.NPD(w, r)
	case lineFormat:
		return monitor.Line(w, r)
	case prometheusFormat:
		return monitor.Prometheus(w, r)
	default:
		return text.Write(w, r, view)
	}
}

func (f format) exitCode(r report.Report) int {
	if f == npdFormat {
		return monitor.NPDExitCode(r.Common())
	}
	return r.Common().Status.ExitCode()
}

// withMonitorFlags is withCommonFlags for a command that monitors call.
func withMonitorFlags(own ...cli.Flag) []cli.Flag {
	output := &cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "replace `FILE` with the result in one step, even if the run fails"}
	return withFormats(slices.Concat(commonFormats, monitorFormats), append(own, output))
}
