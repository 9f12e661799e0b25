package cmd

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
)

func (inv *invocation) pathCommand() *cli.Command {
	return &cli.Command{
		Name:      "path",
		Usage:     "show the route between two nodes, and why it fails",
		UsageText: "ibdoctor path [FROM] TO [FLAG...]",
		Description: `Follows the switches' tables both ways, and checks the ports, the partitions,
SL to VL, the MTU, IPoIB's broadcast group and each cable on the way. An end is
a host, HOST/DEVICE, a switch's name, lid:NUMBER, a GUID, a GID or an IPoIB
address. FROM may also be a device of this host, and defaults to all of them.
It needs root, and does not sweep the subnet while the SA responds.

  sudo ibdoctor path lid:74
  sudo ibdoctor path mlx5_2 gpu07/mlx5_2
  sudo ibdoctor path gpu03 gpu07
  ibdoctor path gpu03 gpu07 --from sweep-with-routes.json`,
		Flags: withCommonFlags(slices.Concat([]cli.Flag{
			fabricFilesFlag(),
			boolFlag("all", "show the hops of every rail"),
			nameMapFlag(""),
			&cli.DurationFlag{Name: "deadline", Value: linkDeadline, Usage: "stop after `DURATION`"},
		}, settingFlags("adaptive-routing", "m-key")), "log"),
		Action: inv.action(inv.path),
	}
}

// A pathRun is one run of path.
type pathRun struct {
	*directory
	site   site
	result finding.Result
	report *report.Paths
}

func (inv *invocation) path(c *cli.Context, view *text.View) (report.Report, error) {
	if c.NArg() < 1 || c.NArg() > 2 || slices.Contains(c.Args().Slice(), "") {
		return nil, usageErrorf(c, "name one end or both, as in lid:74, or gpu03 gpu07")
	}
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("deadline"))
	defer cancel()
	view.Details = c.Bool("all")
	run := &pathRun{report: &report.Paths{Paths: []report.Path{}}}
	pairs, err := inv.findPairs(ctx, c, run)
	if err != nil {
		return nil, err
	}
	for i, onSubnet := range pairs {
		if len(onSubnet) > 0 {
			run.judge(ctx, i, onSubnet)
		}
	}
	run.report.Conclude(run.site.envelope(routing.PathQuestion, inv.localName(c), run.result))
	return run.report, nil
}

// judge reads and judges the pairs of one subnet.
func (run *pathRun) judge(ctx context.Context, subnetIndex int, pairs []routing.Pair) {
	listing := run.subnets[subnetIndex]
	var ends []subnet.PortID
	for _, pair := range pairs {
		ends = append(ends, pair.From.PortID, pair.To.PortID)
	}
	if shared := cabling.DiagnoseLIDs(listing, ends, run.site.Policy); len(shared.Findings) > 0 {
		run.result.Merge(shared)
		run.result.Fail(finding.CheckRoutes, finding.Subject{}, "a route can lead to only one of the ports that share a LID")
		return
	}
	g, settings := listing, (*routing.Settings)(nil)
	if run.from != nil {
		port := run.from[subnetIndex]
		tracer := newSweeper(run.site.Policy, discover.Symptoms)
		traced, err := tracer.Trace(ctx, port, listing, pairs)
		if err != nil {
			run.result.Fail(finding.CheckRoutes, finding.Named(port.Name), err.Error())
			return
		}
		g, settings = traced.Graph, &traced.Settings
	}
	var paths []*routing.Path
	var exits [][]subnet.PortID
	for _, pair := range pairs {
		p := routing.JudgePath(g, settings, pair, run.site.Policy)
		paths, exits = append(paths, p), append(exits, p.CablesToJudge())
	}
	cables := cabling.DiagnoseWay(g, slices.Concat(exits...), run.site.Policy)
	for i, p := range paths {
		run.add(p.Result)
		for _, f := range cables.Findings {
			if slices.ContainsFunc(f.At, func(place finding.Place) bool { return slices.Contains(exits[i], subnet.PortID(place)) }) {
				p.Findings = append(p.Findings, f)
			}
		}
		p.Findings = slices.DeleteFunc(p.Findings, func(f finding.Finding) bool { return run.site.Ignores(f.ID, f.Subject) })
		run.report.Add(p, g, listing, run.site.AdaptiveRouting != policy.Off)
	}
	run.result.Merge(cables)
}

// add gives what several rails have in common only once.
func (run *pathRun) add(more finding.Result) {
	for _, f := range more.Findings {
		if !slices.ContainsFunc(run.result.Findings, func(known finding.Finding) bool { return known.SameAs(f) }) {
			run.result.Findings = append(run.result.Findings, f)
		}
	}
	for _, open := range more.NotChecked {
		subjects := open.Subjects
		if open.Subjects = nil; subjects == nil {
			subjects = []finding.Subject{{}}
		}
		for _, subject := range subjects {
			run.result.LeaveOpen(open, subject)
		}
	}
	run.result.Complete(more.Completed...)
}
