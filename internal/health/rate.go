package health

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var rateRules = []rule{linkDegraded, linkLimited, slowerThanPeers}

var (
	badContact = finding.Cause{
		Text: "A bad contact, or a failing cable or module.",
		Test: finding.Do("Reseat both ends, and clean them if they are optical. If the rate stays, swap the cable."),
	}
	slowCable = finding.Cause{
		Text: "The cable is made for a lower rate.",
		Test: finding.Do("Read the rate on its label."),
	}
)

var linkDegraded = rule{
	finding.Finding{
		ID: "link-degraded", Severity: finding.Warning, Affects: finding.Host,
		Title: "the link is slower than both its ends can go",
		Why:   "The port is Active and nothing fails, but a parallel job runs at the pace of its slowest link.",
	}.WithCauses(badContact, slowCable),
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		f := aboutPort(p.rule.Finding, a, port)
		switch {
		case l.compared && l.below(l.allowed) && !l.maybeSplit():
			if l.rate.Lanes == l.supported.Lanes {
				f = f.WithCauses(slowCable, badContact)
			}
			p.report(f.Saw("%s", l.contrast()).Saw("the cable goes to %s", farEnd(l.neighbour)))
		case !l.compared && l.oneLane() && !a.Virtual():
			p.report(f.WithCauses(badContact).Saw("it runs at %s: on one lane, where such ports have four", l.rate))
		}
	}),
}

var linkLimited = rule{
	finding.Finding{
		ID: "link-limited", Severity: finding.Note, Affects: finding.Host,
		Title: "the link is slower than its ends can go, seemingly on purpose",
		Why:   "A port can be set to a lower rate. And 2X is normal on a split cable, and for HDR100 and NDR200 cards.",
		Fix:   []finding.Step{finding.Do("If it is not meant, check the switch port's settings and the manager's force_link options.")},
	},
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		if !l.compared || !l.below(l.supported) || l.below(l.allowed) && !l.maybeSplit() {
			return
		}
		f := aboutPort(p.rule.Finding, a, port).Saw("%s", l.contrast())
		if !l.below(l.allowed) {
			f = f.Saw("no more than %s is enabled", l.allowed.Name())
		}
		p.report(f.Saw("the cable goes to %s", farEnd(l.neighbour)))
	}),
}

var slowerThanPeers = rule{
	finding.Finding{
		ID: "link-slower-than-peers", Severity: finding.Note, Affects: finding.Host,
		Title: "the link is slower than that of a like card in this host",
		Why:   "It may be on a slower fabric, as for storage. Only the far end can tell.",
		Fix:   []finding.Step{finding.Run("On the host itself, compare it with the far end.", "sudo ibdoctor status DEVICE_NAME")},
	},
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		if l.compared || l.oneLane() || !a.Device.Model.Known() {
			return
		}
		for _, other := range p.all {
			alike := other.Role == host.Principal && other.Device.Model.Or("") == a.Device.Model.Or("") && other.Device.Board.Or("") == a.Device.Board.Or("")
			faster := slices.IndexFunc(other.Ports, func(o host.Port) bool {
				return o.InfiniBand() && o.Active() && o.Rate.Or(ib.Rate{}).Gbps > l.rate.Gbps
			})
			if alike && faster >= 0 {
				peer := other.Ports[faster]
				p.report(aboutPort(p.rule.Finding, a, port).Saw("it runs at %s, and %s at %s", l.rate, peer.Name, shown(peer.Rate)))
				return
			}
		}
	}),
}

// A link is a port's rate, beside what its two ends have in common.
type link struct {
	rate               ib.Rate
	neighbour          fabric.Neighbour
	compared           bool // both ends answered
	supported, allowed ib.Rate
}

func eachLink(check func(*pass, host.Adapter, host.Port, link)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		rate, known := port.Rate.Get()
		if !known || !port.InfiniBand() || !port.HasLink() || a.OmniPath() {
			return
		}
		l := link{rate: rate}
		l.neighbour, _ = port.Uplink.Neighbour.Get()
		if near, far, ok := l.neighbour.Ends(); ok {
			l.supported, l.compared = near.Supported.Best(far.Supported)
			l.allowed = l.supported
			if allowed, ok := near.Enabled.Best(far.Enabled); ok && !(link{rate: l.supported}).below(allowed) {
				l.allowed = allowed
			}
		}
		check(p, a, port, l)
	})
}

func (l link) below(best ib.Rate) bool {
	return l.rate.Lanes < best.Lanes || l.rate.Speed.Below(best.Speed)
}

func (l link) maybeSplit() bool { return l.rate.Lanes == 2 && !l.rate.Speed.Below(l.allowed.Speed) }

// oneLane leaves out NDR and later, which are split down to single lanes on purpose.
// From ibstat there is only the rate, and these can be nothing else: old ones cut 2.5 to 2.
func (l link) oneLane() bool {
	if l.rate.Lanes == 0 {
		return slices.Contains([]float64{2, 2.5, 14, 25}, l.rate.Gbps)
	}
	return l.rate.Lanes == 1 && l.rate.Speed.Below("NDR")
}

func (l link) contrast() string {
	return fmt.Sprintf("it runs at %s, but both ends can do %s: %g Gb/s instead of %g", l.rate.Name(), l.supported.Name(), l.rate.Gbps, l.supported.Gbps)
}

// farEnd names a port as a technician needs it.
func farEnd(n fabric.Neighbour) string {
	return fmt.Sprintf("%s port %d (%s)", n.Description.Or("a nameless node"), n.Port, n.GUID)
}
