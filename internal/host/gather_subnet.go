package host

import (
	"context"
	"io/fs"
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// isNamed reports whether the user's choice of a device includes a port.
func (g *gatherer) isNamed(port Port) bool {
	if g.Wants.Through == "" {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	chosen, _ := g.seen.Select(g.Wants.Through) // the parent reports a name that fits nothing
	return hasPort(chosen, port.Name)
}

// uplink asks the subnet what is wanted of one port, all at once.
func (g *gatherer) uplink(ctx context.Context, a Adapter, port Port) {
	var mu sync.Mutex
	var uplink Uplink
	update := func(change func()) {
		mu.Lock()
		defer mu.Unlock()
		change()
		g.emit(Facts{Uplinks: map[string]Uplink{port.Name: uplink}})
	}

	node, smi, err := g.managementNodesOf(a, port)
	update(func() { uplink.Node = fact.From(node.Path, err) })
	if err != nil {
		return
	}
	client, err := fabric.Open(node.Path, smi.Path, g.Wants.MKey)
	from := g.vantage(a, port, smi)
	askManager := g.Wants.Managers && port.Active() && from.Target.LID.Assigned()
	update(func() {
		uplink.Opened = fact.From(true, err)
		if err == nil && askManager {
			uplink.Probe = stuck[fabric.Probe]()
		}
		if err == nil && g.Wants.Survey {
			uplink.Survey = stuck[fabric.Survey]()
		}
	})
	if err != nil {
		return
	}
	defer client.Close()

	if g.Wants.Access {
		index, _ := from.Target.PKeyIndex() // without the default partition, no counter answers, and that is reported
		update(func() {
			uplink.Access = fact.Known(fabric.Access{Device: node.Path, SMI: smi.Path, Number: from.Number, GUID: from.GUID, PKeyIndex: index})
		})
	}
	var queries sync.WaitGroup
	if g.Wants.Neighbours && !port.Planarized {
		queries.Go(func() {
			neighbour := fabric.ProbeNeighbour(ctx, client, port.Number)
			update(func() { uplink.Neighbour = neighbour })
		})
	}
	if askManager {
		from.Probe = sync.OnceValue(func() fabric.Probe { return fabric.ProbeManager(ctx, client, from.Target) })
		queries.Go(func() {
			probe := from.Probe()
			update(func() { uplink.Probe = fact.Known(probe) })
		})
	}
	if g.Wants.Survey {
		// It stops in time to say how far it got.
		ctx, cancel := context.WithDeadline(ctx, g.started.Add(g.Deadline*9/10))
		defer cancel()
		survey := g.surveyor.Survey(ctx, client, from)
		update(func() { uplink.Survey = fact.Known(survey) })
	}
	queries.Wait()
}

func (g *gatherer) vantage(a Adapter, port Port, smi sysfs.DeviceNode) fabric.Vantage {
	from := fabric.Vantage{
		Name: port.Name, GUID: port.GUID.Or(0), LID: port.LID.Or(0), Capabilities: port.Capabilities.Or(0), Number: port.Number,
		Target: fabric.Target{
			LID: port.ManagerLID.Or(0), ServiceLevel: port.ManagerSL.Or(0), Describe: g.Wants.Descriptions, Planarized: port.Planarized,
			PKeyIndex: sync.OnceValues(func() (uint16, error) { return g.sys.DefaultPKeyIndex(a.Device.Name, port.Number) }),
		},
	}
	if port.Planarized {
		from.Number = smi.Port
	}
	return from
}

// managementNodesOf returns a port's umad device, and that of its SMI half if it is planarized.
func (g *gatherer) managementNodesOf(a Adapter, port Port) (own, smi sysfs.DeviceNode, err error) {
	nodes, err := g.managementNodes()
	at := slices.IndexFunc(nodes, func(n sysfs.DeviceNode) bool { return n.Device == a.Device.Name && n.Port == port.Number })
	switch {
	case err != nil:
		return own, smi, err
	case at < 0:
		return own, smi, fs.ErrNotExist
	case port.Planarized:
		smi, err = g.sys.SMIHalf(port.GUID.Or(0))
	}
	return nodes[at], smi, err
}
