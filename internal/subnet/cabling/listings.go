package cabling

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// The rules in this file judge what only the output of iblinkinfo and ibqueryerrors has: ports that someone has singled out.

var (
	noPartner = finding.Cause{
		Text: "No cable is plugged in, or the node at the other end is off, has not loaded its driver, or has that port in Ethernet mode.",
		Test: finding.Run("Follow the cable. If it leads to a host, check the port there.", "ibdoctor status"),
	}
	unsupportedCable = finding.Cause{
		Text: "The two ends have no speed in common, or their firmware does not support this cable or transceiver.",
		Test: finding.Do("Try a cable that works elsewhere between the same models, and update the firmware at both ends."),
	}
	portDisabled = finding.Cause{
		Text: "The port was disabled, by an admin or by the SM after too many errors. Some switches also show an empty port as Disabled.",
		Test: finding.Do("Find out why, and then enable it with ibportstate or on the switch."),
	}
)

// A switch's unused ports are down too, so a down port is a fault only if it is training, is an HCA's, or is all that the text shows.
var _ = rules.Attach(75, cableLost, func(p *pass) {
	if p.Listing == nil {
		return
	}
	var training, ofHCAs, ofSwitches []subnet.DownPort
	for _, port := range p.Listing.Down {
		switch {
		case port.Is(ib.Training) || port.Is(ib.LinkErrorRecovery):
			training = append(training, port)
		case !p.IsFragment():
		case p.IsSwitch(port.GUID):
			ofSwitches = append(ofSwitches, port)
		default:
			ofHCAs = append(ofHCAs, port)
		}
	}
	p.reportDown(training, finding.Warning, "the port has a link partner, but the link does not come up",
		"The two ends detect each other, and fail to train. That is normal only for a few seconds.", link.BadContact, unsupportedCable)
	p.reportDown(ofHCAs, finding.Warning, "the HCA's port has no link",
		"It detects no link partner, so it can reach nothing. An SM cannot change that.", noPartner, link.BadContact, unsupportedCable)
	severity := finding.Note
	if len(p.Links)+len(p.Silent) == 0 {
		severity = finding.Warning
	}
	p.reportDown(ofSwitches, severity, "the switch port has no link",
		"That is a fault if a node should be there. An unused port looks the same.", noPartner, link.BadContact, unsupportedCable)
})

func (p *pass) reportDown(ports []subnet.DownPort, severity finding.Severity, title, why string, causes ...finding.Cause) {
	if len(ports) == 0 {
		return
	}
	if !slices.ContainsFunc(ports, func(port subnet.DownPort) bool { return !port.Is(ib.Disabled) }) {
		causes = []finding.Cause{portDisabled, noPartner}
	}
	f := p.rule.On(finding.Subject{Class: finding.Cable, Name: p.PortName(ports[0].PortID)}).WithCauses(causes...)
	f.Severity, f.Title, f.Why = severity, title, why
	if len(ports) > 1 {
		f.Subject.Name += " and " + words.Count(len(ports)-1, "more port")
	}
	for _, same := range group.By(ports, func(port subnet.DownPort) string { return port.PhysicalState }) {
		f = f.Saw("Down/%s: %s", same[0].PhysicalState, words.Names(same, maxNamed, func(port subnet.DownPort) string {
			return p.portName(port.PortID)
		}))
	}
	for _, port := range ports {
		f.At = append(f.At, finding.Place(port.PortID))
	}
	p.Report(f)
}

// A countedCable is a cable of which one or both ends have counters.
type countedCable struct {
	link     *subnet.Link // nil if the text does not show the other end
	ends     []*subnet.End
	physical uint64
}

// reportReadings judges counters that were read once, at an unknown time. The cables with the most physical errors come first.
func (p *pass) reportReadings() {
	var cables []countedCable
	for i := range p.Links {
		l := &p.Links[i]
		cables = append(cables, countedCable{l, []*subnet.End{&l.A, &l.B}, l.PhysicalErrors()})
	}
	for _, end := range slices.Concat(p.Listing.Unlinked, p.Silent) {
		cables = append(cables, countedCable{nil, []*subnet.End{&end}, end.Errors.Physical()})
	}
	slices.SortStableFunc(cables, func(a, b countedCable) int { return cmp.Compare(b.physical, a.physical) })
	var waiting []subnet.PortID
	for _, c := range cables {
		highest := link.Reading{}
		for _, end := range c.ends {
			for name, count := range end.Errors {
				highest[name] = max(highest[name], count)
			}
		}
		if _, waits := highest[ib.XmitWait]; waits && len(highest) == 1 {
			waiting = append(waiting, c.ends[slices.IndexFunc(c.ends, func(e *subnet.End) bool { return len(e.Errors) > 0 })].PortID)
		} else if len(highest) > 0 {
			p.Report(p.judgeReading(c, highest))
		}
	}
	if len(waiting) > 0 {
		f := p.rule.Saw("PortXmitWait is above zero at %s", words.Names(waiting, maxNamed, p.PortName))
		f.Title = "some ports have waited to send, which is congestion and not an error"
		f.Why = "PortXmitWait rises on every busy fabric. It matters only if it rises much faster on some ports than on similar ones."
		p.Report(f)
	}
}

func (p *pass) judgeReading(c countedCable, highest link.Reading) finding.Finding {
	// ibqueryerrors lists a whole fabric, on which multicast and the SM's sweeps always raise these two.
	maps.DeleteFunc(highest, func(name string, _ uint64) bool {
		return name == "port_rcv_switch_relay_errors" || name == "VL15_dropped"
	})
	f := highest.Explain(p.rule.New())
	if f.Alarms() {
		f = f.ThenDo(watchErrors)
	}
	for _, end := range c.ends {
		for _, evidence := range link.Reading(end.Errors).Evidence() {
			f = f.Saw("at %s, %s", p.portName(end.PortID), evidence)
		}
		f = p.withRises(f, end)
	}
	if c.link != nil {
		return p.withEnds(f, c.link)
	}
	end := c.ends[0]
	f.Subject = finding.Subject{Class: finding.Cable, Name: p.PortName(end.PortID)}
	switch {
	case end.Port == subnet.AllPorts:
		f.Title = "on some port of the switch, " + strings.Replace(f.Title, "the port", "the link", 1)
		return aboutNode(f, p.Graph, end.GUID).Saw("these are the sums of the switch's ports; the rows after that of port ALL name each one")
	case ib.PortState(end.State) == ib.Down:
		f = f.Saw("%s is Down now", p.Locate(end.PortID))
	case end.State == 0:
		f = f.Saw("ibqueryerrors --report-port names the other end of the cable at %s", p.Locate(end.PortID))
	}
	return at(f, end.PortID)
}

// withRises makes a warning of physical errors that have risen between two runs in the same text.
func (p *pass) withRises(f finding.Finding, end *subnet.End) finding.Finding {
	for _, c := range ib.ErrorCounters() {
		rise := riseSince(end.EarlierErrors, end, c)
		if rise == 0 || !c.Physical {
			continue
		}
		if f.ID != ErrorsRising.ID {
			seen := f.Seen
			f = ErrorsRising.New()
			f.Seen = seen
		}
		f = f.Saw("at %s, %s rose by %d since the run before", p.portName(end.PortID), c.PerfQuery, rise)
	}
	return f
}
