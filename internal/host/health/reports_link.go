package health

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

func (r *reportPass) judgeLinks() {
	anyUp := slices.ContainsFunc(r.facts.Reports.Links, func(l host.LinkReport) bool { return l.Physical.Up() })
	first := slices.IndexFunc(r.Findings, func(f finding.Finding) bool { return f.ID == linkDown.ID })
	var explained []finding.Finding
	for _, l := range r.facts.Reports.Links {
		r.requireRead(finding.CheckPorts, l.Target, l.Unread)
		if p := l.Physical; p.Up() && p.FEC != "" && p.FEC != link.NoFEC && p.BER.Raw == nil && l.Unread.Reason == "" {
			r.Skip(finding.CheckBER, r.subjectOf(l.Target), "the link has FEC, and the text does not show its BER", finding.Do("Give mlxlink -c."))
		}
		for _, f := range linkFindings(l, anyUp) {
			f = r.about(l.Target, f)
			if f.ID == linkDown.ID && r.isOtherNIC(l) {
				f.Severity = finding.Note
				f = f.Saw("this is an Ethernet interface, and all RDMA ports in the text are InfiniBand")
			}
			// Under another name, such as an mst device's, this may be a port that is already reported, and here is the reason.
			if f.ID == linkDown.ID && f.Alarms() && first >= 0 && !f.Subject.OnHost() && l.Target.LID == 0 && r.wholeHost() {
				f.Severity = r.Findings[first].Severity
				explained = append(explained, f)
			} else {
				r.add(f)
			}
		}
	}
	if explained != nil {
		r.Findings = slices.Insert(r.Findings, first, explained...)
		r.indexFindings()
	}
}

// isOtherNIC reports whether ethtool was run on an Ethernet interface of a host whose RDMA ports are all InfiniBand.
func (r *reportPass) isOtherNIC(l host.LinkReport) bool {
	byInterface := l.Physical.Layer == ib.Ethernet && strings.HasPrefix(l.Target.Device, "e")
	return byInterface && r.some.active && !r.anyPort(func(port host.Port) bool { return !port.InfiniBand() })
}

func linkFindings(l host.LinkReport, anyUp bool) (found []finding.Finding) {
	p := l.Physical
	add := func(f finding.Finding, applies bool) {
		if applies {
			found = append(found, f)
		}
	}
	down := p.Down() || l.State == ib.Down
	switch {
	case down && anyUp && p.Status.NoCable():
		add(portUnused.Saw("%s", p.Status), true)
	case down:
		add(downFinding(l), true)
	case l.State == ib.Initializing || l.State == ib.Armed:
		add(sm.Missing.Saw("LinkState is %s", l.State), true)
	case p.Loopback:
		f := linkUnstable.Saw("mlxlink shows a loopback mode").WithCauses(finding.Cause{
			Text: "It was left in loopback after a test.",
			Test: finding.Do("Turn that off with mlxlink --loopback NO, which retrains the link."),
		})
		f.Title, f.Why = "the port is in loopback mode", "It receives its own signal, so nothing reaches the link partner."
		add(f, true)
	}
	add(p.JudgeModule())
	add(p.JudgeBER())
	if !down {
		add(rateFinding(l))
		add(p.ExplainComplaint(linkUnstable.New()))
	}
	add(pcieFinding(l))
	return found
}

// downFinding is only a warning, since the text does not show that any job needs this port.
func downFinding(l host.LinkReport) finding.Finding {
	p, f := l.Physical, linkDown.New()
	f.Severity, f.Why = finding.Warning, "The port carries no traffic. The fault is physical: a link comes up without an SM or an IP address."
	switch {
	case p.Up():
		f = cabledPortDown.Saw("LinkState is Down, but PhysLinkState is LinkUp")
		return f.WithCauses(noVirtualisation, flapping)
	case p.Layer == ib.InfiniBand && strings.HasPrefix(l.Target.Device, "ib") && l.State == 0 && p.Status.Message == "":
		f.Title, f.Why = "the IPoIB interface has no carrier", "It gets one only when its port is Active and it has joined the broadcast group."
		return f.WithCauses(noCable, sm.NeverStarted, finding.Cause{
			Text: "The interface is administratively down.", Test: interfaceDown.Test,
		}).Saw("ethtool detects no link")
	case p.Layer == ib.Ethernet && p.State == ib.Disabled:
		f = f.WithCauses(interfaceDown, noCable, badCable)
	case p.State == ib.Disabled:
		f = f.WithCauses(portDisabled, noCable, badCable)
	case p.Layer == ib.Ethernet:
		f = f.WithCauses(noCable, interfaceDown, link.OtherSpeed, badCable)
	case p.State == ib.Training || p.State == ib.LinkErrorRecovery:
		f = f.WithCauses(badCable, otherProtocol)
	}
	switch {
	case p.State == ib.Polling:
		f = f.Saw("the port has found no link partner")
	case p.State != 0:
		f = f.Saw("its physical state is %s", p.State)
	case l.State == ib.Down:
		f = f.Saw("LinkState is Down")
	}
	return p.ExplainDown(f)
}

// halfRateHints says that nothing rules out a split cable, or an HDR100 or NDR200 HCA.
type halfRateHints struct{ link.Training }

func (halfRateHints) MayUseTwoLanes() bool { return true }

func (h halfRateHints) MayUseSlowerLanes() bool {
	return h.Rate.Lanes == h.Enabled.Lanes && h.IsHalfOf(h.Enabled)
}

func rateFinding(l host.LinkReport) (finding.Finding, bool) {
	p := l.Physical
	if both := link.TrainingOf(p.Rate, l.Supported, l.Enabled); both.Compared && p.Rate.Speed != "" {
		class := both.Classify(halfRateHints{both})
		if class == link.Degraded {
			return both.AsDegraded(linkDegraded.New()), true
		}
		return linkLimited.Saw("%s", both), class == link.Limited
	}
	for _, speed := range l.Enabled[0].Speeds {
		rate, _ := ib.RateOf(4, speed)
		p.Enabled = append(slices.Clip(p.Enabled), rate)
	}
	if f, slow := p.JudgeRate(linkDegraded, linkLimited); slow {
		return f, true
	}
	best, known := l.Supported[0].Best(l.Supported[0])
	f := linkLimited.Saw("it runs at %s and the port supports %s, which is not enabled", p.Rate, best.Speed)
	return f, known && len(l.Enabled[0].Speeds) > 0 && p.Rate.Speed.Below(best.Speed)
}

func pcieFinding(l host.LinkReport) (finding.Finding, bool) {
	f, active, enabled := pcieDegraded.New(), l.PCIe, l.PCIeEnabled
	f.Title = belowOwnLimitTitle
	if active.GTs < enabled.GTs {
		f = f.Saw("it runs at %g GT/s instead of %g", active.GTs, enabled.GTs)
	}
	if active.Width < enabled.Width {
		f = f.Saw("it has %d lanes instead of %d", active.Width, enabled.Width)
	}
	return f, len(f.Seen) > 0
}
