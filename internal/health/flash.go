package health

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// An ImageFile is a file that the user means to flash: an image, or the reason that it is none.
type ImageFile struct {
	Path  string
	Image *firmware.Image
	Err   error
}

const (
	checkImage finding.ID = "image"
	checkPSID  finding.ID = "psid"
)

var flashTemplates = []finding.Finding{imageDamaged, psidMismatch, chipMismatch, fitsSomeCards, downgrade, blankGUIDs, foreignGUIDs, severalImages}

var (
	imageDamaged = finding.Finding{
		ID: "image-damaged", Severity: finding.Critical, Affects: finding.Host,
		Title: "do not flash: the image is damaged",
		Why:   "A card may not boot from it, and would then need its recovery jumper.",
		Fix:   []finding.Step{finding.Do("Download the image again, and copy it in binary mode.")},
	}
	psidMismatch = finding.Finding{
		ID: "psid-mismatch", Severity: finding.Critical, Affects: finding.Host,
		Title: "do not flash: the image is for another board",
		Why: "The PSID names the board that firmware is configured for. Boards with the same chip, and even the same part number, " +
			"can differ in what the firmware must know, so with this image the card may not work.",
		Fix: []finding.Step{finding.Do("Get the image with the card's PSID, from the vendor whose name is on the card.")},
	}
	chipMismatch = finding.Finding{
		ID: "chip-mismatch", Severity: finding.Critical, Affects: finding.Host,
		Title: "do not flash: the image is for another chip",
		Why:   "The card's PSID is unknown, but its PCI id is enough to rule this image out.",
		Fix:   []finding.Step{finding.Run("Read the card's PSID from its flash, and get the image for that.", "sudo mstflint -d PCI_ADDRESS query")},
	}
	fitsSomeCards = finding.Finding{
		ID: "image-fits-some-cards", Severity: finding.Warning, Affects: finding.Host,
		Title: "the image fits only some of the cards",
		Why:   "It must not be flashed to the others.",
		Fix:   []finding.Step{finding.Do("Name the card that you mean with --device.")},
	}
	downgrade = finding.Finding{
		ID: "firmware-downgrade", Severity: finding.Warning, Affects: finding.Host,
		Title: "the image is older than the card's firmware",
		Why:   "A downgrade brings back old bugs, and mstflint -y makes one without asking.",
		Fix:   []finding.Step{finding.Do("Go on only if you mean to downgrade.")},
	}
	blankGUIDs = finding.Finding{
		ID: "image-blank-guids", Severity: finding.Warning, Affects: finding.Host,
		Title: "the image has blank GUIDs",
		Why:   "It is made for a factory: a card cannot boot from it until GUIDs are set. Its whole-image CRC is blank too.",
		Fix:   []finding.Step{finding.Do("Use the vendor's released image, or set the card's GUIDs in a copy with mstflint sg.")},
	}
	foreignGUIDs = finding.Finding{
		ID: "image-foreign-guids", Severity: finding.Warning, Affects: finding.Host,
		Title: "the image carries another card's GUIDs",
		Why:   "It was read from another card. Burnt with those GUIDs, it would put a duplicate on the fabric.",
		Fix:   []finding.Step{finding.Do("Use the vendor's released image, or make sure that the burn keeps this card's GUIDs.")},
	}
	severalImages = finding.Finding{
		ID: "several-images", Severity: finding.Warning, Affects: finding.Host,
		Title: "choose one of these files",
		Why:   "Only a single image can get a pass.",
		Fix:   []finding.Step{finding.Do("Run fw-check again with that file alone.")},
	}
)

// JudgeFlash says whether the files may go on the cards. It raises no alarm only
// for exactly one intact image with the PSID of every card.
func JudgeFlash(files []ImageFile, cards []Card) finding.Result {
	if len(files) == 1 {
		return judgeImage(files[0], cards)
	}
	var all finding.Result
	choice := severalImages
	for _, file := range files {
		one := judgeImage(file, cards)
		all.Merge(one)
		if !one.Unanswered && !slices.ContainsFunc(one.Findings, isCritical) {
			choice = choice.Saw("%s fits", file.Path)
		}
	}
	if len(choice.Seen) == 0 {
		return all
	}
	// With a good file at hand, the others are only what not to choose.
	for i := range all.Findings {
		if isCritical(all.Findings[i]) {
			all.Findings[i].Severity = finding.Note
		}
	}
	all.Findings = append([]finding.Finding{choice}, all.Findings...)
	all.Unanswered = slices.ContainsFunc(files, func(f ImageFile) bool { return f.Err != nil })
	return all
}

func isCritical(f finding.Finding) bool { return f.Severity == finding.Critical }

// A flashVerdict collects what there is to say of one file.
type flashVerdict struct {
	finding.Result
	ImageFile
}

func (v *flashVerdict) report(f finding.Finding) {
	f.Subject = v.Path
	v.Findings = append(v.Findings, f)
}

