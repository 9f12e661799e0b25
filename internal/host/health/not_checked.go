package health

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

// listUnreadPorts accounts for every port whose state could not be read.
// If a device's ports are unknown, so is the status.
func (p *pass) listUnreadPorts() {
	reasons := map[functionType]fact.Gap{} // cached, since each scans all the adapters
	skip := func(subject finding.Subject, gap fact.Gap) {
		essential := gap.Reason == fact.Failed || gap.Reason == fact.Denied
		open := finding.NotChecked{ID: finding.CheckPorts, Reason: gap.String(), Essential: essential}
		open.NotInCopy = p.facts.Pasted && !essential
		p.LeaveOpen(open, subject)
	}
	for _, a := range p.judged {
		switch {
		case p.failed[a.Name()] && len(a.Ports) == 0:
			p.Skip(finding.CheckPorts, a.Subject(), "the fault above prevents that")
		case a.HasDevice() && p.facts.Pasted && a.Device.Ports.Lacks(fact.NotCaptured):
			p.notInText(a.Subject(), "the text does not show its ports")
		case a.HasDevice() && !a.Device.Ports.Known():
			gap := a.Device.Ports.Gap()
			if a.Device.Function.Known() || a.Device.NodeGUID.Known() { // it is more than a dangling link in a copy
				gap = failure(gap.String())
			}
			skip(a.Subject(), gap)
		case a.HasDevice() && len(a.Ports) == 0:
			skip(a.Subject(), failure("the device has no ports"))
		case p.mayHaveDevice(a):
			chip, _ := a.Chip()
			typ := functionType{chip, a.Function.Class.Or(0).Ethernet(), a.Function.Driver.Known()}
			if _, known := reasons[typ]; !known {
				reasons[typ] = p.whyNoDeviceSeen(typ)
			}
			skip(a.Subject(), reasons[typ])
		}
		for _, port := range a.Ports {
			switch {
			case port.Down(), port.Unconfigured(), port.Active():
				p.Complete(finding.CheckPorts)
				if port.HasLink() && !port.Rate.Known() {
					p.skipMissing(finding.CheckRate, a.PortSubject(port), port.Rate.Gap(), port.Rate.Gap().String())
				}
			case port.StateNotShown:
				p.notInText(a.PortSubject(port), "the text does not show its state")
			case port.State.Known():
				skip(a.PortSubject(port), failure("the state is not one that a working port has: "+orUnknown(port.State)))
			default:
				skip(a.PortSubject(port), failure("its state is unknown: "+port.State.Gap().String()))
			}
		}
	}
	if p.facts.Truncated {
		p.Fail(finding.CheckPorts, finding.Subject{}, "the text is truncated: it ends inside a tool's output",
			finding.Do("Give the whole output."))
	}
	if bus := p.facts.FunctionCount; len(p.all) > 0 && !bus.Known() && !bus.Lacks(fact.TimedOut) {
		reason := "an adapter without a driver would be missed (PCI bus: " + bus.Gap().String() + ")"
		p.skipMissing(finding.CheckAdapters, finding.Subject{}, bus.Gap(), reason)
	}
}

// notInText lists the ports that pasted text merely leaves out.
func (p *pass) notInText(subject finding.Subject, reason string) {
	p.LeaveOpen(finding.NotChecked{ID: finding.CheckPorts, Reason: reason, NotInCopy: true}, subject)
}

func failure(detail string) fact.Gap { return fact.Gap{Reason: fact.Failed, Detail: detail} }

// mayHaveDevice reports whether a function could have an RDMA device that the facts do not show.
func (p *pass) mayHaveDevice(a host.Adapter) bool {
	return !a.HasDevice() && a.Function.Driver.Lacks(fact.NotCaptured) || expectsDevice(a) && !p.facts.DevicesListed()
}

// A functionType is all that bears on why a function has no device.
type functionType struct {
	chip                firmware.Chip
	ethernet, hasDriver bool
}

