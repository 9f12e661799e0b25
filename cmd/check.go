package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

func (inv *invocation) checkCommand() *cli.Command {
	return &cli.Command{
		Name:      "check",
		Usage:     "diagnose for cron and monitors: it remembers, and is silent when healthy",
		UsageText: "ibdoctor check [FLAG...]",
		Description: `Applies the rules of status, and notices change: a card or a link that is lost,
errors that rise, a link that flaps. It learns the host by itself. A healthy
host prints nothing and exits 0; any other prints its findings and exits 1, 2
or 3. Each flag from --expect-ports to --history is also a configuration key.

  sudo ibdoctor check --changes --splay 5m    # as cron runs it
  sudo ibdoctor check --expect-ports 8 --expect-rate 400 --format nagios
  sudo ibdoctor check --accept
  ibdoctor fleet --via clush --hosts 'node[001-040]'`,
		Flags: withCommonFlags(append(settingFlags(),
			boolFlag("accept", "take a repair or a deliberate change as the new normal"),
			boolFlag("changes", "print only what is new or has cleared since it was last printed so"),
			&cli.StringFlag{Name: "drained-for", Usage: "pass only if the faults in this drain `REASON` are gone, even if the history is lost"},
			&cli.StringFlag{Name: "drain-file", Usage: "keep the drain reason in `FILE`, for a monitor that cannot give it back"},
			&cli.DurationFlag{Name: "splay", Usage: "delay the start by up to `DURATION`, which is fixed for each host", DefaultText: "none"},
			outputFlag("replace `FILE` with the result in one step, even if the run fails"),
		)),
		Action: inv.check,
	}
}

func (inv *invocation) check(c *cli.Context) error {
	var run *checkRun
	err := inv.action(func(c *cli.Context, view *text.View) (r report.Report, err error) {
		if run, err = inv.newCheckRun(c); err != nil {
			return nil, err
		}
		defer func() { inv.writeBy = run.began.Add(run.allowed) }()
		return run.report(view)
	})(c)
	if err == nil && c.Bool("changes") {
		run.markTold() // only now, so that a kill or a full disk loses no news
	}
	return err
}

func (inv *invocation) newCheckRun(c *cli.Context) (*checkRun, error) {
	began := time.Now()
	site, err := bounded.Within(c.Duration("deadline"), func() (policy.Policy, error) { return inv.readPolicy(c) })
	store := inv.store(c, site)
	drained, drainErr := readDrainFile(c.String("drain-file"))
	switch {
	case c.Args().Present():
		return nil, misuse(c, "check takes no arguments")
	case errors.Is(err, bounded.ErrTimeout):
		return nil, fmt.Errorf("the configuration had not been read within the deadline of %s", c.Duration("deadline"))
	case err != nil:
		return nil, err
	case c.Duration("splay") < 0:
		return nil, misuse(c, "--splay cannot be below zero")
	case c.Bool("changes") && inv.format.monitor:
		return nil, misuse(c, "--changes goes with text, brief or JSON: a monitor needs the whole result every time")
	case c.Bool("changes") && c.Bool("accept"):
		return nil, misuse(c, "--accept is run by hand, and --changes by cron; give one of them")
	case store == "" && (c.Bool("changes") || c.Bool("accept")):
		return nil, misuse(c, "--changes and --accept need a history: with --from give --state, and do not turn history off")
	case drainErr != nil:
		return nil, fmt.Errorf("cannot read %s: %w; --drain-file needs a file that this user can read and replace", drained.name, patherr.Cause(drainErr))
	case !drained.isReplaceable():
		return nil, misuse(c, "%s holds something other than a drain reason, which would be lost; remove it if it is damaged, or name another file with --drain-file", drained.name)
	case store == "" && slices.Contains(site.Required, finding.CheckHistory):
		return nil, misuse(c, "history is required, but it is turned off, or --from is given without --state")
	}

	name, _ := os.Hostname() // without one, all hosts wait equally long
	delay := splay(name, c.Duration("splay"))
	time.Sleep(delay)
	return &checkRun{inv: inv, c: c, site: site, store: store, drainFile: drained, began: began.Add(delay), allowed: cmp.Or(site.Deadline, defaultDeadline)}, nil
}

// splay is the same for a host every time, so that its checks stay evenly spaced.
func splay(hostName string, over time.Duration) time.Duration {
	h := fnv.New64a()
	h.Write([]byte(hostName))
	// Names differ in their last digits, which FNV alone leaves close together.
	random := rand.New(rand.NewPCG(h.Sum64(), 0))
	return time.Duration(random.Float64() * float64(over))
}
