package health

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

var seeStatus = finding.Run("Find out why.", "ibdoctor status")

var addSMIDevice = finding.Run("On a ConnectX-8, add one, which interrupts nothing. It lasts until a reboot, so repeat it from a unit at boot.",
	"sudo rdma dev add SMI_NAME type SMI parent DEVICE_NAME")

var giveMKey = finding.Do("If the fabric has an M_Key, set m-key in the configuration, or m_key in ibdiag.conf. After changing it, run ibdoctor check --accept.")

func managerAnswered(port host.Port) bool {
	probe, _ := port.Subnet.Probe.Get()
	return probe.Info.Known()
}

// listUnaskedManagers accounts for each active port whose manager is neither
// known to be well nor reported. If the SM is the command's own question,
// each port that could have asked is essential to the answer.
func (p *pass) listUnaskedManagers(ownQuestion bool) {
	eachWorkingPort(func(p *pass, a host.Adapter, port host.Port) {
		if !port.InfiniBand() || !port.Active() || managerAnswered(port) || len(p.subnetOf(port).In(ib.Master)) > 0 {
			return
		}
		gap := p.whyManagerUnseen(a, port)
		gap.Essential = gap.Essential || ownQuestion && a.SendsMADs(port) && !a.IsVF()
		p.LeaveOpen(gap, a.PortSubject(port))
	})(p)
}

func (p *pass) whyManagerUnseen(a host.Adapter, port host.Port) finding.NotChecked {
	gap, unasked := p.whyUnasked(finding.CheckSM, a, port)
	switch probe, asked := port.Subnet.Probe.Get(); {
	case unasked:
	case port.Subnet.Probe.Lacks(fact.TimedOut):
		gap.Essential = true // silence is too like a fault to pass for a side check
		gap.Reason, gap.Fix = "it had not answered by the deadline", []finding.Step{finding.Do("Allow 3 s or more with --deadline.")}
	case !asked:
		gap.Reason = "the port does not say at which LID it is"
	case port.Subnet.SAOnly:
		gap.Reason = "only its SA was asked, and did not say: " + probe.SA.Gap().String()
	case port.Planarized && !probe.Info.Lacks(fact.Failed):
		gap.Reason = "a planarized port can ask only the subnet administrator: " + probe.SA.Gap().String()
		gap.Fix = []finding.Step{finding.Run("Look for the manager by directed route.", askAgain)}
	case probe.SA.Known():
		gap.Reason = "its subnet administrator answers, so it is alive, but SMInfo does not get through, as on a fabric with an M_Key"
		gap.Fix = []finding.Step{giveMKey}
	case probe.Info.Lacks(fact.TimedOut):
		gap.Reason = "SMInfo went unanswered, and no control query could show why: " + probe.SA.Gap().String()
	default:
		gap.Reason = "the query failed: " + probe.Info.Gap().String()
	}
	return gap
}

// listUnseenFarEnds accounts for each link whose rate could not be compared with its ends' abilities.
func (p *pass) listUnseenFarEnds() {
	eachWorkingPort(func(p *pass, a host.Adapter, port host.Port) {
		neighbour, found := port.Subnet.Neighbour.Get()
		if _, _, seen := neighbour.Ends(); seen || !port.InfiniBand() || !port.Active() {
			return
		}
		switch gap, unasked := p.whyUnasked(finding.CheckFarEnd, a, port); {
		case unasked:
			p.LeaveOpen(gap, a.PortSubject(port))
		case port.Planarized:
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), "the port is planarized, and each plane has a far end of its own")
		case port.Subnet.SAOnly && p.Policy.Queries == policy.SAQueries:
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), "subnet-queries is sa")
		case port.Subnet.SAOnly:
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), "no SMP is sent, since earlier ones were dropped, and each may send an M_Key trap to the master", giveMKey)
		case found, port.Subnet.Neighbour.Lacks(fact.TimedOut), port.Subnet.Neighbour.Lacks(fact.NotCaptured):
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), "it did not answer, as on a fabric with an M_Key")
		default:
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), "the query failed: "+port.Subnet.Neighbour.Gap().String())
		}
	})(p)
}

