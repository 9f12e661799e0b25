package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
)

var (
	wrongFEC = finding.Cause{
		Text: "The two ends differ in their FEC mode, or it does not suit the cable.",
		Test: finding.Do("On Ethernet, set the same FEC at both ends, with ethtool --set-fec or mlxlink --fec. Most links of 100 Gb/s or more need RS-FEC."),
	}
	oldFirmware = finding.Cause{
		Text: "The firmware of the HCA, the switch or the transceiver is too old for this cable.",
		Test: finding.Do("Look the cable up in the firmware's release notes, and update both ends."),
	}
	// OtherSpeed is a cause of a link that stays down.
	OtherSpeed = finding.Cause{
		Text: "The two ends differ in speed or auto-negotiation.",
		Test: finding.Do("Enable auto-negotiation at both ends, or force the same speed at both, with ethtool -s or mlxlink --speeds."),
	}
	otherLinkType = finding.Cause{
		Text: "One end is set to Ethernet and the other to InfiniBand.",
		Test: finding.Run("On the host, compare LINK_TYPE_P1 and LINK_TYPE_P2 with the switch's protocol.", "sudo mstconfig -d PCI_ADDRESS query"),
	}
	partnerOff = finding.Cause{
		Text: "The link partner is off or has its port disabled, or the cable is unplugged at that end.",
		Test: finding.Do("Check the switch port or the other host's interface, and reseat both ends."),
	}
	unsupportedCable = finding.Cause{
		Text: "The cable or transceiver is not supported, or is not rated for this protocol and speed. Ethernet cables often do not link on InfiniBand.",
		Test: finding.Do("Try a cable that the firmware's release notes list for this protocol and speed."),
	}
)

// A reason is a group of the firmware's status opcodes that call for the same repair.
type reason struct {
	opcodes []uint16
	// words are in lower case. They find the reason in a message without an opcode, as ethtool's is.
	words  []string
	title  string // why the link is down
	causes []finding.Cause

	mayBeUp, poorSignal, noCable, disabled bool
}

func span(first, last uint16) (opcodes []uint16) {
	for opcode := first; opcode <= last; opcode++ {
		opcodes = append(opcodes, opcode)
	}
	return opcodes
}

func because(causes ...finding.Cause) []finding.Cause { return causes }

// reasons follows the PDDR register's troubleshooting page, and the table in Linux's mlx5/core/en_ethtool.c.
func reasons() []reason {
	return []reason{
		{opcodes: []uint16{1, 1033, 1034, 1054}, words: []string{"closed by command"}, disabled: true, title: "the port was disabled by a command",
			causes: because(finding.Cause{
				Text: "Its network interface is administratively down, its driver is not loaded, or someone disabled the port.",
				Test: finding.Do("Bring the interface up with ip link set, or enable the port with mlxlink --port_state UP or ibportstate."),
			})},
		{opcodes: []uint16{1024}, words: []string{"unplugged", "no cable"}, noCable: true, title: "the port detects no cable",
			causes: because(finding.Cause{
				Text: "No cable is plugged into this port, or it is not fully seated.",
				Test: finding.Do("Check that it is in this port and not the card's other one, and push it in until it latches."),
			}, badModule)},
		{opcodes: []uint16{57, 60}, words: []string{"signal not detected", "no signal"},
			title:  "the port detects no signal from a link partner",
			causes: because(partnerOff, BadContact, otherLinkType)},
		{opcodes: []uint16{2, 3, 4, 36, 38, 39, 69}, words: []string{"negotiation", "autoneg", "no partner"},
			title:  "auto-negotiation with the link partner failed",
			causes: because(OtherSpeed, partnerOff, otherLinkType, wrongFEC, unsupportedCable)},
		{opcodes: append(span(5, 8), span(62, 66)...), words: []string{"training"}, title: "link training failed",
			causes: because(BadContact, OtherSpeed, oldFirmware)},
		{opcodes: span(9, 13), words: []string{"logical mismatch"}, title: "the two ends do not lock, as when their FEC or speed differs",
			causes: because(wrongFEC, OtherSpeed, BadContact)},
		{opcodes: []uint16{14}, words: []string{"remote fault"}, title: "the link partner reports a fault in what it receives",
			causes: because(BadContact, wrongFEC, OtherSpeed)},
		{opcodes: []uint16{15, 17, 42, 48, 49, 52, 70}, words: []string{"signal integrity"}, mayBeUp: true, poorSignal: true,
			title: "its signal integrity is bad", causes: because(BadContact, wrongFEC, oldFirmware)},
		{opcodes: append(span(24, 32), 16, 20, 41, 1025, 1028, 1029, 1036),
			words: []string{"unsupported cable", "cable issue", "compliance"},
			title: "the port does not accept the cable", causes: because(unsupportedCable, otherLinkType, oldFirmware)},
		{opcodes: []uint16{40}, title: "the two ends use different protocols", causes: because(otherLinkType)},
		{opcodes: append(span(1043, 1046), 34, 35), words: []string{"speed degradation"}, mayBeUp: true,
			title: "the firmware has lowered the link's speed", causes: because(BadContact, SlowCable)},
		{opcodes: []uint16{1030}, words: []string{"overheat", "high temperature"}, title: "the transceiver was shut down by heat",
			causes: because(hotModule, badModule)},
		{opcodes: []uint16{1032, 1035, 1040}, words: []string{"power budget"},
			title: "the transceiver needs more power than the port may supply",
			causes: because(finding.Cause{
				Text: "The transceiver's power class is above the limit of the port or of the PCIe slot.",
				Test: finding.Do("Use a module of lower power or a passive cable, or move the card to a slot that supplies 75 W."),
			})},
		{opcodes: slices.Concat(span(1050, 1053), span(1055, 1063), []uint16{1026, 1027, 1031, 1042, 1047, 1048}),
			words: []string{"eeprom", "bus stuck"},
			title: "the transceiver or cable does not work", causes: because(badModule, unsupportedCable, oldFirmware)},
		{opcodes: []uint16{18, 19, 22, 23, 50, 55, 56}, words: []string{"calibration"},
			title: "the port's firmware reports an internal error",
			causes: because(oldFirmware, finding.Cause{
				Text: "The port is failing.", Test: finding.Do("Power-cycle the host, and replace the card if that does not help."),
			})},
	}
}

