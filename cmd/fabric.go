package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/host/source"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render/text"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/store"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/cabling"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const (
	// defaultSweepDeadline is far more than the largest fabrics take.
	defaultSweepDeadline = 10 * time.Minute
	defaultWindow        = 16
	defaultLastTimeout   = 500 * time.Millisecond
)

func (inv *invocation) fabricCommand() *cli.Command {
	return &cli.Command{
		Name:      "fabric",
		Usage:     "sweep the whole subnet, and name the bad cables",
		UsageText: "ibdoctor fabric [DEVICE[:PORT]] [FLAG...]",
		Description: `Finds every node and cable on each of this host's subnets, compares each link
with what both ends support, and reads the error counters, each port's BER, and
each node's firmware. It needs root, and an SM for those three. Run it on one
host, not on all. Counters raise an alarm if they grow or are saturated. It reads
the history of check --fabric, and does not change it. Ctrl-C reports what has
been found so far.

  sudo ibdoctor fabric
  sudo ibdoctor fabric --sample 60s
  sudo ibdoctor fabric --hosts "$SLURM_JOB_NODELIST" --sample 10s
  sudo ibdoctor fabric --routes
  sudo ibdoctor fabric --plan cables.xlsx
  sudo ibdoctor fabric --json -o good.json
  sudo ibdoctor fabric --baseline good.json
  ibdoctor fabric --from good.json --format html -o fabric.html`,
		Flags: withCommonFlags(slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "baseline", Usage: "report changes since `FILE`, a saved fabric as for --from, and use no history"},
			&cli.DurationFlag{Name: "sample", Usage: "reread the counters after `DURATION` to measure their growth, the traffic and the congestion", DefaultText: "once"},
			fabricFilesFlag(),
			planFlag(),
			boolFlag("routes", "also audit the forwarding tables: unreachable pairs, loops, credit loops and imbalance"),
			&cli.StringFlag{Name: "hosts", Usage: "judge only the cables and the routes that the hosts in `RANGE` can use"},
			allFlag(),
			outputFlag("replace `FILE` atomically with the result, and print the text report"),
			&cli.DurationFlag{Name: "deadline", Value: defaultSweepDeadline, Usage: "stop the sweep after `DURATION` plus that of --sample"},
		}, sweepFlags(""), settingFlags("expect-down", "adaptive-routing", "m-key")), "log"),
		Action: inv.action(inv.fabric),
	}
}

// sweepFlags are those that fabric and check --fabric share.
func sweepFlags(condition string) []cli.Flag {
	return []cli.Flag{
		boolFlag("quick", condition+"read no vendor registers: no BER, modules, firmware or switch health"),
		boolFlag("modules", condition+"read the modules of all cables, however many there are"),
		nameMapFlag(condition),
		&cli.IntFlag{Name: "window", Value: defaultWindow, Usage: condition + "keep at most `N` MADs in flight, and at most 2 to one node"},
		&cli.DurationFlag{
			Name: "timeout", Value: defaultLastTimeout,
			Usage: condition + "give up on a node if the last try has no response within `DURATION`",
		},
	}
}

func nameMapFlag(condition string) cli.Flag {
	return &cli.StringFlag{Name: "node-name-map", Usage: condition + "take the nodes' names from `FILE`", DefaultText: defaultNameMap}
}

func (inv *invocation) fabric(c *cli.Context, view *text.View) (report.Report, error) {
	if err := inv.checkFabricFlags(c); err != nil {
		return nil, err
	}
	view.Details = c.Bool("all")
	file, fileFormat := c.String("output"), inv.format
	saves := file != "" && file != source.Stdin
	if saves {
		inv.format = defaultFormat()
	}
	r, isWhole, err := inv.diagnoseFabric(c)
	switch {
	case err != nil:
		return nil, err
	case saves:
		return r, saveFabric(c, fileFormat, r, isWhole)
	case (inv.format.name == "ibnetdiscover" || inv.format.name == "csv") && len(r.Nodes) == 0: // they have no place for the reason
		inv.stdout, inv.format = inv.stderr, defaultFormat()
		*view = inv.viewOf(inv.stderr)
	}
	return r, nil
}

func (inv *invocation) checkSweepFlags(c *cli.Context) error {
	const maxWindow = 1024
	live := slices.ContainsFunc([]string{"sample", "window", "timeout", "m-key", "modules"}, c.IsSet) || c.Args().Present()
	switch {
	case inv.from(c) != "" && live:
		return usageErrorf(c, "a device, --sample, --window, --timeout, --modules and --m-key are only for a live sweep, not for a saved fabric")
	case c.Bool("quick") && c.Bool("modules"):
		return usageErrorf(c, "--quick reads no modules, so it cannot be combined with --modules")
	case c.Int("window") < 1 || c.Int("window") > maxWindow:
		return usageErrorf(c, "--window must be from 1 to %d", maxWindow)
	case c.Duration("timeout") <= 0 || c.Duration("timeout") > time.Minute:
		return usageErrorf(c, "--timeout must be above zero and at most a minute, as in 2s")
	}
	return nil
}

