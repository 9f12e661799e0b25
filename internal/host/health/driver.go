package health

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

var driverRules = []rule{probeFailed, driverNotLoaded, rdmaDeviceMissing, deviceElsewhere}

var probeFailed = rule{
	catalog.ProbeFailed.Kind,
	eachAdapter(func(p *pass, a host.Adapter) {
		if !a.Unbound() {
			return
		}
		module := moduleFor(a)
		loaded := p.loaded(module)
		if fact.Is(loaded, false) {
			return // whatever the log says of the past
		}
		for _, incident := range slices.Backward(p.log()) {
			if incident.ID == p.rule.ID && incident.Address == a.Function.Address {
				p.report(about(incident.Finding, a))
				return
			}
		}
		if !loaded.Known() {
			return
		}
		f := p.rule.Saw("the module %s is loaded, but not bound to the card", module)
		if log, ok := p.facts.Log.Get(); ok {
			f = f.Saw("%s shows no failure for it: the lines were overwritten, or the driver never tried", log.Source)
			f = f.WithCauses(retryProbe, unknownToDriver)
		} else {
			f = f.Saw("the reason is in the kernel log, which %s", p.whyNoLog())
			f.Causes, f.Fix = nil, []finding.Step{p.howToGetLog()}
		}
		if was, ok := p.facts.LastSeen[a.Function.Address]; ok {
			f = f.Saw("%s", was)
		}
		p.reportAfterBoot(about(f, a).Fill("DRIVER_MODULE", module))
	}),
}

var (
	retryProbe = finding.Cause{
		Text: "The driver failed long ago, or someone unbound it.",
		Test: finding.Run("Let it try again, which interrupts nothing, and read what it says.", "echo PCI_ADDRESS | sudo tee /sys/bus/pci/drivers_probe; sudo ibdoctor status"),
	}
	unknownToDriver = finding.Cause{
		Text: "This build of the driver does not know the card. MLNX_OFED 5.1 and later dropped ConnectX-3.",
		Test: finding.Run("Look for the card's device id among the aliases.", "lspci -n -s PCI_ADDRESS; modinfo DRIVER_MODULE"),
	}
)

func (p *pass) whyNoLog() string {
	switch gap := p.facts.Log.Gap(); gap.Reason {
	case fact.Denied:
		return "needs root"
	case fact.NotCaptured:
		return "is not in this copy"
	default:
		return "could not be read: " + gap.String()
	}
}

func (p *pass) howToGetLog() finding.Step {
	if p.facts.Log.Lacks(fact.Denied) {
		return finding.Run("Run this again as root, to have the log translated.", "sudo ibdoctor status")
	}
	return finding.Do("Save the output of dmesg on that host, and add --log FILE.")
}

var driverNotLoaded = rule{
	finding.Register(finding.Kind{
		ID: "driver-not-loaded", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.DriverLayer,
		HiddenBy: []*finding.Kind{catalog.ProbeFailed.Kind},
		Title:    "the card is on the PCI bus, but its driver is not loaded",
		Why:      catalog.ProbeFailed.Why,
		Causes: []finding.Cause{
			{Text: "Nothing has loaded it.", Test: finding.Run("Load it, which interrupts nothing. An error here means one of the next causes. To load it at each boot, list it in /etc/modules-load.d/rdma.conf.", "sudo modprobe DRIVER_MODULE")},
			{Text: "It is not installed for this kernel, as after an update under a vendor's stack.", Test: finding.Run("See whether it exists.", "modinfo -n DRIVER_MODULE")},
			{Text: "It is blacklisted.", Test: finding.Run("Look for its name.", "grep -r DRIVER_MODULE /etc/modprobe.d /proc/cmdline")},
		},
	}),
	eachAdapter(func(p *pass, a host.Adapter) {
		if !a.Unbound() {
			return
		}
		f, module := p.rule.On(a.Subject()), moduleFor(a)
		switch {
		case module == "":
			f = f.Saw("no driver is bound to it, and ibdoctor does not know which one it takes")
			f.Causes, f.Fix = nil, []finding.Step{finding.Run("Load the module that this names.", "lspci -k -s "+finding.Quote(string(a.Function.Address)))}
		case p.loaded(module).Known():
			f = f.Saw("no driver is bound to it, and the module %s is not loaded", module)
		default:
			f.Title = "the card is on the PCI bus, but has no driver"
			f = f.Saw("no driver is bound to it, and nothing shows whether %s was loaded and failed", module)
		}
		p.reportAfterBoot(f.Fill("DRIVER_MODULE", module))
	}),
}

