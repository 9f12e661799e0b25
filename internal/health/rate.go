package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

var rateRules = []rule{linkDegraded, linkLimited, slowerThanPeers}

// Why a link is slow.
var (
	BadContact = finding.Cause{
		Text: "A bad contact, or a failing cable or module.",
		Test: finding.Do("Reseat both ends, and clean them if they are optical. If the rate stays, swap the cable."),
	}
	SlowCable = finding.Cause{
		Text: "The cable is made for a lower rate.",
		Test: finding.Do("Read the rate on its label."),
	}
)

var linkDegraded = rule{
	finding.Register(finding.Kind{
		ID: "link-degraded", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckFarEnd, Layer: finding.ServiceLayer,
		Title:  "the link is slower than both its ends can go",
		Why:    "The port is Active and nothing fails, but a parallel job runs at the pace of its slowest link.",
		Causes: []finding.Cause{BadContact, SlowCable},
	}),
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		f := p.rule.On(a.PortSubject(port))
		switch {
		case l.BelowAllowed() && !l.MaybeSplit():
			if l.Rate.Lanes == l.Supported.Lanes {
				f = f.WithCauses(SlowCable, BadContact)
			}
			p.report(f.Saw("%s", l.Training).Saw("the cable goes to %s", farEnd(l.neighbour)))
		case !l.Compared && l.OneLane() && !a.Virtual():
			p.report(f.WithCauses(BadContact).Saw("%s", l.Training))
		}
	}),
}

var linkLimited = rule{
	finding.Register(finding.Kind{
		ID: "link-limited", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckFarEnd, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{rateFell.Kind},
		Title:    "the link is slower than its ends can go, seemingly on purpose",
		Why:      "A port can be set to a lower rate. And 2X is normal on a split cable, and for HDR100 and NDR200 cards.",
		Fix:      []finding.Step{finding.Do("If it is not meant, check the switch port's settings and the manager's force_link options.")},
	}),
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		if !l.BelowSupported() || l.BelowAllowed() && !l.MaybeSplit() {
			return
		}
		f := p.rule.On(a.PortSubject(port)).Saw("%s", l.Training)
		if !l.BelowAllowed() {
			f = f.Saw("no more than %s is enabled", l.Allowed.Name())
		}
		p.report(f.Saw("the cable goes to %s", farEnd(l.neighbour)))
	}),
}

var slowerThanPeers = rule{
	finding.Register(finding.Kind{
		ID: "link-slower-than-peers", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckFarEnd, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{rateFell.Kind},
		Title:    "the link is slower than that of a like card in this host",
		Why:      "It may be on a slower fabric, as for storage. Only the far end can tell.",
		Fix:      []finding.Step{finding.Run("On the host itself, compare it with the far end.", "sudo ibdoctor status DEVICE_NAME")},
	}),
	func(p *pass) {
		peers := risingPorts(p.all)
		eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
			if l.Compared || l.OneLane() || !a.Device.Model.Known() {
				return
			}
			alike := peers[boardOf(a)]
			if at := slices.IndexFunc(alike, func(o host.Port) bool { return gbpsOf(o) > l.Rate.Gbps }); at >= 0 {
				p.report(p.rule.On(a.PortSubject(port)).Saw("it runs at %s, and %s at %s", l.Rate, alike[at].Name, shown(alike[at].Rate)))
			}
		})(p)
	},
}

// A board is what like cards share.
type board struct{ model, psid string }

func boardOf(a host.Adapter) board { return board{a.Device.Model.Or(""), a.Device.Board.Or("")} }

func gbpsOf(port host.Port) float64 { return port.Rate.Or(ib.Rate{}).Gbps }

// risingPorts lists, for each board, the active ports that are faster than all before them.
func risingPorts(adapters []host.Adapter) map[board][]host.Port {
	rising := map[board][]host.Port{}
	for _, a := range adapters {
		for _, port := range a.Ports {
			before := rising[boardOf(a)]
			if a.Role == host.Principal && port.InfiniBand() && port.Active() && (before == nil || gbpsOf(port) > gbpsOf(before[len(before)-1])) {
				rising[boardOf(a)] = append(before, port)
			}
		}
	}
	return rising
}

// A link is a port's cable.
type link struct {
	topology.Training
	neighbour fabric.Neighbour
}

func eachLink(check func(*pass, host.Adapter, host.Port, link)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		rate, known := port.Rate.Get()
		if !known || !port.InfiniBand() || !port.HasLink() || a.OmniPath() {
			return
		}
		neighbour, _ := port.Uplink.Neighbour.Get()
		near, far, _ := neighbour.Ends() // one that did not answer has nothing in common with the other
		training := topology.TrainingOf(rate, [2]ib.Abilities{near.Supported, far.Supported}, [2]ib.Abilities{near.Enabled, far.Enabled})
		check(p, a, port, link{training, neighbour})
	})
}

// farEnd names a port as a technician needs it.
func farEnd(n fabric.Neighbour) string { return peerName(n.Description.Or(""), n.Port, n.GUID) }

func peerName(description string, port uint8, guid ib.GUID) string {
	return fmt.Sprintf("%s port %d (%s)", cmp.Or(description, "a nameless node"), port, guid)
}
