package host

import (
	"io/fs"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

type byAddress = map[sysfs.PCIAddress]Function

// bus starts from PCI, where a card is listed even if its driver failed.
func (g *gatherer) bus() {
	bus, err := g.sys.PCIBus()
	for _, id := range bus {
		switch {
		case IsGPU(id) && g.Wants.PCIe:
			gpu := g.sys.Function(id.Address)
			g.emit(Facts{GPUs: byAddress{id.Address: {Function: gpu}}})
			g.bridges(gpu.Path)
		case fact.Is(id.Vendor, firmware.PCIVendor), id.Class.Or(0).InfiniBand(), id.Class.Or(0).OmniPath():
			if (Function{Function: g.sys.Function(id.Address)}).IsAdapter() {
				g.function(id.Address)
			}
		}
	}
	if len(bus) > 0 && !slices.ContainsFunc(bus, func(id sysfs.PCIIdentity) bool { return id.Vendor.Known() }) {
		err = fs.ErrNotExist // a list of addresses says nothing about what is at them
	}
	g.emit(Facts{BusSize: listing(g.Live, len(bus), err)})
}

// function reads an adapter's function. It returns once the reads that cannot block are done.
func (g *gatherer) function(address sysfs.PCIAddress) {
	g.once("function", address, func() {
		f := Function{Function: g.sys.Function(address)}
		g.emit(Facts{Functions: byAddress{address: f}})
		if f.Parent.Known() { // a virtual function has no link, sensors or label of its own
			return
		}
		if g.Wants.Labels {
			g.tasks.Go(func() { g.label(address) })
		}
		if g.Wants.PCIe {
			g.tasks.Go(func() { g.express(f) })
			g.bridges(f.Path)
		}
	})
}

func (g *gatherer) express(f Function) {
	emit := func() { g.emit(Facts{Functions: byAddress{f.Address: f}}) }
	f.Express = stuck[sysfs.Express]()
	emit()
	f.Express, f.Temperatures = fact.Known(g.sys.Express(f.Address)), stuck[[]sysfs.Temperature]()
	emit()
	f.Temperatures = fact.From(g.sys.Temperatures(f.Address))
	emit()
}

func (g *gatherer) bridges(path []sysfs.PCIAddress) {
	for _, address := range path {
		g.tasks.Go(func() {
			g.once("bridge", address, func() {
				g.emit(Facts{Bridges: byAddress{address: {Function: g.sys.Function(address), Express: fact.Known(g.sys.Express(address))}}})
			})
		})
	}
}

func (g *gatherer) label(address sysfs.PCIAddress) {
	g.once("label", address, func() {
		emit := func(label fact.Of[sysfs.Label]) {
			g.emit(Facts{Labels: map[sysfs.PCIAddress]fact.Of[sysfs.Label]{address: label}})
		}
		emit(stuck[sysfs.Label]())
		emit(fact.From(g.sys.Label(address)))
	})
}
