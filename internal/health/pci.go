package health

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var pciRules = []rule{readTimedOut, noAdapter, flashRecovery, pcieBottleneck}

var readTimedOut = rule{
	finding.Finding{
		ID: "read-timed-out", Severity: finding.Critical, Affects: finding.Host,
		Title: "reading the adapter's state did not finish in time",
		Why:   "Most files under /sys/class/infiniband are answered by the card's firmware. While they block, so does every program that opens the card.",
	}.WithCauses(
		finding.Cause{Text: "The firmware has hung.", Test: finding.Run("Look for command timeouts; if there are any, power-cycle the host.", "sudo ibdoctor explain")},
		finding.Cause{Text: "The host is too busy to answer.", Test: finding.Run("Allow more time.", "ibdoctor status --deadline 60s")},
	),
	func(p *pass) {
		if p.facts.BusSize.Lacks(fact.TimedOut) || p.facts.ClassSize.Lacks(fact.TimedOut) {
			p.report(p.rule.Saw("listing the PCI bus and the RDMA devices was still blocked at the deadline"))
		}
		for _, a := range p.chosen {
			if a.Device.Ports.Lacks(fact.TimedOut) || a.Function.Link.Lacks(fact.TimedOut) {
				p.report(about(p.rule.Finding, a).Saw("a read of its files in /sys was still blocked at the deadline"))
			}
		}
	},
}

var noAdapter = rule{
	finding.Finding{
		ID: "no-adapter", Severity: finding.Note, Affects: finding.Host,
		Title: "no InfiniBand adapter was found",
		Why:   "A card would be on the PCI bus even with no driver and no firmware, so this host does not see one.",
	}.WithCauses(
		finding.Cause{Text: "The host has none, or is a virtual machine that was given none.", Test: finding.Run("List what it has.", "lspci -nn")},
		finding.Cause{Text: "The card is badly seated or dead, or the BIOS has turned its slot off.", Test: finding.Do("Power off, reseat the card or try another slot.")},
	),
	func(p *pass) {
		if len(p.all) > 0 || len(p.Findings) > 0 {
			return
		}
		p.Unanswered = true
		if functions, ok := p.facts.BusSize.Get(); ok {
			p.report(p.rule.Saw("none of the %d PCI functions is an adapter, and there is no RDMA device", functions))
		} else {
			p.Skip(checkAdapters, "", "there is no RDMA device, and the PCI bus could not be listed: "+p.facts.BusSize.Gap().String())
		}
	},
}

var flashRecovery = rule{
	finding.Finding{
		ID: "flash-recovery", Severity: finding.Critical, Affects: finding.Host,
		Title: "the card is in flash recovery mode",
		Why:   "It has booted no firmware, so no driver can use it.",
	}.WithCauses(
		finding.Cause{
			Text: "The flash holds no bootable image, as after an interrupted burn.",
			Test: finding.Run("Burn the image for the part number on the card's label, then power-cycle. In this mode nothing checks the PSID for you.",
				"sudo mstflint -d PCI_ADDRESS -i IMAGE --nofs burn"),
		},
		finding.Cause{Text: "The card's recovery jumper is set.", Test: finding.Do("Remove it, then power-cycle.")},
	),
	eachAdapter(func(p *pass, a host.Adapter) {
		if chip, _ := a.Chip(); chip.Recovery {
			p.report(about(p.rule.Finding, a).Saw("its PCI device id is 0x%04x, the recovery id of %s", a.Function.DeviceID.Or(0), chip.Name))
		}
	}),
}

var pcieBottleneck = rule{
	finding.Finding{
		ID: "pcie-bottleneck", Severity: finding.Note, Affects: finding.Host,
		Title: "the PCIe link is too slow for the port's full rate",
		Why:   "Everything works, but no faster than the PCIe link allows.",
		Fix:   []finding.Step{finding.Run("If LnkSta is below LnkCap, reseat the card or move it to a wider or faster slot.", "sudo lspci -vv -s PCI_ADDRESS")},
	},
	eachAdapter(func(p *pass, a host.Adapter) {
		link, ok := a.Function.Link.Get()
		if !ok || a.Virtual() {
			return
		}
		for _, port := range a.Ports {
			if rate, ok := port.Rate.Get(); ok && port.Active() && link.DataGbps() < rate.DataGbps() {
				p.report(about(p.rule.Finding, a).Saw("%s carries %.0f Gb/s, and port %d runs at %s", link, link.DataGbps(), port.Number, rate))
				return
			}
		}
	}),
}
