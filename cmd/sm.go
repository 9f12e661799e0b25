package cmd

import (
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
)

// smDeadline allows for a search of thousands of nodes.
const smDeadline = 20 * time.Second

func (inv *invocation) smCommand() *cli.Command {
	return &cli.Command{
		Name:      "sm",
		Usage:     "show each subnet's master and standby SMs, and check them",
		UsageText: "ibdoctor sm [DEVICE[:PORT]] [FLAG...]",
		Description: `Lists the SMs of each subnet, and queries each of them and the SA. If the SA
does not respond, it searches the subnet by directed route, so run it on one
host, and run check on the others. It needs root. Exits 2 if there is no working
master SM, and 3 if it could not send its queries.

  sudo ibdoctor sm
  sudo ibdoctor sm mlx4_0:2 --json
  sudo ibdoctor sm --watch`,
		Flags: withCommonFlags(slices.Concat(watchFlags("print handovers and outages as they happen"), settingFlags("m-key"), []cli.Flag{
			boolFlag("search", "always search the subnet, to find an SM that the master does not know"),
			deadlineFlag(smDeadline),
		}), "log", "state"),
		Action: inv.onceOrWatch(inv.action(func(c *cli.Context, _ *text.View) (report.Report, error) {
			r, _, err := inv.diagnoseSMs(c, discover.SearchIfNeeded)
			if err != nil {
				return nil, err
			}
			return r, nil
		}), inv.watchSMs),
	}
}

// diagnoseSMs also reports whether a read is stuck.
func (inv *invocation) diagnoseSMs(c *cli.Context, search discover.SearchPolicy) (r *report.SMs, stuck bool, err error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, false, err
	}
	wants := gather.Wants{SM: true, SMDescription: true, AllSMs: true, Search: search, Through: c.Args().First(), MKey: site.MKey}
	if c.Bool("search") {
		wants.Search = discover.SearchAlways
	}
	facts, chosen, err := inv.gatherDevice(c, wants)
	if err != nil {
		return nil, false, err
	}
	e := site.envelope(health.SMQuestion, facts.Name, health.DiagnoseSMs(facts, chosen))
	return report.NewSMs(e, facts.SMSets(chosen)), facts.TimedOut, nil
}

// watchSMs does not search the subnet, since it would do so at every interval of an outage.
func (inv *invocation) watchSMs(c *cli.Context) error {
	if inv.from(c) != "" {
		return usageErrorf(c, "--watch needs a live host: --from sends no MADs")
	}
	view := inv.viewOf(inv.stdout)
	var changes report.SMWatch
	return watch(c, func(interval uint) (bool, error) {
		now := time.Now()
		r, stuck, err := inv.diagnoseSMs(c, discover.SearchNever)
		if err != nil {
			return true, err
		}
		inv.exitCode = r.Status.ExitCode()
		events := changes.Next(r, now)
		switch {
		case stuck: // more readers would pile up
			return true, inv.deliver(r, view)
		case interval == 0:
			nothingToWatch := len(r.Subnets) == 0
			return nothingToWatch, inv.deliver(r, view)
		case len(events) == 0:
			return false, nil
		}
		r.Events = events
		return false, inv.deliver(r, view)
	})
}
