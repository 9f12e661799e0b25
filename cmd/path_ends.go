package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
)

// findPairs returns the pairs of each subnet. If there are none, the run's result says why.
func (inv *invocation) findPairs(ctx context.Context, c *cli.Context, run *pathRun) (pairs [][]routing.Pair, err error) {
	if run.site, err = inv.readSite(c); err != nil {
		return nil, err
	}
	names, err := inv.readNames(c)
	if err != nil {
		return nil, err
	}
	given := append([]string{""}, c.Args().Slice()...)[c.NArg()-1:] // FROM is empty for this host
	var facts *host.Facts
	if inv.from(c) != "" {
		saved, err := inv.survey(c, surveyRequest{site: run.site.Policy, names: names})
		if err != nil {
			return nil, err
		}
		run.directory, run.result = &directory{subnets: saved.graphs}, saved.other
	} else if facts, err = inv.listOwnSubnets(ctx, c, run, names, given); err != nil {
		return nil, err
	}
	if run.directory == nil || len(run.subnets) == 0 {
		return nil, nil
	}

	var ends [2][][]routing.End
	for i, name := range given {
		ends[i], err = run.findEnds(ctx, facts, name)
		switch {
		case errors.Is(err, subnet.ErrNoSuchNode) && len(run.unlisted.NotChecked) > 0: // it may be on the subnet that could not be listed
			return nil, nil
		case errors.Is(err, subnet.ErrNoSuchNode) && facts != nil && !hasActivePort(facts):
			return nil, fmt.Errorf("%w. No port of this host is Active, so the subnet may have no SM and no LIDs; run sudo ibdoctor sm", err)
		case errors.Is(err, subnet.ErrNoSuchNode) && facts != nil && !isNumber(name):
			return nil, fmt.Errorf("%w. A host whose port is down is not listed, so run ibdoctor on it, or ibdoctor fabric here", err)
		case err != nil:
			return nil, err
		}
	}
	pairs, result, isSamePort := routing.PairUp(ends[0], ends[1])
	if isSamePort {
		return nil, usageErrorf(c, "both ends are the same port; name two")
	}
	run.result.Merge(result)
	return pairs, nil
}

func hasActivePort(facts *host.Facts) bool {
	ports, _ := health.SweepingPorts(facts, facts.Adapters())
	return slices.ContainsFunc(ports, host.Port.Active)
}

// listOwnSubnets leaves the directory nil if a port that is needed cannot send MADs, as when it is down.
func (inv *invocation) listOwnSubnets(ctx context.Context, c *cli.Context, run *pathRun, names subnet.Names, given []string) (*host.Facts, error) {
	request := inv.request(c, gather.Wants{Access: true})
	request.Deadline = min(request.Deadline, defaultDeadline)
	facts, err := request.Gather(c.Context)
	if err != nil {
		return nil, err
	}
	for _, name := range given {
		chosen, notLocal := facts.Select(name)
		if notLocal != nil {
			chosen = facts.Adapters()
		}
		if ports, why := health.SweepingPorts(facts, chosen); len(ports) == 0 {
			if notLocal == nil {
				known, _ := inv.loadHistory(c, run.site.Policy, facts) // it only tells a spare port from one that has been in use
				run.result.Findings = health.DiagnoseUnswept(known, facts, chosen).Findings
			}
			run.result.Merge(asUnanswered(why, finding.CheckRoutes))
			return facts, nil
		}
	}
	ports, _ := health.SweepingPorts(facts, facts.Adapters())
	run.directory = inv.listSubnets(ctx, c, run.site.Policy, names, inSweepOrder(ports, nil))
	run.result = asUnanswered(run.unlisted, finding.CheckRoutes)
	return facts, nil
}

// findEnds returns those of each subnet. Without a name they are this host's, or the port from which a saved subnet was swept.
func (run *pathRun) findEnds(ctx context.Context, facts *host.Facts, name string) ([][]routing.End, error) {
	ends := make([][]routing.End, len(run.subnets))
	if facts != nil {
		if chosen, notLocal := facts.Select(name); notLocal == nil {
			return run.ownEnds(chosen), nil
		}
	}
	if name == "" {
		for i, g := range run.subnets {
			if !g.IsOwnSweep() {
				return nil, errors.New("the file does not say from where it was made; name both ends")
			}
			ends[i] = []routing.End{routing.EndAt(g, g.Sweep.From, 0)}
		}
		return ends, nil
	}
	found, err := run.find(ctx, name, (*subnet.Graph).FindEndPorts)
	for i, s := range found {
		for _, port := range s.ports {
			end := routing.EndAt(s.in, port, subnet.LIDIn(s.name))
			if end.Via.GUID != 0 && !run.subnets[i].Has(end.Via.GUID) {
				end.LostSwitch = s.in.Name(end.Via.GUID)
			}
			ends[i] = append(ends[i], end)
		}
	}
	return ends, err
}

// ownEnds takes each device's name from the host, since its description may not have it.
func (run *pathRun) ownEnds(chosen []host.Adapter) [][]routing.End {
	ends := make([][]routing.End, len(run.subnets))
	for _, a := range chosen {
		for _, port := range a.Ports {
			for i, g := range run.subnets {
				if id, has := g.PortWithGUID(port.GUID.Or(0)); has && port.GUID.Or(0) != 0 {
					end := routing.EndAt(g, id, 0)
					end.Device = a.Name()
					ends[i] = append(ends[i], end)
					break
				}
			}
		}
	}
	return ends
}
