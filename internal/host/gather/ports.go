package gather

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// siblingWait is how long a device waits for the others, on which its role depends.
const siblingWait = 500 * time.Millisecond

// devices reads each device in two steps: its identity and ports, and then, once its role is
// known, their counters, P_Keys and subnets.
func (g *gatherer) devices(ctx context.Context) {
	names, err := g.sys.DeviceNames()
	var identified sync.WaitGroup
	identified.Add(len(names))
	waited, stopWaiting := context.WithTimeout(ctx, siblingWait)
	go func() {
		identified.Wait()
		stopWaiting()
	}()
	for _, name := range names {
		g.emitDevice(host.Device{Device: hw.Device{Name: name}, Ports: timedOut[[]hw.Port]()})
		g.tasks.Go(func() {
			hasPorts := g.device(name)
			identified.Done()
			if hasPorts {
				<-waited.Done()
				if g.adapter(name).IsVF() { // its role also depends on a PF that has no device
					g.busOnce()
				}
				g.portDetails(ctx, g.adapter(name))
			}
		})
	}
	g.emit(host.Facts{DeviceCount: listing(g.Live, len(names), err)})
}

func (g *gatherer) emitDevice(d host.Device) {
	g.emit(host.Facts{Devices: map[string]host.Device{d.Name: d}})
}

func (g *gatherer) device(name string) (hasPorts bool) {
	device := host.Device{Device: g.sys.Device(name), Ports: timedOut[[]hw.Port]()}
	g.emitDevice(device)
	address, onBus := device.Function.Get()
	if onBus {
		g.function(address)
	}
	var ports []hw.Port
	err := fs.ErrNotExist
	wanted := len(g.Wants.Only) == 0 || slices.Contains(g.Wants.Only, name)
	if wanted {
		ports, err = g.sys.Ports(name)
	}
	device.Ports = listing(g.Live && wanted, ports, err)
	g.emitDevice(device)

	const connectX7 = 0x1021
	if onBus && wanted && fact.Is(g.functionAt(address).DeviceID, connectX7) {
		g.vpd(address) // the only thing that marks every NVSwitch management adapter
	}
	return len(ports) > 0
}

func (g *gatherer) functionAt(address hw.PCIAddress) host.Function {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seen.Functions[address]
}

func (g *gatherer) adapter(name string) host.Adapter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.adapters == nil {
		g.adapters = g.seen.Adapters()
	}
	return g.adapters[slices.IndexFunc(g.adapters, func(a host.Adapter) bool { return a.Device.Name == name })]
}

func (g *gatherer) portDetails(ctx context.Context, a host.Adapter) {
	if g.Live && g.Wants.Firmware {
		g.tasks.Go(func() { g.firmwareVersions(ctx, a) })
	}
	for _, port := range a.Ports {
		isData, isNamed := a.Role == host.DataRole, g.Wants.TablesOf != "" && g.wantsTables(port)
		read := portReadings{
			counters: begin(g, isData && (g.Wants.Traffic || g.Wants.Errors) || a.Role == host.VFRole && g.Wants.VFs,
				func() hw.Counters { return g.counters(a, port) }),
			own: begin(g, g.Wants.Network && (isData || isNamed),
				func() hw.Interface { return g.network(ctx, a, port) }),
		}
		if (isData || isNamed) && port.InfiniBand() && port.Active() {
			g.tasks.Go(func() { g.pkeys(a, port, read.own()) })
		}
		if pf, isVF := a.Function.Parent.Get(); isVF && g.Wants.Network && port.InfiniBand() && !port.Active() {
			g.tasks.Go(func() { g.vfs(ctx, pf) })
		}
		if g.Live && g.Wants.Physical && isData && port.Ethernet() {
			g.tasks.Go(func() { g.ethernetPhysical(ctx, a, port) })
		}
		wantsMADs := g.Wants.SM || g.Wants.Neighbours || g.Wants.Access || g.Wants.ExtendedErrors
		if g.Live && wantsMADs && a.SendsMADs(port) && port.HasLink() && g.isNamed(g.Wants.Through, port) {
			g.tasks.Go(func() { g.querySubnet(ctx, a, port, read) })
		}
	}
}

// portReadings wait for the tasks whose results decide which MADs are sent.
type portReadings struct {
	counters func() hw.Counters
	own      func() hw.Interface
}

// begin starts a task if it is wanted. The function that it returns waits for the result, which is otherwise zero.
func begin[T any](g *gatherer, wanted bool, task func() T) func() T {
	if !wanted {
		return func() (none T) { return none }
	}
	result := sync.OnceValue(task)
	g.tasks.Go(func() { result() })
	return result
}

// isNamed reports whether the user's choice of a device includes a port. An empty name means all.
func (g *gatherer) isNamed(name string, port host.Port) bool {
	if name == "" {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if _, known := g.chosen[name]; !known {
		g.chosen[name], _ = g.seen.Select(name) // the parent reports a name that matches nothing
	}
	return host.HasPort(g.chosen[name], port.Name)
}

func (g *gatherer) wantsTables(port host.Port) bool {
	return g.Wants.Tables && g.isNamed(g.Wants.TablesOf, port)
}

// pkeys reads as much of the table as shows the expected keys, and those of the interfaces that have no carrier.
func (g *gatherer) pkeys(a host.Adapter, port host.Port, own hw.Interface) {
	wanted, all := slices.Concat(g.Wants.PKeys, host.PartitionsWithoutCarrier(own)), g.wantsTables(port)
	if len(wanted) == 0 && !all {
		return
	}
	emit := func(keys fact.Of[[]ib.PKey]) {
		g.emit(host.Facts{PKeys: map[string]fact.Of[[]ib.PKey]{port.Name: keys}})
	}
	emit(timedOut[[]ib.PKey]())
	keys, err := g.sys.PKeys(a.Device.Name, port.Number, func(held []ib.PKey) bool { return !all && len(host.MissingPKeys(wanted, held)) == 0 })
	emit(listing(g.Live, keys, err))
}

func (g *gatherer) counters(a host.Adapter, port host.Port) hw.Counters {
	emit := func(counters fact.Of[hw.Counters]) {
		g.emit(host.Facts{Counters: map[string]fact.Of[hw.Counters]{port.Name: counters}})
	}
	emit(timedOut[hw.Counters]())
	counters, err := g.readCounters(a, port)
	emit(fact.From(counters, err))
	return counters
}

func (g *gatherer) readCounters(a host.Adapter, port host.Port) (hw.Counters, error) {
	standard, ofDriver := ib.ErrorCounters(), ib.TransportCounters()
	switch {
	case g.Wants.Traffic:
		standard, ofDriver = slices.Concat(ib.TrafficCounters(), standard), nil
	case !port.InfiniBand(): // its standard counters are not judged
		return g.sys.DriverCounters(a.Device.Name, port.Number, ofDriver...)
	}
	counters, err := g.sys.Counters(a.Device.Name, port.Number, standard)
	all, driverErr := g.sys.DriverCounters(a.Device.Name, port.Number, ofDriver...)
	maps.Copy(all, counters)
	if driverErr == nil && g.Wants.Traffic { // some drivers have only their own
		err = nil
	}
	return all, err
}
