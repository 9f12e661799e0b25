package health

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var linkRules = []rule{virtualPortDown, linkDown, linkUnstable, portUnused}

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
	finding.Register(finding.Kind{
		ID: "link-down", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{bondDown.Kind, virtualPortDown.Kind},
		Title:    "the link is down",
		Why:      "No InfiniBand port of this host has a link, so it is cut off from the fabric. The fault is physical: a link needs no subnet manager to come up.",
		Causes:   []finding.Cause{noCable, otherProtocol, badCable},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		// A down port is a fault only with evidence that it should be up.
		if !port.Down() || !port.InfiniBand() || p.anyPort(hasFabric) {
			return
		}
		f := p.rule.New()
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
		p.reportAfterBoot(aboutPort(f, a, port))
	}),
}

var linkUnstable = rule{
	finding.Register(finding.Kind{
		ID: "link-unstable", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{linkDown.Kind, portLost.Kind},
		Title:    "the port hears a peer, but cannot hold a link",
		Why:      "A cable is in and its far end is on, so the port is meant to be up. For a few seconds after plugging in, this is normal.",
		Causes:   []finding.Cause{badCable, otherProtocol},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if isTraining(port) {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("state Down, physical state %s", shown(port.PhysicalState)))
		}
	}),
}

func isTraining(port host.Port) bool {
	return port.Down() && port.InfiniBand() && (fact.Is(port.PhysicalState, ib.Training) || fact.Is(port.PhysicalState, ib.LinkErrorRecovery))
}

var virtualPortDown = rule{
	finding.Register(finding.Kind{
		ID: "virtual-port-down", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		Title: "the cable is up, but the virtual function's port is down",
		Why:   "A virtual port comes up only if its host allows it and the subnet manager handles virtualisation.",
		Causes: []finding.Cause{
			{Text: "Virtualisation is off in the subnet manager.", Test: finding.Do("If no virtual function on the subnet is Active, turn it on there.")},
			{Text: "The host has given the function no GUIDs, or holds its link down.", Test: finding.Run("On the hypervisor, look at its GUIDs and link state.", "ip link show")},
		},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if a.Virtual() && port.InfiniBand() && port.Down() && fact.Is(port.PhysicalState, ib.LinkUp) && !p.anyPort(hasFabric) {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("state Down, physical state LinkUp"))
		}
	}),
}

func hasFabric(port host.Port) bool { return port.InfiniBand() && !port.Down() }

var portUnused = rule{
	finding.Register(finding.Kind{
		ID: "port-unused", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{linkDown.Kind, bondDown.Kind, virtualPortDown.Kind, portLost.Kind, tooFewPorts.Kind},
		Title:    "the port is down, and is taken to be unused",
		Why:      "Many hosts cable only some of their ports, and nothing shows that this one should be up.",
		Fix:      []finding.Step{finding.Do("If it should be, check the cable and the far end.")},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.Down() && !isTraining(port) {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)))
		}
	}),
}

func shown[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return "unknown"
}
