package health

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// A Card is something that an image could be burnt to. Its texts are as read,
// and may be placeholders.
type Card struct {
	Name       string
	Address    sysfs.PCIAddress
	Chip       string
	Board      string
	Firmware   string
	PartNumber string
	GUID       fact.Of[ib.GUID]
}

// Cards picks the adapters that have a flash for Mellanox firmware. The
// functions of one card share it, and count once.
func Cards(adapters []host.Adapter) []Card {
	var cards []Card
	for _, a := range adapters {
		if !a.Mellanox() || a.Virtual() || a.Device.Subfunction {
			continue
		}
		chip, _ := a.Chip()
		card := Card{
			Name: a.Name(), Address: a.Function.Address, Chip: chip.Name,
			Board: a.Device.Board.Or(""), Firmware: a.Device.Firmware.Or(""),
			PartNumber: a.Label.Or(sysfs.Label{}).PartNumber, GUID: a.Device.NodeGUID,
		}
		// In a guest, functions of different cards may share a slot.
		twin := slices.IndexFunc(cards, func(c Card) bool {
			return c.Address != "" && c.Address.Slot() == card.Address.Slot() && c.Chip == card.Chip &&
				(c.Board == card.Board || c.Board == "" || card.Board == "")
		})
		switch {
		case twin < 0:
			cards = append(cards, card)
		case cards[twin].Board == "":
			cards[twin] = card
		}
	}
	return cards
}

// A fit is how an image relates to a card.
type fit int

const (
	fits fit = iota
	otherBoard
	otherChip // all that can be said of a card whose PSID is unknown
	otherMinor
	unknownBoard
)

func (c Card) fit(image *firmware.Image) fit {
	psid, err := firmware.ParsePSID(c.Board)
	chip, chipKnown := firmware.ChipByDeviceID(image.DeviceID)
	switch {
	case err != nil && chipKnown && c.Chip != "" && chip.Name != c.Chip:
		return otherChip
	case err != nil:
		return unknownBoard
	case psid == image.PSID:
		return fits
	case psid.DiffersOnlyInMinor(image.PSID):
		return otherMinor
	}
	return otherBoard
}
