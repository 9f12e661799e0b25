package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// These rules need a survey of all of a subnet's managers, which is too many
// packets for status and check.
var subnetRules = []rule{twoMasters, noTakeover, noneFound, administratorSilent, standbySilent, standbyOutranks, noStandby}

const askAgain = "sudo ibdoctor sm"

// Without -x, pkill also hits Red Hat's opensm-launch, whose end stops the SM.
const (
	sweepCommand = "sudo pkill -HUP -x opensm"
	sweepEffect  = "It also rereads its configuration, so edits that were waiting take effect, and new routes can interrupt traffic."
)

// otherSMs follows each command that assumes OpenSM's usual unit.
const otherSMs = " Under MLNX_OFED the unit is opensmd; UFM and switches have their own commands."

// restartSM is the step for an SM that does not do its work, so that nothing more is lost with it.
func restartSM(first string) finding.Step {
	return finding.Run(first+" If it then becomes master, its sweep can change routes and interrupt traffic briefly."+otherSMs, "sudo systemctl restart opensm")
}

// masterFoundElsewhere reports whether a survey has found a master that the port's own query did not reach.
// The SM that the port follows is then not to be called dead.
func (p *pass) masterFoundElsewhere(port host.Port) bool {
	probe, _ := port.Subnet.Probe.Get()
	return port.Active() && len(p.subnetOf(port).In(ib.Master)) > 0 && !probe.ReportsState(ib.Master) && !probe.SA.Known()
}

var masterOutOfReach = rule{
	finding.Register(finding.Kind{
		ID: "sm-out-of-reach", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		Title:  "the subnet has a master, but this port is not in touch with it",
		Why:    "The port sends its queries to a LID where no master answers, so its new IPoIB and RDMA CM connections fail.",
		Causes: []finding.Cause{notYetTold, routeBroken},
	}),
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		probe, _ := port.Subnet.Probe.Get()
		masters := p.subnetOf(port).In(ib.Master)
		if !p.masterFoundElsewhere(port) {
			return
		}
		f, master := p.rule.New(), masters[0]
		switch followed := port.SMLID.Or(0); {
		case !slices.ContainsFunc(masters, func(m subnet.SM) bool { return m.LID == followed }):
			f = f.WithCauses(notYetTold).Saw("the port names LID %d as its manager", followed)
		case port.Planarized, probe.NodeResponds(), !subnet.Unanswered(probe.Info):
			return // it was only slow, or its SA is at fault
		default:
			f = f.WithCauses(routeBroken).Saw("nothing sent to LID %d is answered", followed)
		}
		p.report(aboutPort(f.Saw("the master is %s, which answers by the directed route %s", nameOf(master), master.Route), a, port))
	}),
}

var (
	notYetTold = finding.Cause{
		Text: "A new master has just taken over, and has not configured this port yet.",
		Test: finding.Run("Ask again in a minute. If nothing has changed, look for this port's GUID in that master's log.", askAgain),
	}
	routeBroken = finding.Cause{
		Text: "A cable or a switch on the way has failed, and the master has not routed around it.",
		Test: finding.Run("On the master's node, have OpenSM sweep again, and read its log. "+sweepEffect, sweepCommand),
	}
)

var twoMasters = rule{
	finding.Register(finding.Kind{
		ID: "sm-two-masters", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: checkOtherManagers, Layer: finding.ServiceLayer,
		Title: "the subnet has more than one master",
		Why:   "Each master sets addresses and routes of its own, and undoes the other's.",
		Causes: []finding.Cause{
			{Text: "Two subnets have just been joined, or a handover is under way.", Test: finding.Run("The lower priority gives way at its next sweep. Ask again in a minute.", askAgain+" --search")},
			{Text: "They do not accept each other, because their sm_key differs, or one does not sweep.", Test: finding.Do("Compare their configurations, and stop the one that should not be master.")},
		},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		if masters := s.In(ib.Master); len(masters) > 1 {
			p.report(p.aboutSubnet(p.rule.New(), s, masters...))
		}
	}),
}