func (p *pass) whyNoDeviceSeen(typ functionType) fact.Gap {
	functions, devices := p.countUnmatched(typ.chip)
	plainNIC := devices == 0 && typ.ethernet
	switch gap := p.facts.DeviceCount.Gap(); {
	case len(p.facts.Devices) > 0 && functions > devices && !plainNIC && !p.facts.Excerpt:
		return failure(fmt.Sprintf("this chip has %d PCI functions, but RDMA devices for only %d", functions, devices))
	case len(p.facts.Devices) > 0:
		return fact.Gap{Detail: "it is unknown which RDMA device belongs to this function"}
	case !typ.hasDriver:
		return fact.Gap{Detail: "it is unknown whether the adapter has a driver and an RDMA device"}
	default:
		return fact.Gap{Reason: gap.Reason, Detail: "/sys/class/infiniband: " + gap.String()}
	}
}

// countUnmatched counts the functions and the devices of a chip that
// pasted text does not match to each other. A bond counts as two functions.
func (p *pass) countUnmatched(want firmware.Chip) (functions, devices int) {
	for _, a := range p.all {
		switch chip, known := a.Chip(); {
		case known && chip != want, a.HasDevice() && a.Function.Address != "":
		case isBond(a):
			devices += 2
		case a.HasDevice():
			devices++
		case p.mayHaveDevice(a):
			functions++
		}
	}
	return functions, devices
}

var seeStatus = finding.Run("Find out why.", "ibdoctor status")

var addSMIDevice = finding.Run("On a ConnectX-8, add one, which interrupts nothing. It lasts until a reboot, so repeat it from a unit at boot.",
	"sudo rdma dev add SMI_NAME type SMI parent DEVICE_NAME")

var giveMKey = finding.Do("If the fabric has an M_Key, set m-key in the configuration, or m_key in ibdiag.conf. After changing it, run ibdoctor check --accept.")

// listUncheckedSMs accounts for each Active port whose SM has neither responded nor been reported.
// If the SM is the command's own question, each port that could have queried it is essential.
func (p *pass) listUncheckedSMs(ownQuestion bool) {
	eachWorkingPort(func(p *pass, a host.Adapter, port host.Port) {
		probe, _ := port.Subnet.Probe.Get()
		if !port.InfiniBand() || !port.Active() || probe.Info.Known() || len(p.subnetOf(port.Name).In(ib.Master)) > 0 {
			return
		}
		gap := p.whySMUnchecked(a, port)
		gap.Essential = gap.Essential || ownQuestion && a.SendsMADs(port) && !a.IsVF()
		p.LeaveOpen(gap, a.PortSubject(port))
	})(p)
}

func (p *pass) whySMUnchecked(a host.Adapter, port host.Port) finding.NotChecked {
	gap, blocked := p.whyNoMADs(finding.CheckSM, a, port)
	switch probe, queried := port.Subnet.Probe.Get(); {
	case blocked:
	case port.Subnet.Probe.Lacks(fact.TimedOut):
		gap.Essential = true // a timeout may well be a fault, so this is not just a side check
		gap.Reason, gap.Fix = "it had not responded by the deadline", []finding.Step{finding.Do("Allow 3 s or more with --deadline.")}
	case !queried:
		gap.Reason = "the port has no SM LID"
	case port.Subnet.SAOnly:
		gap.Reason = "only the SA was queried, and that failed: " + probe.SA.Gap().String()
	case port.Planarized && !probe.Info.Lacks(fact.Failed):
		gap.Reason = "a planarized port can query only the SA: " + probe.SA.Gap().String()
		gap.Fix = []finding.Step{finding.Run("Search for the SM by directed route.", sm.Command)}
	case probe.SA.Known():
		gap.Reason = "the SA responds, so the SM is running, but SMInfo is dropped, as on a fabric with an M_Key"
		gap.Fix = []finding.Step{giveMKey}
	case probe.Info.Lacks(fact.TimedOut):
		gap.Reason = "SMInfo timed out, and the control queries did not show why: " + probe.SA.Gap().String()
	default:
		gap.Reason = "the query failed: " + probe.Info.Gap().String()
	}
	return gap
}

