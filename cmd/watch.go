package cmd

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
)

// minInterval keeps a watch from flooding the firmware or the SM.
const minInterval = 100 * time.Millisecond

func watchFlags(usage string) []cli.Flag {
	return []cli.Flag{
		boolFlag("watch", usage, "w"),
		&cli.DurationFlag{Name: "interval", Value: time.Second, Usage: "with --watch, read every `DURATION`"},
		&cli.UintFlag{Name: "count", Usage: "with --watch, stop after `N` intervals", DefaultText: "never"},
	}
}

// onceOrWatch picks one of a command's two actions by --watch.
func (inv *invocation) onceOrWatch(once, watching cli.ActionFunc) cli.ActionFunc {
	return func(c *cli.Context) error {
		if !c.Bool("watch") {
			if c.IsSet("interval") || c.IsSet("count") {
				return usageErrorf(c, "--interval and --count need --watch")
			}
			return once(c)
		}
		if info, err := os.Stat(inv.from(c)); inv.from(c) != "" && (err != nil || !info.IsDir()) {
			return usageErrorf(c, "--watch needs a live host, not a saved one")
		}
		if c.Duration("interval") < minInterval {
			return usageErrorf(c, "--interval must be %s or more: each reading sends commands to the firmware", minInterval)
		}
		return watching(c)
	}
}

// watch reads at once and after each interval, until a reading says that it is
// the last, --count is reached, or the user presses Ctrl-C.
func watch(c *cli.Context, read func(interval uint) (last bool, err error)) error {
	var stop context.CancelFunc
	c.Context, stop = signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ticks := time.NewTicker(c.Duration("interval"))
	defer ticks.Stop()
	for interval := uint(0); ; interval++ {
		last, err := read(interval)
		if c.Err() != nil {
			return nil // Ctrl-C is how a watch ends
		}
		if err != nil || last || interval > 0 && interval == c.Uint("count") {
			return err
		}
		select {
		case <-ticks.C:
		case <-c.Done():
			return nil
		}
	}
}
