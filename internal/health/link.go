package health

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var linkRules = []rule{linkDown, portUnused}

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
		if !port.Down() || !port.InfiniBand() || p.spare(a) ||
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
		default:
			f = f.Saw("state Down, physical state %s", shown(port.PhysicalState))
		}
		p.report(aboutPort(f, a, port))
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
		if port.Down() && !p.spare(a) {
			p.report(aboutPort(p.rule.Finding, a, port).Saw("state Down, physical state %s", shown(port.PhysicalState)))
		}
	}),
}

// listUnreadPorts accounts for every port whose state the rules did not see.
// A copy may leave some out; a read that fails leaves the question open.
func (p *pass) listUnreadPorts() {
	var read, unread bool
	skip := func(subject string, gap fact.Gap) {
		unread = true
		p.Unanswered = p.Unanswered || gap.Reason == fact.Failed || gap.Reason == fact.Denied
		p.Skip(checkPorts, subject, gap.String())
	}
	for _, a := range p.chosen {
		switch {
		case p.alarmed[a.Name()] && len(a.Ports) == 0:
			p.Skip(checkPorts, a.Name(), "the fault above hides them, and the subnet manager too")
		case a.HasDevice() && !a.Device.Ports.Known():
			skip(a.Name(), a.Device.Ports.Gap())
		case a.HasDevice() && len(a.Ports) == 0:
			skip(a.Name(), fact.Gap{Detail: "the device lists none"})
		case !a.HasDevice() && a.Function.Driver.Lacks(fact.NotCaptured):
			skip(a.Name(), a.Function.Driver.Gap())
		case expectsDevice(a) && !p.devicesListed():
			gap := p.facts.ClassSize.Gap()
			skip(a.Name(), fact.Gap{Reason: gap.Reason, Detail: "/sys/class/infiniband: " + gap.String()})
		}
		for _, port := range a.Ports {
			switch {
			case port.Down(), port.Unconfigured(), port.Active():
				read = true
			case port.State.Known():
				skip(port.Name, fact.Gap{Reason: fact.Failed, Detail: "the state is none that a working port has: " + shown(port.State)})
			default:
				skip(port.Name, port.State.Gap())
			}
		}
	}
	if len(p.all) > 0 && !p.facts.BusSize.Known() && !p.facts.BusSize.Lacks(fact.TimedOut) {
		p.Skip(checkAdapters, "", "a card without a driver would go unseen (PCI bus: "+p.facts.BusSize.Gap().String()+")")
	}
	p.Unanswered = p.Unanswered || unread && !read
}

func shown[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return "unknown"
}
