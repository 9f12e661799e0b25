package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/fanout"
	"github.com/ibdoctor/ibdoctor/internal/fleet/ingest"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/interrupt"
)

func (inv *invocation) fleetCommand() *cli.Command {
	return &cli.Command{
		Name:      "fleet",
		Usage:     "show many hosts' reports as one, and find the outliers",
		UsageText: "ibdoctor fleet [FILE|DIR|-]... [FLAG...]",
		Description: `Runs check on each host through clush, pdsh or srun. Without --via, it reads
what check --json printed through one of them, or files of reports and
snapshots. Equal findings are grouped by host range, and similar hosts are
compared. A host with no report is unknown. The exit code is the worst host's, with
critical above unknown. It reads no configuration unless --config names one.

  ibdoctor fleet --via clush --hosts 'node[001-100]'
  ibdoctor fleet --via pdsh --hosts 'n[1-8]' --command 'sudo ibdoctor check'
  ibdoctor fleet --via srun --hosts "$SLURM_JOB_NODELIST" --image fw.bin
  ibdoctor fleet reports/ --inventory --format csv
  ibdoctor fleet reports/ --ignore odd-psid@node017`,
		Flags: withCommonFlags([]cli.Flag{
			&cli.StringFlag{Name: "hosts", Usage: "expect a report from each host in `RANGE`, as in 'node[1-100]'"},
			&cli.StringFlag{Name: "via", Usage: "run check on those hosts through `ENGINE`: " + fanout.Names()},
			&cli.StringFlag{Name: "command", Value: "ibdoctor check", Usage: "with --via, run `LINE` on each host, with --json added"},
			&cli.StringFlag{Name: "image", Usage: "instead, list the hosts that the firmware in `FILE` fits"},
			boolFlag("inventory", "instead, list the cards by model, PSID and firmware"),
			allFlag(),
			&cli.StringFlag{Name: "config", Usage: "take the settings ignore and require from `FILE`"},
			&cli.DurationFlag{Name: "deadline", Value: fleetDeadline, Usage: "with --via, stop the engine after `DURATION`"},
		}, "log", "state", "from"),
		Action: inv.action(inv.fleet),
	}
}

func (inv *invocation) fleet(c *cli.Context, view *text.View) (report.Report, error) {
	view.Details = c.Bool("all")
	result, err := inv.diagnoseFleet(c)
	switch {
	case err == nil:
		if inv.format.name == "csv" { // a table is seldom read to its end
			for _, reason := range result.InputErrors() {
				inv.printError(errors.New(reason))
			}
		}
		return result, nil
	case inv.reportsFailure(err):
		return fleet.Unread(err), err
	}
	return nil, err
}

func (inv *invocation) diagnoseFleet(c *cli.Context) (*fleet.Result, error) {
	switch {
	case c.IsSet("from") || c.IsSet("log"):
		return nil, usageErrorf(c, "fleet takes no --from or --log; give the reports or snapshots as arguments")
	case c.Bool("inventory") && c.IsSet("image"):
		return nil, usageErrorf(c, "--inventory and --image cannot be combined; --image --format csv lists each card too")
	case c.IsSet("via"): // collectVia checks its flags
	case c.IsSet("command"):
		return nil, usageErrorf(c, "--command needs --via")
	case !c.Args().Present() && isTerminal(os.Stdin):
		return nil, usageErrorf(c, "give --via and --hosts, pipe in the reports, or name their files")
	}
	inv.otherHosts = true
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	var expected []string
	if c.IsSet("hosts") {
		expected, err = hostlist.Expand(inv.line.list("hosts"))
		if err != nil {
			return nil, usageErrorf(c, "--hosts: %w", err)
		}
	}

	reader := ingest.NewReader()
	if c.Bool("inventory") || c.IsSet("image") && inv.format.name == "csv" {
		reader.KeepCards()
	}
	if c.IsSet("via") {
		reader.FailureReason, err = collectVia(c, reader, expected)
	} else {
		err = readReports(reader, c.Args().Slice())
	}
	reader.Close()
	if err != nil {
		return nil, err
	}
	hosts, err := reader.Fleet(expected, site.Policy)
	switch {
	case err != nil:
		return nil, err
	case c.IsSet("image"):
		return inv.checkFleetImage(hosts, c.String("image"))
	case c.Bool("inventory"):
		return hosts.Inventory(), nil
	}
	return hosts.Diagnose(), nil
}

func readReports(reader *ingest.Reader, inputs []string) (err error) {
	if len(inputs) == 0 {
		inputs = []string{source.Stdin}
	}
	for _, name := range inputs {
		if name == source.Stdin {
			err = reader.Read(os.Stdin)
		} else {
			err = reader.ReadPath(name)
		}
		if err != nil {
			return cannotRead(name, err)
		}
	}
	return nil
}

func (inv *invocation) checkFleetImage(hosts *fleet.Fleet, path string) (*fleet.Result, error) {
	limit := debug.SetMemoryLimit(-1)
	files := inv.readFirmware([]string{path}, hosts.Wanted())
	debug.SetMemoryLimit(limit) // the limit for firmware is too low for a large fleet
	if !slices.ContainsFunc(files, func(f flash.File) bool { return f.Err == nil }) {
		return nil, fmt.Errorf("cannot read %s: %w", files[0].Name(), files[0].Err)
	}
	return hosts.JudgeImage(files), nil
}

const (
	// fleetDeadline lets pdsh, which takes 32 hosts at a time, reach 9,000 at a second each.
	fleetDeadline = 5 * time.Minute
	// hostTimeout covers a slow login and check's own deadline.
	hostTimeout = 30 * time.Second
)

// collectVia runs the engine. Ctrl-C and the deadline end it, and are not errors.
func collectVia(c *cli.Context, reader *ingest.Reader, hosts []string) (fanout.FailureReason, error) {
	deadline := c.Duration("deadline")
	command := strings.TrimSpace(c.String("command"))
	job := fanout.Job{Hosts: hosts, Command: command + " --json", Timeout: min(hostTimeout, deadline/2)}
	engine, known := fanout.Named(c.String("via"))
	invalid := job.Validate()
	switch {
	case !known:
		return nil, usageErrorf(c, "there is no engine %q; --via takes %s", c.String("via"), fanout.Names())
	case hosts == nil:
		return nil, usageErrorf(c, "--via needs --hosts, as in --hosts 'node[001-100]'")
	case c.Args().Present():
		return nil, usageErrorf(c, "--via collects the reports, so it takes no file; --command says what runs on the hosts")
	case command == "":
		return nil, usageErrorf(c, "--command is empty")
	case invalid != nil:
		return nil, usageErrorf(c, "%w", invalid)
	}

	if c.IsSet("image") { // a typo in its name should not waste a run on every host
		if _, err := os.Stat(c.String("image")); err != nil {
			return nil, cannotRead(c.String("image"), err)
		}
	}

	ctx, stop := interrupt.Context(c.Context)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, deadline, fmt.Errorf("it had sent no report when the --deadline of %s passed", deadline))
	defer cancel()
	return engine.Run(ctx, job, reader.Read)
}
