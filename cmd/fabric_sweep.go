package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
)

// newSweeper is for the commands that have no flags for the pace of a sweep.
func newSweeper(site policy.Policy, depth discover.Depth) *discover.Sweeper {
	return &discover.Sweeper{Window: defaultWindow, Timeout: defaultLastTimeout, MKey: site.MKey, Depth: depth}
}

// sweeperOf follows the flags of fabric and check --fabric.
func sweeperOf(c *cli.Context) *discover.Sweeper {
	s := &discover.Sweeper{Window: c.Int("window"), Timeout: c.Duration("timeout"), Sample: c.Duration("sample"), Depth: discover.BitErrors}
	if c.Bool("quick") {
		s.Depth = discover.NoVendorMADs
	} else if c.Bool("modules") {
		s.Depth = discover.AllModules
	}
	return s
}

// sweep maps the subnets of the named device, or of the whole host.
func (inv *invocation) sweep(c *cli.Context, request surveyRequest) ([]*subnet.Map, survey, error) {
	var s survey
	read := inv.request(c, gather.Wants{Access: true, Through: request.through})
	if !c.IsSet("deadline") || read.Deadline < defaultDeadline { // --deadline applies to the sweep
		read.Deadline = defaultDeadline
	}
	facts, err := read.Gather(c.Context)
	if err != nil {
		return nil, s, err
	}
	chosen, err := selectNamed(c, facts, request.through)
	if err != nil {
		return nil, s, fmt.Errorf("%w. To judge only some hosts' cables, name them with --hosts", err)
	}
	s.moment = momentOf(facts)
	var ports []host.Port
	ports, s.other = health.SweepingPorts(facts, chosen)
	if c.Command.Name == "check" && health.IsBooting(facts, request.site.BootGrace) && !allAreUp(ports, request.expected) {
		open := finding.NotChecked{ID: finding.CheckFabric, Reason: "this host has just booted, and its ports may still come up"}
		open.Essential, open.Booting = true, true
		s.other = finding.Result{NotChecked: []finding.NotChecked{open}}
		return nil, s, nil
	}

	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, request.deadline)
	defer cancel()
	sweeper := request.sweeper
	sweeper.MKey, sweeper.Expected = request.site.MKey, request.expected
	if isTerminal(inv.stderr) && os.Getenv("TERM") != "dumb" {
		defer showProgress(inv.stderr, sweeper)()
	}
	maps := keepDistinct(sweeper.Sweep(ctx, inSweepOrder(ports, request.expected)...), &s.other)
	for _, port := range ports {
		if port.Planarized && slices.ContainsFunc(maps, func(m *subnet.Map) bool { return m.Sweep.Port == port.Name }) {
			s.other.Skip(finding.CheckFabric, finding.Named(port.Name), "the port is planarized, and directed routes reach only one plane")
		}
	}
	return maps, s, nil
}

func momentOf(facts *host.Facts) history.Moment {
	moment := history.Moment{Time: time.Now(), Uptime: facts.Uptime.Or(0)}
	if facts.Uptime.Known() {
		moment.Boot = facts.Identity.BootID
	}
	return moment
}

// allAreUp reports whether the ports are Active, and are at least one for each subnet.
func allAreUp(ports []host.Port, subnets []*subnet.Graph) bool {
	return len(ports) >= max(len(subnets), 1) && all(ports, host.Port.Active)
}

// inSweepOrder starts with the port that swept the first baseline, so that the same subnet stays first in a report.
func inSweepOrder(ports []host.Port, baselines []*subnet.Graph) (ordered []discover.Port) {
	inBaseline := map[ib.GUID]bool{}
	for i := 0; len(baselines) > 0 && i < len(baselines[0].Links); i++ {
		for _, end := range baselines[0].Links[i].Ends() {
			inBaseline[baselines[0].AddressOf(end).PortGUID] = true
		}
	}
	first, others := render.Partition(ports, func(port host.Port) bool { return port.GUID.Known() && inBaseline[port.GUID.Or(0)] })
	for _, port := range append(first, others...) {
		ordered = append(ordered, discover.Port{Name: port.Name, Access: port.Subnet.Access.Or(subnet.Access{})})
	}
	return ordered
}

// keepDistinct leaves out a sweep that is of the same subnet as another.
func keepDistinct(outcomes []discover.Outcome, result *finding.Result) (maps []*subnet.Map) {
	hasGap := slices.ContainsFunc(outcomes, func(o discover.Outcome) bool { return o.Err == nil && len(o.Map.Links) > 0 && !o.Map.IsComplete() })
	switches := map[ib.GUID]bool{}
	isKnown := func(n subnet.Node) bool { return switches[n.GUID] }
	for _, o := range outcomes {
		switch port := finding.Named(o.Port.Name); {
		case o.Err != nil && len(maps) > 0 && errors.Is(o.Err, discover.ErrNoSMPs): // as from a VF beside its own HCA
			result.Skip(finding.CheckFabric, port, o.Err.Error())
		case o.Err != nil:
			result.Fail(finding.CheckFabric, port, o.Err.Error())
		case hasGap && (len(o.Map.Links) == 0 || slices.ContainsFunc(o.Map.Nodes, isKnown)):
			result.Skip(finding.CheckFabric, port, "these ports are behind a node that does not respond")
		case slices.ContainsFunc(o.Map.Nodes, isKnown): // a further function of an HCA that is on that map
		default:
			maps = append(maps, o.Map)
			for _, n := range o.Map.Nodes {
				switches[n.GUID] = n.Kind == subnet.Switch
			}
		}
	}
	return maps
}

// showProgress keeps one line of a terminal up to date. A quick sweep shows none.
func showProgress(terminal io.Writer, s *discover.Sweeper) (stop func()) {
	const eraseLine = "\r\x1b[K"
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		erase := ""
		for wait := time.Second; ; wait, erase = time.Second/5, eraseLine {
			select {
			case <-stopping:
				fmt.Fprint(terminal, erase)
				return
			case <-time.After(wait):
			}
			phase := "sweeping"
			if s.Sampling.Load() {
				phase = "sampling the counters"
			}
			fmt.Fprintf(terminal, "%s%s: %d nodes, %d cables, %d MADs", eraseLine, phase,
				s.Nodes.Load(), s.Cables.Load(), s.Packets.Load())
		}
	}()
	return func() {
		close(stopping)
		<-stopped
	}
}
