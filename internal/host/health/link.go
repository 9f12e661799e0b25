package health

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
)

var (
	noCable = finding.Cause{
		Text: "The cable is unplugged, or the link partner is off or has its port disabled.",
		Test: finding.Do("Reseat both ends, and check that the switch or the other host is up with its driver loaded."),
	}
	otherProtocol = finding.Cause{
		Text: "The link partner is set to Ethernet.",
		Test: finding.Do("Check the link partner's link layer: both ends must be InfiniBand."),
	}
	badCable = finding.Cause{
		Text: "The cable is broken, or is not supported at one end.",
		Test: finding.Do("Swap it for one that works elsewhere."),
	}
	portDisabled = finding.Cause{
		Text: "Someone disabled the port.",
		Test: finding.Run("Enable it, which interrupts nothing. ibportstate from rdma-core 56 to 60 refuses a port that is Down; reboot in that case.",
			"sudo ibportstate -C DEVICE_NAME -P PORT_NUMBER -D 0 PORT_NUMBER enable"),
	}
	interfaceDown = finding.Cause{
		Text: "Its network interface is down. A RoCE port is Active only while its interface is up.",
		Test: finding.Run("See whether it is UP. If not, add it to the host's network configuration.", "ip link show"),
	}
	noVirtualisation = finding.Cause{
		Text: "It is the second function of a Socket Direct or multi-host adapter, and virtualisation is off in the SM.",
		Test: finding.Do("Look for virt_enabled in the master SM's configuration."),
	}
	flapping = finding.Cause{
		Text: "The link is flapping, or has only just come up.",
		Test: finding.Run("Check again, and look at link_downed.", "ibdoctor counters DEVICE_NAME"),
	}
)

var ifUnused = acceptStep("If the port is unused, accept that once, or set expect-ports.")

var linkDown = linkRules.Add(20, finding.Kind{
	ID: "link-down", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{bondDown, virtualPortDown},
	Title:    "the link is down",
	Why:      "No InfiniBand port of this host has a link, so it is cut off from the fabric. The fault is physical: a link comes up without an SM.",
	Causes:   []finding.Cause{noCable, otherProtocol, badCable},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	f, isFault := p.judgeDownPort(a, port)
	if !isFault {
		return
	}
	switch physical := port.PhysicalState.Or(0); {
	case !port.InfiniBand():
		f = f.WithCauses(interfaceDown, noCable, badCable).Saw("%s", states(port))
	case physical == ib.Disabled:
		f = f.WithCauses(portDisabled, noCable, badCable).Saw("physical state Disabled: the port does not look for a link partner")
	case physical == ib.Polling:
		f = f.Saw("no link partner detected (Polling)")
	case isTraining(port):
		f = f.WithCauses(badCable, otherProtocol).Saw("physical state %s: the port detects a peer, but link training fails", physical)
	case physical == ib.LinkUp:
		f = f.WithCauses(noVirtualisation, flapping).Saw("state Down, but physical state LinkUp")
	default:
		f = f.Saw("%s", states(port))
	}
	if f.Severity == finding.Warning && p.anyPort(host.Port.Active) && p.wholeHost() {
		f = f.ThenDo(ifUnused)
	}
	p.reportAfterBoot(f)
}))

// judgeDownPort reports whether a port is down with no other port to carry its traffic, and how severe that is.
func (p *pass) judgeDownPort(a host.Adapter, port host.Port) (f finding.Finding, isFault bool) {
	if !port.Down() {
		return f, false
	}
	f = p.rule.On(a.PortSubject(port))
	layer := p.Policy.LinkLayer
	certain := p.wasActive(a, port) || p.isStillDrainedFor(p.rule.ID, port) || layer != "" && fact.Is(port.LinkLayer, layer)
	hasInfiniBand := layer != ib.Ethernet && p.anyPort(host.Port.InfiniBand)
	switch {
	case port.InfiniBand() && hasInfiniBand && !p.anyPort(hasInfiniBandLink):
		if certain || !p.mayRunRoCE() {
			return f, true
		}
		f.Why = "No InfiniBand port of this host has a link. Its RoCE ports are Active, so this one may be a spare."
		isFault = !p.isUnused(a, port)
	case !p.anyPort(mayHaveLink):
		f.Why = "No RDMA port of this host has a link."
		isFault = !hasInfiniBand && !port.InfiniBand() || !p.anyPort(host.Port.Ethernet)
	case !slices.ContainsFunc(p.judged, func(a host.Adapter) bool { return slices.ContainsFunc(a.Ports, mayHaveLink) }):
		f.Why = "The named port has no link. Other ports of this host have one."
		isFault, certain = true, p.wasActive(a, port)
	}
	if !certain {
		f.Severity = finding.Warning
	}
	return f, isFault
}