// listUncheckedFarEnds accounts for each link whose rate could not be compared with what its ends support.
func (p *pass) listUncheckedFarEnds() {
	eachWorkingPort(func(p *pass, a host.Adapter, port host.Port) {
		neighbour, found := port.Subnet.Neighbour.Get()
		if _, _, seen := neighbour.Ends(); seen || !port.InfiniBand() || !port.Active() {
			return
		}
		skip := func(reason string, fix ...finding.Step) {
			p.Skip(finding.CheckFarEnd, a.PortSubject(port), reason, fix...)
		}
		switch gap, blocked := p.whyNoMADs(finding.CheckFarEnd, a, port); {
		case blocked:
			p.LeaveOpen(gap, a.PortSubject(port))
		case port.Planarized:
			skip("the port is planarized, and each plane has its own link partner")
		case port.Subnet.SAOnly && p.Policy.Queries == policy.SAQueries:
			skip("subnet-queries is sa")
		case port.Subnet.SAOnly:
			skip("no SMPs are sent, since earlier ones were dropped, and each may cause an M_Key trap at the SM", giveMKey)
		case found, port.Subnet.Neighbour.Lacks(fact.TimedOut), port.Subnet.Neighbour.Lacks(fact.NotCaptured):
			skip("it did not respond, as on a fabric with an M_Key")
		default:
			skip("the query failed: " + port.Subnet.Neighbour.Gap().String())
		}
	})(p)
}

// whyNoMADs says what prevents a port from sending MADs, if anything does.
func (p *pass) whyNoMADs(check finding.Check, a host.Adapter, port host.Port) (gap finding.NotChecked, blocked bool) {
	because := func(reason string, fix ...finding.Step) (finding.NotChecked, bool) {
		return finding.NotChecked{ID: check, Reason: reason, Fix: fix}, true
	}
	switch node, opened := port.Subnet.UmadDevice, port.Subnet.Opened; {
	case a.OmniPath():
		return because("this is Omni-Path, which has its own fabric manager and tools")
	case a.IsVF():
		return because("a VF cannot send SMPs; run this on the PF")
	case !a.SendsMADs(port) && a.Mellanox():
		return because("this port may not send SMPs, and it has no SMI device", addSMIDevice)
	case !a.SendsMADs(port):
		return because("this port may not send SMPs")
	case !p.facts.Live:
		return finding.NotChecked{ID: check, Reason: "needs a live host: --from sends no MADs", NotInCopy: true}, true
	case port.Subnet.NotQueried:
		return because("subnet-queries is none")
	case node.Lacks(fact.Absent):
		return because("sending MADs needs the ib_umad module, which is not loaded", p.withinReach(finding.LoadModule("ib_umad"))...)
	case !node.Known():
		return because("the port's umad device was not found: " + node.Gap().String())
	case opened.Lacks(fact.Denied):
		return finding.NeedsRoot(check, "no permission to open /dev/infiniband/umad*, which needs root"), true
	case opened.Lacks(fact.Absent):
		return because("the kernel has umad devices, but their nodes are missing from /dev/infiniband",
			finding.Do("In a container, pass /dev/infiniband in. On a host, check udev."))
	case !opened.Known():
		return because("the port's umad device could not be opened: " + opened.Gap().String())
	}
	return finding.NotChecked{ID: check}, false
}

// listNoSubnet says why none of the chosen adapters is on a subnet.
func (p *pass) listNoSubnet() {
	if len(p.chosen) == 0 {
		p.Skip(finding.CheckSM, finding.Subject{}, "no InfiniBand adapter was found to send MADs from", seeStatus)
	}
	for _, a := range p.chosen {
		if len(a.Ports) == 0 {
			p.listPortless(a)
		}
		for _, port := range a.Ports {
			switch layer := port.LinkLayer.Or("unknown"); {
			case a.Role != host.DataRole && layer == ib.InfiniBand:
				p.Skip(finding.CheckSM, a.PortSubject(port), "this device does not carry the host's traffic: its role is "+string(a.Role))
			case layer == ib.Ethernet:
				p.Skip(finding.CheckSM, a.PortSubject(port), "this is an Ethernet (RoCE) port, and RoCE has no SM or InfiniBand subnet",
					finding.Do("That is no fault. If the port should be InfiniBand, change its link type: LINK_TYPE_P1 in mstconfig, or mlx4_port1 in sysfs."))
			case layer != ib.InfiniBand:
				p.Skip(finding.CheckSM, a.PortSubject(port), fmt.Sprintf("the port's link layer is %s, not InfiniBand", layer))
			default:
				p.Skip(finding.CheckSM, a.PortSubject(port), "the port is not on a subnet: its state is "+orUnknown(port.State), seeStatus)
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
			p.withinReach(finding.LoadModule(module))...)
	default:
		p.Fail(finding.CheckSM, a.Subject(), "the adapter is on the PCI bus, but has no InfiniBand device", seeStatus)
	}
}
