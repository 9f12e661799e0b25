package health

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/subnet/sm"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

var ifIntended = acceptStep("If this is intended, accept it as the new baseline.")

var _ = lossRules.Attach(5, alarm.HistoryLost, func(p *pass) {
	if p.History.Lost {
		f := p.rule.Saw("state.json was damaged, and a new baseline was started")
		p.report(f.ThenDo(acceptStep("If nothing is missing, accept the host as it is.")))
	}
})

var cardMissing = lossRules.Add(10, finding.Kind{
	ID: "card-missing", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckAdapters,
	Layer: finding.BusLayer,
	Title: "an adapter that an earlier check found is missing",
	Why:   "An adapter is on the PCI bus even with no driver, so this one has failed, lost contact or been removed.",
	Causes: []finding.Cause{
		{Text: "The card or its riser is badly seated, or has failed.", Test: finding.Do("Power off, reseat both, and try another slot.")},
		{Text: "A PCIe error or overheating disconnected it, or its slot is disabled in the BIOS.",
			Test: finding.Run("Check the kernel log and the BMC's log from before it disappeared, then power-cycle the host.",
				"sudo journalctl _TRANSPORT=kernel | ibdoctor explain")},
	},
	Fix: []finding.Step{ifIntended},
}, func(p *pass) {
	caveat := ""
	if !p.facts.FunctionCount.Known() {
		caveat = "; the PCI bus could not be read, so it may only have lost its driver"
	}
	reported := map[string]int{} // the functions of one card, by its slot
	for _, card := range p.cards.Missing {
		subject, slot := missingSubject(card), cmp.Or(card.Address.Slot(), card.Name)
		failedSibling := func(a host.Adapter) bool { return a.Function.Address.Slot() == slot && p.failed[a.Name()] }
		switch {
		case !p.wholeHost(), slices.ContainsFunc(p.all, failedSibling):
			continue
		case p.Booting && (card.Address == "" || !p.facts.FunctionCount.Known()): // its driver may still create it
			p.stillBooting(subject)
			continue
		case !p.cards.ProvesAbsence(p.facts, card):
			p.Skip(finding.CheckAdapters, subject, "an earlier check found it, and it is unknown whether it is still there")
			continue
		}
		if _, seen := reported[slot]; !seen {
			f := p.rule.On(subject)
			reported[slot] = len(p.Findings)
			if card.Software {
				f.Severity, f.Causes = finding.Warning, nil
				f.Why = "It was a software device, such as Soft-RoCE, which does not survive a reboot."
				f.Fix = []finding.Step{finding.Do("Add it again with rdma link add."), ifIntended}
			}
			p.report(f)
		}
		f := &p.Findings[reported[slot]]
		*f = f.Saw("%s was last seen %s ago%s", describeCard(card), words.Roughly(p.History.Since(card.Seen)), caveat)
	}
})

func missingSubject(card *history.Card) finding.Subject {
	name := cmp.Or(string(card.Address), card.Name)
	return finding.Subject{
		Class: finding.Adapter, Name: name, Adapter: name, PCI: string(card.Address),
		Aliases: []finding.Alias{{Name: name}, {Name: card.Name}},
	}
}

func describeCard(card *history.Card) string {
	description := card.Name + " (" + cmp.Or(card.Model, "unknown model")
	if card.Latest.PSID != "" {
		description += ", PSID " + string(card.Latest.PSID)
	}
	if card.GUID != 0 {
		description += ", GUID " + card.GUID.String()
	}
	return description + ")"
}

