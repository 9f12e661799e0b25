package flash

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Cards finds the cards that have a flash for Mellanox firmware, or the one that
// device names. The PCI functions of one card share its flash, and count once.
// If the facts are not from this machine, from is where they were read.
func Cards(facts *host.Facts, from, device string) ([]Card, error) {
	var set cardSet
	for _, a := range facts.Adapters() {
		if mayBeMellanox(a) && !a.IsVF() && !a.Device.Subfunction {
			set.add(cardOfAdapter(a))
		}
	}
	for _, q := range facts.Queries {
		card, onBus := cardOfQuery(q), host.Adapter{Function: facts.Functions[q.Address]}
		if q.Subject != host.QueriedFile && !card.Chip.Virtual && !onBus.IsVF() {
			set.add(card)
		}
	}
	cards := set.cards
	if len(cards) == 0 && slices.ContainsFunc(facts.Queries, func(q host.FirmwareQuery) bool { return q.Subject == host.QueriedFile }) {
		return nil, errors.New("the text describes a firmware file, not an HCA; save the output of sudo mstflint -d PCI_ADDRESS query")
	}
	named := map[string]bool{}
	for i, card := range cards {
		cards[i].Name, cards[i].from = cmp.Or(card.Name, fmt.Sprint("card ", i+1)), from
		cards[i].lastSeen = facts.LastSeen[card.Address]
		if len(facts.Queries) > 0 && slices.ContainsFunc(card.names, func(name string) bool { return named[name] }) {
			const text = "the text shows %s with two different PSIDs or versions; give only the current output of one host"
			return nil, fmt.Errorf(text, card.Name)
		}
		for _, name := range card.names {
			named[name] = true
		}
	}
	if device == "" {
		return cards, nil
	}
	return choose(cards, facts, device)
}

// mayBeMellanox is also true for a device that udev has renamed, if only its name is known.
// That happens with truncated text, and when a read hangs.
func mayBeMellanox(a host.Adapter) bool {
	renamed := strings.HasPrefix(a.Device.Name, "ib") || strings.HasPrefix(a.Device.Name, "roce")
	vendorKnown := a.Function.Vendor.Known() || a.Function.Driver.Known() || a.Device.HCAType.Known() || a.Software()
	return a.Mellanox() || renamed && !vendorKnown
}

func cardOfAdapter(a host.Adapter) Card {
	chip, _ := a.Chip()
	versions, _ := a.Firmware.Get()
	return Card{
		Name: a.Name(), Address: a.Function.Address, Chip: chip,
		Revision: a.Function.Revision.Or(parseRevision(a.Device.Revision.Or(""))),
		BoardID:  a.Device.BoardID.Or(""), PartNumber: a.VPD.Or(hw.VPD{}).PartNumber,
		Running: cmp.Or(versions.Running, a.Device.Firmware.Or("")), Stored: versions.Stored,
		names: nonZero(a.Name(), string(a.Function.Address)),
		guids: realGUIDs(a.Device.NodeGUID), systemGUID: a.Device.SystemImageGUID.Or(0),
	}
}

func cardOfQuery(q host.FirmwareQuery) Card {
	chip, known := firmware.ChipByDeviceID(q.DeviceID)
	if !known {
		chip, _ = firmware.ChipByName(q.Chip)
	}
	card := Card{
		Name: cmp.Or(string(q.Address), q.Device), Address: q.Address, Chip: chip, Revision: parseRevision(q.Revision),
		BoardID: orEmpty(q.PSID), OriginalPSID: orEmpty(q.OriginalPSID), PartNumber: orEmpty(q.PartNumber),
		Running: orEmpty(q.Running), Stored: orEmpty(q.Stored), names: nonZero(string(q.Address), q.Device), guids: realGUIDs(q.GUID),
	}
	if q.Security != "" {
		security := firmware.ParseSecurity(q.Security)
		security.Version = q.SecurityVersion
		card.Security = fact.Known(security)
	}
	// Ethernet cards have GUIDs of all ones, which no released image has.
	if guid, shown := q.GUID.Get(); shown && q.Subject == "" && firmware.IsPlaceholderGUID(guid) && guid != ^ib.GUID(0) {
		card.whyUnreliable = "the text shows no GUID of a real HCA, so it may be mstflint's query of an image file"
	}
	return card
}

