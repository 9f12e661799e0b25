package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/logs/kmsg"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (inv *invocation) explainCommand() *cli.Command {
	return &cli.Command{
		Name:      "explain",
		Usage:     "explain the failures in a log, or describe a finding",
		UsageText: "ibdoctor explain [FILE...|-|ID] [FLAG...]",
		Description: `Finds the failures in a kernel log, or in the output of a job or a tool, decodes
their error codes, and ranks the causes. It also says when the fault is not in
InfiniBand. With no file it reads standard input, or else this kernel's log.

  sudo ibdoctor explain
  journalctl -k -b -1 | ibdoctor explain
  ibdoctor explain slurm-4711.out
  ibdoctor explain driver-probe-failed`,
		Flags:  withCommonFlags([]cli.Flag{boolFlag("list", "list every finding's id; with --json, every known message too")}),
		Action: inv.action(inv.explain),
	}
}

func (inv *invocation) explain(c *cli.Context, view *text.View) (report.Report, error) {
	view.Details = true
	names := c.Args().Slice()
	if c.Bool("list") {
		if c.Args().Present() || c.IsSet("log") {
			return nil, usageErrorf(c, "--list reads no log; to describe one finding, run explain ID")
		}
		return catalog(c, nil), nil
	}
	if kind, isID := finding.Lookup(finding.ID(c.Args().First())); isID && len(names) == 1 {
		if _, err := os.Stat(names[0]); err != nil { // a file of that name takes precedence
			return catalog(c, new(kind.New())), nil //nolint:nilerr // there is no such file
		}
	}
	if c.IsSet("log") {
		names = append(names, c.String("log"))
	}
	if len(names) == 0 && inv.from(c) == "" {
		piped, err := hasInput(os.Stdin)
		if err != nil {
			return nil, err
		}
		if piped {
			names = []string{source.Stdin}
		}
	}
	if len(names) == 0 || slices.Equal(names, []string{kmsg.Device}) && inv.from(c) == "" {
		return inv.explainHost(c)
	}
	return inv.explainFiles(c, names)
}

// hasInput reports whether a log is being piped or redirected in. ssh leaves a
// pipe open that nothing is ever written to, so the wait has a limit.
func hasInput(stdin *os.File) (bool, error) {
	const timeout = 10 * time.Second
	if info, err := stdin.Stat(); err != nil || info.Mode()&fs.ModeCharDevice != 0 {
		return false, nil //nolint:nilerr // a closed stdin is no input
	}
	poll := []unix.PollFd{{Fd: int32(stdin.Fd()), Events: unix.POLLIN}}
	for end := time.Now().Add(timeout); poll[0].Revents == 0; {
		if time.Now().After(end) {
			return false, fmt.Errorf("no input for %s; run explain - to keep waiting, or explain %s to read this kernel's log",
				timeout, kmsg.Device)
		}
		if _, err := unix.Poll(poll, int(time.Second.Milliseconds())); err != nil && !errors.Is(err, unix.EINTR) {
			return false, err
		}
	}
	return true, nil
}

func (inv *invocation) explainHost(c *cli.Context) (report.Report, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	facts, err := inv.gather(c, gather.Wants{Log: true})
	if err != nil {
		return nil, err
	}
	inv.loadHistory(c, site.Policy, facts)
	log, ok := facts.Log.Get()
	switch {
	case facts.Log.Lacks(fact.Denied) && facts.Live:
		return nil, errors.New("reading the kernel log needs root; run sudo ibdoctor explain, or name a saved log")
	case facts.Log.Lacks(fact.NotCaptured):
		return nil, fmt.Errorf("%s holds no kernel log; name a log file as well", cmp.Or(source.Describe(c.String("from")), facts.Name))
	case !ok:
		return nil, fmt.Errorf("cannot read the kernel log: %s; name a saved log, or pipe one in", facts.Log.Gap())
	case log.Lines == 0:
		return nil, fmt.Errorf("%s is empty; dmesg prints nothing without root", log.Source)
	}
	e := site.envelope(explain.Question, facts.Name, explain.OfHost(facts).Result())
	return report.NewLogs(e, []report.Log{{Source: log.Source, Lines: log.Lines}}), nil
}

func (inv *invocation) explainFiles(c *cli.Context, names []string) (report.Report, error) {
	// A file may come from any machine, so this one's facts and settings say nothing about it.
	inv.otherHosts = true
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	facts := &host.Facts{}
	if inv.from(c) != "" {
		facts, err = inv.request(c, gather.Wants{}).Gather(c.Context)
		if err != nil {
			return nil, err
		}
	}
	if c.IsSet("state") {
		inv.loadHistory(c, site.Policy, facts)
	}
	var result finding.Result
	var read []report.Log
	var failures []error
	for _, name := range names {
		analysis := explain.NewAnalysis(facts)
		lines, err := parseFile(name, func(text io.Reader) (int, error) { return layers.Filter().Scan(text, analysis.Add) })
		if lines > 0 {
			read = append(read, report.Log{Source: source.Describe(name), Lines: lines})
		} else if err == nil {
			const empty = "it is empty; dmesg prints nothing without root, and for this kernel's log run explain " + kmsg.Device
			err = cannotRead(name, errors.New(empty))
		}
		result.Merge(analysis.Result()) // what came before an error still counts
		if err != nil {
			failures = append(failures, err)
			result.Fail(explain.CheckLog, finding.Subject{}, err.Error())
		}
	}
	if len(read) == 0 {
		if errors.Is(failures[0], fs.ErrNotExist) && !strings.ContainsAny(names[0], "./") {
			nearest := suggestion(names[0], "", finding.IDs())
			return nil, fmt.Errorf("%w, and no finding has that id%s; explain --list shows them all", failures[0], nearest)
		}
		return nil, failures[0]
	}
	return report.NewLogs(site.envelope(explain.Question, facts.Name, result), read), nil
}

// catalog describes every kind of finding, or only the one that is given.
func catalog(c *cli.Context, only *finding.Finding) *report.Catalog {
	r := &report.Catalog{Envelope: report.New(c.Command.Name, "", completed("catalogue")), About: only}
	if only == nil {
		r.All, r.Messages = finding.Templates(), explain.Messages()
		return r
	}
	for _, m := range explain.Messages() {
		if m.ID == only.ID {
			r.Messages = append(r.Messages, m)
		}
	}
	return r
}
