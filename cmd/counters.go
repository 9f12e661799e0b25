package cmd

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/health"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// shortestInterval keeps a watch from flooding the firmware with commands.
const shortestInterval = 100 * time.Millisecond

func (inv *invocation) countersCommand() *cli.Command {
	return &cli.Command{
		Name:      "counters",
		Usage:     "show traffic and errors, and what each error means",
		UsageText: "ibdoctor counters [DEVICE[:PORT]] [FLAG...]",
		Description: `Shows each port's totals. With --watch it shows rates, and the errors that rose,
until Ctrl-C. It never resets a counter.

  ibdoctor counters
  ibdoctor counters mlx5_0 --watch --interval 5s`,
		Flags: withCommonFlags(
			&cli.BoolFlag{Name: "watch", Aliases: []string{"w"}, Usage: "show live rates", DisableDefaultText: true},
			&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "with --watch, read every `DURATION`"},
			&cli.UintFlag{Name: "count", Usage: "with --watch, stop after `N` intervals", DefaultText: "never"},
		),
		Action: func(c *cli.Context) error {
			if c.Bool("watch") {
				return inv.watchCounters(c)
			}
			if c.IsSet("interval") || c.IsSet("count") {
				return misuse(c, "--interval and --count go with --watch")
			}
			return inv.action(func(c *cli.Context, _ *render.View) (*report.Report, error) {
				r, _, err := inv.readCounters(c, nil)
				return r, err
			})(c)
		},
	}
}

// readCounters also returns the devices that it found, so that a watch can read only those.
func (inv *invocation) readCounters(c *cli.Context, only []string) (*report.Report, []string, error) {
	facts, chosen, err := inv.gatherDevice(c, host.Wants{Traffic: true, Spares: c.Args().Present(), Only: only})
	if err != nil {
		return nil, nil, err
	}
	r := report.New(c.Command.Name, facts.Name, health.DiagnoseCounters(facts, chosen))
	r.Counters = report.PortCounters(chosen)
	var devices []string
	for _, a := range host.WithoutSpares(chosen) {
		devices = append(devices, a.Device.Name)
	}
	return r, devices, nil
}

func (inv *invocation) watchCounters(c *cli.Context) error {
	if err := checkWatch(c, inv.from(c)); err != nil {
		return err
	}
	var stop context.CancelFunc
	c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	view := render.View{Colour: takesColour(inv.stdout)}

	var earlier []report.Counters
	var devices []string
	var then time.Time
	ticks := time.NewTicker(c.Duration("interval"))
	defer ticks.Stop()
	for shown := uint(0); ; {
		now := time.Now()
		r, found, err := inv.readCounters(c, devices)
		switch {
		case c.Err() != nil:
			return nil // Ctrl-C is how a watch ends
		case err != nil:
			return err
		case r.Status != report.OK: // there is nothing to watch, or a read is stuck and more would pile up
			return inv.write(c, r, view)
		case earlier != nil:
			report.AddGrowth(r.Counters, earlier, now.Sub(then))
			if err := inv.showInterval(c, r, view, now, shown == 0); err != nil {
				return err
			}
			if shown++; shown == c.Uint("count") {
				return nil
			}
		}
		earlier, devices, then = r.Counters, found, now
		select {
		case <-ticks.C:
		case <-c.Done():
		}
	}
}

func checkWatch(c *cli.Context, from string) error {
	if info, err := os.Stat(from); from != "" && (err != nil || !info.IsDir()) {
		return misuse(c, "--watch needs a live host, and a saved one never changes")
	}
	if c.Duration("interval") < shortestInterval {
		return misuse(c, "--interval must be %s or more: each reading costs firmware commands", shortestInterval)
	}
	return checkFlags(c)
}

func (inv *invocation) showInterval(c *cli.Context, r *report.Report, view render.View, when time.Time, first bool) error {
	if !wantsJSON(c) {
		r.Findings = nil // they are about the totals
		if !first {
			r.NotChecked = nil
			fmt.Fprintln(inv.stdout)
		}
		fmt.Fprintln(inv.stdout, when.Format(time.TimeOnly))
	}
	return inv.write(c, r, view)
}