var noTakeover = rule{
	finding.Register(finding.Kind{
		ID: "sm-no-takeover", Severity: finding.Critical, Affects: finding.Subnet,
		Needs: checkOtherManagers, Layer: finding.ServiceLayer,
		Title: "no manager is master, and a standby has not taken over",
		Why:   "Until one becomes master, the subnet has no manager at all.",
		Causes: []finding.Cause{
			{
				Text: "It is too early. By default OpenSM asks the master every 10 s, and waits about a minute for it.",
				Test: finding.Run("Watch it happen. sminfo_polling_timeout in opensm.conf makes it quicker.", askAgain+" --watch"),
			},
			{Text: "The standby is stuck, or has been told to stay inactive.", Test: restartSM("Read its log, and restart it on its node.")},
		},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		waiting := slices.Concat(s.In(ib.Standby), s.In(ib.Discovering), s.In(ib.NotActive))
		// One that a port follows is the old master, or one that is starting: sm-not-master tells of that.
		waiting = slices.DeleteFunc(waiting, func(m subnet.SM) bool {
			return p.anyPortOf(s, func(port host.Port) bool {
				probe, asked := port.Subnet.Probe.Get()
				return asked && probe.LID == m.LID
			})
		})
		if len(waiting) > 0 && len(s.In(ib.Master)) == 0 && !s.SA.Known() {
			p.report(p.aboutSubnet(p.rule.New(), s, waiting...))
		}
	}),
}

// noneFound is for a port that is Active, yet could not ask a manager by LID: it
// is planarized, or names none.
var noneFound = rule{check: eachSubnet(func(p *pass, s subnet.SMSet) {
	search, _ := s.Search.Get()
	judged := slices.ContainsFunc(p.Findings, func(f finding.Finding) bool { return slices.Contains(s.Ports, f.Subject.Name) })
	if judged || !search.IsComplete() || len(s.In(ib.Master)) > 0 || s.SA.Known() {
		return
	}
	eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if port.Name == s.Ports[0] {
			f := noManager.New()
			f.Title, f.Why, f.Affects = "the port is Active, but its subnet has no master", withoutManager, finding.Subnet
			p.report(aboutPort(withSurvey(f, s), a, port))
		}
	})(p)
})}

var administratorSilent = rule{
	finding.Register(finding.Kind{
		ID: "sa-silent", Severity: finding.Warning, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{masterOutOfReach.Kind},
		Title:    "the master answers, but its subnet administrator does not",
		Why:      "IPoIB and RDMA CM ask the administrator (SA) for paths and multicast groups, so new connections fail. Those that exist go on.",
		Causes: []finding.Cause{
			{Text: "The master is still in its first sweep, during which OpenSM serves no queries.", Test: finding.Run("Ask again in a minute.", askAgain)},
			{Text: "It is swamped with queries, as when many nodes boot or a large job starts.", Test: finding.Do("Look at its load, and for dropped packets in its log.")},
			{Text: "This port's queries do not reach it.", Test: finding.Run("Ask from another host.", askAgain)},
		},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		masters := s.In(ib.Master)
		if len(masters) > 0 && subnet.Unanswered(s.SA) && !s.Listed.Known() {
			p.report(p.aboutSubnet(p.rule.New(), s, masters[0]).Saw("asking its administrator: %s", s.SA.Gap()))
		}
	}),
}

var standbySilent = rule{
	finding.Register(finding.Kind{
		ID: "sm-standby-silent", Severity: finding.Warning, Affects: finding.Subnet,
		Needs: checkOtherManagers, Layer: finding.ServiceLayer,
		Title: "a standby manager does not answer",
		Why:   "The subnet is managed, but that standby would not take over if the master failed.",
		Fix:   []finding.Step{restartSM("Check its node, and restart it there. The master forgets one that was stopped at its next full sweep.")},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		silent := slices.DeleteFunc(slices.Clone(s.SMs), func(m subnet.SM) bool {
			return m.GUID == 0 || !subnet.Unanswered(m.Info) // with no GUID, it is only a LID that some port still names
		})
		if len(silent) > 0 && len(s.In(ib.Master)) > 0 {
			p.report(p.aboutSubnet(p.rule.New(), s, silent...))
		}
	}),
}

