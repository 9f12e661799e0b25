package cmd

import (
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/text"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func (inv *invocation) countersCommand() *cli.Command {
	return &cli.Command{
		Name:      "counters",
		Usage:     "show traffic and errors, and what each error means",
		UsageText: "ibdoctor counters [DEVICE[:PORT]] [FLAG...]",
		Description: `Shows each port's totals. With --watch it shows rates, and the errors that rose,
until Ctrl-C. It never resets a counter.

  ibdoctor counters
  ibdoctor counters mlx5_0 --watch --interval 5s`,
		Flags: hiding(pastFlags, withCommonFlags(watchFlags("show live rates")...)),
		Action: inv.onceOrWatching(inv.action(func(c *cli.Context, _ *render.View) (*report.Report, error) {
			r, _, err := inv.readCounters(c, nil)
			return r, err
		}), inv.watchCounters),
	}
}

// readCounters also returns the devices that it found, so that a watch can read only those.
func (inv *invocation) readCounters(c *cli.Context, only []string) (*report.Report, []string, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, nil, err
	}
	facts, chosen, err := inv.gatherDevice(c, host.Wants{Traffic: true, Spares: c.Args().Present(), Only: only})
	if err != nil {
		return nil, nil, err
	}
	r := site.report(health.CountersQuestion, facts.Name, health.DiagnoseCounters(facts, chosen))
	r.Counters = report.PortCounters(chosen)
	if r.Status == verdict.OK {
		r.Summary = "read the counters of " + text.Count(len(r.Counters), "port") + "; only their growth shows a fault"
	}
	var devices []string
	for _, a := range host.WithoutSpares(chosen) {
		devices = append(devices, a.Device.Name)
	}
	return r, devices, nil
}

func (inv *invocation) watchCounters(c *cli.Context) error {
	view := render.View{Colour: takesColour(inv.stdout)}
	var earlier []report.Counters
	var devices []string
	var then time.Time
	return watch(c, func(interval uint) (bool, error) {
		now := time.Now()
		r, found, err := inv.readCounters(c, devices)
		switch {
		case err != nil:
			return true, err
		case r.Status == verdict.Unknown, r.Status == verdict.Critical: // there is nothing to watch, or a read is stuck and more would pile up
			return true, inv.write(c, r, view)
		case interval > 0:
			report.AddGrowth(r.Counters, earlier, now.Sub(then))
			err = inv.showInterval(c, r, view, now, interval == 1)
		}
		earlier, devices, then = r.Counters, found, now
		return false, err
	})
}

func (inv *invocation) showInterval(c *cli.Context, r *report.Report, view render.View, when time.Time, first bool) error {
	if !wantsJSON(c) {
		view.Interval = true
		r.Findings = nil // they are about the totals
		if !first {
			r.NotChecked = nil
			fmt.Fprintln(inv.stdout)
		}
		fmt.Fprintln(inv.stdout, when.Format(time.TimeOnly))
	}
	return inv.write(c, r, view)
}