// mayRunRoCE reports whether the host has at least as many Active RoCE ports as InfiniBand HCAs.
func (p *pass) mayRunRoCE() bool {
	roce, cards := 0, map[string]bool{}
	for a, port := range p.dataPorts {
		switch {
		case a.ManagementNIC, a.Software(), a.OnBoardRDMA():
		case port.InfiniBand():
			cards[a.Card()] = true
		case port.Active():
			roce++
		}
	}
	return roce > 0 && roce >= len(cards)
}

// isUnused reports whether the site has declared that a down port may stay down.
func (p *pass) isUnused(a host.Adapter, port host.Port) bool {
	counts := p.countsAsExpected(a, port)
	return counts && p.Policy.Ports > 0 || !counts && p.Policy.LinkLayer != "" || p.wasAcceptedDown(a, port)
}

func (p *pass) wasAcceptedDown(a host.Adapter, port host.Port) bool {
	return p.inHistory(a, func(card *history.Card) bool { return slices.Contains(card.Unused, int(port.Number)) })
}

func mayHaveLink(port host.Port) bool { return !port.Down() }

var linkUnstable = linkRules.Add(30, finding.Kind{
	ID: "link-unstable", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, portLost},
	Title:    "the port detects a peer, but link training fails",
	Why:      "A cable is plugged in and the link partner is on, so the port should be up. This is normal for a few seconds after plugging in.",
	Causes:   []finding.Cause{badCable, otherProtocol},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	if isTraining(port) {
		p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("%s", states(port)))
	} else if isRecovering(port) {
		f := p.rule.On(a.PortSubject(port)).WithCauses(link.BadContact, flapping)
		f.Title = "the link is recovering from errors"
		f.Why = "The port is still configured, but passes no packets until the link has retrained."
		p.reportAfterBoot(f.Saw("%s", states(port)))
	}
}))

func isRecovering(port host.Port) bool {
	linkLost := slices.Contains([]ib.PhysicalState{ib.Polling, ib.Disabled, ib.LinkErrorRecovery}, port.PhysicalState.Or(0))
	return port.InfiniBand() && port.Active() && (linkLost || fact.Is(port.State, ib.ActiveDefer))
}

func isTraining(port host.Port) bool {
	physical := port.PhysicalState.Or(0)
	return port.Down() && port.InfiniBand() && (physical == ib.Training || physical == ib.LinkErrorRecovery)
}

var virtualPortDown = linkRules.Add(10, finding.Kind{
	ID: "virtual-port-down", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the physical link is up, but the VF's port is down",
	Why:   "A VF's port comes up only if the hypervisor allows it and the SM supports virtualisation.",
	Causes: []finding.Cause{
		{Text: "Virtualisation is off in the SM.", Test: finding.Do("If no VF on the subnet is Active, enable it in the SM.")},
		{Text: "The hypervisor has assigned the VF no GUIDs, or holds its link down.",
			Test: finding.Run("On the hypervisor, look at its GUIDs and link state.", "ip link show")},
	},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	if a.IsVF() && isDownWithLinkUp(port) && !p.anyPort(hasInfiniBandLink) && !p.mayRunRoCE() {
		p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("%s", states(port)))
	}
}))

var cabledPortDown = linkRules.Add(40, finding.Kind{
	ID: "cabled-port-down", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, virtualPortDown, portLost},
	Title:    "the port is Down, but its physical link is up",
	Why:      "It has a cable and a link partner, so it is not unused.",
	Causes:   []finding.Cause{noVirtualisation, flapping},
	Fix:      []finding.Step{ifUnused},
}, eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
	if isDownWithLinkUp(port) && !p.wasAcceptedDown(a, port) {
		p.reportAfterBoot(p.rule.On(a.PortSubject(port)).Saw("%s", states(port)))
	}
}))

func isDownWithLinkUp(port host.Port) bool {
	return port.InfiniBand() && port.Down() && fact.Is(port.PhysicalState, ib.LinkUp)
}

func hasInfiniBandLink(port host.Port) bool { return port.InfiniBand() && !port.Down() }

