package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

var rateRules = []rule{linkDegraded, linkLimited, farBelowChip, slowerThanPeers, kernelRateWrong}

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
		case l.BelowAllowed() && !p.mayBeHalfRateCard(a, l):
			if l.Rate.Lanes == l.Supported.Lanes {
				f = f.WithCauses(SlowCable, BadContact)
			}
			p.report(f.Saw("%s", l.Training).Saw("the cable goes to %s", farEnd(l.neighbour)))
		case !l.Compared && l.OneLane() && !a.IsVF():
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
		Why:      "A port can be set to a lower rate. And half the rate is normal on a split cable, and for HDR100 and NDR200 cards.",
		Fix:      []finding.Step{finding.Do("If it is not meant, check the switch port's settings and the manager's force_link options.")},
	}),
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		if !l.BelowSupported() || l.BelowAllowed() && !p.mayBeHalfRateCard(a, l) {
			return
		}
		f := p.rule.On(a.PortSubject(port)).Saw("%s", l.Training)
		if !l.BelowAllowed() {
			f = f.Saw("no more than %s is enabled", l.Allowed.Name())
		}
		p.report(f.Saw("the cable goes to %s", farEnd(l.neighbour)))
	}),
}

// fullRateBoards are PSIDs of cards that are sold for the full rate of their chip.
var fullRateBoards = []string{
	"MT_0000000223", "MT_0000000226", "MT_0000000903", "DEL0000000010", // HDR
	"MT_0000000784", "MT_0000000800", "MT_0000000838", "MT_0000000851", "MT_0000000856", "MT_0000000970", "MT_0000001046", // NDR
	"MT_0000001058", "MT_0000001059", "MT_0000001120", "DEL0000000036", "DEL0000000051", "NVD0000000024",
}

// mayBeHalfRateCard is for a link at half of what its ends claim. HDR100 and NDR200 cards claim the rate of their larger siblings,
// and reach their own on two lanes, or on four at the speed before.
func (p *pass) mayBeHalfRateCard(a host.Adapter, l link) bool {
	faster := slices.ContainsFunc(p.fastest()[boardOf(a)], func(other host.Port) bool { return gbpsOf(other) > l.Rate.Gbps })
	fourSlowerLanes := l.Rate.Lanes == l.Allowed.Lanes && 2*l.Rate.Gbps == l.Allowed.Gbps && !l.Allowed.Speed.Below("HDR")
	return !faster && (l.MaybeSplit() || fourSlowerLanes && !slices.Contains(fullRateBoards, a.Device.BoardID.Or("")))
}

// chipGbps is the best InfiniBand rate of each chip.
var chipGbps = map[string]float64{
	"ConnectX-3": 56, "ConnectX-3 Pro": 56, "Connect-IB": 56, "ConnectX-4": 100, "ConnectX-5": 100, "BlueField": 100,
	"ConnectX-6": 200, "BlueField-2": 200, "ConnectX-7": 400, "BlueField-3": 400, "ConnectX-8": 800,
}

var farBelowChip = rule{
	finding.Register(finding.Kind{
		ID: "link-far-below-card", Severity: finding.Warning, Affects: finding.Host,
		Needs: finding.CheckRate, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{linkDegraded.Kind, rateFell.Kind, rateTooLow.Kind},
		Title:    "the link runs at under a quarter of what the card can do",
		Why:      linkDegraded.Why,
		Causes: []finding.Cause{BadContact, SlowCable, {
			Text: "The far end is that much older, or this kernel is too old to know the speed and shows SDR.",
			Test: finding.Run("On the host itself, ask both ends.", "sudo ibdoctor status DEVICE_NAME"),
		}},
		Fix: []finding.Step{finding.Run("If the rate is meant, accept it once, or set expect-rate.", "sudo ibdoctor check --accept")},
	}),
	func(p *pass) {
		eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
			chip, _ := a.Chip()
			if best := chipGbps[chip.Name]; !l.Compared && p.isFarBelow(a, port, best) {
				p.report(p.rule.On(a.PortSubject(port)).Saw("it runs at %s, and a %s can do %g Gb/s", l.Rate, chip.Name, best))
			}
		})(p)
		// Many cards are put on a slower Ethernet switch on purpose, so a RoCE port is judged only among rails.
		usual := railRates(p.all)
		eachPort(func(p *pass, a host.Adapter, port host.Port) {
			if best := usual[boardOf(a)]; port.Ethernet() && port.Active() && port.Rate.Known() && p.isFarBelow(a, port, best) {
				f := p.rule.On(a.PortSubject(port)).WithCauses(BadContact, SlowCable)
				p.report(f.Saw("it runs at %g Gb/s, and most RoCE ports of like cards at %g or more", gbpsOf(port), best))
			}
		})(p)
	},
}

