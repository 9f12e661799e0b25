package health

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var seeStatus = finding.Run("Find out why.", "ibdoctor status")

func managerAnswered(port host.Port) bool {
	probe, _ := port.Uplink.Probe.Get()
	return probe.Manager.Known()
}

// listUnaskedManagers accounts for each active port whose manager is neither
// known to be well nor reported. It tells whether any of them could have asked.
func (p *pass) listUnaskedManagers() (couldHave bool) {
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if !port.InfiniBand() || !port.Active() || managerAnswered(port) || len(p.subnetOf(port).In(ib.Master)) > 0 {
			return
		}
		couldHave = couldHave || a.CanAsk(port) && !a.Virtual()
		probe, asked := port.Uplink.Probe.Get()
		switch reason, fix := p.whyUnasked(a, port); {
		case reason != "":
			p.Skip(CheckManager, port.Name, reason, fix...)
		case port.Uplink.Probe.Lacks(fact.TimedOut):
			p.Unanswered = true // silence is too like a fault to pass for a side check
			p.Skip(CheckManager, port.Name, "it had not answered by the deadline", finding.Do("Allow 3 s or more with --deadline."))
		case !asked:
			p.Skip(CheckManager, port.Name, "the port does not say at which LID it is")
		case port.Planarized && !probe.Manager.Lacks(fact.Failed):
			p.Skip(CheckManager, port.Name, "a planarized port can ask only the subnet administrator: "+probe.Administrator.Gap().String(),
				finding.Run("Look for the manager by directed route.", askAgain))
		case probe.Administrator.Known():
			p.Skip(CheckManager, port.Name, "its subnet administrator answers, so it is alive, but SMInfo does not get through, as on a fabric with an M_Key")
		case probe.Manager.Lacks(fact.TimedOut):
			p.Skip(CheckManager, port.Name, "SMInfo went unanswered, and no control query could show why: "+probe.Administrator.Gap().String())
		default:
			p.Skip(CheckManager, port.Name, "the query failed: "+probe.Manager.Gap().String())
		}
	})(p)
	return couldHave
}

// listUnseenFarEnds accounts for each link whose rate could not be compared with its ends' abilities.
func (p *pass) listUnseenFarEnds() {
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		neighbour, found := port.Uplink.Neighbour.Get()
		if _, _, seen := neighbour.Ends(); seen || !port.InfiniBand() || !port.Active() {
			return
		}
		switch reason, fix := p.whyUnasked(a, port); {
		case reason != "":
			p.Skip(checkFarEnd, port.Name, reason, fix...)
		case port.Planarized:
			p.Skip(checkFarEnd, port.Name, "the port is planarized, and each plane has a far end of its own")
		case found, port.Uplink.Neighbour.Lacks(fact.TimedOut), port.Uplink.Neighbour.Lacks(fact.NotCaptured):
			p.Skip(checkFarEnd, port.Name, "it did not answer, as on a fabric with an M_Key")
		default:
			p.Skip(checkFarEnd, port.Name, "the query failed: "+port.Uplink.Neighbour.Gap().String())
		}
	})(p)
}

// whyUnasked says what keeps a port from asking the subnet anything, if something does.
func (p *pass) whyUnasked(a host.Adapter, port host.Port) (reason string, fix []finding.Step) {
	switch node, opened := port.Uplink.Node, port.Uplink.Opened; {
	case a.OmniPath():
		return "this is Omni-Path, which has a fabric manager and tools of its own", nil
	case a.Virtual():
		return "a virtual function cannot ask the subnet; run this on the physical function", nil
	case !a.CanAsk(port):
		return "this port may not send subnet management packets", nil
	case !p.facts.Live:
		return "only the host itself can ask the subnet", nil
	case node.Lacks(fact.Absent):
		return "asking the subnet needs the ib_umad module, which is not loaded", []finding.Step{finding.Run("Load it.", "sudo modprobe ib_umad")}
	case !node.Known():
		return "the port's management device was not found: " + node.Gap().String(), nil
	case opened.Lacks(fact.Denied):
		return "no permission to open /dev/infiniband/umad*, which takes root", []finding.Step{finding.Do("Run this again with sudo.")}
	case opened.Lacks(fact.Absent):
		return "the kernel offers management devices, but their nodes are missing from /dev/infiniband",
			[]finding.Step{finding.Do("In a container, pass /dev/infiniband in. On a host, check udev.")}
	case !opened.Known():
		return "the port's management device would not open: " + opened.Gap().String(), nil
	}
	return "", nil
}

// listNoSubnet says why none of the chosen adapters is on a subnet.
func (p *pass) listNoSubnet() {
	if len(p.chosen) == 0 {
		p.Skip(CheckManager, "", "no InfiniBand adapter was found to ask through", seeStatus)
	}
	for _, a := range p.chosen {
		if len(a.Ports) == 0 {
			p.listPortless(a)
		}
		for _, port := range a.Ports {
			switch layer := port.LinkLayer.Or("unknown"); {
			case a.Role != host.Principal && layer == ib.InfiniBand:
				p.Skip(CheckManager, port.Name, "this device carries none of the host's own traffic: its role is "+string(a.Role))
			case layer == ib.Ethernet:
				p.Skip(CheckManager, port.Name, "this is an Ethernet (RoCE) port, and RoCE has no subnet manager",
					finding.Do("None is needed. If the port should be InfiniBand, change its link type: LINK_TYPE_P1 in mstconfig, or mlx4_port1 in sysfs."))
			case layer != ib.InfiniBand:
				p.Skip(CheckManager, port.Name, fmt.Sprintf("the port's link layer is %s, not InfiniBand", layer))
			default:
				p.Skip(CheckManager, port.Name, "the port is on no subnet: its state is "+shown(port.State), seeStatus)
			}
		}
	}
}

func (p *pass) listPortless(a host.Adapter) {
	switch module := moduleFor(a); {
	case a.HasDevice():
		p.Skip(CheckManager, a.Name(), "the adapter's ports could not be read: "+a.Device.Ports.Gap().String(), seeStatus)
	case a.Unbound() && fact.Is(p.loaded(module), false):
		p.Skip(CheckManager, a.Name(), "there is no InfiniBand device, because the driver "+module+" is not loaded",
			finding.Run("Load it.", "sudo modprobe "+module))
	default:
		p.Skip(CheckManager, a.Name(), "the card is on the PCI bus, but has no InfiniBand device", seeStatus)
	}
}
