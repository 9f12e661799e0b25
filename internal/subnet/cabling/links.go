package cabling

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

var cableInactive = finding.Register(finding.Kind{
	ID: "cable-not-active", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckPorts,
	Title: "the link is up, but not Active",
	Why:   "It carries nothing until the subnet manager has configured both its ends. It is critical if the baseline shows the same.",
	Causes: []finding.Cause{
		{Text: "It has just come up, as when a host boots, and the master has not swept since.", Test: finding.Run("Sweep again in a minute.", sweepAgain.Command)},
		{Text: "The master cannot configure it: the link flaps, or an M_Key or a GUID is wrong.", Test: finding.Do("Look for these GUIDs in the master's log.")},
	},
})

var cableDegraded = finding.Register(finding.Kind{
	ID: "cable-degraded", Severity: finding.Warning, Affects: finding.Subnet, Needs: finding.CheckRate,
	Title:  "the link is slower than both its ends can go",
	Why:    "Nothing fails, but every job whose traffic is routed over it runs at its pace.",
	Causes: []finding.Cause{health.BadContact, health.SlowCable},
})

var cableLimited = finding.Register(finding.Kind{
	ID: "cable-limited", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckRate,
	HiddenBy: []*finding.Kind{cableSlowed},
	Title:    "the link is slower than its ends can go, seemingly on purpose",
	Why:      "A port can be set to a lower rate. 2X is normal on a split cable. HDR100 and NDR200 cards claim twice their rate, and run at 2X or on four slower lanes.",
	Fix:      []finding.Step{finding.Do("If it is not meant, check both ports' settings and the manager's force_link options.")},
})

var slowerThanPeers = finding.Register(finding.Kind{
	ID: "cable-slower-than-peers", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckRate,
	HiddenBy: []*finding.Kind{cableSlowed},
	Title:    "the link is slower than most between such devices",
	Why:      "ibnetdiscover does not say what a port can do, so this may be a fault, or an older card or cable.",
	Fix:      []finding.Step{finding.Run("A sweep asks both ends.", sweepAgain.Command)},
})

func isInactive(l *subnet.Link) bool { return l.A.State.Inactive() || l.B.State.Inactive() }

func (p *pass) inactiveLinks() (links []*subnet.Link) {
	for i := range p.Links {
		if l := &p.Links[i]; isInactive(l) {
			links = append(links, l)
		}
	}
	return links
}

func (p *pass) judgeStates() {
	if p.unmanaged { // the manager's finding counts them
		return
	}
	links := slices.DeleteFunc(p.inactiveLinks(), func(l *subnet.Link) bool { return p.twins[l.A.GUID] || p.twins[l.B.GUID] })
	if len(links) >= fewestFolded && 2*len(links) > len(p.Links) {
		f := cableInactive.Saw("%d of %d links are up and not Active, as during a master's first sweep", len(links), len(p.Links))
		f.Severity, f.Title = finding.Critical, "most links are up, but not Active"
		for _, l := range links {
			f = at(f, l.A.PortID)
		}
		p.Report(f)
		return
	}
	for _, l := range links {
		f := cableInactive.Saw("the ports' states are %s and %s", stateOf(l.A), stateOf(l.B))
		if span, timed := p.sinceBaseline(); timed && span >= policy.Default().BootGrace {
			if was, same := p.formerly(l); same && isInactive(was) {
				f.Severity = finding.Critical
				f = f.Saw("it was not Active in the baseline either")
			}
		}
		p.reportCable(l, f)
	}
}

func stateOf(e subnet.End) string {
	if e.State == 0 {
		return "unknown"
	}
	return e.State.String()
}

