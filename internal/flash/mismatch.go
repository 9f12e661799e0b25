package flash

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// judgeMismatches reports the cards that nothing on offer may go on.
func (v *Assessment) judgeMismatches(fitting []Match, hopeful, severalFiles bool) {
	ruledOut := v.matching(Fit.rulesOut)
	if len(ruledOut) == 0 || len(fitting) > 0 && severalFiles { // the choice names them
		return
	}
	subject := ruledOut[0].Offer.File.Name()
	if severalFiles {
		subject = ""
	}
	if len(fitting) > 0 {
		f := fitsSomeCards.Saw("it is for %s", namesIn(fitting)).Saw("it must not go on %s", namesIn(ruledOut))
		f.Fix = []finding.Step{finding.Run(f.Fix[0].Text, fitting[0].Card.recheck(fitting[0].Offer.File.Path))}
		v.report(contrast(f, ruledOut), subject)
		return
	}
	f := mismatchOf(ruledOut)
	if severalFiles {
		f = f.Saw("none of the files fits, such as %s", ruledOut[0].Offer.File.Name())
	} else if slices.ContainsFunc(ruledOut, func(m Match) bool { return m.Fit == OtherBoard && m.Offer.Image != nil }) {
		f.Fix = append(slices.Clip(f.Fix), finding.Do(crossFlashRisk))
	}
	if f = contrast(f, ruledOut); hopeful { // it may yet be for a card whose PSID is unknown
		f, subject = asNote(f), namesIn(ruledOut)
	}
	v.report(f, subject)
}

func (m Match) otherPSID() bool {
	psid, known := m.Card.PSID()
	return known && (m.Offer.Image == nil || m.Offer.Image.PSID != "" && m.Offer.Image.PSID != psid) || m.Card.neverHad(m.Offer.psids()...)
}

func mismatchOf(ruledOut []Match) finding.Finding {
	first := ruledOut[0]
	switch {
	case slices.ContainsFunc(ruledOut, Match.otherPSID):
		f := psidMismatch.New()
		f.Fix = psidAdvice(ruledOut)
		return f
	case first.Fit == NotSecure:
		return notSecure.New()
	case first.Fit == OtherModel:
		return partMismatch.New().Fill("PCI_ADDRESS", first.Card.target())
	}
	return chipMismatch.New().Fill("PCI_ADDRESS", first.Card.target())
}

const crossFlashRisk = "To cross-flash on purpose (mstflint --allow_psid_change), first save the card's image and GUIDs. " +
	"Another board's settings can leave ports, cooling or the PCIe link dead, the vendor's support ends, " +
	"and a card that does not boot needs its recovery jumper. Secure firmware refuses it."

func psidAdvice(ruledOut []Match) (steps []finding.Step) {
	for _, m := range ruledOut {
		psid, known := m.Card.PSID()
		if recalled := m.Card.recalled(); len(recalled) > 0 {
			psid, known = recalled[0], true
			steps = append(steps, askCard(m.Card))
		}
		if known {
			steps = append(steps, finding.Do(fmt.Sprintf("Get the image with PSID %s, from %s.", psid, vendorOf(psid))))
		}
	}
	return group.Unique(steps)
}

func vendorOf(psid firmware.PSID) string {
	if vendor := psid.Vendor(); vendor != "" {
		return vendor
	}
	return "the vendor whose name is on the card"
}

// contrast sets the images against the cards, and says each thing once.
func contrast(f finding.Finding, ruledOut []Match) finding.Finding {
	lines := slices.Clone(f.Seen)
	for _, alike := range group.By(ruledOut, func(m Match) string { return strings.Join(m.differences("it"), "\n") }) {
		lines = append(lines, alike[0].differences(namesIn(alike))...)
	}
	f.Seen = group.Unique(lines)
	return f
}