var portLost = lossRules.Add(20, finding.Kind{
	ID: "port-lost", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckPorts,
	Layer:    finding.LinkLayer,
	HiddenBy: []*finding.Kind{linkDown, bondDown, virtualPortDown, catalog.ProbeFailed.Kind, driverNotLoaded, rdmaDeviceMissing},
	Title:    "a port that was up at an earlier check is down",
	Why:      "It has been Active, so it is cabled and should be up. Jobs that use it fail, or run on fewer rails.",
	Causes:   []finding.Cause{noCable, badCable},
	Fix:      []finding.Step{ifIntended},
}, eachAdapter(func(p *pass, a host.Adapter) {
	card := p.cards.Of(a)
	for _, port := range a.Ports {
		was := card.Port(port.Number)
		if was == nil {
			continue
		}
		f := p.rule.On(a.PortSubject(port))
		switch layer := port.LinkLayer.Or(was.LinkLayer); {
		case layer != was.LinkLayer && was.LinkLayer != "":
			f.Title, f.Causes = "a port's link layer has changed since an earlier check", nil
			f.Fix = []finding.Step{finding.Do("Set its type back: LINK_TYPE in mstconfig, or mlx4_port in sysfs."), ifIntended}
			f = f.Saw("it was %s, and is %s", was.LinkLayer, layer)
		case port.Down():
			f = explainDown(f.WithCauses(p.rule.Causes...).Saw("%s", states(port)), port).ThenDo(ifIntended)
		default:
			continue
		}
		p.reportAfterBoot(f)
		p.addLastActive(port, was)
	}
	p.reportPortsGone(a, card)
}))

// addLastActive adds the last Active time and link partner of a down port to its critical findings, once for both histories.
func (p *pass) addLastActive(port host.Port, was *history.Port) {
	for i := p.annotated[port.Name]; i < len(p.Findings); i++ {
		if f := &p.Findings[i]; f.Subject.Name == port.Name && isCritical(*f) && port.Down() {
			*f = f.Saw("it was last seen Active %s ago", words.Roughly(p.History.Since(was.Active)))
			if peer := was.Peer; peer.GUID != 0 {
				*f = f.Saw("its cable then went to %s", farEnd(peer.Neighbour()))
			}
		}
	}
	p.annotated[port.Name] = len(p.Findings)
}

// reportPortsGone is for the ports that an adapter no longer has, although it is still on the bus.
func (p *pass) reportPortsGone(a host.Adapter, card *history.Card) {
	ports, listed := a.Device.Ports.Get()
	if card == nil || p.inOtherNamespace(a) || !listed && (a.HasDevice() || !p.facts.DevicesListed()) {
		return
	}
	for _, was := range card.Ports {
		if slices.ContainsFunc(ports, func(port hw.Port) bool { return port.Number == was.Number }) {
			continue
		}
		f := p.rule.On(a.Subject())
		f.Title, f.Causes = "a port that was up at an earlier check no longer exists", nil
		f.Fix = []finding.Step{finding.Do("See whether its RDMA module was unloaded, or it was bonded or passed to a guest."), ifIntended}
		f = f.Saw("%s was last seen Active %s ago", host.PortName(card.Name, was.Number), words.Roughly(p.History.Since(was.Active)))
		if fact.Is(a.Function.Driver, "vfio-pci") { // this may be intended
			f.Severity = finding.Warning
			f = f.Saw("it is bound to vfio-pci, as for a guest")
		}
		p.reportAfterBoot(f)
	}
}

// eachKnownPort is for the ports that have been Active.
func eachKnownPort(check func(*pass, host.Adapter, host.Port, *history.Port)) func(*pass) {
	return eachPort(func(p *pass, a host.Adapter, port host.Port) {
		if was := p.cards.Of(a).Port(port.Number); was != nil {
			check(p, a, port, was)
		}
	})
}