// isFarBelow is false for a rate that the site expects or has accepted.
func (p *pass) isFarBelow(a host.Adapter, port host.Port, bestGbps float64) bool {
	expected := policy.For(p.Policy.Rates, a.PortSubject(port)) != nil
	accepted := p.remembersPort(a, port, func(known *history.Port) bool { return known.AcceptedGbps > 0 && gbpsOf(port) >= known.AcceptedGbps })
	return !a.IsVF() && 4*gbpsOf(port) < bestGbps && !expected && !accepted
}

// railRates gives, for each board with enough Active RoCE ports to be rails, the rate that most of them reach.
func railRates(adapters []host.Adapter) map[board]float64 {
	rates := map[board][]float64{}
	for _, a := range adapters {
		for _, port := range a.Ports {
			if a.Role == host.DataRole && !a.ManagementNIC && port.Ethernet() && port.Active() {
				rates[boardOf(a)] = append(rates[boardOf(a)], gbpsOf(port))
			}
		}
	}
	usual := map[board]float64{}
	for kind, all := range rates {
		if len(all) >= minRails {
			slices.Sort(all)
			usual[kind] = all[(len(all)-1)/2]
		}
	}
	return usual
}

var kernelRateWrong = rule{
	finding.Register(finding.Kind{
		ID: "kernel-rate-wrong", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckFarEnd, Layer: finding.ServiceLayer,
		Title: "the kernel is too old to know the link's speed",
		Why:   "It shows SDR in its place, and so do ibstat and ibdoctor without root. The link itself is not affected.",
		Fix:   []finding.Step{finding.Do("Update the kernel or the driver.")},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.KernelRate.Known() {
			p.report(p.rule.On(a.PortSubject(port)).Saw("sysfs shows %s, and the port itself says %s", shown(port.KernelRate), shown(port.Rate)))
		}
	}),
}

var slowerThanPeers = rule{
	finding.Register(finding.Kind{
		ID: "link-slower-than-peers", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckFarEnd, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{rateFell.Kind, farBelowChip.Kind},
		Title:    "the link is slower than that of a like card in this host",
		Why:      "It may be on a slower fabric, as for storage. Only the far end can tell.",
		Fix:      []finding.Step{finding.Run("On the host itself, compare it with the far end.", "sudo ibdoctor status DEVICE_NAME")},
	}),
	eachLink(func(p *pass, a host.Adapter, port host.Port, l link) {
		if l.Compared || l.OneLane() || !a.Device.HCAType.Known() {
			return
		}
		alike := p.fastest()[boardOf(a)]
		if at := slices.IndexFunc(alike, func(o host.Port) bool { return gbpsOf(o) > l.Rate.Gbps }); at >= 0 {
			p.report(p.rule.On(a.PortSubject(port)).Saw("it runs at %s, and %s at %s", l.Rate, alike[at].Name, shown(alike[at].Rate)))
		}
	}),
}

// A board is what like cards share.
type board struct{ model, psid string }

func boardOf(a host.Adapter) board { return board{a.Device.HCAType.Or(""), a.Device.BoardID.Or("")} }

func gbpsOf(port host.Port) float64 { return port.Rate.Or(ib.Rate{}).Gbps }

// risingPorts lists, for each board, the active ports that are faster than all before them.
func risingPorts(adapters []host.Adapter) map[board][]host.Port {
	rising := map[board][]host.Port{}
	for _, a := range adapters {
		for _, port := range a.Ports {
			before := rising[boardOf(a)]
			if a.Role == host.DataRole && port.InfiniBand() && port.Active() && (before == nil || gbpsOf(port) > gbpsOf(before[len(before)-1])) {
				rising[boardOf(a)] = append(before, port)
			}
		}
	}
	return rising
}

// A link is a port's cable.
type link struct {
	subnet.Training
	neighbour subnet.Neighbour
}

func eachLink(check func(*pass, host.Adapter, host.Port, link)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		rate, known := port.Rate.Get()
		if !known || !port.InfiniBand() || !port.HasLink() || a.OmniPath() {
			return
		}
		neighbour, _ := port.Subnet.Neighbour.Get()
		near, far, _ := neighbour.Ends() // one that did not answer has nothing in common with the other
		training := subnet.TrainingOf(rate, [2]ib.Abilities{near.Supported, far.Supported}, [2]ib.Abilities{near.Enabled, far.Enabled})
		check(p, a, port, link{training, neighbour})
	})
}

// farEnd names a port as a technician needs it.
func farEnd(n subnet.Neighbour) string { return peerName(n.Description.Or(""), n.Port, n.GUID) }

func peerName(description string, port uint8, guid ib.GUID) string {
	return fmt.Sprintf("%s port %d (%s)", cmp.Or(description, "a nameless node"), port, guid)
}