var rdmaDeviceMissing = rule{
	finding.Register(finding.Kind{
		ID: "rdma-device-missing", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.DriverLayer,
		Title: "the card has a driver, but no RDMA device",
		Why:   "The core driver only starts the card. A second module makes the InfiniBand device that ibstat and applications use.",
		Fix:   []finding.Step{finding.Run("Load that module, which interrupts nothing, and read what the kernel said. To load it at each boot, list it in /etc/modules-load.d/rdma.conf.", "sudo modprobe RDMA_MODULE; sudo ibdoctor explain")},
	}),
	eachAdapter(func(p *pass, a host.Adapter) {
		if !expectsDevice(a) || !p.facts.DevicesListed() || p.inOtherNamespace(a) {
			return
		}
		driver := a.Function.Driver.Or("")
		module := rdmaModule(driver)
		f := p.rule.On(a.Subject()).Fill("RDMA_MODULE", module)
		ethernet := a.Function.Class.Or(0).Ethernet() || a.Function.HasNet && !a.Function.Class.Or(0).InfiniBand()
		switch {
		case fact.Is(p.loaded(module), false):
			if ethernet { // plenty of hosts use these cards as plain NICs
				f.Severity = finding.Note
			}
			p.reportAfterBoot(f.Saw("%s is bound, and %s is not loaded", driver, module))
		case a.Function.Name != "": // from lspci, which shows no interfaces
			if ethernet {
				f.Severity = finding.Note
			}
			p.reportAfterBoot(f.Saw("%s is bound, and ibstatus finds no RDMA device", driver))
		case fact.Is(a.Function.RDMABound, false):
			p.reportAfterBoot(p.withRDMAProbe(f, a, ethernet))
		case !a.Function.HasNet && !a.Function.HasAuxiliaryRDMA:
			p.reportAfterBoot(f.Saw("%s is bound, but has made neither an RDMA device nor a network interface", driver))
		case a.Function.Class.Or(0).InfiniBand():
			f.Severity = finding.Warning // its device may be in a namespace that the facts do not show
			p.reportAfterBoot(f.Saw("%s is bound to this InfiniBand function, and no RDMA device belongs to it", driver))
		default: // a member of a bond, whose device is another function's
		}
	}),
}

// withRDMAProbe is for a function that mlx5_core has offered to mlx5_ib in vain.
func (p *pass) withRDMAProbe(f finding.Finding, a host.Adapter, ethernet bool) finding.Finding {
	f = f.Saw("mlx5_core has offered it to mlx5_ib, which is not bound to it: the probe has failed, or someone has unbound it")
	for _, record := range p.facts.Log.Or(logs.Log{}).Records {
		if strings.Contains(record.Text, a.Function.AuxiliaryRDMA+":") || strings.Contains(record.Text, a.Function.AuxiliaryRDMA+" failed") {
			f.Seen = append(f.Seen[:1:1], record.Text)
		}
	}
	f.Fix = []finding.Step{finding.Run("Read why in the kernel log. Once that is mended, reboot, or reload mlx5_ib, which stops all RDMA on this host.", "sudo ibdoctor explain")}
	if ethernet && !p.hadActivePort(a) { // it still works as a plain NIC
		f.Severity = finding.Warning
	}
	return f
}

// loadModule is the step for a module that nothing has loaded.
func loadModule(module string) finding.Step {
	return finding.Run("Load it, which interrupts nothing. To load it at each boot, list it in /etc/modules-load.d/rdma.conf.", "sudo modprobe "+module)
}

// expectsDevice reports whether an adapter lacks the RDMA device that its
// driver would give it. A card passed through to a guest has another driver.
func expectsDevice(a host.Adapter) bool {
	return !a.HasDevice() && moduleFor(a) != "" && fact.Is(a.Function.Driver, moduleFor(a))
}

// moduleFor names the module that drives an adapter, if ibdoctor knows it.
func moduleFor(a host.Adapter) string {
	const qlogic, pathscale = 0x1077, 0x1fc1
	if fact.Is(a.Function.Vendor, qlogic) || fact.Is(a.Function.Vendor, pathscale) {
		return "ib_qib"
	}
	if a.Function.IsOmniPath() {
		return "hfi1"
	}
	chip, _ := a.Chip()
	return chip.Driver
}

// rdmaModule names the module that makes a driver's RDMA device: mlx5_ib for mlx5_core.
func rdmaModule(driver string) string { return strings.Replace(driver, "_core", "_ib", 1) }

func (p *pass) loaded(module string) fact.Of[bool] {
	modules, ok := p.facts.Modules.Get()
	if !ok || module == "" {
		return fact.Of[bool]{}
	}
	return fact.Known(slices.Contains(modules, module))
}
