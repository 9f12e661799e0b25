package flash

import "github.com/ibdoctor/ibdoctor/firmware"

// Newest holds, for each board, the first of the cards that run its newest firmware.
type Newest map[firmware.PSID]Card

// NewestOf skips cards whose PSID or version is unknown.
func NewestOf(cards []Card) Newest {
	newest := Newest{}
	for _, card := range cards {
		if psid, version, known := card.release(); known {
			if newer, seen := newest[psid]; !seen || version.Compare(newer.running()) > 0 {
				newest[psid] = card
			}
		}
	}
	return newest
}

// AheadOf returns a card of the same board that runs newer firmware, if there is one.
func (n Newest) AheadOf(card Card) (Card, bool) {
	psid, version, known := card.release()
	newer, seen := n[psid]
	return newer, known && seen && version.Compare(newer.running()) < 0
}

// release reports false for a placeholder, which must never be compared.
func (c Card) release() (firmware.PSID, firmware.Version, bool) {
	psid, known := c.PSID()
	version := c.running()
	return psid, version, known && version != firmware.Version{}
}
