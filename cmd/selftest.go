package cmd

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/dropin"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/selftest"
	"github.com/ibdoctor/ibdoctor/internal/selftest/tool"
)

// selftestDeadline allows the tools to time out on several ports.
const selftestDeadline = 5 * time.Minute

func (inv *invocation) selftestCommand() *cli.Command {
	return &cli.Command{
		Name:      "selftest",
		Usage:     "compare what ibdoctor reads here with the installed tools",
		UsageText: "ibdoctor selftest [NODE] [-o FILE] [FLAG...]",
		Description: `Reads this host, its link partners and the SM, with ibdoctor and with those of
ibstat, lspci, smpquery, perfquery, sminfo and ibtracert that are installed, and
shows where they differ. It also shows which vendor registers answered, and how
fast. With NODE it compares the routes to and from that node too. It only reads.
It judges ibdoctor, and not the host: it exits 1 if a value differs.

  sudo ibdoctor selftest
  sudo ibdoctor selftest gpu07 -o selftest.json`,
		Flags: withCommonFlags(slices.Concat([]cli.Flag{
			outputFlag("also write the result to `FILE` for a bug report, without names or GUIDs"),
			boolFlag("all", "show every value"),
			&cli.DurationFlag{Name: "deadline", Value: selftestDeadline, Usage: "stop after `DURATION`"},
		}, settingFlags("m-key")), "from", "log", "state", "ignore", "require"),
		Action: inv.action(inv.selftest),
	}
}

func (inv *invocation) selftest(c *cli.Context, view *text.View) (report.Report, error) {
	switch {
	case inv.from(c) != "":
		return nil, usageErrorf(c, "selftest needs a live host, since the tools cannot read a saved one")
	case c.NArg() > 1, c.NArg() == 1 && c.Args().First() == "":
		return nil, usageErrorf(c, "name one node, as in gpu07 or lid:74, or none")
	case c.String("output") == "-":
		return nil, usageErrorf(c, "name a file with -o; the table goes to standard output")
	}
	view.Details = c.Bool("all")
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("deadline"))
	defer cancel()

	// Counters and states change, so ibdoctor reads before and after the tools.
	var tally selftest.Tally
	before, result, err := inv.readForSelftest(ctx, c, site.Policy, &tally)
	if err != nil {
		return nil, err
	}
	runs := runTools(ctx, before.Queries(), site.Policy)
	after, _, err := inv.readForSelftest(ctx, c, site.Policy, &tally)
	if err != nil {
		return nil, err
	}
	comparisons, open := selftest.Compare(runs, after)
	result.Merge(open)
	result.Merge(selftest.Judge(comparisons))
	if c.Args().Present() && !selftest.HasRouteToNode(comparisons) {
		result.Fail(finding.CheckRoutes, finding.Named(c.Args().First()), "no route to it was compared",
			finding.Do("Name another node than this host. That needs root, an Active port and ibtracert."))
	}

	r := report.NewSelfTest(thisBuild().String(), before, comparisons, tally.Rows())
	r.Conclude(site.envelope(selftest.Question, before.Facts.Name, result))
	if file := c.String("output"); file != "" {
		err = writeOutput(file, func(w io.Writer) error { return render.JSON(w, r.Redacted()) }, readableByAll, defaultDeadline)
	}
	return r, err
}

var errNeedsMKey = errors.New("it lacks the M_Key, which other users could read on its command line; put that in ibdiag.conf")

func runTools(ctx context.Context, queries []selftest.Query, site policy.Policy) (runs []selftest.Run) {
	installed, toolsHaveKey := tool.Installed{}, site.MKey == dropin.ConfiguredMKey()
	for _, q := range queries {
		run := selftest.Run{Query: q, Err: errNeedsMKey}
		if toolsHaveKey || !q.Tool.SendsSMPs() {
			run.Output, run.Err = installed.Run(ctx, string(q.Tool), q.Args...)
		}
		runs = append(runs, run)
	}
	return runs
}
