package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var busRules = []rule{cardUnreachable, readTimedOut, noAdapter, flashRecovery}

var cardUnreachable = rule{
	finding.Register(finding.Kind{
		ID: "card-unreachable", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckAdapters, Layer: finding.BusLayer,
		Title: "the card has fallen off the PCI bus",
		Why:   "The kernel still lists it, but nothing answers at its address. Whatever else is shown for it is stale.",
		Causes: []finding.Cause{
			{Text: "A PCIe error cut it off: the slot, a riser or the seating.", Test: finding.Run("Look for one; if so, power off and reseat the card.", "sudo dmesg | grep -E 'AER|PCIe Bus Error|EEH|DPC'")},
			{Text: "It overheated and shut down.", Test: finding.Run("Look for a temperature warning before the loss, then power-cycle.", "sudo ibdoctor explain")},
		},
	}),
	eachAdapter(func(p *pass, a host.Adapter) {
		if config, _ := a.Function.PCIe().Config.Get(); config.Gone {
			p.report(p.rule.On(a.Subject()).Saw("its configuration space reads as all ones"))
		}
	}),
}

var readTimedOut = rule{
	finding.Register(finding.Kind{
		ID: "read-timed-out", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.BusLayer,
		HiddenBy: []*finding.Kind{cardUnreachable.Kind},
		Title:    "reading the adapter's state did not finish in time",
		Why:      "Most files under /sys/class/infiniband are answered by the card's firmware. While they block, so does every program that opens the card.",
		Causes: []finding.Cause{
			{Text: "The firmware has hung.", Test: finding.Run("Look for command timeouts; if there are any, power-cycle the host.", "sudo ibdoctor explain")},
			{Text: "The host is too busy to answer.", Test: finding.Run("Allow more time.", "ibdoctor status --deadline 60s")},
		},
	}),
	func(p *pass) {
		first := len(p.Findings)
		eachAdapter(func(p *pass, a host.Adapter) {
			if what := stuckRead(a); what != "" {
				p.report(p.rule.On(a.Subject()).Saw("a read of its %s in /sys was still blocked at the deadline", what))
			}
		})(p)
		if p.facts.FunctionCount.Lacks(fact.TimedOut) || p.facts.DeviceCount.Lacks(fact.TimedOut) {
			if len(p.Findings) == first { // else the stuck adapter is the likely cause
				p.report(p.rule.New())
			}
			p.Findings[first] = p.Findings[first].Saw("listing the PCI bus and the RDMA devices was still blocked at the deadline")
		}
	},
}

func stuckRead(a host.Adapter) string {
	switch {
	case a.Device.Ports.Lacks(fact.TimedOut):
		return "ports"
	case a.Function.PCIeInfo.Lacks(fact.TimedOut):
		return "PCIe link"
	case a.Function.Temperatures.Lacks(fact.TimedOut):
		return "temperature"
	case slices.ContainsFunc(a.Ports, func(port host.Port) bool { return port.Counters.Lacks(fact.TimedOut) }):
		return "counters"
	case slices.ContainsFunc(a.Ports, func(port host.Port) bool { return port.PKeys.Lacks(fact.TimedOut) }):
		return "partition keys"
	}
	return ""
}

var noAdapterCauses = []finding.Cause{
	{Text: "The host has none, or is a virtual machine that was given none.", Test: finding.Run("List what it has.", "lspci -nn")},
	{Text: "The card is badly seated or dead, or the BIOS has turned its slot off.", Test: finding.Do("Power off, reseat the card or try another slot.")},
}

var noAdapter = rule{
	finding.Register(finding.Kind{
		ID: "no-adapter", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckAdapters, Layer: finding.BusLayer,
		HiddenBy: []*finding.Kind{cardMissing.Kind, tooFewPorts.Kind},
		Title:    "no InfiniBand adapter was found",
		Why:      "A card would be on the PCI bus even with no driver and no firmware, so this host does not see one.",
		Causes:   noAdapterCauses,
	}),
	func(p *pass) {
		if p.hasOnlyOnBoardRDMA() {
			f := p.rule.Saw("the only RDMA device is %s, which an ordinary NIC's driver makes unasked", p.all[0].Name())
			p.report(f.ThenDo(finding.Run("If this host has no other adapter, accept that once, or set expect-link-layer = ethernet.", "sudo ibdoctor check --accept")))
			p.Fail(finding.CheckAdapters, finding.Subject{}, "there is no adapter but an on-board NIC")
		}
		if len(p.all) > 0 || len(p.Findings) > 0 {
			return
		}
		if functions, ok := p.facts.FunctionCount.Get(); ok {
			p.report(p.rule.Saw("none of the %d PCI functions is an adapter, and there is no RDMA device", functions))
			p.Fail(finding.CheckPorts, finding.Subject{}, "there is no adapter")
		} else {
			p.Fail(finding.CheckAdapters, finding.Subject{}, "no RDMA device was seen, nor the PCI bus ("+p.facts.FunctionCount.Gap().String()+")")
		}
	},
}

// hasOnlyOnBoardRDMA is false once the site has said that this is all the host has.
func (p *pass) hasOnlyOnBoardRDMA() bool {
	accepted := !p.History.Accepted.IsZero() || p.RootHistory != nil && !p.RootHistory.Accepted.IsZero()
	said := accepted || p.Policy.LinkLayer == ib.Ethernet || p.Policy.Ports > 0
	return len(p.all) > 0 && !said && !slices.ContainsFunc(p.all, func(a host.Adapter) bool { return !a.OnBoardRDMA() })
}

var flashRecovery = rule{
	finding.Register(finding.Kind{
		ID: "flash-recovery", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckAdapters, Layer: finding.BusLayer,
		Title: "the card is in flash recovery mode",
		Why:   "It has booted no firmware, so no driver can use it.",
		Causes: []finding.Cause{
			{
				Text: "The flash holds no bootable image, as after an interrupted burn.",
				Test: finding.Run("Burn the image for the part number on the card's label, then power-cycle. "+
					"The card is out of use already, so this interrupts nothing, but in this mode nothing checks the PSID for you. "+
					"If the device data is damaged too, the burn stops, and --ignore_dev_data then loses the card's GUIDs.",
					"sudo mstflint -d PCI_ADDRESS -i IMAGE --nofs burn"),
			},
			{Text: "The card's recovery jumper is set.", Test: finding.Do("Remove it, then power-cycle.")},
		},
	}),
	eachAdapter(func(p *pass, a host.Adapter) {
		if chip, _ := a.Chip(); chip.Recovery {
			p.report(p.rule.On(a.Subject()).Saw("it is on the PCI bus under the recovery id of %s", chip.Name))
		}
	}),
}
