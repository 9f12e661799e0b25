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
		Usage:     "check the host or the fabric against its history, for cron",
		UsageText: "ibdoctor check [FLAG...]",
		Description: `Applies the rules of status, and also detects changes: a lost HCA or link,
rising errors, link flaps. It learns the host's baseline by itself. A healthy
host prints nothing and exits 0; any other prints its findings and exits 1, 2
or 3. The flags of settings are also keys of the configuration.

With --fabric it does the same for the rules of fabric, on one management node:
lost and moved cables, missing switches, slower links, rising errors, link
flaps and SM changes. Its default deadline is 10m.

  sudo ibdoctor check --changes --splay 5m    # as cron runs it
  sudo ibdoctor check --expect-ports 8 --expect-rate 400 --format nagios
  sudo ibdoctor check --accept
  sudo ibdoctor check --fabric --changes --expect-down "$(sinfo -hR -o %N)"
  ibdoctor fleet --via clush --hosts 'node[001-040]'`,
		Flags: withCommonFlags(slices.Concat(settingFlags(), []cli.Flag{
			boolFlag("fabric", "check every cable and switch of this host's subnets, and not the host"),
			boolFlag("accept", "accept a repair or an intended change as the new baseline"),
			boolFlag("changes", "print only what is new or has cleared since the last --changes"),
			&cli.StringFlag{Name: "drained-for", Usage: "pass only if the faults in drain `REASON` are gone, even without a history"},
			&cli.StringFlag{Name: "drain-file", Usage: "keep the drain reason in `FILE`, for a monitor without --drained-for"},
			&cli.DurationFlag{Name: "splay", Usage: "delay the start by up to `DURATION` (fixed for each host)", DefaultText: "none"},
			outputFlag("replace `FILE` atomically with the result, even if the run fails"),
		}, sweepFlags("with --fabric, "))),
		Action: inv.check,
	}
}

func (inv *invocation) check(c *cli.Context) error {
	var run *checkRun
	err := inv.action(func(c *cli.Context, view *text.View) (r report.Report, err error) {
		run, err = inv.newCheckRun(c)
		if err != nil {
			return nil, err
		}
		defer func() { inv.writeBy = run.began.Add(run.deadline) }()
		if c.Bool("fabric") {
			return run.reportFabric(view)
		}
		return run.report(view)
	})(c)
	if err == nil && c.Bool("changes") {
		run.markReported() // only after the output, so that a kill or a full disk loses no change
	}
	return err
}

func (inv *invocation) newCheckRun(c *cli.Context) (*checkRun, error) {
	began := time.Now()
	site, err := bounded.Within(c.Duration("deadline"), func() (policy.Policy, error) { return inv.readPolicy(c) })
	store := inv.store(c, site)
	drained, drainErr := readDrainFile(c.String("drain-file"))
	modeErr := inv.checkFabricMode(c)
	switch {
	case c.Args().Present():
		return nil, usageErrorf(c, "check takes no arguments")
	case modeErr != nil:
		return nil, modeErr
	case errors.Is(err, bounded.ErrTimeout):
		return nil, fmt.Errorf("the configuration could not be read within the deadline of %s", c.Duration("deadline"))
	case err != nil:
		return nil, err
	case c.Duration("splay") < 0:
		return nil, usageErrorf(c, "--splay cannot be negative")
	case c.Bool("changes") && inv.format.monitor:
		return nil, usageErrorf(c, "--changes works only with text, brief or JSON: a monitor needs the full result every time")
	case c.Bool("changes") && c.Bool("accept"):
		return nil, usageErrorf(c, "--accept and --changes cannot be combined")
	case store == "" && (c.Bool("changes") || c.Bool("accept")):
		return nil, usageErrorf(c, "--changes and --accept need a history: do not turn it off, and with --from also give --state")
	case drainErr != nil:
		return nil, fmt.Errorf("cannot read %s: %w; --drain-file needs a file that this user can read and replace",
			drained.name, patherr.Cause(drainErr))
	case !drained.isReplaceable():
		return nil, usageErrorf(c, "%s holds something other than a drain reason, which would be lost; "+
			"remove it if it is damaged, or name another file with --drain-file", drained.name)
	case store == "" && slices.Contains(site.Required, finding.CheckHistory):
		return nil, usageErrorf(c, "history is required, but it is turned off, or --from is given without --state")
	}

	name, _ := os.Hostname() // hosts without a name all wait equally long
	delay := splay(name, c.Duration("splay"))
	time.Sleep(delay)
	deadline := cmp.Or(site.Deadline, defaultDeadline)
	if c.Bool("fabric") && !c.IsSet("deadline") { // the configuration's is for the check of a host
		deadline = defaultSweepDeadline
	}
	return &checkRun{inv: inv, c: c, site: site, store: store, drainFile: drained, began: began.Add(delay), deadline: deadline}, nil
}

// splay is the same for a host every time, so that its checks stay evenly spaced.
func splay(hostName string, over time.Duration) time.Duration {
	h := fnv.New64a()
	h.Write([]byte(hostName))
	// Names differ in their last digits, which FNV alone leaves close together.
	random := rand.New(rand.NewPCG(h.Sum64(), 0))
	return time.Duration(random.Float64() * float64(over))
}