func (p *pass) judgeRates() {
	uncompared := map[[2]model][]*subnet.Link{}
	for i := range p.Links {
		l := &p.Links[i]
		switch t, known := l.Training(); {
		case !known || p.Internal(l):
		case t.BelowAllowed() && p.mayBeHalfRateCard(l, t):
			p.reportCable(l, cableLimited.Saw("%s", t))
		case t.BelowAllowed() && (!t.MaybeSplit() || !p.isSplit(l) && !p.mayHaveTwoLanes(l)):
			f := cableDegraded.New()
			if t.Rate.Lanes == t.Supported.Lanes {
				f = f.WithCauses(health.SlowCable, health.BadContact)
			}
			p.reportCable(l, f.Saw("%s", t))
		case t.BelowSupported():
			p.reportCable(l, p.withLimits(cableLimited.Saw("%s", t), l))
		case t.Compared:
		case t.OneLane():
			p.reportCable(l, cableDegraded.New().WithCauses(health.BadContact).Saw("%s", t))
		default:
			models := [2]model{modelOf(p.Node(l.A.GUID)), modelOf(p.Node(l.B.GUID))}
			uncompared[models] = append(uncompared[models], l)
		}
	}
	for _, links := range uncompared {
		p.compareWithPeers(links)
	}
}

// isSplit is for a link of two lanes. A switch that is set up for split cables has more ports
// than any other, and each such cable takes an odd port and the next.
func (p *pass) isSplit(l *subnet.Link) bool {
	const mostUnsplitPorts = 65
	return slices.ContainsFunc([]subnet.PortID{l.A.PortID, l.B.PortID}, func(s subnet.PortID) bool {
		s.Port = ((s.Port - 1) ^ 1) + 1
		sibling, cabled := p.CableAt(s)
		return p.IsSwitch(s.GUID) && (p.Node(s.GUID).NumPorts > mostUnsplitPorts || cabled && sibling.Width == 2)
	})
}

// mayHaveTwoLanes is true of any adapter, since HDR100 and NDR200 cards pose as their
// larger siblings, unless most like cards of its host run on more at the same speed.
func (p *pass) mayHaveTwoLanes(l *subnet.Link) bool {
	if p.IsSwitch(l.B.GUID) {
		return false
	}
	width, ofMost := mode(p.hostWidths()[p.hostLinkOf(l)])
	return !ofMost || width <= 2
}

// A hostLink is what the rails of one host have in common.
type hostLink struct {
	host  string
	model model
	speed ib.Speed
}

func (p *pass) hostLinkOf(l *subnet.Link) hostLink {
	n := p.Node(l.B.GUID)
	return hostLink{hostOf(n), modelOf(n), l.Speed}
}

// hostOf takes an adapter whose description names no host for a host of its own.
func hostOf(n *subnet.Node) string { return cmp.Or(n.Host, n.GUID.String()) }

func (p *pass) findHostWidths() map[hostLink][]int {
	widths := map[hostLink][]int{}
	for i := range p.Links {
		if l := &p.Links[i]; !p.IsSwitch(l.B.GUID) {
			widths[p.hostLinkOf(l)] = append(widths[p.hostLinkOf(l)], l.Width)
		}
	}
	return widths
}

// withLimits says at which end the setting is.
func (p *pass) withLimits(f finding.Finding, l *subnet.Link) finding.Finding {
	t, _ := l.Training()
	for _, end := range l.Ends() {
		if most, ok := end.Enabled.Best(end.Enabled); ok && subnet.Slower(most, t.Supported) {
			f = f.Saw("%s has no more than %s enabled", p.PortName(end.PortID), most.Name())
		}
	}
	return f
}

// A model is what like nodes have in common.
type model struct {
	kind   subnet.Kind
	device uint16
	ports  uint8
}

func modelOf(n *subnet.Node) model { return model{n.Kind, n.DeviceID, n.NumPorts} }

func (p *pass) compareWithPeers(links []*subnet.Link) {
	rates := make([]ib.Rate, len(links))
	for i, l := range links {
		rates[i], _ = l.Rate()
	}
	usual, ofMost := mode(rates)
	for i, l := range links {
		if rate := rates[i]; ofMost && rate.DataGbps() < usual.DataGbps() && (rate.Lanes != 2 || rate.Speed != usual.Speed || !p.isSplit(l)) {
			p.reportCable(l, slowerThanPeers.Saw("it runs at %s, and most such links at %s", rate.Name(), usual.Name()))
		}
	}
}

func decimal[T ~uint8 | ~uint16](n T) string { return strconv.Itoa(int(n)) }