var portUnused = linkRules.Add(60, finding.Kind{
	ID: "port-unused", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, bondDown, virtualPortDown, portLost, tooFewPorts, cabledPortDown, railDown},
	Title:    "the port is down, and is assumed to be unused",
	Why:      "Many hosts cable only some of their ports, and nothing shows that this one should be up.",
	Fix:      []finding.Step{finding.Do("If it should be up, check the cable and the link partner.")},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	switch {
	case !port.Down(), isTraining(port), p.pending[port.Name]:
	case p.Booting: // the host is ok whether or not the port comes up
		p.Skip(finding.CheckPorts, a.PortSubject(port), "it may still be coming up")
	default:
		p.report(p.rule.On(a.PortSubject(port)))
	}
}))

func states(port host.Port) string {
	return "state " + orUnknown(port.State) + ", physical state " + orUnknown(port.PhysicalState)
}

func orUnknown[T interface{ String() string }](f fact.Of[T]) string {
	if value, ok := f.Get(); ok {
		return value.String()
	}
	return "unknown"
}

// requireActivePort prevents the status ok for a host with no Active port, whatever the rules have reported.
func (p *pass) requireActivePort() {
	for _, a := range p.chosen {
		named := len(p.chosen) == 1 && len(p.all) > 1 // a VF that was chosen by name
		if (a.Role == host.DataRole || named) && slices.ContainsFunc(a.Ports, host.Port.Active) {
			p.Complete(finding.CheckPorts)
			return
		}
	}
	explained := slices.ContainsFunc(p.NotChecked, func(open finding.NotChecked) bool {
		return open.Essential || open.ID == finding.CheckPorts && !slices.Contains(p.Completed, finding.CheckPorts)
	})
	if !explained && !slices.ContainsFunc(p.Findings, finding.Finding.Alarms) {
		p.Fail(finding.CheckPorts, finding.Subject{}, "no port that carries this host's traffic is Active")
	}
}

// minRails is how many identical HCAs make it likely that all of them should be cabled.
const minRails = 4

var railDown = linkRules.Add(50, finding.Kind{
	ID: "rail-down", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, linkUnstable, cabledPortDown, portLost, bondDown},
	Title:    "a rail is down: one of several identical HCAs has no link",
	Why:      "Hosts with four or more identical HCAs usually cable them all. Jobs that use this rail fail, or run on fewer rails.",
	Causes:   []finding.Cause{noCable, badCable},
	Fix:      []finding.Step{ifUnused},
}, func(p *pass) {
	cards := cardsOf(p.data)
	total, linked := map[cardType]int{}, map[cardType]int{}
	for _, card := range cards {
		total[card.cardType]++
		if card.linked {
			linked[card.cardType]++
		}
	}
	reported := map[*railCard]bool{}
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		card := cards[a.Card()]
		if card == nil || card.linked || total[card.cardType] < minRails || reported[card] || p.isUnused(a, port) {
			return
		}
		// Where the history knows which port of the card was up, port-lost names that one.
		if !p.wasActive(a, port) && slices.ContainsFunc(card.functions, p.hadActivePort) {
			return
		}
		reported[card] = true
		f := p.rule.On(a.PortSubject(port)).Saw("%s", states(port))
		if port.Ethernet() {
			f = f.WithCauses(noCable, interfaceDown, badCable).ThenDo(ifUnused)
		}
		p.reportAfterBoot(f.Saw("%d of the %d identical %s HCAs have a link", linked[card.cardType], total[card.cardType], card.model))
	})(p)
})

// A cardType is what identical cards have in common. The number of ports distinguishes them in text that has no PSIDs.
type cardType struct {
	model, psid string
	layer       ib.LinkLayer
	ports       int
}

type railCard struct {
	cardType
	functions []host.Adapter
	linked    bool
}

// cardsOf joins the functions that may be rails into cards, by [host.Adapter.Card].
func cardsOf(adapters []host.Adapter) map[string]*railCard {
	cards := map[string]*railCard{}
	for _, a := range adapters {
		if a.ManagementNIC || a.Software() || a.OnBoardRDMA() || len(a.Ports) == 0 {
			continue
		}
		card := cards[a.Card()]
		if card == nil {
			chip, _ := a.Chip()
			model := cmp.Or(chip.Name, a.Device.HCAType.Or(a.Function.Driver.Or("RDMA")))
			card = &railCard{cardType: cardType{model: model, psid: a.Device.BoardID.Or(""), layer: a.Ports[0].LinkLayer.Or("")}}
			cards[a.Card()] = card
		}
		card.functions = append(card.functions, a)
		card.ports += len(a.Ports)
		card.linked = card.linked || slices.ContainsFunc(a.Ports, mayHaveLink)
	}
	return cards
}

func (p *pass) hadActivePort(a host.Adapter) bool {
	return p.inHistory(a, func(card *history.Card) bool { return len(card.Ports) > 0 })
}
