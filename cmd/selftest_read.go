package cmd

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/selftest"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
)

var errHostTimedOut = errors.New("an adapter did not respond in time, and the tools could hang on it; ibdoctor status says which")

// readForSelftest reads as status, link and path do. The result says what it could not read.
func (inv *invocation) readForSelftest(ctx context.Context, c *cli.Context, site policy.Policy, tally *selftest.Tally) (selftest.Reading, finding.Result, error) {
	sendsSMPs := site.Queries == policy.AllQueries
	request := inv.request(c, gather.Wants{PCIe: true, Errors: true, SM: sendsSMPs, Access: sendsSMPs, MKey: site.MKey})
	request.Deadline = min(request.Deadline, smDeadline)
	facts, err := request.Gather(ctx)
	reading, open := selftest.Reading{Facts: facts, Cables: map[string]selftest.Cable{}}, finding.Result{}
	switch {
	case err != nil:
		return reading, open, err
	case facts.TimedOut:
		return reading, open, errHostTimedOut
	case !sendsSMPs:
		open.Skip(finding.CheckFabric, finding.Subject{}, "the setting subnet-queries forbids SMPs")
		return reading, open, nil
	}

	hostPorts, open := health.SweepingPorts(facts, facts.Adapters())
	ports := inSweepOrder(hostPorts, nil)
	sweeper := newSweeper(site, discover.AllModules)
	sweeper.Observe = tally.Add
	for _, port := range ports {
		var cable selftest.Cable
		if outcome := sweeper.SweepWithin(ctx, port, &discover.Scope{Health: true}); outcome.Err != nil {
			open.Skip(finding.CheckFabric, finding.Named(port.Name), outcome.Err.Error())
		} else {
			cable.Graph = subnet.NewGraph(outcome.Map)
			cable.Routes = routesToPartner(ctx, site, port, cable.Graph)
		}
		reading.Cables[port.Name] = cable
	}
	if c.Args().Present() && len(ports) > 0 {
		err = inv.addRoutesToNode(ctx, c, site, ports, reading)
	}
	return reading, open, err
}

func routesToPartner(ctx context.Context, site policy.Policy, from discover.Port, g *subnet.Graph) []selftest.Route {
	cable, cabled := g.CableAt(g.Sweep.From)
	if !cabled {
		return nil
	}
	partner := cable.Far.PortID
	if g.IsSwitch(partner.GUID) {
		partner.Port = 0
	}
	return traceBothWays(ctx, site, from, g, routing.Pair{From: routing.EndAt(g, g.Sweep.From, 0), To: routing.EndAt(g, partner, 0)}, "link partner")
}

// addRoutesToNode traces from the first port on each subnet that has the node.
func (inv *invocation) addRoutesToNode(ctx context.Context, c *cli.Context, site policy.Policy, ports []discover.Port, reading selftest.Reading) error {
	names, err := inv.readNames(c)
	if err != nil {
		return err
	}
	d := inv.listSubnets(ctx, c, site, names, ports)
	found, err := d.findNow(ctx, c.Args().First(), (*subnet.Graph).FindEndPorts)
	for i, s := range found {
		own, listed := d.subnets[i].PortWithGUID(d.from[i].GUID)
		if s.isFound() && listed && s.ports[0] != own {
			pair := routing.Pair{From: routing.EndAt(s.in, own, 0), To: routing.EndAt(s.in, s.ports[0], subnet.LIDIn(s.name))}
			cable := reading.Cables[d.from[i].Name]
			cable.Routes = append(cable.Routes, traceBothWays(ctx, site, d.from[i], s.in, pair, selftest.Node)...)
			reading.Cables[d.from[i].Name] = cable
		}
	}
	return err
}

// traceBothWays gives routes that are unread if the trace fails, so that they differ from any that ibtracert finds.
func traceBothWays(ctx context.Context, site policy.Policy, from discover.Port, listing *subnet.Graph, pair routing.Pair, name string) []selftest.Route {
	if !pair.From.LID.Assigned() || !pair.To.LID.Assigned() {
		return nil
	}
	tracer := newSweeper(site, discover.NoVendorMADs)
	g := listing
	if traced, err := tracer.Trace(ctx, from, listing, []routing.Pair{pair}); err == nil {
		g = traced.Graph
	}
	routes := pair.Routes(g)
	return []selftest.Route{
		{Name: "route to " + name, FromLID: pair.From.LID, Route: routes[0]},
		{Name: "route from " + name, FromLID: pair.To.LID, Route: routes[1]},
	}
}
