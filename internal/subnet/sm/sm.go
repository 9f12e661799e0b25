// Package sm judges the SMs of a subnet, as a host's ports or a sweep found them. It does no I/O.
package sm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// CheckOthers is the check of the SMs other than the one at a port's SM LID.
const CheckOthers finding.Check = "other-managers"

// A Subnet is a subnet's SMs, and what the host knows about its own ports on it.
type Subnet struct {
	subnet.SMSet
	Subject        finding.Subject // the host's first port on it
	SMLIDs         []ib.LID        // that the host's ports have queried
	PortHasFinding bool            // a rule of the host has already reported on one of those ports
	TimedOut       bool            // the deadline came before the SMs were listed
}

var rules = finding.Rules[*pass]{Layer: finding.ServiceLayer}

// A pass is one run of the rules over a subnet.
type pass struct {
	*finding.Result
	Subnet
	masters []subnet.SM
	rule    *finding.Kind
}

func run(result *finding.Result, subnets ...Subnet) {
	for _, rule := range rules.All {
		for _, s := range subnets {
			rule.Check(&pass{result, s, s.In(ib.Master), rule.Kind})
		}
	}
}

// Diagnose judges the SMs that a host has found on each of its subnets.
func Diagnose(subnets []Subnet) (result finding.Result) {
	run(&result, subnets...)
	moreTime := finding.Do("Allow more time with --deadline.")
	for _, s := range subnets { // report each list of SMs that may be incomplete or stale
		skip := func(reason string, fix ...finding.Step) {
			result.Skip(CheckOthers, finding.Named(s.Ports[0]), reason, fix...)
		}
		switch search, searched := s.Search.Get(); {
		case slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return m.Info.Lacks(fact.NotCaptured) }):
			skip("they are shown as the SA last recorded them, since SMInfo cannot be sent to their LIDs",
				finding.Do("If the fabric has an M_Key, give it with --m-key. From a planarized port, use --search."))
		case slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return m.Info.Lacks(fact.Failed) }):
			skip("some of them could not be queried", moreTime)
		case searched && !search.Finished:
			skip("the search had covered only "+search.String()+" at the deadline", moreTime)
		case s.IsComplete():
		case searched:
			skip("the search got no response through " + words.Count(search.Silent, "port") + ", which may hide an SM")
		case s.TimedOut:
			skip("they had not been listed by the deadline", moreTime)
		case len(s.SMs) > 0:
			skip("no SA listed them, and the subnet was not searched")
		}
	}
	return result
}

// DiagnoseMap judges the SMs that a sweep has found.
func DiagnoseMap(g *subnet.Graph) (result finding.Result) {
	sweep := cmp.Or(g.Sweep, &subnet.Sweep{})
	s := Subnet{SMSet: subnet.SMSetOf(g), Subject: finding.Named(sweep.Port)}
	hung := slices.DeleteFunc(slices.Clone(s.SMs), func(m subnet.SM) bool { return !subnet.Unanswered(m.Info) })
	former, wasManaged := g.PortWithLID(sweep.SMLID) // any other master would have changed the port's SM LID
	anyActive := slices.ContainsFunc(g.Links, func(l subnet.Link) bool { return l.A.State.Active() || l.B.State.Active() })
	result.Complete(finding.CheckSM)
	switch {
	case len(s.In(ib.Master)) > 0:
	case sweep.SAResponded:
		result.Skip(finding.CheckSM, s.Subject, "the master's SA responds, so it runs, but its SMInfo could not be read")
		return result
	case len(hung) > 0:
		result.Report(s.about(Hung, hung...))
	case !g.Finished() || !g.IsComplete() && !wasManaged && (anyActive || len(g.Links) == 0):
		result.Skip(finding.CheckSM, finding.Subject{}, "no master SM was found, but one may be in a part that the sweep did not reach")
		return result
	case len(s.SMs) > 0: // sm-no-takeover reports them
	case wasManaged && anyActive:
		result.Report(s.about(Dead).Saw("the port's SM LID is %d (%s), and no port has IsSM set", sweep.SMLID, g.Name(former.GUID)))
	case sweep.SMLID.Assigned() && anyActive:
		f := s.about(CutOff).Saw("ports are Active, and their SM LID is %d", sweep.SMLID)
		result.Report(f.Saw("none of the %s that can be reached has that LID, or IsSM set", s.Search.Or(subnet.SMSearch{})))
	default:
		f := ExplainMissing(s.about(Missing), s.SMSet)
		f.Title, f.Affects = "the subnet has no SM", finding.Subnet
		if anyActive {
			f.Why = WhyNoSM
		}
		if own, cabled := g.CableAt(sweep.From); cabled {
			f = f.Fill("PORT_GUID", own.Near.PortGUID.String())
		}
		result.Report(f)
	}
	run(&result, s)
	return result
}

// about starts a finding about the subnet, with the states of some SMs as its evidence.
func (s Subnet) about(kind *finding.Kind, sms ...subnet.SM) finding.Finding {
	return withStates(kind.On(s.Subject), sms)
}

func withStates(f finding.Finding, sms []subnet.SM) finding.Finding {
	for _, m := range sms {
		f = f.Saw("%s %s", Name(m), state(m))
	}
	return f
}

// ExplainMissing chooses the cause of a [Missing] finding by what is known of the subnet's SMs.
func ExplainMissing(f finding.Finding, s subnet.SMSet) finding.Finding {
	search, _ := s.Search.Get()
	switch masters := s.In(ib.Master); {
	case len(masters) > 0:
		return f.WithCauses(NotSwept).Saw("the subnet has a master SM, %s", Name(masters[0]))
	case len(s.SMs) > 0:
		return withStates(f, s.SMs).WithCauses(notMaster)
	case search.IsComplete() && search.Switches == 0:
		return f.WithCauses(NeverStarted).Saw("the cable goes to another host, so one of the two hosts must run an SM, and neither does")
	case search.IsComplete():
		return f.WithCauses(NeverStarted).Saw("none of the subnet's %s has IsSM set", search)
	}
	return f
}

// WithNoStandby adds the evidence that no SM will take over from the one that failed, if a search has shown that.
func WithNoStandby(f finding.Finding, s subnet.SMSet, failed ib.LID) finding.Finding {
	search, _ := s.Search.Get()
	if !search.IsComplete() || slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return !subnet.Unanswered(m.Info) }) {
		return f
	}
	for _, m := range s.SMs {
		if m.LID != failed {
			f = f.Saw("another SM, %s, %s", Name(m), state(m))
		}
	}
	return f.Saw("no SM will take over: none of the subnet's %s has a standby that responds", search)
}

// Name names an SM by its node and its LID.
func Name(m subnet.SM) string {
	name := cmp.Or(m.Name(), m.GUID.String())
	if !m.LID.Assigned() {
		return name
	}
	return fmt.Sprintf("%s at LID %d", name, m.LID)
}

func state(m subnet.SM) string {
	info, _ := m.LastKnown()
	switch {
	case !subnet.Unanswered(m.Info):
		return fmt.Sprintf("is %s, with priority %d", info.State, info.Priority)
	case !m.NodeResponds():
		return "does not respond, and neither does its node"
	case m.Capabilities.Or(0).IsSM():
		return "does not respond, but its node does: the SM has hung"
	default:
		return "is not running, but its node is up"
	}
}
