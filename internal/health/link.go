package health

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var linkRules = []rule{wrongProtocol, linkDown, linkUnstable, bondMemberDown, portUnused}

var (
	noCable = finding.Cause{
		Text: "The cable is out, or the far end is off or has its port disabled.",
		Test: finding.Do("Reseat both ends, and check that the switch or the other host is up with its driver loaded."),
	}
	otherProtocol = finding.Cause{
		Text: "The far end speaks Ethernet.",
		Test: finding.Do("Check the far end's link layer: both must be InfiniBand."),
	}
	badCable = finding.Cause{
		Text: "The cable is broken, or is not supported at one end.",
		Test: finding.Do("Swap it for one that works elsewhere."),
	}
	switchedOff = finding.Cause{
		Text: "Someone disabled the port.",
		Test: finding.Run("Enable it.", "sudo ibportstate -C DEVICE_NAME -P PORT_NUMBER -D 0 PORT_NUMBER enable"),
	}
)

var linkDown = rule{
	finding.Finding{
		ID: "link-down", Severity: finding.Critical, Affects: finding.Host,
		Title: "the link is down",
		Why:   "No InfiniBand port of this host has a link, so it is cut off from the fabric. The fault is physical: a link needs no subnet manager to come up.",
	}.WithCauses(noCable, otherProtocol, badCable),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		// A down port is a fault only with evidence that it should be up.
		if !port.Down() || !port.InfiniBand() ||
			p.anyPort(func(other host.Port) bool { return other.InfiniBand() && !other.Down() }) {
			return
		}
		f := p.rule.Finding
		switch port.PhysicalState.Or(0) {
		case ib.Disabled:
			f = f.WithCauses(switchedOff, noCable, badCable).Saw("physical state Disabled: the port is not even looking for a peer")
		case ib.Polling:
			f = f.Saw("physical state Polling: the port is calling, and nothing answers")
		case ib.Training, ib.LinkErrorRecovery:
			f = f.WithCauses(badCable, otherProtocol).Saw("physical state %s: the port hears a peer, but cannot hold a link", port.PhysicalState.Or(0))
		case ib.LinkUp:
			f = f.WithCauses(badCable).Saw("state Down, but physical state LinkUp: the link went down between the two reads, or is flapping")
		default:
			f = f.Saw("state Down, physical state %s", shown(port.PhysicalState))
		}
		p.report(aboutPort(f, a, port))
	}),
}

var linkUnstable = rule{
	finding.Finding{
		ID: "link-unstable", Severity: finding.Warning, Affects: finding.Host,
		Title: "the port hears a peer, but cannot hold a link",
		Why:   "A cable is in and its far end is on, so the port is meant to be up. For a few seconds after plugging in, this is normal.",
	}.WithCauses(badCable, otherProtocol),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if isTraining(port) {
			p.report(aboutPort(p.rule.Finding, a, port).Saw("state Down, physical state %s", shown(port.PhysicalState)))
		}
	}),
}

func isTraining(port host.Port) bool {
	return port.Down() && port.InfiniBand() && (fact.Is(port.PhysicalState, ib.Training) || fact.Is(port.PhysicalState, ib.LinkErrorRecovery))
}

var wrongProtocol = rule{
	finding.Finding{
		ID: "port-protocol", Severity: finding.Warning, Affects: finding.Host,
		Title: "the port runs Ethernet, and may be meant for InfiniBand",
		Why:   "These cards speak either protocol, and a port set to Ethernet makes no link with an InfiniBand switch.",
		Fix: []finding.Step{
			finding.Run("If the far end is InfiniBand, change the port's type and reboot.", "sudo mstconfig -d PCI_ADDRESS set LINK_TYPE_PCONNECTOR=1"),
		},
	},
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		chip, known := a.Chip()
		if !fact.Is(port.LinkLayer, ib.Ethernet) || !known || chip.EthernetOnly || a.Virtual() {
			return
		}
		f := p.rule.Finding
		connector := strconv.Itoa(int(port.Number))
		if chip.Driver == "mlx4_core" { // which mstconfig no longer knows
			f.Fix = []finding.Step{finding.Run("If the far end is InfiniBand, change the port's type until the next boot.",
				"echo ib | sudo tee /sys/bus/pci/devices/PCI_ADDRESS/mlx4_portCONNECTOR")}
		} else if strings.HasSuffix(string(a.Function.Address), ".1") { // each function has one port, and calls it 1
			connector = "2"
		}
		f = aboutPort(f.Fill("CONNECTOR", connector), a, port)
		switch {
		case fact.Is(port.Setting, "ib"), fact.Is(port.Setting, "auto (ib)"):
			p.report(f.Saw("the driver's setting for it is %q, but its link layer is Ethernet", port.Setting.Or("")))
		case port.Down() && !p.anyPort(func(other host.Port) bool { return !other.Down() }):
			f.Severity = finding.Note // it may just as well be a spare Ethernet card
			p.report(f.Saw("no port of this host has a link"))
		}
	}),
}

var bondMemberDown = rule{
	finding.Finding{
		ID: "bond-member-down", Severity: finding.Warning, Affects: finding.Host,
		Title: "a member of the bond is down",
		Why:   "The bond's RDMA device stays Active on the other member, with less bandwidth and no redundancy.",
		Fix:   []finding.Step{finding.Do("Check that member's cable and its switch port.")},
	},
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		bond, _ := port.Interface.Get()
		for _, member := range bond.Members {
			if port.Active() && (member.State == "down" || member.State == "lowerlayerdown") {
				p.report(aboutPort(p.rule.Finding, a, port).Saw("%s, a member of %s, is down", member.Name, bond.Name))
			}
		}
	}),
}

var portUnused = rule{
	finding.Finding{
		ID: "port-unused", Severity: finding.Note, Affects: finding.Host,
		Title: "the port is down, and is taken to be unused",
		Why:   "Many hosts cable only some of their ports, and nothing shows that this one should be up.",
		Fix:   []finding.Step{finding.Do("If it should be, check the cable and the far end.")},
	},
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.Down() && !isTraining(port) {
			p.report(aboutPort(p.rule.Finding, a, port))
		}
	}),
}

func shown[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return "unknown"
}
