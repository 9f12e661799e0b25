package health

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var _ = changeRules.Add(10, finding.Kind{
	ID: "firmware-upgraded", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the firmware has been upgraded",
	Why:   "The PSID is the same, so this is not a fault. If faults began at that time, suspect the upgrade first.",
}, eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) {
	p.reportChange(a.Subject(), card, history.Upgraded, "from %s to %s")
}))

var _ = changeRules.Add(20, finding.Kind{
	ID: "card-replaced", Severity: finding.Note, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the adapter in this slot has a new GUID",
	Why:   "It was replaced, or a firmware burn changed its GUIDs. Partitions, DHCP and node name maps that use the GUID need the new one.",
}, eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) {
	p.reportChange(a.Subject(), card, history.Replaced, "it was %s, and is %s")
}))

var _ = changeRules.Add(30, finding.Kind{
	ID: "sm-master-changed", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckSM,
	Title: "the subnet has a new master SM",
	Why:   "A standby SM has taken over, or the port was moved to another subnet. If the former master failed, there may be no standby left.",
	Fix:   []finding.Step{finding.Run("On one host, list the SMs.", sm.Command)},
}, eachKnownPort(func(p *pass, a host.Adapter, port host.Port, _ *history.Port) {
	p.reportChange(a.PortSubject(port), p.cards.Of(a), history.NewMaster, "it was %s, and is %s")
}))

// reportChange writes the first line of evidence in a format that must not change: it is a part of the stored alarm's key.
func (p *pass) reportChange(subject finding.Subject, card *history.Card, kind history.ChangeKind, format string) {
	for _, change := range card.Changes {
		if change.Kind == kind && change.Port == subject.Port {
			f := p.rule.On(subject).Saw(format, change.From, change.To)
			p.report(f.Saw("that was first seen %s ago", words.Roughly(p.History.Since(change.At))))
			return
		}
	}
}
