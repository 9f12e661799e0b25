package flash

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// Cards finds the cards that have a flash for Mellanox firmware, or the one that
// device names. The functions of one card share the flash, and count once.
// If the facts are not this machine's, from is where they were read.
func Cards(facts *host.Facts, from, device string) ([]Card, error) {
	var cards []Card
	for _, a := range facts.Adapters() {
		if a.Mellanox() && !a.Virtual() && !a.Device.Subfunction {
			cards = add(cards, cardOfAdapter(a))
		}
	}
	virtual := virtualFunctions(facts)
	for _, q := range facts.Queries {
		if card := cardOfQuery(q); q.Subject != host.QueriedFile && !card.Chip.Virtual && !virtual[q.Address] {
			cards = add(cards, card)
		}
	}
	if len(cards) == 0 && slices.ContainsFunc(facts.Queries, func(q host.FirmwareQuery) bool { return q.Subject == host.QueriedFile }) {
		return nil, errors.New("the text describes a firmware file, not a card; save the output of sudo mstflint -d PCI_ADDRESS query")
	}
	for i, card := range cards {
		cards[i].Name, cards[i].from = cmp.Or(card.Name, fmt.Sprint("card ", i+1)), from
		cards[i].remembered = facts.Remembered[card.Address]
		if len(facts.Queries) > 0 && slices.ContainsFunc(cards[:i], func(c Card) bool { return overlap(c.names, card.names) }) {
			return nil, fmt.Errorf("the text shows %s with two different PSIDs or versions; give only what one host says now", card.Name)
		}
	}
	if device == "" {
		return cards, nil
	}
	return choose(cards, facts, device)
}

func virtualFunctions(facts *host.Facts) map[sysfs.PCIAddress]bool {
	virtual := map[sysfs.PCIAddress]bool{}
	for address, function := range facts.Functions {
		virtual[address] = host.Adapter{Function: function}.Virtual()
	}
	return virtual
}

func cardOfAdapter(a host.Adapter) Card {
	chip, _ := a.Chip()
	return Card{
		Name: a.Name(), Address: a.Function.Address, Chip: chip,
		Revision: a.Function.Revision.Or(parseRevision(a.Device.Revision.Or(""))),
		Board:    a.Device.Board.Or(""), Running: a.Device.Firmware.Or(""), PartNumber: a.Label.Or(sysfs.Label{}).PartNumber,
		names: nonZero(a.Name(), string(a.Function.Address)), guids: realGUIDs(a.Device.NodeGUID), systemGUID: a.Device.SystemGUID.Or(0),
	}
}

func cardOfQuery(q host.FirmwareQuery) Card {
	chip, known := firmware.ChipByDeviceID(q.DeviceID)
	if !known {
		chip, _ = firmware.ChipByName(q.Chip)
	}
	card := Card{
		Name: cmp.Or(string(q.Address), q.Device), Address: q.Address, Chip: chip, Revision: parseRevision(q.Revision),
		Board: given(q.PSID), OriginalBoard: given(q.OriginalPSID), PartNumber: given(q.PartNumber), Running: given(q.Running), Stored: given(q.Stored),
		names: nonZero(string(q.Address), q.Device), guids: realGUIDs(q.GUID),
	}
	if q.Security != "" {
		security := firmware.ParseSecurity(q.Security)
		security.Version = q.SecurityVersion
		card.Security = fact.Known(security)
	}
	// Cards for Ethernet have GUIDs of all ones, and so do no released images.
	if guid, shown := q.GUID.Get(); shown && q.Subject == "" && firmware.IsPlaceholderGUID(guid) && guid != ^ib.GUID(0) {
		card.doubt = "the text shows no GUID of a real card, so it may be mstflint's query of an image file"
	}
	return card
}

func given(value string) string {
	if value == "N/A" || value == "--" {
		return ""
	}
	return value
}

func parseRevision(hex string) uint8 {
	n, _ := strconv.ParseUint(hex, 16, 8) // zero stands for unknown too
	return uint8(n)
}

