package gather

import (
	"context"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/sysfs"
	"github.com/ibdoctor/ibdoctor/umad"
)

// isNamed reports whether the user's choice of a device includes a port.
func (g *gatherer) isNamed(port host.Port) bool {
	if g.Wants.Through == "" {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	chosen, _ := g.seen.Select(g.Wants.Through) // the parent reports a name that fits nothing
	return host.HasPort(chosen, port.Name)
}

// traceDelay is how long an SM may be silent before the trace starts. That is two lost tries,
// and leaves the trace its own five within the deadline.
const traceDelay = 700 * time.Millisecond

// A portQuery is the MADs of one port, and what has come of them so far.
type portQuery struct {
	*gatherer
	port   host.Port
	client discover.Client
	from   discover.LocalPort

	uplinkMu sync.Mutex
	uplink   host.SubnetInfo
}

func (q *portQuery) update(change func(*host.SubnetInfo)) {
	q.uplinkMu.Lock()
	defer q.uplinkMu.Unlock()
	change(&q.uplink)
	q.emit(host.Facts{SubnetInfo: map[string]host.SubnetInfo{q.port.Name: q.uplink}})
}

// uplink asks the subnet what is wanted of one port, all at once. counters waits for those in sysfs.
func (g *gatherer) uplink(ctx context.Context, a host.Adapter, port host.Port, counters func() hw.Counters) {
	q := &portQuery{gatherer: g, port: port}
	if g.Wants.NoMADs {
		q.update(func(u *host.SubnetInfo) { u.NotQueried = true })
		return
	}
	saOnly := g.Wants.SAOnly || slices.Contains(g.Wants.MKeyPorts, subnet.PortID{GUID: a.Device.NodeGUID.Or(0), Port: port.Number})
	node, smi, err := g.managementNodesOf(a, port)
	q.update(func(u *host.SubnetInfo) { u.UmadDevice, u.SAOnly = fact.From(node.Path, err), saOnly })
	if err != nil {
		return
	}
	opened, err := discover.Open(node.Path, smi.Path, g.Wants.MKey)
	q.client, q.from = discover.RetryBusy(opened), g.vantage(a, port, smi)
	q.from.Target.SAOnly = saOnly || port.Planarized
	askSM := g.Wants.SM && port.Active() && q.from.Target.LID.Assigned()
	q.update(func(u *host.SubnetInfo) {
		u.Opened = fact.From(true, err)
		if err == nil && askSM {
			u.Probe = timedOut[subnet.SMProbe]()
		}
		if err == nil && g.Wants.AllSMs {
			u.Discovery = timedOut[subnet.SMDiscovery]()
		}
	})
	if err != nil {
		return
	}
	defer opened.Close()

	if g.Wants.Access {
		index, _ := q.from.Target.PKeyIndex() // without the default partition, no counter answers, and that is reported
		access := subnet.Access{Device: node.Path, SMI: smi.Path, Number: q.from.Number, GUID: q.from.GUID, PKeyIndex: index}
		q.update(func(u *host.SubnetInfo) { u.Access = fact.Known(access) })
	}
	q.ask(ctx, askSM, counters)
}

func (q *portQuery) ask(ctx context.Context, askSM bool, counters func() hw.Counters) {
	var queries sync.WaitGroup
	defer queries.Wait()
	neighbour := sync.OnceValue(func() fact.Of[subnet.Neighbour] { return discover.ProbeNeighbour(ctx, q.client, q.port.Number) })
	if q.Wants.Neighbours && !q.from.Target.SAOnly {
		queries.Go(func() {
			found := neighbour()
			q.update(func(u *host.SubnetInfo) { u.Neighbour = found })
		})
	}
	if askSM {
		q.from.Probe = sync.OnceValue(func() subnet.SMProbe { return discover.ProbeSM(ctx, q.client, q.from.Target) })
		queries.Go(func() { q.probeSM(ctx, neighbour) })
	}
	if q.Wants.ExtendedErrors && q.port.Active() {
		queries.Go(func() { q.extendedErrors(ctx, counters()) })
	}
	if q.Wants.AllSMs {
		// It stops in time to say how far it got.
		ctx, cancel := context.WithDeadline(ctx, q.started.Add(q.Deadline*9/10))
		defer cancel()
		survey := q.smFinder.Find(ctx, q.client, q.from)
		q.update(func(u *host.SubnetInfo) { u.Discovery = fact.Known(survey) })
	}
}

// probeSM also traces the way to an SM that is slow to answer, and keeps the trace if nothing does.
func (q *portQuery) probeSM(ctx context.Context, neighbour func() fact.Of[subnet.Neighbour]) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	trace := sync.OnceValue(func() subnet.Trace {
		return discover.TraceToSM(ctx, q.client, q.port.Number, q.from.Target.LID, neighbour)
	})
	if !q.from.Target.SAOnly {
		defer time.AfterFunc(traceDelay, func() { trace() }).Stop()
	}
	probe := q.from.Probe()
	q.update(func(u *host.SubnetInfo) { u.Probe = fact.Known(probe) })
	// An SM on this very port answers whatever has become of the cable.
	isOwnSM := q.from.Target.LID == q.from.LID && q.Wants.Neighbours && !q.from.Target.SAOnly
	if probe.NothingResponds() || isOwnSM && neighbour().Lacks(fact.TimedOut) {
		traced := trace()
		q.update(func(u *host.SubnetInfo) { u.Trace = fact.Known(traced) })
	}
}

// extendedErrors sends nothing unless a counter is saturated: until then sysfs says the same.
func (q *portQuery) extendedErrors(ctx context.Context, counters hw.Counters) {
	saturated := func(c ib.Counter) bool { return c.Saturated(counters[c.Name].Or(0)) }
	if !slices.ContainsFunc(ib.ErrorCounters(), saturated) {
		return
	}
	index, err := q.from.Target.PKeyIndex()
	extended := fact.From[map[string]uint64](nil, err)
	if err == nil {
		extended = discover.ReadExtendedErrors(ctx, q.client, umad.Address{LID: q.from.LID, PKeyIndex: index}, q.port.Number)
	}
	q.update(func(u *host.SubnetInfo) { u.ExtendedErrors = extended })
}

func (g *gatherer) vantage(a host.Adapter, port host.Port, smi sysfs.DeviceNode) discover.LocalPort {
	from := discover.LocalPort{
		Name: port.Name, GUID: port.GUID.Or(0), LID: port.LID.Or(0), Capabilities: port.Capabilities.Or(0), Number: port.Number,
		Target: discover.Target{
			LID: port.SMLID.Or(0), ServiceLevel: port.SMSL.Or(0), Describe: g.Wants.SMDescription,
			PKeyIndex: sync.OnceValues(func() (uint16, error) { return g.sys.DefaultPKeyIndex(a.Device.Name, port.Number) }),
		},
	}
	if port.Planarized {
		from.Number = smi.Port
	}
	return from
}

// managementNodesOf returns a port's umad device, and that of its SMI half if it is planarized.
func (g *gatherer) managementNodesOf(a host.Adapter, port host.Port) (own, smi sysfs.DeviceNode, err error) {
	nodes, err := g.umadNodes()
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
