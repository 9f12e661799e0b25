package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
)

// A Diagnosis is what the rules have found on all of a host's subnets.
type Diagnosis struct {
	finding.Result
	passes []*pass // one for each subnet
}

// Diagnose judges some subnets, and what has changed on each that one of the baselines describes.
// With baselines, it sets each map's Carried. wholeHost is false if only some of the host's subnets were to be swept.
func Diagnose(graphs, baselines []*subnet.Graph, site policy.Policy, wholeHost bool) Diagnosis {
	var passes []*pass
	for i, at := range subnet.Pair(graphs, baselines) {
		p := newPass(graphs[i], site)
		switch {
		case len(baselines) == 0:
		case !allIdentified(graphs[i]) || !allIdentified(baselines[max(at, 0)]):
			p.Fail(checkChanges, finding.Subject{}, "nodes are compared by GUID, and the text or the baseline does not give every node's")
		case at < 0:
			p.Skip(checkChanges, p.subnetSubject(), "the baseline does not have this subnet", newBaseline)
		default:
			p.baseline, p.sinceEarlier = baselines[at], true
		}
		passes = append(passes, p)
	}
	d := diagnose(passes)
	if wholeHost {
		d.failUnreached(Unreached(graphs, baselines), newBaseline)
	}
	for _, p := range passes {
		if p.sinceEarlier {
			p.Carried = p.toCarry()
		}
	}
	return d
}

func allIdentified(g *subnet.Graph) bool {
	return !slices.ContainsFunc(g.Nodes, func(n subnet.Node) bool { return n.GUIDUnknown })
}

// DiagnoseExcerpt is [Diagnose] for the question whether a text shows a fault. A part of a
// subnet answers that, provided that all of its lines were understood.
func DiagnoseExcerpt(m *subnet.Map, site policy.Policy) finding.Result {
	var passes []*pass
	for _, g := range subnet.Graphs(m.Subnets()) {
		p := newPass(g, site)
		p.partSuffices = true
		passes = append(passes, p)
	}
	return diagnose(passes).Result
}

func diagnose(passes []*pass) Diagnosis {
	d := Diagnosis{passes: passes}
	for _, p := range passes {
		d.Merge(p.run())
	}
	if len(passes) > 0 {
		d.Findings = foldHosts(d.Findings, passes[0].policy)
	}
	return d
}

// Unreached returns the baselines of which no subnet was swept.
func Unreached(graphs, baselines []*subnet.Graph) (unreached []*subnet.Graph) {
	paired := subnet.Pair(graphs, baselines)
	for i, baseline := range baselines {
		if !slices.Contains(paired, i) {
			unreached = append(unreached, baseline)
		}
	}
	return unreached
}

// failUnreached keeps a run from being ok while a subnet that it should cover cannot be swept.
func (d *Diagnosis) failUnreached(baselines []*subnet.Graph, accept finding.Step) {
	for _, g := range baselines {
		d.Fail(finding.CheckFabric, (&pass{Graph: g}).subnetSubject(), "a subnet of the baseline cannot be reached from this host",
			finding.Run("See whether the port to it is up.", "sudo ibdoctor status"), accept)
	}
}

// subnetSubject names a subnet by the port from which it was swept.
func (p *pass) subnetSubject() finding.Subject {
	if p.Sweep == nil {
		return finding.Subject{}
	}
	return finding.Named(p.Sweep.Port)
}

// hasLostItsRate is true if a sweep crossed a cable, and could not read the rate that the baseline knows.
func hasLostItsRate(was, now *subnet.Link) bool {
	_, knownBefore := was.Rate()
	_, known := now.Rate()
	return knownBefore && !known
}

// toCarry returns what the next baseline must keep of this one, or nil.
func (p *pass) toCarry() *subnet.Carried {
	carried, listed := &subnet.Carried{}, map[ib.GUID]bool{}
	for i, now := range p.counterparts {
		was := &p.baseline.Links[i]
		if p.replaced[was.A.GUID] || p.replaced[was.B.GUID] || now != nil && !hasSlowed(was, now) && !hasLostItsRate(was, now) {
			continue
		}
		carried.Links = append(carried.Links, subnet.Link{A: was.A.Bare(), B: was.B.Bare(), Width: was.Width, Speed: was.Speed})
		for _, end := range was.Ends() {
			if !p.Has(end.GUID) && !listed[end.GUID] {
				listed[end.GUID] = true
				carried.Nodes = append(carried.Nodes, *p.baseline.Node(end.GUID))
			}
		}
	}
	for _, l := range p.linksWhere(func(l *subnet.Link) bool {
		return p.misplaced[l] || p.hasDuplicate(l) && p.baseline.Counterpart(l) == nil
	}) {
		carried.Misplaced = append(carried.Misplaced, l.A.PortID)
	}
	if !sm.IsAsGood(p.baseline.SMs, p.SMs) {
		carried.SMs = p.baseline.SMs
	}
	if len(carried.Links)+len(carried.Misplaced)+len(carried.SMs) == 0 {
		return nil
	}
	return carried
}