func nonZero[T comparable](values ...T) []T {
	var zero T
	return slices.DeleteFunc(values, func(v T) bool { return v == zero })
}

func realGUIDs(guid fact.Of[ib.GUID]) []ib.GUID {
	if firmware.IsPlaceholderGUID(guid.Or(0)) {
		return nil
	}
	return []ib.GUID{guid.Or(0)}
}

func add(cards []Card, card Card) []Card {
	at := slices.IndexFunc(cards, card.isPartOf)
	if at < 0 {
		return append(cards, card)
	}
	known := &cards[at]
	if known.Board == "" && card.Board != "" { // a working function speaks for the card
		known.Name, known.Address, known.doubt = cmp.Or(card.Name, known.Name), cmp.Or(card.Address, known.Address), card.doubt
	}
	known.Name, known.Address, known.Chip = cmp.Or(known.Name, card.Name), cmp.Or(known.Address, card.Address), cmp.Or(known.Chip, card.Chip)
	known.Revision, known.systemGUID = cmp.Or(known.Revision, card.Revision), cmp.Or(known.systemGUID, card.systemGUID)
	known.Board, known.OriginalBoard = cmp.Or(known.Board, card.Board), cmp.Or(known.OriginalBoard, card.OriginalBoard)
	known.PartNumber, known.Running = cmp.Or(known.PartNumber, card.PartNumber), cmp.Or(known.Running, card.Running)
	known.Stored = cmp.Or(card.Stored, known.Stored) // the later query holds
	if card.Security.Known() {
		known.Security = card.Security
	}
	known.names, known.guids = append(known.names, card.names...), append(known.guids, card.guids...)
	return cards
}

// isPartOf never joins two that contradict each other, so that neither can hide
// behind the other: in a guest, functions of different cards may share a slot.
func (c Card) isPartOf(other Card) bool {
	sameSlot := c.Address != "" && c.Address.Slot() == other.Address.Slot()
	socketDirect := c.systemGUID != 0 && c.systemGUID == other.systemGUID
	sameName := overlap(c.names, other.names)
	// Only the GUID proves that two queries show one flash before and after a burn.
	sameFlash := agree(parsedVersion(c.Stored), parsedVersion(other.Stored))
	return ((sameSlot || socketDirect || sameName) && sameFlash || overlap(c.guids, other.guids)) &&
		agree(c.Board, other.Board) && agree(c.Chip.Name, other.Chip.Name) && agree(parsedVersion(c.Running), parsedVersion(other.Running))
}

func parsedVersion(text string) firmware.Version {
	version, _ := firmware.ParseVersion(text) // zero for a placeholder
	return version
}

func agree[T comparable](a, b T) bool { return len(nonZero(a, b)) < 2 || a == b }

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(v T) bool { return slices.Contains(b, v) })
}

func choose(cards []Card, facts *host.Facts, device string) ([]Card, error) {
	adapters, err := facts.Select(device)
	address, _ := sysfs.ParsePCIAddress(device) // it may be another kind of name
	guid, _ := ib.ParseGUID(device)
	names := nonZero(device, string(address))
	for _, a := range adapters {
		names = append(names, a.Name())
	}
	chosen := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool {
		return c.Name != device && !overlap(names, c.names) && !slices.Contains(c.guids, guid)
	})
	switch {
	case len(chosen) > 0:
		for i := range chosen {
			chosen[i].chosenAs = device
		}
		return chosen, nil
	case err != nil && len(facts.Queries) > 0 && len(cards) > 0:
		return nil, fmt.Errorf("there is no device %q; the text has %s", device, cardNames(cards))
	case err != nil:
		return nil, err
	case !adapters[0].Mellanox():
		return nil, fmt.Errorf("%s is not a Mellanox or NVIDIA adapter, and takes other firmware", device)
	}
	return nil, fmt.Errorf("%s is a virtual function or a subfunction, which has no flash; name its card, %s", device,
		adapters[0].Function.Parent.Or("on the host"))
}
