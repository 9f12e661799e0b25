package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
)

// A directory finds the nodes that link and path are given, on this host's subnets or on saved ones.
type directory struct {
	subnets []*subnet.Graph
	from    []discover.Port // by which each was listed; nil for saved ones
	// unlisted has the ports whose subnets could not be listed.
	unlisted finding.Result
	// baselines reads those of check --fabric, which still have the hosts that are down. It is nil for saved subnets.
	baselines func() []*subnet.Graph
	lister    *discover.Sweeper
	names     subnet.Names
}

// listSubnets lists each subnet once, however many of the ports are on it.
func (inv *invocation) listSubnets(ctx context.Context, c *cli.Context, site policy.Policy, names subnet.Names, ports []discover.Port) *directory {
	d := &directory{names: names, baselines: func() []*subnet.Graph {
		state, _ := inv.store(c, site).Fabric().Peek(fabricHistoryTimeout) // without one, the name is not found
		return state.Baselines()
	}}
	d.lister = newSweeper(site, discover.NoVendorMADs)
	for _, port := range ports {
		if slices.ContainsFunc(d.subnets, func(g *subnet.Graph) bool { _, has := g.PortWithGUID(port.GUID); return has }) {
			continue
		}
		m, err := d.lister.List(ctx, port)
		if err != nil {
			d.unlisted.Fail(finding.CheckPorts, finding.Named(port.Name), err.Error())
			continue
		}
		m.Rename(names)
		d.subnets, d.from = append(d.subnets, subnet.NewGraph(m)), append(d.from, port)
	}
	return d
}

// A sighting is the ports that a name stands for on one subnet.
type sighting struct {
	ports []subnet.PortID // nil if it is not on that subnet
	// in is the subnet, or its baseline if the node is not there now.
	in   *subnet.Graph
	name string // that matched, which for an IP address is another
}

// A portFinder is [subnet.Graph.FindPorts] or [subnet.Graph.FindEndPorts].
type portFinder func(*subnet.Graph, string) ([]subnet.PortID, error)

// find returns a sighting for each subnet. An IP address is looked up only for live ones.
func (d *directory) find(ctx context.Context, name string, find portFinder) ([]sighting, error) {
	found, err := d.findNow(ctx, name, find)
	if d.baselines == nil || !errors.Is(err, subnet.ErrNoSuchNode) {
		return found, err
	}
	aliases := gather.NamesOfAddress(ctx, name)
	for _, alias := range aliases {
		if found, err := d.findNow(ctx, alias, find); err == nil {
			return found, nil
		}
	}
	baselines := d.baselines()
	for _, alias := range append(aliases, name) {
		earlier, notEarlier := findOn(baselines, alias, find)
		found = make([]sighting, len(d.subnets))
		for i, at := range subnet.Pair(d.subnets, baselines) {
			if notEarlier == nil && at >= 0 {
				found[i] = earlier[at]
			}
		}
		if slices.ContainsFunc(found, sighting.isFound) {
			return found, nil
		}
	}
	return nil, err
}

// findNow walks a subnet whose SA lists the node, but not its cable.
func (d *directory) findNow(ctx context.Context, name string, find portFinder) ([]sighting, error) {
	for i, port := range d.from {
		if _, err := find(d.subnets[i], name); errors.Is(err, subnet.ErrNoCable) {
			m, err := d.lister.Walk(ctx, port)
			if err != nil {
				return nil, err
			}
			m.Rename(d.names)
			d.subnets[i] = subnet.NewGraph(m)
		}
	}
	return findOn(d.subnets, name, find)
}

func (s sighting) isFound() bool { return s.ports != nil }

func findOn(subnets []*subnet.Graph, name string, find portFinder) ([]sighting, error) {
	found, missing := make([]sighting, len(subnets)), subnet.ErrNoSuchNode
	for i, g := range subnets {
		switch ports, err := find(g, name); {
		case err == nil:
			found[i] = sighting{ports, g, name}
		case errors.Is(err, subnet.ErrNoSuchNode):
			missing = err
		default:
			return nil, fmt.Errorf("cannot use %q: %w", name, err)
		}
	}
	switch {
	case slices.ContainsFunc(found, sighting.isFound):
		return found, nil
	case isNumber(name):
		return nil, fmt.Errorf("cannot find %q: %w; for a LID, write lid:%[1]s", name, missing)
	}
	return nil, fmt.Errorf("cannot find %q: %w", name, missing)
}

// isNumber reports whether a name could be a LID without its prefix.
func isNumber(name string) bool { return subnet.LIDIn("lid:"+name) != 0 }
