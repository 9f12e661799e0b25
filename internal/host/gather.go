package host

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/sysfs"
	"github.com/ibdoctor/ibdoctor/umad"
)

// Wants says which of the costlier facts a command needs.
type Wants struct {
	Log          bool
	Labels       bool // slow, and only root may read them
	Managers     bool // one MAD for each active port of a live host
	Descriptions bool // and one more for the manager's name
}

// A job is what the gathering child is told to do.
type job struct {
	Root     string
	Live     bool
	Wants    Wants
	Deadline time.Duration
}

// A gatherer reads a host and writes what it learns as a stream of partial
// Facts. Before a read that may block, it writes that the read timed out; the
// result replaces that. So the stream is true wherever it is cut.
type gatherer struct {
	job
	sys     sysfs.FS
	tasks   sync.WaitGroup
	claimed sync.Map // the PCI functions that some task has taken on

	mu  sync.Mutex
	out *json.Encoder
}

func stuck[T any]() fact.Of[T] { return fact.Missing[T](fact.Gap{Reason: fact.TimedOut}) }

func gather(ctx context.Context, j job, out io.Writer) {
	g := &gatherer{job: j, sys: sysfs.New(j.Root), out: json.NewEncoder(out)}
	g.tasks.Go(g.machine)
	g.tasks.Go(g.bus)
	g.tasks.Go(func() { g.class(ctx) })
	if g.Wants.Log {
		g.tasks.Go(g.log)
	}
	g.tasks.Wait()
}

func (g *gatherer) emit(part Facts) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_ = g.out.Encode(part) // it fails only once nobody is listening
}

// listing turns the outcome of reading a directory into a fact.
func listing[T any](live bool, value T, err error) fact.Of[T] {
	if !live && errors.Is(err, fs.ErrNotExist) {
		return fact.Missing[T](fact.Gap{Reason: fact.NotCaptured})
	}
	return fact.From(value, err)
}

func (g *gatherer) machine() {
	modules, err := g.sys.Modules()
	modules = slices.DeleteFunc(modules, func(name string) bool {
		return !strings.HasPrefix(name, "ib_") && !strings.HasPrefix(name, "mlx") && name != "hfi1"
	})
	part := Facts{Modules: listing(g.Live, modules, err), PossibleCPUs: g.sys.PossibleCPUs()}
	if g.Live {
		now := time.Now()
		part.Time, part.Uptime = fact.Known(now), fact.From(uptime(now))
	}
	g.emit(part)
}

func uptime(now time.Time) (time.Duration, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	stat, err := proc.Stat()
	return now.Sub(time.Unix(int64(stat.BootTime), 0)).Truncate(time.Second), err
}

func (g *gatherer) log() {
	g.emit(Facts{Log: stuck[logs.Log]()})
	if g.Live {
		g.emit(Facts{Log: fact.From(logs.ReadKernel())})
	} else {
		g.emit(Facts{Log: savedLog(g.Root)})
	}
}

// bus starts from PCI, where a card is listed even if its driver failed.
func (g *gatherer) bus() {
	bus, err := g.sys.PCIBus()
	for _, id := range bus {
		if class := id.Class.Or(0); fact.Is(id.Vendor, firmware.Vendor) || class.InfiniBand() {
			if function := g.sys.Function(id.Address); isAdapter(function) {
				g.function(function)
			}
		}
	}
	if len(bus) > 0 && !slices.ContainsFunc(bus, func(id sysfs.PCIIdentity) bool { return id.Vendor.Known() }) {
		err = fs.ErrNotExist // a list of addresses says nothing about what is at them
	}
	g.emit(Facts{BusSize: listing(g.Live, len(bus), err)})
}

// isAdapter passes over the vendor's bridges, switch chips and management functions.
func isAdapter(f sysfs.Function) bool {
	if _, known := firmware.ChipByDeviceID(f.DeviceID.Or(0)); known && fact.Is(f.Vendor, firmware.Vendor) {
		return true
	}
	return f.Class.Or(0).InfiniBand()
}

func (g *gatherer) function(f sysfs.Function) {
	if _, taken := g.claimed.LoadOrStore(f.Address, true); taken {
		return
	}
	function := Function{Function: f, Link: stuck[sysfs.PCIeLink]()}
	emit := func() { g.emit(Facts{Functions: map[sysfs.PCIAddress]Function{f.Address: function}}) }
	emit()
	g.tasks.Go(func() {
		function.Link, function.BestLink = g.sys.PCIeLink(f.Address)
		if g.Wants.Labels && !f.Parent.Known() {
			function.Label = stuck[sysfs.Label]()
			emit()
			function.Label = fact.From(g.sys.Label(f.Address))
		}
		emit()
	})
}

func (g *gatherer) class(ctx context.Context) {
	names, err := g.sys.DeviceNames()
	for _, name := range names {
		g.emitDevice(Device{sysfs.Device{Name: name}, stuck[[]sysfs.Port]()})
		g.tasks.Go(func() { g.device(ctx, name) })
	}
	g.emit(Facts{ClassSize: listing(g.Live, len(names), err)})
}

func (g *gatherer) emitDevice(d Device) { g.emit(Facts{Devices: map[string]Device{d.Name: d}}) }

func (g *gatherer) device(ctx context.Context, name string) {
	device := Device{g.sys.Device(name), stuck[[]sysfs.Port]()}
	g.emitDevice(device)
	adapter := Adapter{Device: device}
	if address, ok := device.Function.Get(); ok {
		adapter.Function.Function = g.sys.Function(address)
		g.function(adapter.Function.Function)
	}

	ports, err := g.sys.Ports(name)
	device.Ports = listing(g.Live, ports, err)
	g.emitDevice(device)
	for _, p := range ports {
		port := Port{Port: p, Name: PortName(name, p.Number)}
		if g.Live && g.Wants.Managers && canAskManager(adapter, port) {
			g.tasks.Go(func() { g.uplink(ctx, name, port) })
		}
	}
}

// canAskManager reports whether the port has a manager, and a way to ask it. A
// host's virtual functions are left out: there may be hundreds, all on their parent's cable.
func canAskManager(a Adapter, p Port) bool {
	return p.InfiniBand() && p.Active() && p.ManagerLID.Or(0).Assigned() &&
		p.Capabilities.Or(0).CarriesSMPs() && !a.OmniPath() && !a.Function.Parent.Known()
}

func (g *gatherer) uplink(ctx context.Context, device string, port Port) {
	uplink := Uplink{stuck[string](), stuck[fabric.Probe]()}
	emit := func() { g.emit(Facts{Uplinks: map[string]Uplink{port.Name: uplink}}) }
	emit()
	defer emit()

	path, err := g.sys.MADDevice(device, port.Number)
	if uplink.MADDevice = fact.From(path, err); err != nil {
		uplink.Probe = fact.Of[fabric.Probe]{}
		return
	}
	client, err := umad.Open(path, fabric.Patience)
	if err != nil {
		uplink.Probe = fact.Missing[fabric.Probe](fact.GapOf(err))
		return
	}
	defer client.Close()
	uplink.Probe = fact.Known(fabric.ProbeManager(ctx, client, fabric.Target{
		LID:          port.ManagerLID.Or(0),
		ServiceLevel: port.ManagerSL.Or(0),
		PKeyIndex:    func() (uint16, error) { return g.sys.DefaultPKeyIndex(device, port.Number) },
		Describe:     g.Wants.Descriptions,
	}))
}