func (m Match) differences(card string) (lines []string) {
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	image := m.Offer.Image
	psid, _ := m.Card.PSID()
	switch {
	case image == nil && m.Card.neverHad(m.Offer.psids()...):
		say("%s shows no PSID now; %s, which is not among the archive's %d boards", card, m.Card.remembered, len(m.Offer.File.Boards))
		return lines
	case m.Card.neverHad(m.Offer.psids()...):
		say("the image has PSID %s", image.PSID)
		say("%s shows no PSID now; %s", card, m.Card.remembered)
	case image == nil:
		say("%s has PSID %s, which is not among the archive's %d boards", card, psid, len(m.Offer.File.Boards))
		return lines
	case m.otherPSID():
		say("the image has PSID %s", image.PSID)
		say("%s has PSID %s: another %s", card, psid, words.Series(psid.Differences(image.PSID), "and"))
		if m.Card.OriginalBoard == string(image.PSID) {
			say("%s was made with the image's PSID, so this would undo a cross-flash", card)
		} else if m.Card.remembered.FormerPSID == image.PSID {
			say("an earlier check saw %s with the image's PSID, so this would undo that change", card)
		}
	}
	switch m.Fit {
	case OtherChip:
		say("%s is a %s, and the image is for a %s", card, m.Card.ChipName(), strings.Join(image.Chips(), " or a "))
	case OtherModel:
		say("%s is an %s, and the image is for an %s", card, m.Card.PartNumber, image.PartNumber)
	case NotSecure:
		say("%s runs secure firmware, and the image is not signed as such", card)
	default:
	}
	return lines
}

// leaveOpen says why a card can be neither matched nor ruled out.
func (v *Assessment) leaveOpen(m Match, fitting []Match) {
	card, image := m.Card, m.Offer.Image
	switch _, known := card.PSID(); {
	case m.Fit == OtherMinor:
		v.cannotConfirm(CheckPSID, card.Name, fmt.Sprintf(
			"%s and the image's %s differ only in the minor part, and only the card knows whether that may change", card.Board, image.PSID),
			finding.Do("Get the image with the card's PSID, or let mstflint 4.36 or later ask the card, without --allow_psid_change."))
	case known:
		v.cannotConfirm(CheckPSID, m.Offer.File.Name(), "the image has no PSID, so nothing says which board it is for")
	default:
		fix := []finding.Step{askCard(card)}
		if len(fitting) > 0 {
			fix = append(fix, finding.Run("Or name a card that it is known to fit: "+namesIn(fitting)+".",
				fitting[0].Card.recheck(fitting[0].Offer.File.Path)))
		}
		v.cannotConfirm(CheckPSID, card.Name, whyNoPSID(card)+card.memoryHint(m.Offer.psids())+v.hint(card), fix...)
	}
}

func whyNoPSID(card Card) string {
	switch {
	case card.doubt != "":
		return card.doubt
	case card.Chip.Recovery:
		return "the card is in recovery mode and shows no PSID, and mstflint may then burn any image without comparing"
	case card.Board == "":
		return "the card's PSID is unknown: only a running driver or a firmware tool shows it"
	}
	return fmt.Sprintf("the card's board_id reads %q, which is not a PSID", card.Board)
}

// hint advises by the part number, which can never approve.
func (v *Assessment) hint(card Card) string {
	var likely []string
	note := func(psid firmware.PSID, part string) {
		if samePart(card.PartNumber, part) && !slices.Contains(likely, string(psid)) {
			likely = append(likely, string(psid))
		}
	}
	for _, o := range v.Offers {
		for _, board := range o.File.Boards {
			note(board.PSID, board.PartNumber)
		}
		if o.Image != nil && o.fit(card) == Unknown {
			note(o.Image.PSID, o.Image.PartNumber)
		}
	}
	if len(likely) == 0 {
		return ""
	}
	const most = 4
	return fmt.Sprintf("; its part number %s suits %s, but boards with different PSIDs can share one", card.PartNumber, words.Series(likely[:min(len(likely), most)], "and"))
}

func askCard(card Card) finding.Step {
	return finding.Run("Read the PSID from the card's flash, and give it with --psid.",
		command("sudo %s -d %s query", card.tools().flint, card.target()))
}
