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

// siblingPatience is how long a device waits for the others, on which its role depends.
const siblingPatience = 500 * time.Millisecond

// class reads each device in two steps: who it is, and then, once its role is
// clear, what lies behind its ports.
func (g *gatherer) class(ctx context.Context) {
	names, err := g.sys.DeviceNames()
	var identified sync.WaitGroup
	identified.Add(len(names))
	settled, settle := context.WithTimeout(ctx, siblingPatience)
	go func() {
		identified.Wait()
		settle()
	}()
	for _, name := range names {
		g.emitDevice(host.Device{Device: hw.Device{Name: name}, Ports: stuck[[]hw.Port]()})
		g.tasks.Go(func() {
			hasPorts := g.device(name)
			identified.Done()
			if hasPorts {
				<-settled.Done()
				g.beyondPorts(ctx, g.adapter(name))
			}
		})
	}
	g.emit(host.Facts{ClassSize: listing(g.Live, len(names), err)})
}

func (g *gatherer) emitDevice(d host.Device) {
	g.emit(host.Facts{Devices: map[string]host.Device{d.Name: d}})
}

func (g *gatherer) device(name string) (hasPorts bool) {
	device := host.Device{Device: g.sys.Device(name), Ports: stuck[[]hw.Port]()}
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
		g.label(address) // the only thing that marks every NVSwitch management adapter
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
	if g.joined == nil {
		g.joined = g.seen.Adapters()
	}
	return g.joined[slices.IndexFunc(g.joined, func(a host.Adapter) bool { return a.Device.Name == name })]
}

func (g *gatherer) beyondPorts(ctx context.Context, a host.Adapter) {
	for _, port := range a.Ports {
		counters := func() hw.Counters { return nil }
		if a.Role == host.DataRole && (g.Wants.Traffic || g.Wants.Errors && port.InfiniBand()) || a.Role == host.VFRole && g.Wants.Spares {
			counters = sync.OnceValue(func() hw.Counters { return g.counters(a, port) })
			g.tasks.Go(func() { counters() })
		}
		if a.Role == host.DataRole && (g.Wants.PKeys != nil || g.Wants.AllKeys) && port.InfiniBand() && port.Active() {
			g.tasks.Go(func() { g.partitions(a, port) })
		}
		if g.Live && (g.Wants.Managers || g.Wants.Neighbours || g.Wants.Access || g.Wants.Extended) && a.SendsMADs(port) && port.HasLink() && g.isNamed(port) {
			g.tasks.Go(func() { g.uplink(ctx, a, port, counters) })
		}
	}
}

func (g *gatherer) partitions(a host.Adapter, port host.Port) {
	emit := func(keys fact.Of[[]ib.PKey]) {
		g.emit(host.Facts{PKeys: map[string]fact.Of[[]ib.PKey]{port.Name: keys}})
	}
	emit(stuck[[]ib.PKey]())
	keys, err := g.sys.PKeys(a.Device.Name, port.Number, func(held []ib.PKey) bool {
		return !g.Wants.AllKeys && len(host.Ungranted(g.Wants.PKeys, held)) == 0
	})
	emit(listing(g.Live, keys, err))
}

func (g *gatherer) counters(a host.Adapter, port host.Port) hw.Counters {
	emit := func(counters fact.Of[hw.Counters]) {
		g.emit(host.Facts{Counters: map[string]fact.Of[hw.Counters]{port.Name: counters}})
	}
	emit(stuck[hw.Counters]())
	counters, err := g.readCounters(a, port)
	emit(fact.From(counters, err))
	return counters
}

func (g *gatherer) readCounters(a host.Adapter, port host.Port) (hw.Counters, error) {
	if !g.Wants.Traffic {
		return g.sys.Counters(a.Device.Name, port.Number, ib.ErrorCounters())
	}
	standard, err := g.sys.Counters(a.Device.Name, port.Number, slices.Concat(ib.TrafficCounters(), ib.ErrorCounters()))
	all, driverErr := g.sys.DriverCounters(a.Device.Name, port.Number)
	maps.Copy(all, standard)
	if driverErr == nil { // some drivers have only their own
		err = nil
	}
	return all, err
}
