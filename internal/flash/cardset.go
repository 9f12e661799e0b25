package flash

import (
	"cmp"
	"slices"
)

// A cardSet joins the functions and the queries of one card, which share its flash.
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

// mostPerKey keeps the time linear when many cards share a key and contradict each other.
// One that is not joined is judged by itself, so nothing hides behind the limit.
const mostPerKey = 16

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

// add joins a card to the first that it is a part of, or else appends it.
func (s *cardSet) add(card Card) {
	at := len(s.cards)
	for _, key := range card.keys() {
		for _, i := range s.byKey[key] {
			if i < at && card.mayJoin(s.cards[i], key.kind) {
				at = i
			}
		}
	}
	if at == len(s.cards) {
		s.cards = append(s.cards, card)
	} else {
		s.cards[at].absorb(card)
	}
	card.Address, card.systemGUID = s.cards[at].Address, s.cards[at].systemGUID // a card has one of each
	s.index(at, card.keys())
}

func (s *cardSet) index(at int, keys []cardKey) {
	if s.byKey == nil {
		s.byKey = map[cardKey][]int{}
	}
	for _, key := range keys {
		if holders := s.byKey[key]; len(holders) < mostPerKey && !slices.Contains(holders, at) {
			s.byKey[key] = append(holders, at)
		}
	}
}

// mayJoin is false of two that contradict each other, so that neither can hide
// behind the other: in a guest, functions of different cards may share a slot.
func (c Card) mayJoin(other Card, shared keyKind) bool {
	// Only the GUID proves that two queries show one flash before and after a burn.
	sameFlash := shared == byNodeGUID || agree(parsedVersion(c.Stored), parsedVersion(other.Stored))
	return sameFlash && agree(c.Board, other.Board) && agree(c.Chip.Name, other.Chip.Name) &&
		agree(parsedVersion(c.Running), parsedVersion(other.Running))
}

func (c *Card) absorb(part Card) {
	if c.Board == "" && part.Board != "" { // a working function speaks for the card
		c.Name, c.Address, c.doubt = cmp.Or(part.Name, c.Name), cmp.Or(part.Address, c.Address), part.doubt
	}
	c.Name, c.Address, c.Chip = cmp.Or(c.Name, part.Name), cmp.Or(c.Address, part.Address), cmp.Or(c.Chip, part.Chip)
	c.Revision, c.systemGUID = cmp.Or(c.Revision, part.Revision), cmp.Or(c.systemGUID, part.systemGUID)
	c.Board, c.OriginalBoard = cmp.Or(c.Board, part.Board), cmp.Or(c.OriginalBoard, part.OriginalBoard)
	c.PartNumber, c.Running = cmp.Or(c.PartNumber, part.PartNumber), cmp.Or(c.Running, part.Running)
	c.Stored = cmp.Or(part.Stored, c.Stored) // the later query holds
	if part.Security.Known() {
		c.Security = part.Security
	}
	c.names, c.guids = append(c.names, part.names...), append(c.guids, part.guids...)
}