func (inv *invocation) checkFabricFlags(c *cli.Context) error {
	plans := inv.line.values("plan")
	inputs := slices.Concat(inv.line.fromFiles(c), plans, []string{c.String("baseline")})
	switch output, stdinAt := c.String("output"), slices.Index(inputs, source.Stdin); {
	case c.NArg() > 1:
		return usageErrorf(c, "name one device, as in mlx5_0 or mlx5_0:1; to read a saved fabric, use --from")
	case inv.format.name == "html" && output == "" && isTerminal(inv.stdout):
		return usageErrorf(c, "name the HTML file with -o, as in -o fabric.html")
	case c.IsSet("sample") && c.Duration("sample") <= 0:
		return usageErrorf(c, "--sample must be above zero, as in 60s")
	case slices.Contains(plans, ""):
		return usageErrorf(c, "--plan is empty")
	case stdinAt >= 0 && slices.Contains(inputs[stdinAt+1:], source.Stdin):
		return usageErrorf(c, "standard input can be read only once; put --from, --baseline or --plan in a file")
	case inv.isFromFile(c, output), sameFile(output, c.String("node-name-map")), sameFile(output, c.String("config")),
		slices.ContainsFunc(plans, func(name string) bool { return sameFile(output, name) }),
		isHistory(output, c.String("state")), sameFile(output, c.String("baseline")) && inv.format.name != "json":
		return usageErrorf(c, "%s is also an input, and would be lost; name another file with -o", output)
	}
	return inv.checkSweepFlags(c)
}

// diagnoseFabric also reports whether the result has all that its baseline had.
func (inv *invocation) diagnoseFabric(c *cli.Context) (r *report.Fabric, isWhole bool, err error) {
	request := surveyRequest{deadline: c.Duration("deadline") + c.Duration("sample"), sweeper: sweeperOf(c), through: c.Args().First()}
	request.site, err = inv.readPolicy(c)
	if err != nil {
		return nil, false, err
	}
	request.names, err = inv.readNames(c)
	if err != nil {
		return nil, false, err
	}
	request.sweeper.Routes = c.Bool("routes")
	request.sweeper.Job, err = jobOf(c, request)
	if err != nil {
		return nil, false, err
	}
	baselines, err := readBaselines(c.String("baseline"), request.names)
	if err != nil {
		return nil, false, err
	}
	plans, err := inv.readPlans(inv.line.values("plan"))
	if err != nil {
		return nil, false, err
	}
	state, outcome := history.New(), store.Outcome{}
	if baselines == nil {
		state, outcome = inv.store(c, request.site).Fabric().Peek(fabricHistoryTimeout)
	}
	request.expected = append(state.Baselines(), baselines...)

	found, err := inv.survey(c, request)
	if err != nil {
		return nil, false, err
	}
	found.selectJobAndRoutes(request)
	var d cabling.Diagnosis
	var remembered []*subnet.Graph
	if len(state.Subnets) > 0 && len(found.graphs) > 0 && checkGUIDs(found.graphs, request.expected) == nil {
		d, _ = found.watch(state, request.site, false, !c.Args().Present())
		remembered = state.Baselines()
	} else if d, err = compareWithFile(c, found.graphs, baselines, request.site); err != nil {
		return nil, false, fmt.Errorf("cannot compare with %s: %w", source.Describe(c.String("baseline")), err)
	}
	d.ComparePlans(plans, !c.Args().Present())
	d.NoteUnmatchedIgnores(request.site, ignoreOrigin(c, cabling.FromUser))
	d.Merge(outcome.Result())

	r = report.NewFabric(c.Command.Name, inv.localName(c), found.graphs, verdict.Decide(cabling.Question, found.with(d), request.site))
	r.Routes, r.Plan, r.Baselines = d.Routes, d.Plan, remembered
	dropsASubnet := sameFile(c.String("output"), c.String("baseline")) && len(cabling.Unreached(found.graphs, baselines)) > 0
	return r, len(r.Links) > 0 && all(found.graphs, (*subnet.Graph).Finished) && !dropsASubnet, nil
}

// fabricHistoryTimeout allows for the history of the largest fabrics, which takes a second to decode.
const fabricHistoryTimeout = 10 * historyTimeout

// compareWithFile also takes no baselines.
func compareWithFile(c *cli.Context, graphs, baselines []*subnet.Graph, site policy.Policy) (d cabling.Diagnosis, err error) {
	if len(graphs) == 0 {
		return d, nil
	}
	if baselines, err = namedAlike(graphs, baselines); err != nil {
		return d, err
	}
	if len(baselines) > 0 && len(cabling.Unreached(graphs, baselines)) == len(baselines) {
		return d, errors.New("it has no node in common with this subnet; name a device on the baseline's subnet, or save a new baseline")
	}
	d = cabling.Diagnose(graphs, baselines, site, !c.Args().Present())
	if name := c.String("baseline"); len(baselines) > 0 && baselines[0].IsOwnSweep() && name != source.Stdin {
		for i, f := range d.Findings {
			d.Findings[i] = f.Fill("BASELINE_FILE", name)
		}
	}
	return d, nil
}

// saveFabric never replaces a file, which may be the only baseline, with an incomplete sweep.
func saveFabric(c *cli.Context, f format, r *report.Fabric, isWhole bool) error {
	name := c.String("output")
	if info, err := os.Stat(name); err == nil && info.Size() > 0 && !isWhole {
		return fmt.Errorf("%s was not replaced, because the sweep is incomplete", name)
	}
	content := func(w io.Writer) error { return f.write(w, r, text.View{Details: c.Bool("all")}) }
	return writeOutput(name, content, readableByAll, max(c.Duration("deadline"), defaultDeadline))
}
