package flash

import (
	"cmp"
	"slices"
)

// A cardSet merges the PCI functions and the firmware queries that belong to one card.
type cardSet struct {
	cards []Card
	byKey map[cardKey][]int // indexes into cards
}

// A cardKey is something that two functions of one card may have in common.
type cardKey struct {
	kind  keyKind
	value string
}

type keyKind int

const (
	bySlot       keyKind = iota
	bySystemGUID         // Socket Direct has two slots
	byName
	byNodeGUID
)

// maxPerKey keeps the time linear when many cards share a key but have conflicting values.
// A card that is not merged is checked separately, so the limit hides nothing.
const maxPerKey = 16

func (c Card) keys() (keys []cardKey) {
	if c.Address != "" {
		keys = append(keys, cardKey{bySlot, c.Address.Slot()})
	}
	if c.systemGUID != 0 {
		keys = append(keys, cardKey{bySystemGUID, c.systemGUID.String()})
	}
	for _, name := range c.names {
		keys = append(keys, cardKey{byName, name})
	}
	for _, guid := range c.guids {
		keys = append(keys, cardKey{byNodeGUID, guid.String()})
	}
	return keys
}

// add merges a card into the first one that it is part of, or else appends it.
func (s *cardSet) add(card Card) {
	at := len(s.cards)
	for _, key := range card.keys() {
		for _, i := range s.byKey[key] {
			if i < at && card.mayMerge(s.cards[i], key.kind) {
				at = i
			}
		}
	}
	if at == len(s.cards) {
		s.cards = append(s.cards, card)
	} else {
		s.cards[at].merge(card)
	}
	card.Address, card.systemGUID = s.cards[at].Address, s.cards[at].systemGUID // a card has one of each
	if s.byKey == nil {
		s.byKey = map[cardKey][]int{}
	}
	for _, key := range card.keys() {
		if holders := s.byKey[key]; len(holders) < maxPerKey && !slices.Contains(holders, at) {
			s.byKey[key] = append(holders, at)
		}
	}
}

// mayMerge is false for two cards with conflicting values, so that both are
// checked. In a guest, functions of different cards may share a slot.
func (c Card) mayMerge(other Card, shared keyKind) bool {
	// Only the GUID proves that two queries show one flash before and after a burn.
	sameFlash := shared == byNodeGUID || compatible(parsedVersion(c.Stored), parsedVersion(other.Stored))
	return sameFlash && compatible(c.BoardID, other.BoardID) && compatible(c.Chip.Name, other.Chip.Name) &&
		compatible(parsedVersion(c.Running), parsedVersion(other.Running))
}

func (c *Card) merge(part Card) {
	if c.BoardID == "" && part.BoardID != "" { // prefer a function whose driver works
		c.Name, c.Address, c.whyUnreliable = cmp.Or(part.Name, c.Name), cmp.Or(part.Address, c.Address), part.whyUnreliable
	}
	c.Name, c.Address, c.Chip = cmp.Or(c.Name, part.Name), cmp.Or(c.Address, part.Address), cmp.Or(c.Chip, part.Chip)
	c.Revision, c.systemGUID = cmp.Or(c.Revision, part.Revision), cmp.Or(c.systemGUID, part.systemGUID)
	c.BoardID, c.OriginalPSID = cmp.Or(c.BoardID, part.BoardID), cmp.Or(c.OriginalPSID, part.OriginalPSID)
	c.PartNumber, c.Running = cmp.Or(c.PartNumber, part.PartNumber), cmp.Or(c.Running, part.Running)
	c.Stored = cmp.Or(part.Stored, c.Stored) // the later query is the current one
	if part.Security.Known() {
		c.Security = part.Security
	}
	c.names, c.guids = append(c.names, part.names...), append(c.guids, part.guids...)
}
