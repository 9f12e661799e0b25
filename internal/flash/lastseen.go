package flash

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/firmware"
)

// If a card no longer shows its PSID, the one in check's history can rule an image
// out or give a hint. It never approves an image, since the card may have been replaced.

// formerPSIDs returns the PSIDs in the history of a card that shows none now.
func (c Card) formerPSIDs() []firmware.PSID {
	if _, known := c.PSID(); known {
		return nil
	}
	return slices.Compact(nonZero(c.lastSeen.FormerPSID, c.lastSeen.PSID))
}

// neverHad reports whether the card has a history, with none of these PSIDs in it.
func (c Card) neverHad(boards ...firmware.PSID) bool {
	return len(c.formerPSIDs()) > 0 && !slices.ContainsFunc(c.formerPSIDs(), func(had firmware.PSID) bool {
		mayMatch := func(board firmware.PSID) bool { return board == "" || board == had || had.DiffersOnlyInMinor(board) }
		return slices.ContainsFunc(boards, mayMatch)
	})
}

// psids lists the boards that a candidate is for.
func (o Candidate) psids() (boards []firmware.PSID) {
	if o.Image != nil {
		return []firmware.PSID{o.Image.PSID}
	}
	for _, board := range o.File.Boards {
		boards = append(boards, board.PSID)
	}
	return boards
}

// historyHint is for a candidate that the history does not rule out.
func (c Card) historyHint(psids []firmware.PSID) string {
	switch former := c.formerPSIDs(); {
	case len(former) == 0:
		return ""
	case slices.Contains(psids, former[0]):
		return "; " + c.lastSeen.String() + "; this file is for " + string(former[0]) + ", but the HCA may have changed since"
	}
	return "; " + c.lastSeen.String()
}
