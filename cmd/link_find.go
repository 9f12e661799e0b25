package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

// cableName also takes several words, since reports name a port as in leaf3 port 17.
func cableName(c *cli.Context) string { return strings.Join(c.Args().Slice(), " ") }

// findCables takes the argument for one of this host's devices if it can, and otherwise for a node.
func (inv *invocation) findCables(c *cli.Context) (run *linkRun, err error) {
	if c.NArg() > 1 && c.Args().Get(c.NArg()-2) != "port" {
		return nil, usageErrorf(c, "name one cable, as in mlx5_0, gpu07/mlx5_2 or leaf3:17")
	}
	run = &linkRun{host: inv.localName(c)}
	if run.site, err = inv.readSite(c); err != nil {
		return nil, err
	}
	if run.names, err = inv.readNames(c); err != nil {
		return nil, err
	}
	if inv.from(c) != "" {
		return run, inv.findSavedCables(c, run)
	}

	request := inv.request(c, gather.Wants{Access: true, Physical: true})
	request.Deadline = min(request.Deadline, defaultDeadline)
	facts, err := request.Gather(c.Context)
	if err != nil {
		return nil, err
	}
	run.sweeper = newSweeper(run.site.Policy, discover.AllModules)
	if !c.Bool("watch") {
		state, _ := inv.store(c, run.site.Policy).Fabric().Peek(fabricHistoryTimeout) // the totals are judged without one
		now := history.Run{Moment: momentOf(facts), Policy: run.site.Policy}
		state.Advance(now)
		run.recall = func(l *subnet.Link) map[subnet.PortID]*link.Past { return state.Recall(l, now) }
	}
	chosen, notLocal := facts.Select(cableName(c))
	if notLocal == nil {
		inv.addOwnCables(c, run, facts, chosen)
		return run, nil
	}
	ports, why := health.SweepingPorts(facts, facts.Adapters())
	if len(ports) == 0 {
		run.other = asUnanswered(why, finding.CheckPorts)
		return run, nil
	}
	err = inv.addNamedCables(c, run, inSweepOrder(ports, nil))
	if errors.Is(err, subnet.ErrNoSuchNode) && !isNumber(cableName(c)) {
		return nil, fmt.Errorf("%w; for a host that is down, name the switch port that it is on, as in leaf3:17. Also, %w", err, notLocal)
	}
	return run, err
}

// asUnanswered turns the reasons that ports cannot send MADs into the reasons that a command has no answer.
func asUnanswered(why finding.Result, check finding.Check) finding.Result {
	for i := range why.NotChecked {
		why.NotChecked[i].ID, why.NotChecked[i].Essential = check, true
	}
	return why
}

// addOwnCables judges the ports that send no MADs, such as those that are down, by what the host knows of them.
func (inv *invocation) addOwnCables(c *cli.Context, run *linkRun, facts *host.Facts, chosen []host.Adapter) {
	ports, why := health.SweepingPorts(facts, chosen)
	for _, port := range inSweepOrder(ports, nil) {
		run.targets = append(run.targets, &linkTarget{from: port, scope: &discover.Scope{}})
	}
	known, _ := inv.loadHistory(c, run.site.Policy, facts) // it only tells a spare port from one that has been in use
	run.other = health.DiagnoseUnswept(known, facts, chosen)
	hasOther := false
	for _, a := range host.WithoutVFs(chosen) {
		for _, port := range a.Ports {
			if a.Role == host.DataRole && (!port.InfiniBand() || !port.HasLink()) {
				run.otherPorts, hasOther = append(run.otherPorts, report.CableOf(port)), true
			}
		}
	}
	hasLinkedPort := slices.ContainsFunc(chosen, func(a host.Adapter) bool {
		return slices.ContainsFunc(a.Ports, func(p host.Port) bool { return p.InfiniBand() && p.HasLink() })
	})
	if hasLinkedPort || !hasOther {
		run.other.Merge(asUnanswered(why, finding.CheckPorts))
	}
}

// addNamedCables looks for the node on each of the host's subnets. For one that is down, it takes the switch ports that it was on.
func (inv *invocation) addNamedCables(c *cli.Context, run *linkRun, ports []discover.Port) error {
	ctx, cancel := context.WithTimeout(c.Context, c.Duration("deadline"))
	defer cancel()
	d := inv.listSubnets(ctx, c, run.site.Policy, run.names, ports)
	run.other = d.unlisted
	found, err := d.find(ctx, cableName(c), (*subnet.Graph).FindPorts)
	for i, s := range found {
		if !s.isFound() {
			continue
		}
		t := &linkTarget{from: d.from[i], scope: &discover.Scope{}, fromSwitch: s.in.IsSwitch(s.ports[0].GUID)}
		for j := 0; s.in != d.subnets[i] && j < len(s.ports); j++ {
			if cable, cabled := s.in.CableAt(s.ports[j]); cabled {
				s.ports[j] = cable.Far.PortID
			}
		}
		run.addRoutes(t, d.subnets[i], s.ports)
	}
	if errors.Is(err, subnet.ErrNoSuchNode) && len(d.unlisted.NotChecked) > 0 { // it may be on the subnet that could not be listed
		return nil
	}
	return err
}

func (run *linkRun) addRoutes(t *linkTarget, g *subnet.Graph, ports []subnet.PortID) {
	own, _ := g.PortWithGUID(t.from.GUID)
	for _, port := range ports {
		route := g.RouteTo(own, port)
		if route == nil {
			run.other.Fail(finding.CheckPorts, finding.Named(g.PortName(port)), "no route from this host leads there")
			continue
		}
		t.scope.Routes, t.ports = append(t.scope.Routes, route), append(t.ports, route[len(route)-1])
		if c, cabled := g.CableAt(port); cabled && c.Far.GUID == port.GUID { // both ends are on one switch
			t.scope.Routes = append(t.scope.Routes, g.RouteTo(own, c.Far.PortID))
		}
	}
	if t.ports != nil {
		run.targets = append(run.targets, t)
	}
}

// findSavedCables takes, with no argument, the cable from which each subnet was swept.
func (inv *invocation) findSavedCables(c *cli.Context, run *linkRun) error {
	saved, err := inv.survey(c, surveyRequest{site: run.site.Policy, names: run.names})
	if err != nil || len(saved.graphs) == 0 {
		run.other = saved.other
		return err
	}
	if !c.Args().Present() && !all(saved.graphs, func(g *subnet.Graph) bool { return g.IsOwnSweep() }) {
		return usageErrorf(c, "name a cable of the file, as in gpu07 or leaf3:17")
	}
	found := make([]sighting, len(saved.graphs))
	if c.Args().Present() {
		found, err = findOn(saved.graphs, cableName(c), (*subnet.Graph).FindPorts)
	}
	for i, s := range found {
		if g := saved.graphs[i]; s.isFound() || !c.Args().Present() {
			run.targets = append(run.targets, &linkTarget{ports: s.ports, fromSwitch: s.isFound() && g.IsSwitch(s.ports[0].GUID), last: g})
		}
	}
	return err
}
