package health

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// These are notes: the change is the baseline already, and is mentioned until it ages out.
var changeRules = []rule{firmwareUpgraded, cardReplaced, masterChanged}

var firmwareUpgraded = rule{
	finding.Register(finding.Kind{
		ID: "firmware-upgraded", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
		Title: "the firmware has been upgraded",
		Why:   "The PSID is the same, so this is no fault. If faults began at that time, it is the first suspect.",
	}),
	eachCardChange(history.Upgraded, "from %s to %s"),
}

var cardReplaced = rule{
	finding.Register(finding.Kind{
		ID: "card-replaced", Severity: finding.Note, Affects: finding.Host,
		Needs: finding.CheckPorts, Layer: finding.ServiceLayer,
		Title: "the card in this slot has another GUID than before",
		Why:   "It was replaced, or a burn has changed its GUIDs. Partitions, DHCP and node name maps that go by GUID need the new one.",
	}),
	eachCardChange(history.Replaced, "it was %s, and is %s"),
}

func eachCardChange(kind history.ChangeKind, format string) func(*pass) {
	return eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) bool {
		return p.reportChange(p.rule.On(a.Subject()), card, kind, 0, format)
	})
}

var masterChanged = rule{
	finding.Register(finding.Kind{
		ID: "sm-master-changed", Severity: finding.Note, Affects: finding.Subnet,
		Needs: finding.CheckSM, Layer: finding.ServiceLayer,
		Title: "the subnet has a new master",
		Why:   "A standby has taken over, or the port was moved to another subnet. The former master may have failed, and left no standby.",
		Fix:   []finding.Step{finding.Run("On one host, list the managers.", askAgain)},
	}),
	eachKnownPort(func(p *pass, a host.Adapter, port host.Port, _ *history.Port) {
		p.reportChange(p.rule.On(a.PortSubject(port)), p.roll.Of(a), history.NewMaster, port.Number, "it was %s, and is %s")
	}),
}

func (p *pass) reportChange(f finding.Finding, card *history.Card, kind history.ChangeKind, port uint8, format string) (reported bool) {
	for _, change := range card.Changes {
		if change.Kind == kind && change.Port == port {
			p.report(f.Saw(format, change.From, change.To).Saw("that was first seen %s ago", words.Roughly(p.History.Since(change.At))))
			return true
		}
	}
	return false
}
