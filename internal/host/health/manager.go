package health

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

var managerRules = []rule{noManager, managerDead, managerHung, managerUnreachable, managerNotMaster}

const withoutManager = "Ports stay Active and routes stay as they are, so ibstat shows nothing wrong. " +
	"But no port can join, no fault is routed around, and new IPoIB and RDMA CM connections fail."

var (
	neverStarted = finding.Cause{
		Text: "No subnet manager runs on this subnet. Unmanaged switches have none, and each cable between two hosts needs its own.",
		Test: finding.Run("If no other host or switch is meant to run one, install opensm and start it. "+
			"If another SM does run, this one can depose it and interrupt traffic. "+
			"To keep it after a reboot, put the GUID in opensm.conf and enable its service.", "sudo opensm --daemon --guid PORT_GUID"),
	}
	noneIsMaster = finding.Cause{
		Text: "A manager has been started, but is not master.",
		Test: restartSM("Wait a minute. If nothing changes, read its log and restart it on its node."),
	}
	notSwept = finding.Cause{
		Text: "There is a manager, but it has not configured this port: the link has just come up, or the manager cannot reach it.",
		Test: finding.Do("Wait for a sweep, 10 s by default. If nothing changes, look for this port's GUID in the manager's log."),
	}
)

var noManager = rule{
	finding.Register(finding.Kind{
		ID: "no-subnet-manager", Severity: finding.Critical, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
		Title:  "the link is up, but no subnet manager has configured the port",
		Why:    "The cable has made a link, but a port carries nothing until a subnet manager gives it an address and makes it Active.",
		Causes: []finding.Cause{neverStarted, notSwept},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if !port.Unconfigured() || port.Ethernet() {
			return
		}
		f := p.rule.Saw("state %s, physical state %s", shown(port.State), shown(port.PhysicalState))
		if p.anyPort(func(other host.Port) bool { return other.InfiniBand() && other.Active() }) {
			f = f.WithCauses(notSwept, neverStarted).Saw("other ports of this host are Active")
		}
		if port.SMLID.Or(0).Assigned() {
			f = f.WithCauses(notSwept, neverStarted).Saw("a manager at LID %d has seen the port before", port.SMLID.Or(0))
		}
		// An SM on another rail says nothing of this one's.
		if p.anyPort(func(other host.Port) bool {
			return other.Subnet.Probe.Or(subnet.SMProbe{}).ReportsState(ib.Master) && sameSwitch(port, other)
		}) {
			f = f.WithCauses(notSwept).Saw("another port is on the same switch, and its master answers")
		}
		if neighbour, ok := port.Subnet.Neighbour.Get(); ok && neighbour.Type == ib.Adapter {
			f = f.Saw("the cable goes straight to %s, so one of these two hosts must run the manager", farEnd(neighbour))
		}
		f = withSurvey(f, p.subnetOf(port))
		if a.OmniPath() {
			f.Causes, f.Fix = nil, []finding.Step{finding.Do("This is Omni-Path: start its fabric manager, opafm.")}
		}
		p.reportAfterBoot(aboutPort(f, a, port))
	}),
}

func sameSwitch(a, b host.Port) bool {
	first, found := a.Subnet.Neighbour.Get()
	return found && first.Type == ib.Switch && first.GUID == b.Subnet.Neighbour.Or(subnet.Neighbour{}).GUID
}

// withSurvey settles which cause it is that has left a port unconfigured.
func withSurvey(f finding.Finding, s subnet.SMSet) finding.Finding {
	search, _ := s.Search.Get()
	switch masters := s.In(ib.Master); {
	case len(masters) > 0:
		return f.WithCauses(notSwept).Saw("the subnet has a master, %s", nameOf(masters[0]))
	case len(s.SMs) > 0:
		for _, m := range s.SMs {
			f = f.Saw("%s %s", nameOf(m), conductOf(m))
		}
		return f.WithCauses(noneIsMaster)
	case search.IsComplete() && search.Switches == 0:
		return f.WithCauses(neverStarted).Saw("the cable goes straight to another host, so one of these two hosts must run a manager for it, and neither does")
	case search.IsComplete():
		return f.WithCauses(neverStarted).Saw("none of the subnet's %s announces a manager", search)
	}
	return f
}

var managerDead = rule{
	finding.Register(finding.Kind{
		ID: "sm-dead", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		Title: "the subnet manager is dead: its node is up, but its process is gone",
		Why:   withoutManager,
		Fix: []finding.Step{
			finding.Run("Start it again on that node. A standby, if there is one, takes over by itself. Its first sweep can change routes and interrupt traffic briefly."+otherSMs, "sudo systemctl start opensm"),
			finding.Do("Read the end of its log for why it stopped."),
		},
	}),
	eachSilentManager(func(probe subnet.SMProbe) bool {
		announced, known := probe.Capabilities.Get()
		return probe.Info.Lacks(fact.Absent) || probe.SA.Lacks(fact.Absent) && !probe.NodeResponds() || known && !announced.IsSM()
	}),
}

