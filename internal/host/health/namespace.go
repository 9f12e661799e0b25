package health

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

var _ = driverRules.Add(40, finding.Kind{
	ID: "device-in-namespace", Severity: finding.Note, Affects: finding.Host,
	Needs: finding.CheckAdapters, Layer: finding.DriverLayer,
	Title: "the adapter's RDMA device is in another network namespace",
	Why:   "In exclusive mode, a device that is assigned to a pod disappears from the host's /sys. Its ports cannot be checked from here.",
	Fix:   []finding.Step{finding.Do("To check its ports, run ibdoctor in that pod.")},
}, eachAdapter(func(p *pass, a host.Adapter) {
	if p.inOtherNamespace(a) {
		p.report(p.rule.On(a.Subject()).Saw("its driver is bound, but no RDMA device is visible here"))
		p.Skip(finding.CheckAdapters, a.Subject(), "its RDMA device is in another network namespace")
	}
}))

// inOtherNamespace reports whether a function has an RDMA device that cannot be seen from here.
// Without the auxiliary bus, only exclusive mode is evidence of that.
func (p *pass) inOtherNamespace(a host.Adapter) bool {
	if !expectsDevice(a) || !p.facts.DevicesListed() || fact.Is(p.facts.DevicesShared, true) {
		return false
	}
	if bound, known := a.Function.RDMABound.Get(); known {
		return bound
	}
	return fact.Is(p.facts.DevicesShared, false) && fact.Is(p.loaded(rdmaModule(moduleFor(a))), true) && !p.isBondMember(a)
}

func (p *pass) isBondMember(a host.Adapter) bool {
	return slices.ContainsFunc(p.all, func(other host.Adapter) bool {
		return other.Card() == a.Card() && strings.HasPrefix(other.Device.Name, "mlx5_bond_")
	})
}

func (p *pass) isInOtherNamespace(subject finding.Subject) bool {
	return slices.ContainsFunc(p.all, func(a host.Adapter) bool { return a.Name() == subject.Adapter && p.inOtherNamespace(a) })
}
