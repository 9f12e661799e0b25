package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
)

var linkRules = []rule{virtualPortDown, linkDown, linkUnstable, cabledPortDown, railDown, portUnused}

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
		Test: finding.Run("Enable it, which interrupts nothing. The tools of rdma-core 56 to 60 refuse a port that is Down; a reboot then enables it.",
			"sudo ibportstate -C DEVICE_NAME -P PORT_NUMBER -D 0 PORT_NUMBER enable"),
	}
	interfaceDown = finding.Cause{
		Text: "Its network interface is not set up. A RoCE port is Active only while that is.",
		Test: finding.Run("See whether it is UP. If not, add it to the host's network configuration.", "ip link show"),
	}
	noVirtualisation = finding.Cause{
		Text: "It is the second function of a Socket Direct or multi-host card, and virtualisation is off in the SM.",
		Test: finding.Do("Look for virt_enabled in the master SM's configuration."),
	}
	flapping = finding.Cause{
		Text: "The link is flapping, or has only just come up.",
		Test: finding.Run("Look again, and at link_downed.", "ibdoctor counters DEVICE_NAME"),
	}
)

var ifUnused = finding.Run("If the port is not meant to be up, accept that once, or set expect-ports.", "sudo ibdoctor check --accept")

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
		f, expected := p.weighDownPort(a, port)
		if !expected {
			return
		}
		switch physical := port.PhysicalState.Or(0); {
		case !port.InfiniBand():
			f = f.WithCauses(interfaceDown, noCable, badCable).Saw("state Down, physical state %s", shown(port.PhysicalState))
		case physical == ib.Disabled:
			f = f.WithCauses(switchedOff, noCable, badCable).Saw("physical state Disabled: the port does not look for a link partner")
		case physical == ib.Polling:
			f = f.Saw("no link partner detected (Polling)")
		case isTraining(port):
			f = f.WithCauses(badCable, otherProtocol).Saw("physical state %s: the port detects a peer, but link training fails", physical)
		case physical == ib.LinkUp:
			f = f.WithCauses(noVirtualisation, flapping).Saw("state Down, but physical state LinkUp")
		default:
			f = f.Saw("state Down, physical state %s", shown(port.PhysicalState))
		}
		if f.Severity == finding.Warning && p.anyPort(host.Port.Active) && p.wholeHost() {
			f = f.ThenDo(ifUnused)
		}
		p.reportAfterBoot(aboutPort(f, a, port))
	}),
}

// weighDownPort reports whether a port is down with no other to do its work, and how bad that is.
func (p *pass) weighDownPort(a host.Adapter, port host.Port) (f finding.Finding, expected bool) {
	f = p.rule.New()
	layer := p.Policy.LinkLayer
	certain := p.wasActive(a, port) || p.isStillDrainedFor(p.rule.ID, port) || layer != "" && fact.Is(port.LinkLayer, layer)
	hasInfiniBand := layer != ib.Ethernet && p.anyPort(host.Port.InfiniBand)
	switch {
	case !port.Down():
		return f, false
	case port.InfiniBand() && hasInfiniBand && !p.anyPort(hasFabric):
		if certain || !p.mayRunRoCE() {
			return f, true
		}
		f.Why = "No InfiniBand port of this host has a link. Its RoCE ports are Active, so this one may be a spare."
		expected = !p.isUnused(a, port)
	case !p.anyPort(mayHaveLink):
		f.Why = "No RDMA port of this host has a link."
		expected = !hasInfiniBand && !port.InfiniBand() || !p.anyPort(host.Port.Ethernet)
	case !slices.ContainsFunc(p.chosen, func(a host.Adapter) bool {
		return a.Role == host.DataRole && slices.ContainsFunc(a.Ports, mayHaveLink)
	}):
		f.Why = "The port that was named has no link. Other ports of this host have one."
		expected, certain = true, p.wasActive(a, port)
	}
	if !certain {
		f.Severity = finding.Warning
	}
	return f, expected
}

// mayRunRoCE reports whether the host has at least as many Active RoCE ports as InfiniBand cards.
func (p *pass) mayRunRoCE() bool {
	roce, cards := 0, map[string]bool{}
	for _, a := range p.all {
		for _, port := range a.Ports {
			switch {
			case a.Role != host.DataRole, a.ManagementNIC, a.Software(), a.OnBoardRDMA():
			case port.InfiniBand():
				cards[a.Card()] = true
			case port.Active():
				roce++
			}
		}
	}
	return roce > 0 && roce >= len(cards)
}