var managerHung = rule{
	finding.Register(finding.Kind{
		ID: "sm-hung", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{managerDead.Kind},
		Title:    "the subnet manager does not answer, though its node does",
		Why:      withoutManager,
		Causes: []finding.Cause{
			{Text: "The manager has hung.", Test: restartSM("If its log has stopped, restart it on that node.")},
			{Text: "It is swamped, as in a heavy sweep of a large fabric.", Test: finding.Run("Ask again in a minute.", askAgain)},
		},
	}),
	eachSilentManager(subnet.SMProbe.NodeResponds),
}

var managerUnreachable = rule{
	finding.Register(finding.Kind{
		ID: "sm-unreachable", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{managerDead.Kind, managerHung.Kind},
		Title:    "the subnet manager does not answer, and neither does its node",
		Why:      withoutManager,
		Causes: []finding.Cause{
			{Text: "The manager's node is down or unplugged.", Test: finding.Do("Check that node. Run ibdoctor sm on another host: it will say the same.")},
			{Text: "The path from this host to it is broken.", Test: finding.Run("If other hosts reach the manager, find where the path ends.", "sudo ibnetdiscover -C DEVICE_NAME -P PORT_NUMBER")},
		},
	}),
	// Virtual functions and fabrics with an M_Key drop subnet management packets
	// in silence, so only the subnet administrator's silence counts.
	eachSilentManager(func(probe subnet.SMProbe) bool { return probe.SA.Lacks(fact.TimedOut) }),
}

var managerNotMaster = rule{
	finding.Register(finding.Kind{
		ID: "sm-not-master", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		Title: "the subnet manager that this port follows is not the master",
		Why:   "Only a master manages the subnet. For a few seconds during a handover or a restart this is normal.",
		Fix:   []finding.Step{finding.Run("Ask again in a minute. If nothing has changed, restart the manager that should be master.", askAgain)},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		probe, _ := port.Subnet.Probe.Get()
		if manager, ok := probe.Info.Get(); ok && manager.State != ib.Master && !p.masterFoundElsewhere(port) {
			p.report(p.rule.On(a.PortSubject(port)).Saw("the manager at LID %d, %s, says that it is %s", probe.LID, manager.GUID, manager.State))
		}
	}),
}

// eachSilentManager reports the managers that gave no account of themselves,
// and whose controls fit the rule.
func eachSilentManager(fits func(subnet.SMProbe) bool) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		probe, _ := port.Subnet.Probe.Get()
		alive := probe.SA.Known()                   // the manager's process serves that too
		cutOff := a.IsVF() && !probe.NodeResponds() // clouds offer guests no administrator either
		silent := subnet.Unanswered(probe.Info) || port.Subnet.SAOnly && subnet.Unanswered(probe.SA)
		if !silent || alive || cutOff || p.masterFoundElsewhere(port) || !fits(probe) {
			return
		}
		f := p.rule.On(a.PortSubject(port))
		f.Seen = describeSilence(probe)
		p.report(withSuccession(f, p.subnetOf(port), probe.LID))
	})
}

// withSuccession adds that nothing will take over, where a search has shown it.
func withSuccession(f finding.Finding, s subnet.SMSet, failed ib.LID) finding.Finding {
	search, _ := s.Search.Get()
	if !search.IsComplete() || slices.ContainsFunc(s.SMs, func(m subnet.SM) bool { return !subnet.Unanswered(m.Info) }) {
		return f
	}
	for _, m := range s.SMs {
		if m.LID != failed {
			f = f.Saw("another manager, %s, %s", nameOf(m), conductOf(m))
		}
	}
	return f.Saw("nothing will take over: none of the subnet's %s has a standby that answers", search)
}

func describeSilence(probe subnet.SMProbe) []string {
	where := fmt.Sprintf("LID %d", probe.LID)
	if name, ok := probe.Description.Get(); ok {
		where += " (" + name + ")"
	}
	seen := []string{fmt.Sprintf("the port is Active, and names %s as its manager", where)}
	if probe.Info.Lacks(fact.NotCaptured) {
		return append(seen, "only its SA was asked: "+probe.SA.Gap().String())
	}
	if probe.Info.Lacks(fact.Absent) {
		seen = append(seen, "that node refused SMInfo, as it does when no manager runs there")
	} else {
		seen = append(seen, fmt.Sprintf("SMInfo went unanswered %d times", subnet.Tries))
	}
	switch announced, known := probe.Capabilities.Get(); {
	case known && announced.IsSM():
		seen = append(seen, "the node answers other queries, and still announces a manager (IsSM)")
	case known:
		seen = append(seen, "the node answers other queries, and announces no manager (IsSM is clear)")
	case probe.SA.Lacks(fact.Absent):
		seen = append(seen, "the node refused a query to the SA, as it does when no SM runs there")
	case !probe.NodeResponds():
		seen = append(seen, "so did the queries to its node, and to the subnet administrator")
	}
	return seen
}