// whyUnasked says what keeps a port from asking the subnet anything, if something does.
func (p *pass) whyUnasked(check finding.Check, a host.Adapter, port host.Port) (gap finding.NotChecked, unasked bool) {
	because := func(reason string, fix ...finding.Step) (finding.NotChecked, bool) {
		return finding.NotChecked{ID: check, Reason: reason, Fix: fix}, true
	}
	switch node, opened := port.Subnet.UmadDevice, port.Subnet.Opened; {
	case a.OmniPath():
		return because("this is Omni-Path, which has a fabric manager and tools of its own")
	case a.IsVF():
		return because("a virtual function cannot ask the subnet; run this on the physical function")
	case !a.SendsMADs(port) && a.Mellanox():
		return because("this port may not send SMPs, and it has no SMI device", addSMIDevice)
	case !a.SendsMADs(port):
		return because("this port may not send SMPs")
	case !p.facts.Live:
		return because("only the host itself can ask the subnet")
	case port.Subnet.NotQueried:
		return because("subnet-queries is none")
	case node.Lacks(fact.Absent):
		return because("asking the subnet needs the ib_umad module, which is not loaded", loadModule("ib_umad"))
	case !node.Known():
		return because("the port's management device was not found: " + node.Gap().String())
	case opened.Lacks(fact.Denied):
		return finding.NeedsRoot(check, "no permission to open /dev/infiniband/umad*, which takes root"), true
	case opened.Lacks(fact.Absent):
		return because("the kernel offers management devices, but their nodes are missing from /dev/infiniband",
			finding.Do("In a container, pass /dev/infiniband in. On a host, check udev."))
	case !opened.Known():
		return because("the port's management device would not open: " + opened.Gap().String())
	}
	return finding.NotChecked{ID: check}, false
}

// listNoSubnet says why none of the chosen adapters is on a subnet.
func (p *pass) listNoSubnet() {
	if len(p.chosen) == 0 {
		p.Skip(finding.CheckSM, finding.Subject{}, "no InfiniBand adapter was found to ask through", seeStatus)
	}
	for _, a := range p.chosen {
		if len(a.Ports) == 0 {
			p.listPortless(a)
		}
		for _, port := range a.Ports {
			switch layer := port.LinkLayer.Or("unknown"); {
			case a.Role != host.DataRole && layer == ib.InfiniBand:
				p.Skip(finding.CheckSM, a.PortSubject(port), "this device carries none of the host's own traffic: its role is "+string(a.Role))
			case layer == ib.Ethernet:
				p.Skip(finding.CheckSM, a.PortSubject(port), "this is an Ethernet (RoCE) port, and RoCE has no subnet manager",
					finding.Do("None is needed. If the port should be InfiniBand, change its link type: LINK_TYPE_P1 in mstconfig, or mlx4_port1 in sysfs."))
			case layer != ib.InfiniBand:
				p.Skip(finding.CheckSM, a.PortSubject(port), fmt.Sprintf("the port's link layer is %s, not InfiniBand", layer))
			default:
				p.Skip(finding.CheckSM, a.PortSubject(port), "the port is on no subnet: its state is "+shown(port.State), seeStatus)
			}
		}
	}
}

func (p *pass) listPortless(a host.Adapter) {
	switch module := moduleFor(a); {
	case a.HasDevice():
		p.Fail(finding.CheckSM, a.Subject(), "the adapter's ports could not be read: "+a.Device.Ports.Gap().String(), seeStatus)
	case a.Unbound() && fact.Is(p.loaded(module), false):
		p.Fail(finding.CheckSM, a.Subject(), "there is no InfiniBand device, because the driver "+module+" is not loaded",
			loadModule(module))
	default:
		p.Fail(finding.CheckSM, a.Subject(), "the card is on the PCI bus, but has no InfiniBand device", seeStatus)
	}
}
