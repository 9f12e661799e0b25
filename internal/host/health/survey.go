package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const checkOtherManagers finding.Check = "other-managers"

var allowMoreTime = finding.Do("Allow more time with --deadline.")

// DiagnoseSMs judges only the subnet managers, and each subnet once. Whatever
// keeps it from asking is no verdict on them, and leaves the question open.
func DiagnoseSMs(facts *host.Facts, chosen []host.Adapter) finding.Result {
	p := newPass(Site{}, facts, chosen)
	p.subnets = facts.SMSets(chosen)
	p.run(slices.Concat(isolationRules, []rule{masterOutOfReach}, managerRules, subnetRules))
	p.foldSubnets()
	p.listUnseenManagers()
	p.listUnaskedManagers(true)

	answered := slices.ContainsFunc(p.subnets, func(s subnet.SMSet) bool { return len(s.In(ib.Master)) > 0 })
	if answered || len(p.Findings) > 0 {
		p.Complete(finding.CheckSM)
		// Unused and RoCE ports are beside the point, but one that could not be read is not.
		for _, a := range chosen {
			if a.Device.Ports.Lacks(fact.TimedOut) {
				p.listPortless(a)
			}
		}
		return p.Result
	}
	if len(p.NotChecked) == 0 {
		p.listNoSubnet()
	}
	return p.Result
}

// foldSubnets keeps one of the findings that several ports have made of their one subnet.
func (p *pass) foldSubnets() {
	var folded []finding.Finding
	for _, f := range p.Findings {
		ports := p.subnetNamed(f.Subject.Name).Ports
		at := slices.IndexFunc(folded, func(first finding.Finding) bool {
			return first.ID == f.ID && (f.Affects == finding.Subnet || f.ID == noManager.ID) && slices.Contains(ports, first.Subject.Name)
		})
		if at < 0 {
			folded = append(folded, f)
		} else {
			folded[at] = folded[at].Saw("%s is on the same subnet, and sees the same", f.Subject)
		}
	}
	p.Findings = folded
}

// listUnseenManagers accounts for each list of managers that may be short, or out of date.
func (p *pass) listUnseenManagers() {
	for _, s := range p.subnets {
		search, searched := s.Search.Get()
		skip := func(reason string, fix ...finding.Step) {
			p.Skip(checkOtherManagers, finding.Named(s.Ports[0]), reason, fix...)
		}
		switch {
		case slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return m.Info.Lacks(fact.NotCaptured) }):
			skip("they are shown as the master last saw them, since SMInfo cannot be sent to their LIDs",
				finding.Do("If the fabric has an M_Key, give it with --m-key. From a planarized port, use --search."))
		case slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return m.Info.Lacks(fact.Failed) }):
			skip("not every one of them could be asked", allowMoreTime)
		case searched && !search.Finished:
			skip("the search for them had seen "+search.String()+" at the deadline", allowMoreTime)
		case s.IsComplete():
		case searched:
			skip("the search for them got no answer from " + words.Count(search.Silent, "port") + ", behind which one may be")
		case p.anyPortOf(s, func(port host.Port) bool { return port.Subnet.Discovery.Lacks(fact.TimedOut) }):
			skip("they had not been listed by the deadline", allowMoreTime)
		case len(s.SMs) > 0:
			skip("no subnet administrator listed them, and the subnet was not searched")
		}
	}
}
