package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// lowerForManagementNIC lowers the severity of an alarm about a management NIC by one step.
func (p *pass) lowerForManagementNIC(f finding.Finding) finding.Finding {
	isSubject := func(a host.Adapter) bool { return a.Name() == f.Subject.Adapter }
	if !f.Alarms() || !slices.ContainsFunc(p.managementNICs, isSubject) {
		return f
	}
	if isCritical(f) {
		f.Severity = finding.Warning
	} else {
		f.Severity = finding.Note
	}
	return f.Saw("this adapter carries the default route, so it is treated as the management NIC, with a lower severity")
}

// managementNICsLast orders adapters so that a shared fault, which is reported once, has its full severity.
func managementNICsLast(adapters []host.Adapter) []host.Adapter {
	last := slices.DeleteFunc(slices.Clone(adapters), func(a host.Adapter) bool { return !a.ManagementNIC })
	return append(slices.DeleteFunc(slices.Clone(adapters), func(a host.Adapter) bool { return a.ManagementNIC }), last...)
}

// applyExpectedLayer treats the adapter with the default route as a data adapter if the site expects
// Ethernet and the host has no other RoCE adapter. On such a host, the InfiniBand HCA is the spare.
func (p *pass) applyExpectedLayer() {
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