func (v *flashVerdict) cannotConfirm(id finding.ID, subject, reason string, fix ...finding.Step) {
	v.Unanswered = true
	v.Skip(id, subject, reason, fix...)
}

func judgeImage(file ImageFile, cards []Card) finding.Result {
	v := flashVerdict{ImageFile: file}
	switch {
	case file.Err != nil:
		v.cannotConfirm(checkImage, file.Path, file.Err.Error())
	case !file.Image.Intact():
		const mostShown = 5
		f := imageDamaged
		for _, damage := range file.Image.Damage[:min(len(file.Image.Damage), mostShown)] {
			f = f.Saw("%s", damage)
		}
		v.report(f)
	case file.Image.PSID == "":
		v.cannotConfirm(checkPSID, file.Path, "the image has no PSID, so nothing says which board it is for")
	case len(cards) == 0:
		v.cannotConfirm(checkPSID, "", "there is no card with Mellanox firmware to compare with",
			finding.Do("Run this on the card's host, or give its PSID with --psid."))
	default:
		v.compare(cards)
	}
	return v.Result
}

func (v *flashVerdict) compare(cards []Card) {
	byFit := map[fit][]Card{}
	for _, card := range cards {
		how := card.fit(v.Image)
		byFit[how] = append(byFit[how], card)
	}
	for _, card := range byFit[unknownBoard] {
		v.cannotConfirm(checkPSID, card.Name, whyNoPSID(card), readPSID(card))
	}
	for _, card := range byFit[otherMinor] {
		v.cannotConfirm(checkPSID, card.Name, fmt.Sprintf(
			"%s and the image's %s differ only in the minor part, and only the card knows whether that may change", card.Board, v.Image.PSID))
	}
	switch {
	case len(byFit[otherChip]) == len(cards):
		v.report(v.contrast(chipMismatch, cards).Fill("PCI_ADDRESS", string(cards[0].Address)))
	case len(byFit[otherChip])+len(byFit[otherBoard]) == len(cards):
		v.report(v.contrast(psidMismatch, cards))
	case len(byFit[fits]) > 0 && len(byFit[otherChip])+len(byFit[otherBoard]) > 0:
		v.report(v.contrast(fitsSomeCards, cards))
	}
	if len(byFit[fits]) > 0 {
		v.caution(byFit[fits])
	}
}

func whyNoPSID(card Card) string {
	if card.Board == "" {
		return "the card's PSID is unknown: only a running driver shows it"
	}
	return fmt.Sprintf("the card's board_id reads %q, which is not a PSID", card.Board)
}

func readPSID(card Card) finding.Step {
	const text = "Read the PSID from the card's flash, and give it with --psid."
	if card.Address == "" {
		return finding.Do(text)
	}
	return finding.Run(text, "sudo mstflint -d "+string(card.Address)+" query")
}

// contrast sets the image's identity against each card's.
func (v *flashVerdict) contrast(f finding.Finding, cards []Card) finding.Finding {
	f = f.Saw("the image has PSID %s", v.Image.PSID)
	for _, card := range cards {
		switch card.fit(v.Image) {
		case fits:
			f = f.Saw("%s has the same", card.Name)
		case otherChip:
			chip, _ := firmware.ChipByDeviceID(v.Image.DeviceID)
			f = f.Saw("%s is a %s, and the image is for a %s", card.Name, card.Chip, chip.Name)
		case otherBoard, otherMinor:
			f = f.Saw("%s has PSID %s", card.Name, card.Board)
		case unknownBoard: // listed as not checked
		}
	}
	return f
}

// placeholderGUID is the node GUID in a vendor's file.
const placeholderGUID ib.GUID = 0x0002c9000100d050

// caution warns of what is unwise about an image that does fit.
func (v *flashVerdict) caution(cards []Card) {
	older := downgrade
	foreign := v.Image.NodeGUID != 0 && v.Image.NodeGUID != placeholderGUID
	var compared bool
	for _, card := range cards {
		running, err := firmware.ParseVersion(card.Firmware)
		switch {
		case err != nil || v.Image.Version == firmware.Version{}:
			v.Skip(downgrade.ID, card.Name, "one of the two versions is unknown")
		case v.Image.Version.Compare(running) < 0:
			older = older.Saw("%s runs %s, and the image is %s", card.Name, card.Firmware, v.Image.Version)
		}
		if guid, ok := card.GUID.Get(); ok {
			compared, foreign = true, foreign && guid != v.Image.NodeGUID
		}
	}
	if len(older.Seen) > 0 {
		v.report(older)
	}
	if foreign && compared {
		v.report(foreignGUIDs.Saw("its node GUID is %s", v.Image.NodeGUID))
	}
	if v.Image.BlankGUIDs {
		v.report(blankGUIDs.Saw("the GUID section is all ones"))
	}
}
