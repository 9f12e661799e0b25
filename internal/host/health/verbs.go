package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

func (p *pass) hasDevice() bool { return slices.ContainsFunc(p.chosen, host.Adapter.HasDevice) }

const whyVerbs = "MPI, NCCL and ibv_devinfo need it, and without it they find no device or fall back to TCP. IPoIB and Lustre do not."

var loadVerbs = finding.LoadModule("ib_uverbs")

var _ = verbsRules.Add(10, finding.Kind{
	ID: "uverbs-missing", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	HiddenBy: []*finding.Kind{verbsLost},
	Title:    "ib_uverbs is not loaded, so programs cannot use RDMA",
	Why:      whyVerbs,
	Fix:      []finding.Step{loadVerbs},
}, func(p *pass) {
	if p.hasDevice() && p.facts.Verbs.Lacks(fact.Absent) {
		p.report(p.rule.Saw("there is no /sys/class/infiniband_verbs"))
	}
})

var _ = verbsRules.Add(20, finding.Kind{
	ID: "device-node-missing", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the device node is missing from /dev/infiniband",
	Why:   "The adapter works, but programs here cannot open it. NCCL and MPI then silently fall back to TCP.",
	Fix: []finding.Step{finding.Run("The kernel creates the nodes in devtmpfs, and udev does not restore one that was removed. "+
		"See whether /dev is devtmpfs; if it is, a reboot restores them.", "findmnt /dev")},
}, eachAdapter(func(p *pass, a host.Adapter) {
	inDev := p.facts.Verbs.Or(nil)[a.Device.Name]
	noUmad := slices.ContainsFunc(a.Ports, func(port host.Port) bool { return port.Subnet.Opened.Lacks(fact.Absent) })
	// A container that was given the verbs node has all that its programs need.
	if !fact.Is(inDev, false) && (inDev.Known() || !noUmad) {
		return
	}
	f := p.rule.On(a.Subject()).Saw("the kernel has the device, but /dev/infiniband has no node for it")
	if p.facts.Container {
		f.Title = "the device was not passed in to this container"
		f.Fix = []finding.Step{finding.Do("Start the container with --device /dev/infiniband, or request an RDMA resource for the pod.")}
	}
	p.report(f)
}))

var _ = verbsRules.Add(30, finding.Kind{
	ID: "memlock-low", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the limit on locked memory is too low for RDMA programs",
	Why: "They lock their buffers, and past the limit fail with \"Cannot allocate memory\". " +
		"This is the current shell's limit; a job's limit may differ.",
	Fix: []finding.Step{finding.Do("Set memlock to unlimited in /etc/security/limits.d, or LimitMEMLOCK=infinity for a service such as slurmd.")},
}, func(p *pass) {
	const enough = 1 << 30
	if limit := p.facts.MemoryLock.Or(enough); p.hasDevice() && !p.facts.Root && limit < enough {
		p.report(p.rule.Saw("ulimit -l is %d KiB", limit>>10))
	}
})
