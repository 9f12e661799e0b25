// Package flash judges whether firmware may go on a card. It does no I/O.
package flash

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Card is something that an image could be burnt to. Its texts are as read,
// and may be placeholders.
type Card struct {
	Name     string
	Address  hw.PCIAddress
	Chip     firmware.Chip
	Revision uint8

	Board         string
	OriginalBoard string
	PartNumber    string
	Running       string
	Stored        string // the version on the flash, which only the firmware tools show
	Security      fact.Of[firmware.Security]

	from       string    // the copy of a host that shows it
	chosenAs   string    // the device that the user named, if any
	names      []string  // of all its functions, by which it can be chosen and burnt
	guids      []ib.GUID // likewise
	systemGUID ib.GUID
	doubt      string // why Board may not be a card's
	remembered host.LastSeen
}

// Unseen is a card of which only the PSID is known.
func Unseen(psid firmware.PSID) Card { return Card{Name: "the card", Board: string(psid)} }

// PSID reports false if the card's is unknown, or not to be trusted.
func (c Card) PSID() (firmware.PSID, bool) {
	psid, err := firmware.ParsePSID(c.Board)
	return psid, err == nil && c.doubt == ""
}

// Hardware is the card's chip as an image would list it.
func (c Card) Hardware() firmware.Hardware {
	return firmware.Hardware{ID: c.Chip.HardwareID, Revision: c.Revision}
}

// ChipName tells ConnectX from ConnectX-2 where it can.
func (c Card) ChipName() string {
	if c.Chip.HardwareID == 0 {
		return c.Chip.Name
	}
	return c.Hardware().String()
}

// running is zero if it is unknown. mstflint shows one version when the two are the same.
func (c Card) running() firmware.Version { return parsedVersion(cmp.Or(c.Running, c.Stored)) }

// version is the one that a burn would replace.
func (c Card) version() (firmware.Version, bool) {
	version, err := firmware.ParseVersion(cmp.Or(c.Stored, c.Running))
	return version, err == nil && version != firmware.Version{}
}

// mostNamed is how many cards one sentence lists.
const mostNamed = 8

func cardNames(cards []Card) string {
	return words.Names(cards, mostNamed, func(c Card) string { return c.Name })
}
