package health

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// listUnreadPorts accounts for every port whose state the rules did not see.
// A copy may leave some out; a read that fails leaves the question open.
func (p *pass) listUnreadPorts() {
	var read, unread bool
	skip := func(subject string, gap fact.Gap) {
		unread = true
		p.Unanswered = p.Unanswered || gap.Reason == fact.Failed || gap.Reason == fact.Denied
		p.Skip(checkPorts, subject, gap.String())
	}
	for _, a := range p.chosen {
		switch {
		case a.Role != host.Principal:
			continue
		case p.muted[a.Name()] && len(a.Ports) == 0:
			p.Skip(checkPorts, a.Name(), "the fault above hides them")
		case a.HasDevice() && !a.Device.Ports.Known():
			skip(a.Name(), a.Device.Ports.Gap())
		case a.HasDevice() && len(a.Ports) == 0:
			skip(a.Name(), fact.Gap{Detail: "the device lists none"})
		case !a.HasDevice() && a.Function.Driver.Lacks(fact.NotCaptured):
			skip(a.Name(), fact.Gap{Detail: "nothing shows whether the card has a driver and an RDMA device"})
		case expectsDevice(a) && !p.devicesListed():
			gap := p.facts.ClassSize.Gap()
			if gap.Detail = "/sys/class/infiniband: " + gap.String(); len(p.facts.Devices) > 0 {
				gap.Detail = "nothing shows which of the RDMA devices is this function's, if any"
			}
			skip(a.Name(), gap)
		}
		for _, port := range a.Ports {
			switch {
			case port.Down(), port.Unconfigured(), port.Active():
				read = true
			case port.State.Known():
				skip(port.Name, fact.Gap{Reason: fact.Failed, Detail: "the state is none that a working port has: " + shown(port.State)})
			default:
				skip(port.Name, fact.Gap{Reason: fact.Failed, Detail: "its state is unknown: " + port.State.Gap().String()})
			}
		}
	}
	if len(p.all) > 0 && !p.facts.BusSize.Known() && !p.facts.BusSize.Lacks(fact.TimedOut) {
		p.Skip(checkAdapters, "", "a card without a driver would go unseen (PCI bus: "+p.facts.BusSize.Gap().String()+")")
	}
	p.Unanswered = p.Unanswered || unread && !read
}