const healthyWords = "no issue"

// reason reports false if the firmware sees no fault, or has not decided. An unknown opcode is a fault without a title.
func (s Status) reason() (_ reason, faulty bool) {
	const noIssue, undecided, notAvailable = 0, 128, 1023
	opcode, numbered := or(s.Opcode, 0), s.Opcode != nil
	switch {
	case numbered && (opcode == noIssue || opcode == undecided || opcode == notAvailable):
		return reason{}, false
	case !numbered && (s.Message == "" || s.Gist() == healthyWords):
		return reason{}, false
	}
	all := reasons()
	at := slices.IndexFunc(all, func(r reason) bool { return slices.Contains(r.opcodes, opcode) })
	if at < 0 {
		gist := s.Gist()
		at = slices.IndexFunc(all, func(r reason) bool { return slices.Contains(r.words, gist) })
	}
	if at < 0 {
		return reason{mayBeUp: true}, true
	}
	return all[at], true
}

// Gist returns the words of the message that show its meaning, or nothing if it has none that are known.
func (s Status) Gist() string {
	message, known := strings.ToLower(s.Message), []string{healthyWords}
	for _, r := range reasons() {
		known = append(known, r.words...)
	}
	if at := slices.IndexFunc(known, func(word string) bool { return strings.Contains(message, word) }); at >= 0 {
		return known[at]
	}
	return ""
}

func (s Status) String() string {
	switch opcode, numbered := or(s.Opcode, 0), s.Opcode != nil; {
	case !numbered:
		return "the firmware reports: " + s.Message
	case s.Message == "":
		return fmt.Sprintf("the firmware reports status opcode %d", opcode)
	default:
		return fmt.Sprintf("the firmware reports status opcode %d: %s", opcode, s.Message)
	}
}

// NoCable reports whether the firmware finds the port's cage empty.
func (s Status) NoCable() bool {
	reason, _ := s.reason()
	return reason.noCable
}

// IsPoorSignal reports whether the firmware complains about the signal, which it may do while the link is up.
func (s Status) IsPoorSignal() bool {
	reason, _ := s.reason()
	return reason.poorSignal
}

// IsFault reports whether the firmware names any reason for a link that is down or poor.
func (s Status) IsFault() bool {
	_, faulty := s.reason()
	return faulty
}

// FailsToTrain reports whether a port without a link has a link partner or a faulty module.
// It is false of an empty cage, a disabled port, a cable to a host that is off, and an opcode that is not known.
func (p Physical) FailsToTrain() bool {
	reason, _ := p.Status.reason()
	switch {
	case reason.title == "", reason.noCable, reason.disabled:
		return false
	case reason.isSearching():
		return p.Module.receivesSomeLight()
	}
	return true
}

// isSearching is true of the reasons that a port also gives while its link partner is off.
func (r reason) isSearching() bool { return r.title == "" || slices.Contains(r.causes, partnerOff) }

// ExplainDown gives the finding for a link that is down the title, the causes and the evidence that the port provides.
func (p Physical) ExplainDown(f finding.Finding) finding.Finding {
	reason, faulty := p.Status.reason()
	if faulty {
		f = f.Saw("%s", p.Status)
	}
	causes := reason.causes
	lead := func(first ...finding.Cause) {
		causes = group.Unique(slices.Concat(first, causes))
	}
	if reason.isSearching() {
		switch {
		case len(p.Enabled) > 0 && len(p.Cable) > 0 && p.Best().Gbps == 0:
			lead(unsupportedCable, OtherSpeed)
			f = f.Saw("the cable is rated for none of the speeds that the port has enabled")
		case p.Module.receivesNoLight():
			lead(noLight)
			causes = slices.DeleteFunc(causes, func(c finding.Cause) bool { return c == partnerOff }) // noLight says that too
			f = f.Saw("the transceiver receives no light")
		case p.Module.receivesGoodLight():
			causes = because(otherLinkType, OtherSpeed, unsupportedCable, badModule)
			f = f.Saw("light arrives on every lane within the module's limits, so the fibre is intact and the other end is on")
		case p.Module.receivesSomeLight():
			causes = because(weakLight, badModule)
			f = f.Saw("light arrives, but not on every lane within the module's limits: %s", p.Module.RxDBm.Describe("dBm"))
		}
	}
	if reason.title != "" {
		f.Title = "the link is down: " + reason.title
	}
	if causes != nil {
		f = f.WithCauses(causes...)
	}
	f.Seen = append(f.Seen, p.Module.Identity()...)
	return f
}

// ExplainComplaint words a finding for a link that is not known to be down, if the firmware reports a fault other than its BER.
func (p Physical) ExplainComplaint(f finding.Finding) (_ finding.Finding, faulty bool) {
	reason, faulty := p.Status.reason()
	f.Title = strings.TrimSuffix("the firmware reports a fault on the link: "+reason.title, ": ")
	f.Why = "The firmware gives a status opcode only for a link that is down or poor."
	if reason.causes != nil {
		f = f.WithCauses(reason.causes...)
	}
	return f.Saw("%s", p.Status), faulty && !reason.poorSignal && !p.Down()
}