func orEmpty(value string) string {
	if value == "N/A" || value == "--" || value == host.FailedVersion {
		return ""
	}
	return value
}

func parseRevision(hex string) uint8 {
	n, _ := strconv.ParseUint(hex, 16, 8) // zero also means unknown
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

func parsedVersion(text string) firmware.Version {
	version, _ := firmware.ParseVersion(text) // zero for a placeholder
	return version
}

// compatible reports whether two values are equal, or one of them is unknown.
func compatible[T comparable](a, b T) bool { return len(nonZero(a, b)) < 2 || a == b }

func choose(cards []Card, facts *host.Facts, device string) ([]Card, error) {
	adapters, err := facts.Select(device)
	address, _ := hw.ParsePCIAddress(device) // it may be another kind of name
	guid, _ := ib.ParseGUID(device)
	selected := map[string]bool{device: true, string(address): true}
	for _, a := range adapters {
		selected[a.Name()] = true
	}
	chosen := slices.DeleteFunc(slices.Clone(cards), func(c Card) bool {
		named := c.Name == device || slices.ContainsFunc(c.names, func(name string) bool { return selected[name] })
		return !named && !slices.Contains(c.guids, guid)
	})
	switch {
	case len(chosen) > 0:
		for i := range chosen {
			chosen[i].chosenAs = device
		}
		return chosen, nil
	case err != nil && len(facts.Queries) > 0 && len(cards) > 0:
		names := words.Names(cards, maxNamed, func(c Card) string { return c.Name })
		return nil, fmt.Errorf("there is no device %q; the text has %s", device, names)
	case err != nil:
		return nil, err
	case !adapters[0].Mellanox():
		return nil, fmt.Errorf("%s is not a Mellanox or NVIDIA adapter, so its firmware cannot be checked", device)
	}
	return nil, fmt.Errorf("%s is a VF or a subfunction, which has no flash; name its PF, %s", device,
		adapters[0].Function.Parent.Or("on the host"))
}

// A Function is one adapter in another host's report.
type Function struct {
	Name                     string
	Address                  hw.PCIAddress
	Model, Driver, Revision  string
	BoardID, Running, Stored string
}

// ReportedCards is [Cards] for a host of which there is only a report.
func ReportedCards(functions []Function) []Card {
	var set cardSet
	for _, f := range functions {
		chip, known := firmware.ChipByName(f.Model)
		psid, _ := firmware.ParsePSID(f.BoardID) // empty if it is none
		mellanox := known || strings.Contains(f.Driver, "mlx") || strings.Contains(f.Driver, "mthca") || psid.Vendor() != ""
		if mellanox && !strings.HasSuffix(f.Model, " VF") {
			set.add(Card{
				Name: f.Name, Address: f.Address, Chip: chip, Revision: parseRevision(f.Revision),
				BoardID: f.BoardID, Running: f.Running, Stored: f.Stored, names: nonZero(f.Name, string(f.Address)),
			})
		}
	}
	return set.cards
}

// CheckBusListed fails the adapters check if the host's PCI bus was not listed, since only the bus
// shows a card that has no driver. Saved tool output is exempt: only the cards that it shows are in scope.
func CheckBusListed(facts *host.Facts) (result finding.Result) {
	savedText := facts.FunctionCount.Lacks(fact.NotCaptured) && (facts.DeviceCount.Lacks(fact.NotCaptured) || fact.Is(facts.DeviceCount, 0))
	if savedText || facts.FunctionCount.Or(0) > 0 {
		return result
	}
	why := "it is empty"
	if !facts.FunctionCount.Known() {
		why = facts.FunctionCount.Gap().String()
	}
	result.Fail(finding.CheckAdapters, finding.Subject{}, "the host may have more HCAs than these (PCI bus: "+why+")",
		finding.Do("Select the HCA with --device."))
	return result
}
