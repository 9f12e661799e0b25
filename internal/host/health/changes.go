package health

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var _ = changeRules.Add(10, finding.Kind{
	ID: "firmware-upgraded", Severity: finding.Note, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
	Title: "the firmware has been upgraded",
	Why:   "The PSID is the same, so this is not a fault. If faults began at that time, suspect the upgrade first.",
}, eachCardChange(history.Upgraded, "from %s to %s"))

var _ = changeRules.Add(20, finding.Kind{
	ID: "card-replaced", Severity: finding.Note, Affects: finding.Host,
	Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
	Title: "the adapter in this slot has a new GUID",
	Why:   "It was replaced, or a firmware burn changed its GUIDs. Partitions, DHCP and node name maps that use the GUID need the new one.",
}, eachCardChange(history.Replaced, "it was %s, and is %s"))

func eachCardChange(kind history.ChangeKind, format string) func(*pass) {
	return eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) bool {
		return p.reportChange(p.rule.On(a.Subject()), card, kind, 0, format)
	})
}

var _ = changeRules.Add(30, finding.Kind{
	ID: "sm-master-changed", Severity: finding.Note, Affects: finding.Subnet,
	Needs: finding.CheckSM, Layer: finding.ServiceLayer,
	Title: "the subnet has a new master SM",
	Why:   "A standby SM has taken over, or the port was moved to another subnet. If the former master failed, there may be no standby left.",
	Fix:   []finding.Step{finding.Run("On one host, list the SMs.", sm.Command)},
}, eachKnownPort(func(p *pass, a host.Adapter, port host.Port, _ *history.Port) {
	p.reportChange(p.rule.On(a.PortSubject(port)), p.roll.Of(a), history.NewMaster, port.Number, "it was %s, and is %s")
}))

// reportChange writes the first line of evidence in a format that must not change: it is a part of the stored alarm's key.
func (p *pass) reportChange(f finding.Finding, card *history.Card, kind history.ChangeKind, port uint8, format string) (reported bool) {
	for _, change := range card.Changes {
		if change.Kind == kind && change.Port == port {
			p.report(f.Saw(format, change.From, change.To).Saw("that was first seen %s ago", words.Roughly(p.History.Since(change.At))))
			return true
		}
	}
	return false
}
