package cmd

import (
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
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
		Flags: withCommonFlags(watchFlags("show live rates"), "log"),
		Action: inv.onceOrWatch(inv.action(func(c *cli.Context, _ *text.View) (report.Report, error) {
			r, err := inv.readCounters(c, new(counterWatch))
			if err != nil {
				return nil, err
			}
			return r, nil
		}), inv.watchCounters),
	}
}

// A counterWatch is the state that one reading of the counters passes to the next.
type counterWatch struct {
	devices []string // only these are read again
	site    health.Site
	stuck   bool // a read has timed out, and more would pile up behind it
}

func (inv *invocation) readCounters(c *cli.Context, w *counterWatch) (*report.Counters, error) {
	site, err := inv.readSite(c)
	if err != nil {
		return nil, err
	}
	wants := gather.Wants{Traffic: true, ExtendedErrors: true, VFs: c.Args().Present(), Only: w.devices}
	wants.NoMADs = site.Queries == policy.NoQueries
	facts, chosen, err := inv.gatherDevice(c, wants)
	if err != nil {
		return nil, err
	}
	if w.site.History == nil {
		w.site, _ = inv.loadHistory(c, site.Policy, facts) // the totals need no history
	} else {
		observe(w.site.History, site.Policy, facts, false)
	}
	r := report.NewCounters(site.envelope(health.CountersQuestion, facts.Name, health.DiagnoseCounters(w.site, facts, chosen)), chosen)
	w.devices, w.stuck = nil, facts.TimedOut
	for _, a := range host.WithoutVFs(chosen) {
		w.devices = append(w.devices, a.Device.Name)
	}
	return r, nil
}

func (inv *invocation) watchCounters(c *cli.Context) error {
	view := inv.viewOf(inv.stdout)
	var earlier []report.PortCounters
	var w counterWatch
	var then time.Time
	return watch(c, func(interval uint) (bool, error) {
		now := time.Now()
		r, err := inv.readCounters(c, &w)
		switch {
		case err != nil:
			return true, err
		case r.Status == verdict.Unknown, len(r.Ports) == 0, w.stuck:
			return true, inv.deliver(r, view)
		case interval > 0:
			report.AddGrowth(r.Ports, earlier, now.Sub(then))
			err = inv.showInterval(r, view, now, interval == 1)
		}
		earlier, then = r.Ports, now
		return false, err
	})
}

func (inv *invocation) showInterval(r *report.Counters, view text.View, when time.Time, first bool) error {
	if inv.format.name == "text" {
		view.NoLastLine = true
		r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool { return !first || !f.Alarms() })
		if !first {
			r.NotChecked = nil
			fmt.Fprintln(inv.stdout)
		}
		fmt.Fprintln(inv.stdout, when.Format(time.TimeOnly))
	}
	return inv.deliver(r, view)
}
