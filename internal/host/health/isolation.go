package health

import (
	"strconv"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// These tell a port that can reach nothing from one whose SM has failed, which drains no host.
var isolationRules = []rule{linkSilent, switchIsolated}

var linkSilent = rule{
	finding.Register(finding.Kind{
		ID: "link-silent", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckSM, Layer: finding.LinkLayer,
		Title: "the port is Active, but nothing gets through its cable",
		Why:   "The port keeps its state until its link drops, so ibstat shows nothing wrong. It can reach no other host.",
		Causes: []finding.Cause{{
			Text: BadContact.Text,
			Test: finding.Do("Reseat both ends. If still nothing gets through, swap the cable."),
		}, {
			Text: "The switch or the host at the far end has hung.",
			Test: finding.Do("If it is the switch, its other hosts report the same."),
		}},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		trace, _ := port.Subnet.Trace.Get()
		// With an M_Key, the far end may only have another key, unless it has answered before.
		answeredBefore := p.remembersPort(a, port, func(known *history.Port) bool { return known.Peer.GUID != 0 })
		if !trace.CableSilent || a.IsVF() || trace.NeedsMKey.Or(true) && !answeredBefore {
			return
		}
		f := p.rule.On(a.PortSubject(port)).Saw("the HCA's own SMA answers, but a directed-route SMP across its cable times out")
		if port.Subnet.Probe.Or(subnet.SMProbe{}).NothingResponds() {
			f = f.Saw("queries to the SM and the SA time out too")
		}
		if known := p.roll.Of(a).Port(port.Number); known != nil && known.Peer.GUID != 0 {
			f = f.Saw("the cable last went to %s", peerName(known.Peer.Description, known.Peer.Port, known.Peer.GUID))
		}
		p.report(f)
	}),
}

var switchIsolated = rule{
	finding.Register(finding.Kind{
		ID: "switch-isolated", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckSM, Layer: finding.LinkLayer,
		Title: "the port's switch is cut off from the rest of the subnet",
		Why:   "This host reaches only the hosts on its own switch, and not the SM. All of those report the same.",
		Causes: []finding.Cause{
			{Text: "The switches above it are off or restarting.", Test: finding.Run("On a host of another switch, see what is left.", "sudo ibdoctor fabric")},
			{Text: "Its uplinks were pulled or disabled, or have failed.", Test: finding.Do("Check the cables in the ports named above, and both their ends.")},
		},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		trace, _ := port.Subnet.Trace.Get()
		// If most of the subnet is still here, it is the SM's switch that was cut off.
		lost := trace.LostLIDs()
		if lost == 0 || lost < trace.LocalLIDs {
			return
		}
		const maxNamed = 40
		leaf, _ := trace.Switch.Get()
		ports := words.Names(trace.Uplinks, maxNamed, func(u subnet.Uplink) string { return strconv.Itoa(int(u.Port)) })
		p.report(p.rule.On(a.PortSubject(port)).
			Saw("the cable goes to %s, which answers", farEnd(leaf)).
			Saw("every uplink in its forwarding table is down or passes nothing; the ports are %s", ports).
			Saw("nothing at the SM's LID %d answers", port.SMLID.Or(0)))
	}),
}
