package flash

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
)

// What check remembers of a card that no longer shows its PSID is enough to rule an
// image out, or to advise. It never approves one: the card may have been changed since.

// recalled returns the PSIDs that such a card has been seen with.
func (c Card) recalled() []firmware.PSID {
	if _, known := c.PSID(); known {
		return nil
	}
	return slices.Compact(nonZero(c.remembered.FormerPSID, c.remembered.PSID))
}

// neverHad reports whether the card is remembered, and with none of these PSIDs.
func (c Card) neverHad(boards ...firmware.PSID) bool {
	return len(c.recalled()) > 0 && !slices.ContainsFunc(c.recalled(), func(had firmware.PSID) bool {
		return slices.ContainsFunc(boards, func(board firmware.PSID) bool { return board == "" || board == had || had.DiffersOnlyInMinor(board) })
	})
}

// psids lists the boards that an offer is for.
func (o Offer) psids() (boards []firmware.PSID) {
	if o.Image != nil {
		return []firmware.PSID{o.Image.PSID}
	}
	for _, board := range o.File.Boards {
		boards = append(boards, board.PSID)
	}
	return boards
}

// memoryHint is for an offer that the memory does not rule out.
func (c Card) memoryHint(offered []firmware.PSID) string {
	switch recalled := c.recalled(); {
	case len(recalled) == 0:
		return ""
	case slices.Contains(offered, recalled[0]):
		return "; " + c.remembered.String() + "; this file is for " + string(recalled[0]) + ", but a memory is no proof"
	}
	return "; " + c.remembered.String()
}
