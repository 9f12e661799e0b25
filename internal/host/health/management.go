package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// easeForManagementNIC lowers an alarm about a management NIC by one step.
func (p *pass) easeForManagementNIC(f finding.Finding) finding.Finding {
	isSubject := func(a host.Adapter) bool {
		return a.ManagementNIC && a.Name() == f.Subject.Adapter
	}
	if !f.Alarms() || !slices.ContainsFunc(p.all, isSubject) {
		return f
	}
	if isCritical(f) {
		f.Severity = finding.Warning
	} else {
		f.Severity = finding.Note
	}
	return f.Saw("this card carries the default route, so it counts for less, as the management NIC")
}

// managementNICsLast orders adapters so that a fault that they share, which is
// reported once, is reported at its full severity.
func managementNICsLast(adapters []host.Adapter) []host.Adapter {
	var first, last []host.Adapter
	for _, a := range adapters {
		if a.ManagementNIC {
			last = append(last, a)
		} else {
			first = append(first, a)
		}
	}
	return append(first, last...)
}

// honourExpectedLayer makes the card with the default route count in full if the site expects Ethernet, and there is no other.
// On such a host it is the InfiniBand card that is spare.
func (p *pass) honourExpectedLayer() {
	isOtherRoCE := func(a host.Adapter) bool {
		return a.Role == host.DataRole && !a.ManagementNIC && slices.ContainsFunc(a.Ports, host.Port.Ethernet)
	}
	if p.Policy.LinkLayer != ib.Ethernet || slices.ContainsFunc(p.all, isOtherRoCE) {
		return
	}
	for _, adapters := range [][]host.Adapter{p.all, p.chosen} {
		for i := range adapters {
			adapters[i].ManagementNIC = false
		}
	}
}
