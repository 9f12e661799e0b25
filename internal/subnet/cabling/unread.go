package cabling

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// listUnread accounts for whatever the rules could not judge.
func (p *pass) listUnread() {
	if len(p.Links) > 0 {
		p.Complete(health.CheckFabric, finding.CheckPorts, finding.CheckRate, finding.CheckCounters)
	}
	if p.Partial {
		p.Fail(health.CheckFabric, finding.Subject{}, "the file says that it lacks a part of the subnet: its sweep was cut short, or some node was silent")
	}
	if !p.Provides.PortStates && !p.Provides.Counters && !p.Provides.SMs {
		for _, check := range []finding.Check{finding.CheckPorts, finding.CheckRate, finding.CheckCounters, finding.CheckSM} {
			p.Skip(check, finding.Subject{}, "ibdoctor cannot tell these from ibnetdiscover's output, which has no states, counters or managers, nor what a port could do")
		}
		return
	}
	if p.Sweep != nil && !p.Sweep.Finished {
		p.Fail(health.CheckFabric, finding.Subject{}, "the sweep was cut short, by Ctrl-C or by --deadline, so this is only what it had found until then")
		return
	}
	if p.baseline != nil && !p.baseline.IsComplete() {
		p.Skip(checkChanges, finding.Subject{}, "the baseline lacks a part of the subnet: it was cut short, or some node was silent then")
	}
	if _, timed := p.sinceBaseline(); p.baseline != nil && !timed && p.Sweep.SampleSeconds == 0 {
		reason := "the baseline is from ibnetdiscover, which reads no counters"
		if p.baseline.Provides.Counters {
			reason = "the baseline is dated after this sweep"
		}
		p.Skip(checkGrowth, finding.Subject{}, reason)
	}

	var open openPorts
	for i := range p.Links {
		l := &p.Links[i]
		if t, known := l.Training(); (!known || !t.Compared) && !p.Internal(l) {
			open.add(finding.CheckRate, "one end has not said what it can do", l.A.PortID)
		}
		for _, end := range l.Ends() {
			if end.Errors == nil {
				open.add(finding.CheckCounters, p.whyUncounted(end), end.PortID)
			} else if reason := p.whyNoGrowth(end); reason != "" {
				open.add(checkGrowth, reason, end.PortID)
			}
		}
	}
	for _, q := range open {
		entry := finding.NotChecked{ID: q.id, Reason: q.reason}
		if len(q.sockets) < 2*len(p.Links) {
			for _, s := range q.sockets {
				entry.Subjects = append(entry.Subjects, finding.Named(p.PortName(s)))
			}
		}
		p.NotChecked = append(p.NotChecked, entry)
	}
}

// openPorts gathers the ports of each reason, so that a reason that holds for all of them need name none.
type openPorts []openQuestion

type openQuestion struct {
	id      finding.Check
	reason  string
	sockets []subnet.PortID
}

func (o *openPorts) add(id finding.Check, reason string, s subnet.PortID) {
	at := slices.IndexFunc(*o, func(q openQuestion) bool { return q.id == id && q.reason == reason })
	if at < 0 {
		at, *o = len(*o), append(*o, openQuestion{id: id, reason: reason})
	}
	(*o)[at].sockets = append((*o)[at].sockets, s)
}

func (p *pass) whyUncounted(e *subnet.End) string {
	own, cabled := p.CableAt(p.Sweep.From)
	switch {
	case cabled && own.Near.State.Inactive():
		return "they are read by LID, and no subnet manager has made this host's own port Active"
	case !p.AddressOf(e).LID.Assigned(), !p.IsSwitch(e.GUID) && e.State.Inactive():
		return "they are read by LID, and no subnet manager has configured these ports"
	case !p.IsComplete():
		return "they are read by LID, and no answer came: the route there or back may lead through what is silent"
	}
	return "they are read by LID, and no answer came that could be trusted: routes or LIDs may be wrong, this host may be a limited member of the default partition, or their agents may refuse or redirect the question"
}

func (p *pass) whyNoGrowth(e *subnet.End) string {
	if len(p.periods) == 0 {
		return ""
	}
	if p.Sweep.SampleSeconds > 0 && e.EarlierErrors == nil {
		return "their counters gave no second reading"
	}
	at := slices.IndexFunc(p.periods, func(t period) bool { return t.earlier(e) != nil })
	if at < 0 {
		return "the baseline has no counters of these cables"
	}
	if len(e.Errors) == 0 {
		return ""
	}
	for _, c := range ib.ErrorCounters() {
		switch count := e.Errors[c.Name]; {
		case !p.policy.Watches(c.Name):
		case c.Saturated(count) && p.periods[at].rise(e, c.Name) == 0:
			return fmt.Sprintf("%s is full, and so cannot be seen to rise until perfquery -R resets the port's counters, for every tool that reads them", c.Name)
		case 0 < count && count < p.periods[at].earlier(e)[c.Name]:
			return "their counters have been reset meanwhile, and have counted errors since"
		}
	}
	return ""
}
