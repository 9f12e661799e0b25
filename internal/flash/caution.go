package flash

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// caution warns of what is unwise about an image that fits these cards.
func (v *Assessment) caution(group []Match) {
	offer := group[0].Offer
	image, name := offer.Image, offer.File.Name()
	older, same, foreign := downgrade.New(), sameVersion.New(), foreignGUIDs.New()
	// Saw copies the evidence each time, which is too slow for a line about each card.
	saw := func(f *finding.Finding, format string, args ...any) {
		f.Seen = append(f.Seen, fmt.Sprintf(format, args...))
	}
	for _, m := range group {
		card := m.Card
		version, _ := card.version()
		switch m.Change() {
		case Downgrade:
			saw(&older, "%s has %s, and the image is %s", card.Name, version, image.Version)
		case Same:
			saw(&same, "%s has %s", card.Name, version)
		case Upgrade:
		default:
			v.Skip(finding.Check(downgrade.ID), finding.Named(card.Name), "one of the two versions is unknown")
		}
		if own := card.Security.Or(firmware.Security{}).Version; image.Security.Version < own && image.Format == firmware.FS4 {
			saw(&older, "%s has security version %d and the image %d, which the card may refuse", card.Name, own, image.Security.Version)
		}
		switch {
		case image.NodeGUID == 0 || slices.Contains(card.guids, image.NodeGUID):
		case len(card.guids) == 0:
			saw(&foreign, "its node GUID is %s, and that of %s is unknown", image.NodeGUID, card.Name)
		default:
			saw(&foreign, "its node GUID is %s, and that of %s is %s", image.NodeGUID, card.Name, card.guids[0])
		}
	}
	for _, f := range slices.Concat([]finding.Finding{older, same, foreign}, peculiarities(image)) {
		if len(f.Seen) > 0 {
			v.report(f, name)
		}
	}
	v.listUnchecked(offer)
}

// peculiarities are the findings about an image that need no card.
func peculiarities(image *firmware.Image) (found []finding.Finding) {
	debug := debugBuild.New()
	if image.Security.Debug {
		debug = debug.Saw("it is marked as a debug build")
	}
	if image.Security.DevelopmentKey {
		debug = debug.Saw("it is signed with a development key")
	}
	if len(debug.Seen) > 0 {
		found = append(found, debug)
	}
	if image.BlankGUIDs {
		found = append(found, blankGUIDs.Saw("the GUID section is all ones"))
	}
	if image.OriginalPSID != "" {
		found = append(found, crossFlashed.Saw("it has PSID %s, and was read from a card made as %s", image.PSID, image.OriginalPSID))
	}
	return found
}

// listUnchecked lets only a signature and an encrypted body go unchecked, since the card checks those.
func (v *Assessment) listUnchecked(o Offer) {
	for _, part := range o.Image.Unchecked {
		switch id := finding.Check(part); part {
		case firmware.Signature:
			v.Skip(id, finding.Named(o.File.Name()), "the image claims an RSA signature, which only the card can verify")
		case firmware.EncryptedBody:
			v.Skip(id, finding.Named(o.File.Name()), "the firmware's checksums are encrypted with it, and only the card can verify it")
		case firmware.Unprotected:
			v.cannotConfirm(checkImage, o.File.Name(), "it lacks the digest or signature that such an image has, and its CRCs do not cover all of it",
				finding.Do("Compare the file with the checksum on the vendor's download page."))
		}
	}
}

// noteCards says what is remarkable about the cards, whatever the image.
func (v *Assessment) noteCards(cards []Card) {
	for _, card := range cards {
		if !agree(parsedVersion(card.Running), parsedVersion(card.Stored)) {
			v.report(awaitsReset.Saw("it runs %s, and its flash holds %s", card.Running, card.Stored), card.Name)
		}
		if !agree(card.Board, card.OriginalBoard) {
			v.report(crossFlashed.Saw("it has PSID %s, and was made as %s", card.Board, card.OriginalBoard), card.Name)
		} else if _, known := card.PSID(); known && card.remembered.Changed() {
			f := crossFlashed.Saw("%s", card.remembered)
			f.Title = "the PSID is not the one that the card used to have"
			v.report(f, card.Name)
		}
	}
}
