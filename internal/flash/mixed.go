package flash

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/firmware"
)

// Newest holds, for each board, the first of the cards that run its newest firmware.
type Newest map[firmware.PSID]Card

// NewestOf skips cards whose PSID or version is unknown.
func NewestOf(cards []Card) Newest {
	newest := Newest{}
	for _, card := range cards {
		if psid, version, known := card.release(); known && version.Compare(newest[psid].running()) > 0 {
			newest[psid] = card
		}
	}
	return newest
}

// Outdated returns the evidence for [MixedFirmware], or "" if no card with the same PSID runs newer firmware.
func (n Newest) Outdated(card Card) string {
	psid, version, known := card.release()
	newer := n[psid]
	if !known || version.Compare(newer.running()) >= 0 {
		return ""
	}
	return fmt.Sprintf("it runs %s and %s runs %s; both have PSID %s", version, newer.Name, newer.running(), psid)
}

// release reports false for a placeholder, which must never be compared.
func (c Card) release() (firmware.PSID, firmware.Version, bool) {
	psid, known := c.PSID()
	version := c.running()
	return psid, version, known && version != firmware.Version{}
}