var rateFell = lossRules.Add(30, finding.Kind{
	ID: "rate-fell", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckRate,
	HiddenBy: []*finding.Kind{linkDegraded},
	Title:    "the link is slower than it was at an earlier check",
	Why:      linkDegraded.Why,
	Causes: []finding.Cause{link.BadContact, {
		Text: "The cable, the link partner or a setting has changed.",
		Test: finding.Run("See what both ends support.", "sudo ibdoctor status DEVICE_NAME"),
	}},
	Fix: []finding.Step{ifIntended},
}, eachKnownPort(func(p *pass, a host.Adapter, port host.Port, was *history.Port) {
	rate, known := port.Rate.Get()
	slowerLanes := rate.Gbps == was.Rate.Gbps && rate.Lanes == was.Rate.Lanes && rate.Speed.Below(was.Rate.Speed) // QDR after FDR10
	if !known || !port.HasLink() || rate.Gbps >= was.Rate.Gbps && !slowerLanes {
		return
	}
	if at := slices.IndexFunc(p.Findings, linkDegraded.On(a.PortSubject(port)).SameAs); at >= 0 && p.History != p.RootHistory {
		p.Findings[at] = p.Findings[at].Saw("at an earlier check it ran at %s", was.Rate)
	}
	p.report(p.rule.On(a.PortSubject(port)).Saw("it runs at %s, and has run at %s", rate, was.Rate))
}))

// eachKnownCard reports at most once for each card, since its functions share their flash.
func eachKnownCard(check func(*pass, host.Adapter, *history.Card)) func(*pass) {
	return func(p *pass) {
		reported := map[string]bool{}
		for _, a := range p.judged {
			if slot := cmp.Or(a.Function.Address.Slot(), a.Name()); p.cards.Of(a) != nil && !reported[slot] {
				before := len(p.Findings)
				check(p, a, p.cards.Of(a))
				reported[slot] = len(p.Findings) > before
			}
		}
	}
}

var psidChanged = lossRules.Add(40, finding.Kind{
	ID: "psid-changed", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the adapter's PSID has changed since an earlier check",
	Why:   "The PSID identifies the board that the firmware is built for. With another board's firmware, ports, cooling or the next boot can fail.",
	Causes: []finding.Cause{
		{Text: "It was flashed with another board's image.",
			Test: finding.Run("Compare the part number with the image's, and burn the right image while the adapter still works.",
				"sudo ibdoctor fw-check -d DEVICE_NAME")},
		{Text: "The adapter was replaced by another model.",
			Test: finding.Do("In that case its GUID has changed too, which status shows as a note.")},
	},
	Fix: []finding.Step{ifIntended},
}, eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) {
	if now, was := history.FlashOf(a).PSID, card.Baseline.PSID; now != "" && was != "" && now != was {
		p.report(p.rule.On(a.Subject()).Saw("it is %s, and was %s", now, was))
	}
}))

var _ = lossRules.Add(50, finding.Kind{
	ID: "firmware-downgraded", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckPorts,
	Title: "the adapter runs older firmware than at an earlier check",
	Why:   "An older image was burnt, the adapter fell back to one after a failed update, or a replacement came with it.",
	Fix:   []finding.Step{finding.Run("Check the newer image, and burn it again.", "ibdoctor fw-check IMAGE -d DEVICE_NAME"), ifIntended},
}, eachKnownCard(func(p *pass, a host.Adapter, card *history.Card) {
	if now := history.FlashOf(a); now.Compare(card.Baseline) < 0 {
		p.report(p.rule.On(a.Subject()).Saw("it runs %s, and has run %s", now.Firmware, card.Baseline.Firmware))
	}
}))

var verbsLost = lossRules.Add(60, finding.Kind{
	ID: "uverbs-lost", Severity: finding.Critical, Affects: finding.Host, Needs: finding.CheckPorts,
	Layer: finding.LinkLayer,
	Title: "ib_uverbs was loaded at an earlier check, and is not now",
	Why:   "MPI, NCCL and ibv_devinfo need it, and without it they find no device or fall back to TCP. IPoIB and Lustre do not.",
	Fix:   []finding.Step{finding.LoadModule("ib_uverbs"), ifIntended},
}, func(p *pass) {
	if p.History.Verbs && p.hasDevice() && p.facts.Verbs.Lacks(fact.Absent) {
		p.reportAfterBoot(p.rule.Saw("there is no /sys/class/infiniband_verbs"))
	}
})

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
