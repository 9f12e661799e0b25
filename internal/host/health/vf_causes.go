package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

const checkVFs finding.Check = "vfs"

// A vfState is why a VF's port is not Active, as far as its PF's host can tell.
type vfState struct {
	pf             hw.PCIAddress
	noGUID, isHeld bool
	mayBeHeld      bool // its policy is unknown
}

func (p *pass) vfStateOf(a host.Adapter) vfState {
	policy := p.facts.VFs[a.Function.Address].HeldDown
	isReleased := fact.Is(a.Device.NodeGUID, ^ib.GUID(0)) // by the SR-IOV CNI
	return vfState{a.Function.Parent.Or(""), hasZeroGUID(a, a.Ports[0]) || isReleased, policy.Or(false), !policy.Known() && a.Ports[0].Down()}
}

var vfNotActive = linkRules.Add(12, finding.Kind{
	ID: "vf-not-active", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	Title:  "the PF is Active, but its VF is not",
	Why:    "A VF needs GUIDs, a link state policy that lets it come up, and an SM with virtualisation. Until it has GUIDs and that policy, it is taken to be unused.",
	Causes: []finding.Cause{noVirtualPorts, vfHeldDown, vfLacksGUID},
}, func(p *pass) {
	pfs, hasActiveVF := map[hw.PCIAddress]host.Adapter{}, map[hw.PCIAddress]bool{}
	for _, a := range p.all {
		if a.Role == host.DataRole && !a.IsVF() && slices.ContainsFunc(a.Ports, func(port host.Port) bool { return port.InfiniBand() && port.Active() }) {
			pfs[a.Function.Address] = a
		} else if a.IsVF() && hasActivePort(a) {
			hasActiveVF[a.Function.Parent.Or("")] = true
		}
	}
	waiting := slices.DeleteFunc(slices.Clone(p.chosen), func(a host.Adapter) bool {
		pf, isVF := a.Function.Parent.Get()
		return !isVF || !pfs[pf].HasDevice() || len(a.Ports) == 0 || !a.Ports[0].InfiniBand() || !a.Ports[0].Down() && !a.Ports[0].Unconfigured()
	})
	slices.SortStableFunc(waiting, func(a, b host.Adapter) int { return cmp.Compare(a.Role, b.Role) }) // those that carry traffic first
	for _, same := range group.By(waiting, p.vfStateOf) {
		s := p.vfStateOf(same[0])
		f := p.describeWaitingVFs(s, same, pfs[s.pf], hasActiveVF[s.pf])
		isUnused := s.noGUID || s.isHeld || s.mayBeHeld || !same[0].Device.NodeGUID.Known()
		if isUnused && len(p.chosen) > 1 && same[0].Role == host.VFRole {
			f.Severity = finding.Note
			p.report(f)
			if s.mayBeHeld && !s.noGUID {
				p.Skip(checkVFs, f.Subject, "it has a GUID and is Down, and only its link state policy would show whether that is intended",
					finding.Run("On the host, in its own network namespace, look at the VF's link-state.", "ip link show"))
			}
		} else {
			p.reportAfterBoot(f)
			p.Complete(finding.CheckPorts) // the VF may be the only one that was named
		}
	}
})

func (p *pass) describeWaitingVFs(s vfState, vfs []host.Adapter, pf host.Adapter, hasActiveVF bool) finding.Finding {
	first := vfs[0]
	f := p.rule.On(first.PortSubject(first.Ports[0]))
	setVF := "sudo ip link set " + finding.Quote(pf.Ports[0].Interface.Or(hw.Interface{Name: "PF_INTERFACE"}).Name) + " vf "
	if vf, listed := p.facts.VFs[first.Function.Address]; listed {
		setVF += fmt.Sprint(vf.Number)
	} else {
		setVF += "VF_NUMBER"
	}
	setGUIDs := finding.Cause{Text: vfLacksGUID.Text, Test: finding.Run(
		"Give each VF a GUID that is unique on the subnet, written as 02:00:00:00:00:00:00:01, and bind its driver again. That interrupts only that VF.",
		fmt.Sprintf("%[1]s node_guid NEW_GUID; %[1]s port_guid NEW_GUID; echo PCI_ADDRESS | sudo tee /sys/bus/pci/drivers/%[2]s/unbind /sys/bus/pci/drivers/%[2]s/bind",
			setVF, finding.Quote(first.Function.Driver.Or("mlx5_core"))))}
	release := finding.Cause{Text: vfHeldDown.Text, Test: finding.Run("Let each VF follow its PF, which interrupts nothing.", setVF+" state auto")}

	var causes []finding.Cause
	if s.noGUID {
		f, causes = f.Saw("no GUID has been assigned"), append(causes, setGUIDs)
	}
	switch {
	case s.isHeld:
		f, causes = f.Saw("the link state policy is disable (Down)"), append(causes, release)
	case s.mayBeHeld:
		f, causes = f.Saw("the link state policy could not be read"), append(causes, release)
	}
	switch {
	case s.noGUID, s.isHeld:
	case hasActiveVF:
		f, causes = f.Saw("other VFs of this PF are Active, so the SM has virtualisation"), append(causes, vfRefused)
	default:
		f, causes = f.Saw("no VF of this PF is Active"), append(causes, noVirtualPorts)
	}
	f.Seen = []string{fmt.Sprintf("%s, of %s: %s", namesOf(vfs), pf.Name(), strings.Join(f.Seen, "; ")), states(first.Ports[0])}
	return f.WithCauses(causes...)
}

var vfRefused = finding.Cause{
	Text: "The SM has not configured this VF: another port has its GUID, or the SM has not yet swept.",
	Test: finding.Run("Search the master SM's log for the GUID.", "grep -i PORT_GUID /var/log/opensm.log"),
}
