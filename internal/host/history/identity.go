package history

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// IsForeign reports whether the state was made on another machine, as with a cloned image. No single identifier decides that:
// clones share a machine id, diskless nodes get a new one at each boot, hosts are renamed, and adapters are replaced.
func (s *State) IsForeign(facts *host.Facts) bool {
	var same, other int
	vote := func(compared, equal bool) {
		if compared && equal {
			same++
		} else if compared {
			other++
		}
	}
	ours, theirs := facts.Identity, s.Machine
	for _, pair := range [][2]string{{ours.Host, theirs.Host}, {ours.MachineID, theirs.MachineID}, {ours.ProductUUID, theirs.ProductUUID}} {
		vote(pair[0] != "" && pair[1] != "", pair[0] == pair[1])
	}
	var present []ib.GUID
	for _, a := range dataAdapters(facts) {
		if guid := guidOf(a); guid != 0 {
			present = append(present, guid)
		}
	}
	sharesCard := slices.ContainsFunc(s.Cards, func(c Card) bool { return slices.Contains(present, c.GUID) })
	hasCards := present != nil && slices.ContainsFunc(s.Cards, func(c Card) bool { return c.GUID != 0 })
	vote(hasCards, sharesCard)
	switch { // the hardware breaks a tie
	case other != same:
		return other > same
	case hasCards:
		return !sharesCard
	}
	return differ(ours.ProductUUID, theirs.ProductUUID)
}

func dataAdapters(facts *host.Facts) []host.Adapter {
	return slices.DeleteFunc(facts.Adapters(), func(a host.Adapter) bool { return a.Role != host.DataRole })
}

// guidOf is zero if the adapter reports no GUID, or a placeholder.
func guidOf(a host.Adapter) ib.GUID {
	if guid := a.Device.NodeGUID.Or(0); !firmware.IsPlaceholderGUID(guid) {
		return guid
	}
	return 0
}

// A CardMatch pairs the stored cards with the present adapters.
type CardMatch struct {
	cards   map[string]*Card // by the adapter's present name
	Missing []*Card
}

// Of returns nil for an adapter that is new.
func (m CardMatch) Of(a host.Adapter) *Card { return m.cards[a.Name()] }

// MatchCards finds each stored card. It prefers the GUID to the address, since the loss of
// one card can renumber the bus, and uses the name only if there is neither.
func (s *State) MatchCards(adapters []host.Adapter) CardMatch {
	match := CardMatch{cards: map[string]*Card{}}
	for i := range s.Cards {
		match.Missing = append(match.Missing, &s.Cards[i])
	}
	for _, partOf := range []func(cardKey) (cardKey, bool){
		func(k cardKey) (cardKey, bool) {
			return cardKey{guid: k.guid, address: k.address}, k.guid != 0 && k.address != ""
		},
		func(k cardKey) (cardKey, bool) { return cardKey{guid: k.guid}, k.guid != 0 },
		func(k cardKey) (cardKey, bool) { return cardKey{address: k.address}, k.address != "" },
		func(k cardKey) (cardKey, bool) { return cardKey{name: k.name}, true },
	} {
		match.match(adapters, partOf)
	}
	return match
}

type cardKey struct {
	guid    ib.GUID
	address hw.PCIAddress
	name    string
}

func keyOf(a host.Adapter) cardKey {
	if a.Device.Subfunction { // the address is its parent's
		return cardKey{guid: guidOf(a), name: a.Name()}
	}
	return cardKey{guidOf(a), a.Function.Address, a.Name()}
}

// match gives each unmatched adapter the first missing card that has the same part of its key.
func (m *CardMatch) match(adapters []host.Adapter, partOf func(cardKey) (part cardKey, usable bool)) {
	waiting, found := map[cardKey][]*Card{}, map[*Card]bool{}
	for _, c := range m.Missing {
		if part, usable := partOf(cardKey{c.GUID, c.Address, c.Name}); usable {
			waiting[part] = append(waiting[part], c)
		}
	}
	for _, a := range adapters {
		part, _ := partOf(keyOf(a))
		at := slices.IndexFunc(waiting[part], func(c *Card) bool {
			return !found[c] && (part.name == "" || c.Address == "" || a.Function.Address == "")
		})
		if at >= 0 && m.Of(a) == nil {
			m.cards[a.Name()], found[waiting[part][at]] = waiting[part][at], true
		}
	}
	m.Missing = slices.DeleteFunc(m.Missing, func(c *Card) bool { return found[c] })
}

// FillLastSeen adds to the facts the PSID and firmware that each card last reported, for the rules
// of explain and fw-check. With no adapters, as for a log alone, cards are identified by their address.
func (s *State) FillLastSeen(facts *host.Facts) {
	fill := func(address hw.PCIAddress, c *Card) {
		if c != nil && address != "" && c.Latest.PSID != "" {
			facts.LastSeen[address] = host.LastSeen{PSID: c.Latest.PSID, Firmware: c.Latest.Firmware, FormerPSID: c.Baseline.PSID}
		}
	}
	facts.LastSeen = map[hw.PCIAddress]host.LastSeen{}
	adapters := facts.Adapters()
	match := s.MatchCards(adapters)
	for _, c := range match.Missing {
		fill(c.Address, c)
	}
	for _, a := range adapters {
		fill(a.Function.Address, match.Of(a))
	}
}

// ProvesAbsence reports whether the facts would show a card if it were there.
func (m CardMatch) ProvesAbsence(facts *host.Facts, c *Card) bool {
	unidentified := slices.ContainsFunc(facts.Adapters(), func(a host.Adapter) bool {
		return m.Of(a) == nil && a.Function.Address == "" && !a.Device.NodeGUID.Known() // it may be the card, renamed
	})
	switch {
	case unidentified, facts.FunctionCount.Lacks(fact.TimedOut), facts.DeviceCount.Lacks(fact.TimedOut):
		return false
	case c.Address != "" && facts.FunctionCount.Known():
		return true
	}
	// A card that had no RDMA device shows only on the bus.
	return facts.DevicesListed() && (c.Address == "" || c.GUID != 0 || c.Ports != nil)
}
