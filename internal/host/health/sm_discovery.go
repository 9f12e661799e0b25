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
		for _, port := range p.dataPorts() {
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
