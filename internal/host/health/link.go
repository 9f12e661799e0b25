package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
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
	f = f.WithCauses(p.downCauses(a, port)...)
	switch physical := port.PhysicalState.Or(0); {
	case !port.InfiniBand():
		f = f.Saw("%s", states(port))
	case physical == ib.Disabled:
		f = f.Saw("physical state Disabled: the port does not look for a link partner")
	case physical == ib.Polling:
		f = f.Saw("no link partner detected (Polling)")
	case isTraining(port):
		f = f.Saw("physical state %s: the port detects a peer, but link training fails", physical)
	case physical == ib.LinkUp:
		f = f.Saw("state Down, but physical state LinkUp")
	default:
		f = f.Saw("%s", states(port))
	}
	f = explainDown(p.withDownEvidence(f, a, port), port)
	if f.Severity == finding.Warning && p.some.active && p.wholeHost() && !p.facts.Pasted {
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
	hasInfiniBand := layer != ib.Ethernet && p.some.infiniBand
	switch {
	case port.InfiniBand() && hasInfiniBand && !p.some.infiniBandLink:
		if certain || !p.some.mayRunRoCE {
			return p.withinText(f, port), true
		}
		f.Why = "No InfiniBand port " + p.scope() + " has a link. Its RoCE ports are Active, so this one may be a spare."
		isFault = !p.isUnused(a, port)
	case !p.some.mayHaveLink:
		f.Why = "No RDMA port " + p.scope() + " has a link."
		isFault = !hasInfiniBand && !port.InfiniBand() || !p.some.ethernet
	case !p.some.judgedMayHaveLink:
		f.Why = "The named port has no link. Other ports of this host have one."
		isFault, certain = true, p.wasActive(a, port)
	case p.facts.Pasted && (port.SeenActive || port.InfiniBand() && port.LID.Or(0).Assigned()):
		f.Why = "The port has been in use, so it is not a spare."
		isFault = true
	}
	if !certain {
		f.Severity = finding.Warning
	}
	return f, isFault
}

// scope words the ports that the facts show.
func (p *pass) scope() string {
	if p.facts.Pasted {
		return "in the text"
	}
	return "of this host"
}

// withinText keeps a finding about all of a host's ports to those that pasted text shows.
func (p *pass) withinText(f finding.Finding, port host.Port) finding.Finding {
	if p.facts.Pasted {
		f.Why = "No InfiniBand port in the text has a link. The fault is physical: a link comes up without an SM."
	}
	if p.facts.Pasted && isDownWithLinkUp(port) {
		f.Title, f.Why = cabledPortDownTitle, "No InfiniBand port in the text is up, although this one has a cable and a link partner."
	}
	if p.facts.Excerpt || port.SeenActive {
		f.Severity = finding.Warning
	}
	return f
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

func mayHaveLink(port host.Port) bool { return !port.Down() && !port.StateNotShown }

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

const cabledPortDownTitle = "the port is Down, but its physical link is up"

var cabledPortDown = linkRules.Add(40, finding.Kind{
	ID: "cabled-port-down", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, virtualPortDown, vfNotActive, portLost},
	Title:    cabledPortDownTitle,
	Why:      "It has a cable and a link partner, so it is not unused.",
	Causes:   []finding.Cause{noVirtualisation, flapping},
	Fix:      []finding.Step{ifUnused},
}, eachInfiniBandPort(func(p *pass, a host.Adapter, port host.Port) {
	if isDownWithLinkUp(port) && !p.wasAcceptedDown(a, port) {
		p.reportAfterBoot(p.rule.On(a.PortSubject(port)).WithCauses(p.downCauses(a, port)...).ThenDo(ifUnused).Saw("%s", states(port)))
	}
}))

func isDownWithLinkUp(port host.Port) bool {
	return port.InfiniBand() && port.Down() && fact.Is(port.PhysicalState, ib.LinkUp)
}

func hasInfiniBandLink(port host.Port) bool { return port.InfiniBand() && mayHaveLink(port) }

var portUnused = linkRules.Add(60, finding.Kind{
	ID: "port-unused", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{linkDown, bondDown, virtualPortDown, vfNotActive, portLost, tooFewPorts, cabledPortDown, railDown},
	Title:    "the port is down, and is assumed to be unused",
	Why:      "Many hosts cable only some of their ports, and nothing shows that this one should be up.",
	Fix:      []finding.Step{finding.Do("If it should be up, check the cable and the link partner.")},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	switch {
	case !port.Down(), isTraining(port), p.pending[port.Name]:
	case p.Booting: // the host is ok whether or not the port comes up
		p.Skip(finding.CheckPorts, a.PortSubject(port), "it may still be coming up")
	default:
		f := p.rule.On(a.PortSubject(port))
		f.Seen = explainDown(f, port).Seen
		p.report(f)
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
	switch {
	case explained, slices.ContainsFunc(p.Findings, finding.Finding.Alarms):
	case p.facts.Pasted && !slices.ContainsFunc(p.all, showsState):
		p.notInText(finding.Subject{}, "the text does not show the state of any port")
	default:
		p.Fail(finding.CheckPorts, finding.Subject{}, "no port that carries this host's traffic is Active")
	}
}

func showsState(a host.Adapter) bool {
	return slices.ContainsFunc(a.Ports, func(port host.Port) bool { return !port.StateNotShown })
}
