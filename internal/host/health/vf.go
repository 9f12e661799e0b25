package health

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var (
	noVirtualPorts = finding.Cause{
		Text: "Virtualisation is off in the SM, so it activates no VF.",
		Test: finding.Do("If no VF on the subnet is Active, enable virtualization in the master SM: virt_enabled 2 in opensm.conf. " +
			"That needs the OpenSM of MLNX_OFED or DOCA, UFM, or a switch's SM, since the distributions' OpenSM lacks the option."),
	}
	vfLacksGUID = finding.Cause{
		Text: "The hypervisor has assigned the VF no node GUID and port GUID.",
		Test: finding.Run("On the hypervisor, look at the VF's GUIDs. Set them with ip link set PF vf N node_guid and port_guid, "+
			"and then bind the VF's driver again.", "ip link show"),
	}
	vfHeldDown = finding.Cause{
		Text: "The VF's link state policy holds it down.",
		Test: finding.Do("On the hypervisor, change link-state disable with ip link set PF vf N state auto. " +
			"MLNX_OFED calls that policy Follow, and the SR-IOV CNI sets it with link_state."),
	}
	pfDown = finding.Cause{
		Text: "The physical port of its PF has no link.",
		Test: finding.Run("On the hypervisor, check the PF's port and its cable.", "ibdoctor status"),
	}
)

func vfCauses(a host.Adapter, port host.Port) []finding.Cause {
	if hasZeroGUID(a, port) {
		return []finding.Cause{vfLacksGUID, vfHeldDown, noVirtualPorts}
	}
	return []finding.Cause{noVirtualPorts, vfHeldDown, vfLacksGUID}
}

var virtualPortDown = linkRules.Add(10, finding.Kind{
	ID: "virtual-port-down", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckPorts,
	Title:  "the physical link is up, but the VF's port is down",
	Why:    "A VF's port comes up only if the hypervisor allows it and the SM supports virtualisation.",
	Causes: []finding.Cause{noVirtualPorts, vfHeldDown, vfLacksGUID},
}, func(p *pass) {
	eachInfiniBandPort(reportOwnVF)(p)
	if p.facts.Pasted { // a host's own facts tell the causes apart
		p.reportIdleVFs()
		p.reportVFSettings()
	}
})

// reportOwnVF is for a guest or a container whose only InfiniBand ports are VFs.
func reportOwnVF(p *pass, a host.Adapter, port host.Port) {
	physicalNotShown := p.facts.Pasted && port.Down() && !port.PhysicalState.Known()
	if !a.IsVF() || !isDownWithLinkUp(port) && !physicalNotShown || p.some.infiniBandLink || p.some.mayRunRoCE {
		return
	}
	f := p.rule.On(a.PortSubject(port)).WithCauses(vfCauses(a, port)...).Saw("%s", states(port))
	if hasZeroGUID(a, port) && !p.facts.Pasted { // people hide GUIDs in what they post
		f = f.WithCauses(vfLacksGUID).Saw("its GUID is zero")
	}
	if physicalNotShown {
		f.Title = "the VF's port is down"
		f = f.WithCauses(append(vfCauses(a, port), pfDown)...)
	}
	if p.facts.Excerpt || port.SeenActive {
		f.Severity = finding.Warning
	}
	p.reportAfterBoot(p.withDownEvidence(f, a, port))
}

// reportIdleVFs reports, in one finding, the VFs of each Active InfiniBand port of which none is up.
func (p *pass) reportIdleVFs() {
	pfOf := func(a host.Adapter) string { return cmp.Or(a.PFInterface(), a.Card()) }
	active, working := map[string]bool{}, map[string]bool{}
	for a, port := range p.dataPorts {
		if port.InfiniBand() && port.Active() {
			active[a.Card()], active[port.Interface.Or(hw.Interface{}).Name] = true, true
		}
	}
	var down []host.Adapter
	for _, a := range p.chosen {
		switch {
		case a.Role != host.VFRole || len(a.Ports) == 0 || a.Ports[0].Ethernet():
		case a.Ports[0].Down(), a.Ports[0].StateNotShown && a.Ports[0].Interface.Or(hw.Interface{}).Down():
			down = append(down, a)
		default:
			working[pfOf(a)] = true
		}
	}
	down = slices.DeleteFunc(down, func(a host.Adapter) bool {
		unidentified := pfOf(a) == a.Name() && len(active) > 0
		return working[pfOf(a)] || !active[pfOf(a)] && !unidentified
	})
	if len(down) == 0 {
		return
	}
	first, port := down[0], down[0].Ports[0]
	f := asIdleVFs(p.rule.On(first.PortSubject(port))).WithCauses(vfCauses(first, port)...)
	f = f.Saw("these VFs are down: %s", namesOf(down))
	if port.StateNotShown {
		f = f.WithCauses(append(vfCauses(first, port), interfaceNotUp)...)
		f = f.Saw("the text shows the state of their interfaces, and not that of their ports")
	}
	if port.PhysicalState.Or(ib.LinkUp) == ib.LinkUp && hasZeroGUID(first, port) {
		f = f.Saw("the GUID of %s is zero", first.Name())
	}
	p.report(f)
}

func asIdleVFs(f finding.Finding) finding.Finding {
	f.Severity, f.Title = finding.Warning, "the PF's link is up, but all of its VFs are down"
	f.Why += " That is harmless only if no guest or pod is meant to use them yet."
	return f
}

// reportVFSettings judges the VFs that ip link lists under their PF.
func (p *pass) reportVFSettings() {
	if slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return f.ID == p.rule.ID }) {
		return
	}
	for _, i := range p.interfaces() {
		if vfs := i.VFs; i.IPoIB && vfs.Total > 0 && vfs.Ready == 0 {
			f := asIdleVFs(p.rule.On(i.subject)).WithCauses(vfLacksGUID, vfHeldDown, noVirtualPorts)
			f.Title = "no VF of this port is set up to have a link"
			if vfs.Disabled > vfs.NoGUID {
				f = f.WithCauses(vfHeldDown, vfLacksGUID, noVirtualPorts)
			}
			p.report(f.Saw("%s has %s: %d with a GUID of zero, and %d with link-state disable",
				i.Name, words.Count(vfs.Total, "VF"), vfs.NoGUID, vfs.Disabled))
		}
	}
}
