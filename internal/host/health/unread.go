package health

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// listUnreadPorts accounts for every port whose state the rules did not see.
// A device whose ports are unknown leaves the question open.
func (p *pass) listUnreadPorts() {
	reasons := map[likeness]fact.Gap{} // each takes a walk over all the adapters
	skip := func(subject finding.Subject, gap fact.Gap) {
		essential := gap.Reason == fact.Failed || gap.Reason == fact.Denied
		p.LeaveOpen(finding.NotChecked{ID: finding.CheckPorts, Reason: gap.String(), Essential: essential}, subject)
	}
	for _, a := range p.chosen {
		switch {
		case a.Role != host.DataRole:
			continue
		case p.failed[a.Name()] && len(a.Ports) == 0:
			p.Skip(finding.CheckPorts, a.Subject(), "the fault above hides them")
		case a.HasDevice() && !a.Device.Ports.Known():
			gap := a.Device.Ports.Gap()
			if a.Device.Function.Known() || a.Device.NodeGUID.Known() { // it is more than a dangling link in a copy
				gap = fact.Gap{Reason: fact.Failed, Detail: gap.String()}
			}
			skip(a.Subject(), gap)
		case a.HasDevice() && len(a.Ports) == 0:
			skip(a.Subject(), fact.Gap{Reason: fact.Failed, Detail: "the device lists none"})
		case p.mayHaveDevice(a):
			like := likenessOf(a)
			if _, known := reasons[like]; !known {
				reasons[like] = p.whyNoDeviceSeen(like)
			}
			skip(a.Subject(), reasons[like])
		}
		for _, port := range a.Ports {
			switch {
			case port.Down(), port.Unconfigured(), port.Active():
				p.Complete(finding.CheckPorts)
				if port.HasLink() && !port.Rate.Known() {
					p.Skip(finding.CheckRate, a.PortSubject(port), port.Rate.Gap().String())
				}
			case port.State.Known():
				skip(a.PortSubject(port), fact.Gap{Reason: fact.Failed, Detail: "the state is none that a working port has: " + shown(port.State)})
			default:
				skip(a.PortSubject(port), fact.Gap{Reason: fact.Failed, Detail: "its state is unknown: " + port.State.Gap().String()})
			}
		}
	}
	if len(p.all) > 0 && !p.facts.FunctionCount.Known() && !p.facts.FunctionCount.Lacks(fact.TimedOut) {
		p.Skip(finding.CheckAdapters, finding.Subject{}, "a card without a driver would go unseen (PCI bus: "+p.facts.FunctionCount.Gap().String()+")")
	}
}

// mayHaveDevice reports whether a function could have an RDMA device that the facts do not show.
func (p *pass) mayHaveDevice(a host.Adapter) bool {
	return !a.HasDevice() && a.Function.Driver.Lacks(fact.NotCaptured) || expectsDevice(a) && !p.facts.DevicesListed()
}

// A likeness is all that bears on why a function shows no device.
type likeness struct {
	chip                firmware.Chip
	ethernet, hasDriver bool
}

func likenessOf(a host.Adapter) likeness {
	chip, _ := a.Chip()
	return likeness{chip, a.Function.Class.Or(0).Ethernet(), a.Function.Driver.Known()}
}

func (p *pass) whyNoDeviceSeen(like likeness) fact.Gap {
	functions, devices := p.countUnjoined(like.chip)
	plainNIC := devices == 0 && like.ethernet
	switch gap := p.facts.DeviceCount.Gap(); {
	case len(p.facts.Devices) > 0 && functions > devices && !plainNIC:
		return fact.Gap{Reason: fact.Failed, Detail: fmt.Sprintf("of this chip there are %d PCI functions, but RDMA devices for only %d", functions, devices)}
	case len(p.facts.Devices) > 0:
		return fact.Gap{Detail: "nothing shows which of the RDMA devices is this function's"}
	case !like.hasDriver:
		return fact.Gap{Detail: "nothing shows whether the card has a driver and an RDMA device"}
	default:
		return fact.Gap{Reason: gap.Reason, Detail: "/sys/class/infiniband: " + gap.String()}
	}
}

// countUnjoined counts the functions and the devices of a chip that
// saved text has not tied together. A bond stands for two functions.
func (p *pass) countUnjoined(want firmware.Chip) (functions, devices int) {
	for _, a := range p.all {
		switch chip, known := a.Chip(); {
		case known && chip != want, a.HasDevice() && a.Function.Address != "":
		case strings.HasPrefix(a.Device.Name, "mlx5_bond_"):
			devices += 2
		case a.HasDevice():
			devices++
		case p.mayHaveDevice(a):
			functions++
		}
	}
	return functions, devices
}
