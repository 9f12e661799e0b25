package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

// DiagnoseSMs judges only the SMs, and each subnet once. If they cannot be queried, the status is unknown.
func DiagnoseSMs(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(Site{}, facts, chosen)
	p.subnets = facts.SMSets(chosen)
	p.run(isolationRules, smRules)
	ofSubnets := sm.Diagnose(p.describeSubnets())
	for _, f := range ofSubnets.Findings {
		p.report(f)
	}
	p.NotChecked = append(p.NotChecked, ofSubnets.NotChecked...)
	p.foldSubnets()
	p.listUncheckedSMs(true)

	hasMaster := slices.ContainsFunc(p.subnets, func(s subnet.SMSet) bool { return len(s.In(ib.Master)) > 0 })
	if hasMaster || len(p.Findings) > 0 {
		p.Complete(finding.CheckSM)
		// Unused and RoCE ports do not matter here, but one that could not be read does.
		for _, a := range chosen {
			if a.Device.Ports.Lacks(fact.TimedOut) {
				p.listPortless(a)
			}
		}
	} else if len(p.NotChecked) == 0 {
		p.listNoSubnet()
	}
	return p.Result
}

func (p *pass) describeSubnets() (subnets []sm.Subnet) {
	for _, set := range p.subnets {
		s := sm.Subnet{SMSet: set}
		s.Subject, _ = p.subjectAt(set.Ports[0])
		onSubnet := func(f finding.Finding) bool { return slices.Contains(set.Ports, f.Subject.Name) }
		s.PortHasFinding = slices.ContainsFunc(p.Findings, onSubnet)
		for _, port := range p.dataPorts {
			if !slices.Contains(set.Ports, port.Name) {
				continue
			}
			if probe, queried := port.Subnet.Probe.Get(); queried {
				s.SMLIDs = append(s.SMLIDs, probe.LID)
			}
			s.TimedOut = s.TimedOut || port.Subnet.Discovery.Lacks(fact.TimedOut)
		}
		subnets = append(subnets, s)
	}
	return subnets
}

// subnetOf is zero unless the SMs were discovered, which takes too many MADs for status and check.
func (p *pass) subnetOf(port string) subnet.SMSet {
	for _, s := range p.subnets {
		if slices.Contains(s.Ports, port) {
			return s
		}
	}
	return subnet.SMSet{}
}

// foldSubnets joins the findings that several ports have reported about the same subnet.
func (p *pass) foldSubnets() {
	var folded []finding.Finding
	for _, f := range p.Findings {
		ports := p.subnetOf(f.Subject.Name).Ports
		at := slices.IndexFunc(folded, func(first finding.Finding) bool {
			return first.ID == f.ID && (f.Affects == finding.Subnet || f.ID == sm.Missing.ID) && slices.Contains(ports, first.Subject.Name)
		})
		if at < 0 {
			folded = append(folded, f)
		} else {
			folded[at] = folded[at].Saw("%s is on the same subnet, and reports the same", f.Subject)
		}
	}
	p.Findings = folded
}

var _ = smRules.Attach(10, sm.OutOfReach, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	if !p.masterFoundElsewhere(port) {
		return
	}
	probe, _ := port.Subnet.Probe.Get()
	f, masters := p.rule.On(a.PortSubject(port)), p.subnetOf(port.Name).In(ib.Master)
	switch smLID := port.SMLID.Or(0); {
	case !slices.ContainsFunc(masters, func(m subnet.SM) bool { return m.LID == smLID }):
		f = f.WithCauses(sm.NewMaster).Saw("the port's SM LID is %d", smLID)
	case port.Planarized, probe.NodeResponds(), !subnet.Unanswered(probe.Info):
		return // it was only slow, or the SA is at fault
	default:
		f = f.WithCauses(sm.RouteBroken).Saw("no query to LID %d gets a response", smLID)
	}
	p.report(f.Saw("the master SM is %s, and responds by the directed route %s", sm.Name(masters[0]), masters[0].Route))
}))

// masterFoundElsewhere reports whether discovery has found a master that the port's own query did not reach.
// The SM at the port's SM LID must then not be reported as dead.
func (p *pass) masterFoundElsewhere(port host.Port) bool {
	probe, _ := port.Subnet.Probe.Get()
	return port.Active() && len(p.subnetOf(port.Name).In(ib.Master)) > 0 && !probe.ReportsState(ib.Master) && !probe.SA.Known()
}

var _ = smRules.Attach(20, sm.Missing, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	if !port.Unconfigured() || port.Ethernet() {
		return
	}
	f := p.rule.On(a.PortSubject(port)).Saw("%s", states(port))
	if p.some.activeInfiniBand {
		f = f.WithCauses(sm.NotSwept, sm.NeverStarted).Saw("other ports of this host are Active")
	}
	if port.SMLID.Or(0).Assigned() {
		f = f.WithCauses(sm.NotSwept, sm.NeverStarted).Saw("the port's SM LID is %d, so an SM has reached it before", port.SMLID.Or(0))
	}
	switch {
	case a.IsVF() && !p.facts.Pasted && hasZeroGUID(a, port):
		f = f.WithCauses(vfLacksGUID).Saw("it is a VF, and its GUID is zero")
	case a.IsVF():
		f = f.WithCauses(noVirtualPorts, sm.NeverStarted, vfLacksGUID).Saw("it is a VF")
	}
	if port.SeenActive {
		f.Severity = finding.Warning
		f = f.Saw(alsoActive)
	}
	// An SM on another rail is no evidence about this one.
	if p.some.masterResponds && p.anyPort(func(other host.Port) bool { return reachesMaster(other) && sameSwitch(port, other) }) {
		f = f.WithCauses(sm.NotSwept).Saw("another port is on the same switch, and its master SM responds")
	}
	if neighbour, ok := port.Subnet.Neighbour.Get(); ok && neighbour.Type == ib.Adapter {
		f = f.Saw("the cable goes directly to %s, so one of the two hosts must run an SM", farEnd(neighbour))
	}
	f = sm.ExplainMissing(f, p.subnetOf(port.Name))
	if a.OmniPath() {
		f.Causes, f.Fix = nil, []finding.Step{finding.Do("This is Omni-Path: start its fabric manager, opafm.")}
	}
	p.reportAfterBoot(f)
}))

