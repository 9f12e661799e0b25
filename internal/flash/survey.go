package flash

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// SurveyCards judges cards without an image. That never passes, so that a script's empty variable cannot.
func SurveyCards(cards []Card) finding.Result {
	var v Assessment
	v.cannotConfirm(checkImage, "", "no image was named", finding.Run("Name a file or a directory.", "ibdoctor fw-check IMAGE"))
	newest := NewestOf(cards)
	for _, card := range cards {
		if _, known := card.PSID(); !known {
			v.Skip(CheckPSID, finding.Named(card.Name), whyNoPSID(card)+card.memoryHint(nil), askCard(card))
		} else if leader, lags := newest.AheadOf(card); lags {
			f := MixedFirmware.New()
			f.Fix = []finding.Step{finding.Run(f.Fix[0].Text, card.recheck("IMAGE"))}
			v.report(f.Saw("it runs %s and %s runs %s; both have PSID %s",
				card.running(), leader.Name, leader.running(), card.Board), card.Name)
		}
	}
	v.noteCards(cards)
	return v.Result
}

// SurveyFiles judges files without a card. With a PSID, it keeps only what may be for that board.
func SurveyFiles(files []File, psid firmware.PSID) Assessment {
	v := Assessment{Offers: Offers(files)}
	if psid != "" {
		v.Offers = slices.DeleteFunc(v.Offers, func(o Offer) bool {
			return o.sound() && (o.Image == nil || o.Image.PSID != psid && o.listed != psid)
		})
		if len(v.Offers) == 0 {
			v.cannotConfirm(checkImage, "", "there is no image with PSID "+string(psid), finding.Do("Leave out --psid to see which there are."))
		}
	}
	v.judgeFiles(false)
	for _, o := range v.Offers {
		switch {
		case !o.sound():
		case o.Image == nil:
			v.Skip(checkImage, finding.Named(o.File.Name()), "the archive's checksums are right, but its images were not unpacked",
				finding.Run("Pick one, to verify it.", command("ibdoctor fw-info %s --psid PSID", operand(o.File.Path))))
		case o.listed != "" && o.listed != o.Image.PSID:
			v.cannotConfirm(checkImage, o.File.Name(), fmt.Sprintf("the image that the archive lists for %s has PSID %q", o.listed, o.Image.PSID))
		default:
			for _, f := range peculiarities(o.Image) {
				v.report(asNote(f), o.File.Name())
			}
			v.checkName(o)
			v.listUnchecked(o)
		}
	}
	return v
}
