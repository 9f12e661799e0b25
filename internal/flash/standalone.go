package flash

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// CheckCards checks cards without an image. It never passes, in case a script has passed an empty variable as the image.
func CheckCards(cards []Card) finding.Result { return checkCards(cards, "ibdoctor fw-check IMAGE") }

func checkCards(cards []Card, withImage string) finding.Result {
	var v Assessment
	v.cannotConfirm(checkImage, "", "no image was named", finding.Run("Name a file or a directory.", withImage))
	newest := NewestOf(cards)
	for _, card := range cards {
		if _, known := card.PSID(); !known {
			v.Skip(CheckPSID, finding.Named(card.Name), whyNoPSID(card)+card.historyHint(nil), queryPSIDStep(card))
		} else if evidence := newest.Outdated(card); evidence != "" {
			f := MixedFirmware.Saw("%s", evidence)
			f.Fix = []finding.Step{finding.Run(f.Fix[0].Text, card.recheck("IMAGE"))}
			v.report(f, card.Name)
		}
	}
	v.noteCards(cards)
	return v.Result
}

// CheckFiles checks files without a card. Given a PSID, it keeps only the images that may be for that board.
func CheckFiles(files []File, psid firmware.PSID) Assessment {
	v := Assessment{Candidates: Candidates(files)}
	if psid != "" {
		v.Candidates = slices.DeleteFunc(v.Candidates, func(o Candidate) bool {
			return o.isIntact() && (o.Image == nil || o.Image.PSID != psid && o.listed != psid)
		})
		if len(v.Candidates) == 0 {
			v.cannotConfirm(checkImage, "", "there is no image with PSID "+string(psid), finding.Do("Omit --psid to list all the images."))
		}
	}
	v.judgeFiles(false)
	for _, o := range v.Candidates {
		switch {
		case !o.isIntact():
		case o.Image == nil:
			v.Skip(checkImage, finding.Named(o.File.Name()), "the archive's checksums are right, but its images were not unpacked",
				finding.Run("Select one image to verify it.", command("ibdoctor fw-info %s --psid PSID", operand(o.File.Path))))
		case o.listed != "" && o.listed != o.Image.PSID:
			v.cannotConfirm(checkImage, o.File.Name(), fmt.Sprintf("the archive's image for %s has PSID %q", o.listed, o.Image.PSID))
		default:
			for _, f := range imageFindings(o.Image) {
				v.report(asNote(f), o.File.Name())
			}
			v.checkName(o)
			v.listUnchecked(o)
		}
	}
	return v
}
