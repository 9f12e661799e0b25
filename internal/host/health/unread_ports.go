package health

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// listUnreadPorts accounts for every port whose state could not be read.
// If a device's ports are unknown, so is the status.
func (p *pass) listUnreadPorts() {
	reasons := map[functionType]fact.Gap{} // cached, since each scans all the adapters
	skip := func(subject finding.Subject, gap fact.Gap) {
		essential := gap.Reason == fact.Failed || gap.Reason == fact.Denied
		p.LeaveOpen(finding.NotChecked{ID: finding.CheckPorts, Reason: gap.String(), Essential: essential}, subject)
	}
	for _, a := range p.chosen {
		switch {
		case a.Role != host.DataRole:
			continue
		case p.failed[a.Name()] && len(a.Ports) == 0:
			p.Skip(finding.CheckPorts, a.Subject(), "the fault above prevents that")
		case a.HasDevice() && !a.Device.Ports.Known():
			gap := a.Device.Ports.Gap()
			if a.Device.Function.Known() || a.Device.NodeGUID.Known() { // it is more than a dangling link in a copy
				gap = failure(gap.String())
			}
			skip(a.Subject(), gap)
		case a.HasDevice() && len(a.Ports) == 0:
			skip(a.Subject(), failure("the device has no ports"))
		case p.mayHaveDevice(a):
			typ := functionTypeOf(a)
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
			case port.State.Known():
				skip(a.PortSubject(port), failure("the state is not one that a working port has: "+orUnknown(port.State)))
			default:
				skip(a.PortSubject(port), failure("its state is unknown: "+port.State.Gap().String()))
			}
		}
	}
	if bus := p.facts.FunctionCount; len(p.all) > 0 && !bus.Known() && !bus.Lacks(fact.TimedOut) {
		reason := "an adapter without a driver would be missed (PCI bus: " + bus.Gap().String() + ")"
		p.skipMissing(finding.CheckAdapters, finding.Subject{}, bus.Gap(), reason)
	}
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

func functionTypeOf(a host.Adapter) functionType {
	chip, _ := a.Chip()
	return functionType{chip, a.Function.Class.Or(0).Ethernet(), a.Function.Driver.Known()}
}

func (p *pass) whyNoDeviceSeen(typ functionType) fact.Gap {
	functions, devices := p.countUnmatched(typ.chip)
	plainNIC := devices == 0 && typ.ethernet
	switch gap := p.facts.DeviceCount.Gap(); {
	case len(p.facts.Devices) > 0 && functions > devices && !plainNIC:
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
