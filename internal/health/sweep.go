package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/fabric"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/topology"
)

// CheckFabric is the question of a sweep as a whole.
const CheckFabric finding.ID = "fabric"

// SweepingPorts returns the ports from which a sweep can start, those that are Active
// first. If there is none, the result says why.
func SweepingPorts(facts *host.Facts, chosen []host.Adapter) ([]host.Port, finding.Result) {
	p := newPass(facts, chosen)
	var active, others []host.Port
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		switch reason, fix := p.whyUnasked(a, port); {
		case !port.InfiniBand() || !port.HasLink():
		case reason != "":
			p.Skip(CheckFabric, port.Name, reason, fix...)
		case !port.Uplink.Access.Known():
			p.Skip(CheckFabric, port.Name, "the port could not be read in time", seeStatus)
		case port.Active():
			active = append(active, port)
		default:
			others = append(others, port)
		}
	})(p)
	ports := slices.Concat(active, others)
	switch p.Unanswered = len(ports) == 0; {
	case facts.Abandoned:
		p.Skip(CheckFabric, "", "some of this host's adapters could not be read in time", seeStatus)
	case p.Unanswered && len(p.NotChecked) == 0:
		p.listNoSubnet()
	}
	for i := range p.NotChecked {
		p.NotChecked[i].ID = CheckFabric
	}
	return ports, p.Result
}

// DiagnoseSweptManagers judges the managers that a sweep has found.
func DiagnoseSweptManagers(g *topology.Graph) finding.Result {
	s := fabric.SubnetOf(g.Map)
	p := newPass(host.NewFacts(), nil)
	p.subnets = []fabric.Subnet{s}
	if len(s.In(ib.Master)) > 0 {
		p.run([]rule{twoMasters, standbySilent, standbyOutranks, noStandby})
		return p.Result
	}

	hung := slices.DeleteFunc(slices.Clone(s.Managers), func(m fabric.Sighting) bool { return !fabric.Silent(m.Manager) })
	former, wasManaged := g.HolderOf(g.Sweep.ManagerLID) // a master elsewhere would have told the port of itself
	anyActive := slices.ContainsFunc(g.Links, func(l topology.Link) bool { return l.A.State.Active() || l.B.State.Active() })
	switch {
	case len(hung) > 0:
		p.report(aboutSubnet(managerHung.Finding, s, hung...))
	case !g.Finished() || !g.Whole() && !wasManaged && (anyActive || len(g.Links) == 0):
		p.Skip(CheckManager, "", "no master was found, but it may be in the part of the subnet that was not reached")
	case len(s.Managers) > 0: // which have not taken over
	case wasManaged && anyActive:
		p.report(aboutSubnet(managerDead.Finding, s).Saw("the port names %s at LID %d as its manager, and no node announces one", g.Name(former.GUID), g.Sweep.ManagerLID))
	default:
		f := withSurvey(aboutSubnet(noManager.Finding, s), s)
		if f.Title = "the subnet has no manager"; anyActive {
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