func reachesMaster(port host.Port) bool {
	return port.Subnet.Probe.Or(subnet.SMProbe{}).ReportsState(ib.Master)
}

func sameSwitch(a, b host.Port) bool {
	first, found := a.Subnet.Neighbour.Get()
	return found && first.Type == ib.Switch && first.GUID == b.Subnet.Neighbour.Or(subnet.Neighbour{}).GUID
}

var _ = smRules.Attach(30, sm.Dead, eachSilentSM(func(probe subnet.SMProbe) bool {
	capabilities, known := probe.Capabilities.Get()
	return probe.Info.Lacks(fact.Absent) || probe.SA.Lacks(fact.Absent) && !probe.NodeResponds() || known && !capabilities.IsSM()
}))

var _ = smRules.Attach(40, sm.Hung, eachSilentSM(subnet.SMProbe.NodeResponds))

var _ = smRules.Add(50, finding.Kind{
	ID: "sm-unreachable", Severity: finding.Critical, Affects: finding.Subnet, Needs: finding.CheckSM,
	HiddenBy: []*finding.Kind{sm.Dead, sm.Hung},
	Title:    "the SM does not respond, and neither does its node",
	Why:      sm.WhyNoSM,
	Causes: []finding.Cause{
		{Text: "The SM's node is down or unplugged.", Test: finding.Do("Check that node. ibdoctor sm on another host reports the same.")},
		{Text: "The path from this host to it is broken.",
			Test: finding.Run("If other hosts reach the SM, find where the path ends.",
				"sudo ibnetdiscover -C DEVICE_NAME -P PORT_NUMBER")},
	},
}, eachSilentSM(func(probe subnet.SMProbe) bool {
	return probe.SA.Lacks(fact.TimedOut) // VFs and fabrics with an M_Key drop SMPs, so only the SA's timeout counts
}))

var smNotMaster = smRules.Add(60, finding.Kind{
	ID: "sm-not-master", Severity: finding.Critical, Affects: finding.Subnet, Needs: finding.CheckSM,
	Title: "the SM at this port's SM LID is not the master",
	Why:   "Only a master SM manages the subnet. This is normal for a few seconds during a handover or a restart.",
	Fix:   []finding.Step{finding.Run("Check again in a minute. If nothing changes, restart the SM that should be master.", sm.Command)},
}, eachPort(func(p *pass, a host.Adapter, port host.Port) {
	probe, _ := port.Subnet.Probe.Get()
	if info, ok := probe.Info.Get(); ok && info.State != ib.Master && !p.masterFoundElsewhere(port) {
		p.report(p.rule.On(a.PortSubject(port)).Saw("the SM at LID %d, %s, reports that it is %s", probe.LID, info.GUID, info.State))
	}
}))

// eachSilentSM reports the SMs that did not respond to SMInfo, if their control queries fit the rule.
func eachSilentSM(fits func(subnet.SMProbe) bool) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		probe, _ := port.Subnet.Probe.Get()
		alive := probe.SA.Known()                   // the SM's process also serves the SA
		cutOff := a.IsVF() && !probe.NodeResponds() // clouds give guests no SA either
		silent := subnet.Unanswered(probe.Info) || port.Subnet.SAOnly && subnet.Unanswered(probe.SA)
		if !silent || alive || cutOff || p.masterFoundElsewhere(port) || !fits(probe) {
			return
		}
		f := withNoResponse(p.rule.On(a.PortSubject(port)), probe)
		p.report(sm.WithNoStandby(f, p.subnetOf(port.Name), probe.LID))
	})
}

func withNoResponse(f finding.Finding, probe subnet.SMProbe) finding.Finding {
	f = f.Saw("the port is Active, and its SM LID is %d", probe.LID)
	if name, ok := probe.Description.Get(); ok {
		f.Seen[0] += " (" + name + ")"
	}
	switch {
	case probe.Info.Lacks(fact.NotCaptured):
		return f.Saw("only the SA was queried: %s", probe.SA.Gap())
	case probe.Info.Lacks(fact.Absent):
		f = f.Saw("that node rejected SMInfo, which means that no SM runs there")
	default:
		f = f.Saw("SMInfo timed out %d times", subnet.Tries)
	}
	switch {
	case probe.Capabilities.Or(0).IsSM():
		return f.Saw("the node responds to other queries, and IsSM is still set")
	case probe.Capabilities.Known():
		return f.Saw("the node responds to other queries, and IsSM is clear")
	case probe.SA.Lacks(fact.Absent):
		return f.Saw("the node rejected an SA query, which means that no SM runs there")
	case !probe.NodeResponds():
		return f.Saw("queries to its node and to the SA timed out too")
	}
	return f
}
