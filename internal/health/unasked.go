package health

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var seeStatus = finding.Run("Find out why.", "ibdoctor status")

// DiagnoseManagers judges only the subnet managers. Whatever keeps it from
// asking is no verdict on them, and leaves the question open.
func DiagnoseManagers(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(facts, chosen)
	p.run(managerRules)
	p.Unanswered = p.listUnaskedManagers()

	answered := slices.ContainsFunc(chosen, func(a host.Adapter) bool { return slices.ContainsFunc(a.Ports, managerAnswered) })
	if answered || len(p.Findings) > 0 {
		// Unused and RoCE ports are beside the point, but one that could not be read is not.
		for _, a := range chosen {
			if a.Device.Ports.Lacks(fact.TimedOut) {
				p.Unanswered = true
				p.listPortless(a)
			}
		}
		return p.Result
	}
	p.Unanswered = true
	if len(p.NotChecked) == 0 {
		p.listNoSubnet()
	}
	return p.Result
}

func managerAnswered(port host.Port) bool {
	probe, _ := port.Uplink.Probe.Get()
	return probe.Manager.Known()
}

// listUnaskedManagers accounts for each active port whose manager is neither
// known to be well nor reported. It tells whether any of them could have asked.
func (p *pass) listUnaskedManagers() (couldHave bool) {
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if !port.InfiniBand() || !port.Active() || managerAnswered(port) || p.spare(a) && len(p.chosen) > 1 {
			return
		}
		if reason := whyNeverAsks(a, port); reason != "" {
			p.Skip(checkManager, port.Name, reason)
			return
		}
		couldHave = true
		reason, fix := p.whyUnasked(port)
		p.Skip(checkManager, port.Name, reason, fix...)
	})(p)
	return couldHave
}

func whyNeverAsks(a host.Adapter, port host.Port) string {
	switch {
	case a.OmniPath():
		return "this is Omni-Path, which has a fabric manager and tools of its own"
	case a.Virtual():
		return "a virtual function cannot ask it; run this on the physical function"
	case !port.Capabilities.Or(0).CarriesSMPs():
		return "this port may not send subnet management packets"
	}
	return ""
}

func (p *pass) whyUnasked(port host.Port) (string, []finding.Step) {
	device, opened := port.Uplink.MADDevice, port.Uplink.Probe
	probe, _ := opened.Get()
	because := func(fix finding.Step, format string, args ...any) (string, []finding.Step) {
		return fmt.Sprintf(format, args...), []finding.Step{fix}
	}
	switch {
	case !p.facts.Live:
		return "only the host itself can ask it", nil
	case !port.ManagerLID.Or(0).Assigned():
		return "the port does not say at which LID it is", nil
	case device.Lacks(fact.Absent):
		return because(finding.Run("Load it.", "sudo modprobe ib_umad"), "asking it needs the ib_umad module, which is not loaded")
	case !device.Known():
		return "the port's management device was not found: " + device.Gap().String(), nil
	case opened.Lacks(fact.Denied):
		return because(finding.Run("Ask as root.", "sudo ibdoctor sm"), "no permission to open /dev/infiniband/umad*, which takes root")
	case opened.Lacks(fact.Absent):
		return because(finding.Do("In a container, pass /dev/infiniband in. On a host, check udev."),
			"the kernel offers management devices, but their nodes are missing from /dev/infiniband")
	case !opened.Known():
		return "the query did not finish: " + opened.Gap().String(), nil
	case probe.Administrator.Known():
		return "its subnet administrator answers, so it is alive, but SMInfo does not get through, as on a fabric with an M_Key", nil
	case probe.Manager.Lacks(fact.TimedOut):
		return "SMInfo went unanswered, and no control query could show why: " + probe.Administrator.Gap().String(), nil
	}
	return "the query failed: " + probe.Manager.Gap().String(), nil
}

// listNoSubnet says why none of the chosen adapters is on a subnet.
func (p *pass) listNoSubnet() {
	if len(p.chosen) == 0 {
		p.Skip(checkManager, "", "no InfiniBand adapter was found to ask through", seeStatus)
	}
	for _, a := range p.chosen {
		if len(a.Ports) == 0 {
			p.listPortless(a)
		}
		for _, port := range a.Ports {
			switch layer := port.LinkLayer.Or("unknown"); {
			case layer == ib.Ethernet:
				p.Skip(checkManager, port.Name, "this is an Ethernet (RoCE) port, and RoCE has no subnet manager",
					finding.Do("None is needed. If the port should be InfiniBand, change its link type: LINK_TYPE_P1 in mstconfig, or mlx4_port1 in sysfs."))
			case layer != ib.InfiniBand:
				p.Skip(checkManager, port.Name, fmt.Sprintf("the port's link layer is %s, not InfiniBand", layer))
			default:
				p.Skip(checkManager, port.Name, "the port is on no subnet: its state is "+shown(port.State), seeStatus)
			}
		}
	}
}

func (p *pass) listPortless(a host.Adapter) {
	switch module := moduleFor(a); {
	case a.HasDevice():
		p.Skip(checkManager, a.Name(), "the adapter's ports could not be read: "+a.Device.Ports.Gap().String(), seeStatus)
	case a.Unbound() && fact.Is(p.loaded(module), false):
		p.Skip(checkManager, a.Name(), "there is no InfiniBand device, because the driver "+module+" is not loaded",
			finding.Run("Load it.", "sudo modprobe "+module))
	default:
		p.Skip(checkManager, a.Name(), "the card is on the PCI bus, but has no InfiniBand device", seeStatus)
	}
}