// isUnused reports whether the site has said that a port which is down may stay so.
func (p *pass) isUnused(a host.Adapter, port host.Port) bool {
	if p.counts(a, port) && p.Policy.Ports > 0 || !p.counts(a, port) && p.Policy.LinkLayer != "" {
		return true
	}
	return p.wasAcceptedDown(a, port)
}

func (p *pass) wasAcceptedDown(a host.Adapter, port host.Port) bool {
	return p.remembers(a, func(card *history.Card) bool { return card.IsUnused(port.Number) })
}

func mayHaveLink(port host.Port) bool { return !port.Down() }

var linkUnstable = rule{
	finding.Register(finding.Kind{
		ID: "link-unstable", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{linkDown.Kind, portLost.Kind},
		Title:    "the port detects a peer, but link training fails",
		Why:      "A cable is in and its far end is on, so the port is meant to be up. For a few seconds after plugging in, this is normal.",
		Causes:   []finding.Cause{badCable, otherProtocol},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if isTraining(port) {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("state Down, physical state %s", shown(port.PhysicalState)))
		} else if isRecovering(port) {
			f := p.rule.On(a.PortSubject(port)).WithCauses(BadContact, flapping)
			f.Title, f.Why = "the link is recovering from errors", "The port is still configured, but nothing passes until the link has trained again."
			p.reportAfterBoot(f.Saw("state %s, physical state %s", shown(port.State), shown(port.PhysicalState)))
		}
	}),
}

func isRecovering(port host.Port) bool {
	linkLost := slices.Contains([]ib.PhysicalState{ib.Polling, ib.Disabled, ib.LinkErrorRecovery}, port.PhysicalState.Or(0))
	return port.InfiniBand() && port.Active() && (linkLost || fact.Is(port.State, ib.ActiveDefer))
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
		if a.IsVF() && port.InfiniBand() && port.Down() && fact.Is(port.PhysicalState, ib.LinkUp) && !p.anyPort(hasFabric) && !p.mayRunRoCE() {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("state Down, physical state LinkUp"))
		}
	}),
}

var cabledPortDown = rule{
	finding.Register(finding.Kind{
		ID: "cabled-port-down", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{linkDown.Kind, virtualPortDown.Kind, portLost.Kind},
		Title:    "the port is Down, though its physical link is up",
		Why:      "It has a cable with a live far end, so it is not unused.",
		Causes:   []finding.Cause{noVirtualisation, flapping},
		Fix:      []finding.Step{ifUnused},
	}),
	eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.Down() && fact.Is(port.PhysicalState, ib.LinkUp) && !p.wasAcceptedDown(a, port) {
			p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("state Down, physical state LinkUp"))
		}
	}),
}

func hasFabric(port host.Port) bool { return port.InfiniBand() && !port.Down() }

var portUnused = rule{
	finding.Register(finding.Kind{
		ID: "port-unused", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.LinkLayer,
		HiddenBy: []*finding.Kind{linkDown.Kind, bondDown.Kind, virtualPortDown.Kind, portLost.Kind, tooFewPorts.Kind, cabledPortDown.Kind, railDown.Kind},
		Title:    "the port is down, and is taken to be unused",
		Why:      "Many hosts cable only some of their ports, and nothing shows that this one should be up.",
		Fix:      []finding.Step{finding.Do("If it should be, check the cable and the far end.")},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		switch {
		case !port.Down(), isTraining(port), p.pending[port.Name]:
		case p.Booting: // the host is ok whether or not the port comes up
			p.Skip(finding.CheckPorts, a.PortSubject(port), "it may still be coming up")
		default:
			p.report(p.rule.On(a.PortSubject(port)))
		}
	}),
}

func shown[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return "unknown"
}

// requireActivePort keeps a host with no Active port from being ok, whatever the rules have made of its ports.
func (p *pass) requireActivePort() {
	var anyActive bool
	for _, a := range p.chosen {
		named := len(p.chosen) == 1 && len(p.all) > 1 // a VF that was asked for by name
		if (a.Role == host.DataRole || named) && slices.ContainsFunc(a.Ports, host.Port.Active) {
			anyActive = true
			p.Complete(finding.CheckPorts)
		}
	}
	explained := slices.ContainsFunc(p.Findings, finding.Finding.Alarms) || slices.ContainsFunc(p.NotChecked, func(open finding.NotChecked) bool {
		return open.Essential || open.ID == finding.CheckPorts && !slices.Contains(p.Completed, finding.CheckPorts)
	})
	if !anyActive && !explained {
		p.Fail(finding.CheckPorts, finding.Subject{}, "no port that carries this host's traffic is Active")
	}
}