var standbyOutranks = rule{
	finding.Register(finding.Kind{
		ID: "sm-standby-outranks", Severity: finding.Note, Affects: finding.Subnet,
		Needs: checkOtherManagers, Layer: finding.ServiceLayer,
		Title: "a standby has a higher priority than the master",
		Why:   "The master should hand over at its next full sweep. Some sites have it stay, to spare the subnet a second handover.",
		Fix:   []finding.Step{finding.Run("If the standby is meant to be master, have OpenSM sweep on the master's node. The handover interrupts new connections for a moment. "+sweepEffect, sweepCommand)},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		masters, standbys := s.In(ib.Master), s.In(ib.Standby)
		if len(masters) == 1 && len(standbys) > 0 && priorityOf(standbys[0]) > priorityOf(masters[0]) {
			p.report(p.aboutSubnet(p.rule.New(), s, standbys[0], masters[0]))
		}
	}),
}

// OpenSM's default priority is 0, and between equals the lower GUID wins. So a second SM that is simply started can depose the master.
var (
	raiseMasterPriority = finding.Do("If the master has priority 0, first set a higher sm_priority in its opensm.conf, and confirm with ibdoctor sm that it has taken effect.")
	startStandby        = finding.Do("Copy the master's opensm.conf and partitions.conf to another host, set a lower sm_priority there, and only then enable its SM service. " +
		"With an equal or higher priority it can take over, and its sweep would change routes and partitions.")
)

var noStandby = rule{
	finding.Register(finding.Kind{
		ID: "sm-no-standby", Severity: finding.Note, Affects: finding.Subnet,
		Needs: checkOtherManagers, Layer: finding.ServiceLayer,
		HiddenBy: []*finding.Kind{standbySilent.Kind},
		Title:    "the master has no standby",
		Why:      "If it fails, nothing takes over. " + withoutManager,
		Fix: []finding.Step{
			finding.Run("If there is one that the master has not noticed yet, a search finds it.", askAgain+" --search"),
			raiseMasterPriority,
			startStandby,
		},
	}),
	eachSubnet(func(p *pass, s subnet.SMSet) {
		if len(s.In(ib.Master)) == 1 && len(s.In(ib.Standby)) == 0 && s.IsComplete() {
			p.report(p.aboutSubnet(p.rule.New(), s, slices.Concat(s.In(ib.Discovering), s.In(ib.NotActive))...))
		}
	}),
}

func eachSubnet(check func(*pass, subnet.SMSet)) func(*pass) {
	return func(p *pass) {
		for _, s := range p.subnets {
			check(p, s)
		}
	}
}

// subnetOf is zero unless this is a pass over subnets.
func (p *pass) subnetOf(port host.Port) subnet.SMSet { return p.subnetNamed(port.Name) }

func (p *pass) subnetNamed(port string) subnet.SMSet {
	for _, s := range p.subnets {
		if slices.Contains(s.Ports, port) {
			return s
		}
	}
	return subnet.SMSet{}
}

func (p *pass) anyPortOf(s subnet.SMSet, test func(host.Port) bool) bool {
	return p.anyPort(func(port host.Port) bool { return slices.Contains(s.Ports, port.Name) && test(port) })
}

// aboutSubnet names a subnet by the host's first port on it, and shows the managers that matter.
func (p *pass) aboutSubnet(f finding.Finding, s subnet.SMSet, managers ...subnet.SM) finding.Finding {
	f.Subject, _ = p.subjectAt(s.Ports[0])
	for _, m := range managers {
		f = f.Saw("%s %s", nameOf(m), conductOf(m))
	}
	return f
}

func nameOf(m subnet.SM) string {
	name := cmp.Or(m.Name(), m.GUID.String())
	if !m.LID.Assigned() {
		return name
	}
	return fmt.Sprintf("%s at LID %d", name, m.LID)
}

func conductOf(m subnet.SM) string {
	account, _ := m.LastKnown()
	announced, asked := m.Capabilities.Get()
	switch {
	case !subnet.Unanswered(m.Info):
		return fmt.Sprintf("is %s, with priority %d", account.State, account.Priority)
	case !m.NodeResponds():
		return "does not answer, and neither does its node"
	case asked && announced.IsSM():
		return "does not answer, though its node does: it has hung"
	default:
		return "is gone, though its node is up"
	}
}

func priorityOf(m subnet.SM) uint8 {
	account, _ := m.LastKnown()
	return account.Priority
}
