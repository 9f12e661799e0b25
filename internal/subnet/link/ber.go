package link

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// HighBER is the finding for a link with a poor signal.
// One reading gives at most a warning, since a BER is an average since the last clearing.
var HighBER = finding.Register(finding.Kind{
	ID: "link-ber-high", Severity: finding.Warning, Affects: finding.Host, Needs: finding.CheckBER, Layer: finding.ServiceLayer,
	Title: "the link has bad signal integrity: its bit error rate (BER) is high",
	Why:   "FEC and retransmission hide a poor signal from the standard counters, until packets are lost or the link flaps.",
	Causes: []finding.Cause{
		{Text: "A dirty or badly seated connector, or a failing cable or transceiver.", Test: BadContact.Test},
		wrongFEC, oldFirmware,
	},
	Fix: []finding.Step{finding.Run("Clear the physical counters, which interrupts nothing. Read them again with -c after ten minutes of traffic.",
		"sudo mstlink -d PCI_ADDRESS --pc")},
})

// The limits of a BER. The standard's is for the errors that reach the packets. The others are ibdoctor's own.
const (
	standardBER      = 1e-12
	suspectBER       = 1e-14
	retransmittedBER = 1e-10 // of the errors that FEC leaves to retransmission
	highRawBER       = 1e-4
	notableRawBER    = 1e-5
	// HealthyRawBER is the most that a healthy link has. Up to it, the firmware's complaint about the signal is from the time when the link came up.
	HealthyRawBER = 1e-7

	minErrors         = 3  // one error in a minute at 400 Gb/s is already a BER of 4e-14
	minCriticalErrors = 10 // more than one burst makes
)

// deliveredSeverity judges a BER whose errors damage packets.
func deliveredSeverity(ber *float64, errors *uint64) finding.Severity {
	switch {
	case or(ber, 0) < suspectBER:
		return ""
	case or(errors, 0) >= minErrors, *ber >= standardBER && errors == nil:
		return finding.Warning
	}
	return finding.Note
}

func severityAbove(ber *float64, notable, high float64) finding.Severity {
	switch {
	case or(ber, 0) >= high:
		return finding.Warning
	case or(ber, 0) >= notable:
		return finding.Note
	}
	return ""
}

// retransmits guesses from the symbol BER if the FEC mode is unknown. Ethernet has neither.
func (b BER) retransmits(fec FEC) bool { return fec == Retransmission || fec == "" && b.Symbol != nil }

// severities judges the raw, the effective and the symbol BER.
func (b BER) severities(fec FEC) [3]finding.Severity {
	raw, effective := severityAbove(b.Raw, notableRawBER, highRawBER), deliveredSeverity(b.Effective, b.EffectiveErrors)
	if b.retransmits(fec) {
		effective = severityAbove(b.Effective, standardBER, retransmittedBER)
	}
	if fec == NoFEC && b.Effective == nil && or(b.Raw, 0) >= standardBER {
		raw = finding.Warning
	}
	return [3]finding.Severity{raw, effective, deliveredSeverity(b.Symbol, b.SymbolErrors)}
}

// Severity is at most a warning, and is empty for a BER that is not worth showing.
func (b BER) Severity(fec FEC) finding.Severity {
	s := b.severities(fec)
	return finding.Worse(finding.Worse(s[0], s[1]), s[2])
}

// IsNotable reports whether a reading, which may be nil, is worth showing whatever the FEC mode.
func (b *BER) IsNotable() bool { return b != nil && b.Severity("") != "" }

// MayConfirmPoorSignal reports whether a reading, which may be nil, would make the firmware's complaint about the signal count.
func (b *BER) MayConfirmPoorSignal() bool { return b != nil && or(b.Raw, 0) > HealthyRawBER }

// recentSeverity is critical if the errors that reach the packets now exceed the standard's limit.
func (b BER) recentSeverity(fec FEC) finding.Severity {
	exceeds := func(ber *float64, errors *uint64) bool {
		return or(ber, 0) >= standardBER && or(errors, 0) >= minCriticalErrors
	}
	if exceeds(b.Symbol, b.SymbolErrors) || !b.retransmits(fec) && exceeds(b.Effective, b.EffectiveErrors) {
		return finding.Critical
	}
	return b.Severity(fec)
}

// JudgeBER returns a finding if the link's error rates, or the firmware's opinion of its signal, are worth showing.
func (p Physical) JudgeBER() (f finding.Finding, poor bool) {
	f = HighBER.New()
	f.Severity = p.BER.Severity(p.FEC)
	title, current := "the link has bit errors, but too few to count as a fault", p.BER
	if recent := p.RecentBER; recent != nil {
		if f.Severity == finding.Warning && recent.rulesOut(p.BER, p.FEC) {
			f.Severity, title = finding.Note, wasHigh
		}
		f.Severity, current = finding.Worse(f.Severity, recent.recentSeverity(p.FEC)), *recent
	}
	if p.Status.IsPoorSignal() && !p.Down() {
		f.Severity = finding.Worse(f.Severity, finding.Note)
		if or(current.Raw, 1) > HealthyRawBER {
			f.Severity = finding.Worse(f.Severity, finding.Warning)
		}
		f = f.Saw("%s", p.Status)
	}
	if f.Severity == finding.Note {
		f = asNote(f, title)
	}
	f.Seen = slices.Concat(f.Seen, p.BEREvidence(), p.Module.Identity())
	return f, f.Severity != ""
}

const wasHigh = "the link's BER was high at an earlier time"

func asNote(f finding.Finding, title string) finding.Finding {
	f.Severity, f.Title, f.Causes, f.Fix = finding.Note, title, nil, HighBER.Fix
	return f
}

// BEREvidence describes the error rates, the recent ones first.
func (p Physical) BEREvidence() (seen []string) {
	if p.RecentBER != nil {
		seen = append(seen, fmt.Sprintf("in the last %s, %s", p.RecentBER.Span(), p.RecentBER))
	}
	switch {
	case p.BER.String() == "":
	case p.BER.Seconds > 0:
		seen = append(seen, fmt.Sprintf("in the %s since the counters were cleared, %s", p.BER.Span(), p.BER))
	default:
		seen = append(seen, p.BER.String())
	}
	// Lanes differ that much on healthy links too, so this is only evidence.
	const lopsided = 10
	if sorted := slices.Sorted(slices.Values(p.BER.LaneErrors)); len(sorted) > 1 && sorted[len(sorted)-1]/lopsided > sorted[len(sorted)-2] {
		worst := slices.Index(p.BER.LaneErrors, slices.Max(sorted))
		seen = append(seen, fmt.Sprintf("lane %d has over %d times the raw errors of any other", worst, lopsided))
	}
	return seen
}
