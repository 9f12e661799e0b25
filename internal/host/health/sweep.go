package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// CheckFabric is the question of a sweep as a whole.
const CheckFabric finding.Check = "fabric"

// SweepingPorts returns the ports from which a sweep can start, those that are Active
// first. If there is none, the result says why.
func SweepingPorts(facts *host.Facts, chosen []host.Adapter) ([]host.Port, finding.Result) {
	p := newPass(Site{}, facts, chosen)
	var active, others []host.Port
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		switch gap, unasked := p.whyUnasked(CheckFabric, a, port); {
		case !port.InfiniBand() || !port.HasLink():
		case unasked:
			p.LeaveOpen(gap, a.PortSubject(port))
		case !port.Subnet.Access.Known():
			p.Skip(CheckFabric, a.PortSubject(port), "the port could not be read in time", seeStatus)
		case port.Active():
			active = append(active, port)
		default:
			others = append(others, port)
		}
	})(p)
	ports := slices.Concat(active, others)
	switch {
	case facts.TimedOut:
		p.Skip(CheckFabric, finding.Subject{}, "some of this host's adapters could not be read in time", seeStatus)
	case len(ports) == 0 && len(p.NotChecked) == 0:
		p.listNoSubnet()
	}
	for i := range p.NotChecked {
		p.NotChecked[i].ID = CheckFabric
	}
	return ports, p.Result
}

// DiagnoseSweptManagers judges the managers that a sweep has found.
func DiagnoseSweptManagers(g *subnet.Graph) finding.Result {
	s := subnet.SMSetOf(g.Map)
	p := newPass(Site{}, host.NewFacts(), nil)
	p.subnets = []subnet.SMSet{s}
	p.Complete(finding.CheckSM)
	if len(s.In(ib.Master)) > 0 {
		p.run([]rule{twoMasters, standbySilent, standbyOutranks, noStandby})
		return p.Result
	}

	hung := slices.DeleteFunc(slices.Clone(s.SMs), func(m subnet.SM) bool { return !subnet.Unanswered(m.Info) })
	former, wasManaged := g.PortWithLID(g.Sweep.SMLID) // a master elsewhere would have told the port of itself
	anyActive := slices.ContainsFunc(g.Links, func(l subnet.Link) bool { return l.A.State.Active() || l.B.State.Active() })
	switch {
	case len(hung) > 0:
		p.report(p.aboutSubnet(managerHung.New(), s, hung...))
	case !g.Finished() || !g.IsComplete() && !wasManaged && (anyActive || len(g.Links) == 0):
		p.Skip(finding.CheckSM, finding.Subject{}, "no master was found, but it may be in the part of the subnet that was not reached")
	case len(s.SMs) > 0: // which have not taken over
	case wasManaged && anyActive:
		p.report(p.aboutSubnet(managerDead.New(), s).Saw("the port names %s at LID %d as its manager, and no node announces one", g.Name(former.GUID), g.Sweep.SMLID))
	default:
		f := withSurvey(p.aboutSubnet(noManager.New(), s), s)
		f.Title, f.Affects = "the subnet has no manager", finding.Subnet
		if anyActive {
			f.Why = withoutManager
		}
		if own, cabled := g.CableAt(g.Sweep.From); cabled {
			f = f.Fill("PORT_GUID", own.Near.PortGUID.String())
		}
		p.report(f)
	}
	if len(p.NotChecked) == 0 {
		p.run([]rule{noTakeover})
	}
	return p.Result
}
