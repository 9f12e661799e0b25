package history

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// IsOfAnother reports whether the state was made on another machine, and came here
// with a cloned image. No one sign decides that: clones share a machine id, diskless
// nodes get a new one at each boot, hosts are renamed and cards replaced.
func (s *State) IsOfAnother(facts *host.Facts) bool {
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
	for _, a := range principals(facts) {
		if guid := guidOf(a); guid != 0 {
			present = append(present, guid)
		}
	}
	sharesCard := slices.ContainsFunc(s.Cards, func(c Card) bool { return slices.Contains(present, c.GUID) })
	hasCards := present != nil && slices.ContainsFunc(s.Cards, func(c Card) bool { return c.GUID != 0 })
	vote(hasCards, sharesCard)
	switch { // a tie goes by the hardware
	case other != same:
		return other > same
	case hasCards:
		return !sharesCard
	}
	return differ(ours.ProductUUID, theirs.ProductUUID)
}

func principals(facts *host.Facts) []host.Adapter {
	return slices.DeleteFunc(facts.Adapters(), func(a host.Adapter) bool { return a.Role != host.DataRole })
}

// guidOf is zero if the card shows none of its own.
func guidOf(a host.Adapter) ib.GUID {
	if guid := a.Device.NodeGUID.Or(0); !firmware.IsPlaceholderGUID(guid) {
		return guid
	}
	return 0
}

// A Roll sets the remembered cards against those that are here.
type Roll struct {
	cards   map[string]*Card // by the adapter's present name
	Missing []*Card
}

// Of returns nil for an adapter that is new.
func (r Roll) Of(a host.Adapter) *Card { return r.cards[a.Name()] }

// Call finds each remembered card. The GUID counts for more than the address, since
// the loss of one card can renumber the bus, and the name only where there is neither.
func (s *State) Call(adapters []host.Adapter) Roll {
	roll := Roll{cards: map[string]*Card{}}
	for i := range s.Cards {
		roll.Missing = append(roll.Missing, &s.Cards[i])
	}
	for _, partOf := range []func(sign) (sign, bool){
		func(s sign) (sign, bool) {
			return sign{guid: s.guid, address: s.address}, s.guid != 0 && s.address != ""
		},
		func(s sign) (sign, bool) { return sign{guid: s.guid}, s.guid != 0 },
		func(s sign) (sign, bool) { return sign{address: s.address}, s.address != "" },
		func(s sign) (sign, bool) { return sign{name: s.name}, true },
	} {
		roll.match(adapters, partOf)
	}
	return roll
}

// A sign is what a card is known by.
type sign struct {
	guid    ib.GUID
	address hw.PCIAddress
	name    string
}

func signOf(a host.Adapter) sign {
	if a.Device.Subfunction { // the address is its parent's
		return sign{guid: guidOf(a), name: a.Name()}
	}
	return sign{guidOf(a), a.Function.Address, a.Name()}
}

// match gives each adapter that has no card yet the first missing one that agrees in a part of its sign.
func (r *Roll) match(adapters []host.Adapter, partOf func(sign) (part sign, usable bool)) {
	waiting, found := map[sign][]*Card{}, map[*Card]bool{}
	for _, c := range r.Missing {
		if part, usable := partOf(sign{c.GUID, c.Address, c.Name}); usable {
			waiting[part] = append(waiting[part], c)
		}
	}
	for _, a := range adapters {
		part, _ := partOf(signOf(a))
		at := slices.IndexFunc(waiting[part], func(c *Card) bool {
			return !found[c] && (part.name == "" || c.Address == "" || a.Function.Address == "")
		})
		if at >= 0 && r.Of(a) == nil {
			r.cards[a.Name()], found[waiting[part][at]] = waiting[part][at], true
		}
	}
	r.Missing = slices.DeleteFunc(r.Missing, func(c *Card) bool { return found[c] })
}

// Remind tells the facts what each card ran when it last showed it, for the rules
// of explain and fw-check. With no adapters, as for a log alone, cards go by their address.
func (s *State) Remind(facts *host.Facts) {
	remind := func(address hw.PCIAddress, c *Card) {
		if c != nil && address != "" && c.Latest.PSID != "" {
			facts.LastSeen[address] = host.LastSeen{PSID: c.Latest.PSID, Firmware: c.Latest.Firmware, FormerPSID: c.Baseline.PSID}
		}
	}
	facts.LastSeen = map[hw.PCIAddress]host.LastSeen{}
	adapters := facts.Adapters()
	roll := s.Call(adapters)
	for _, c := range roll.Missing {
		remind(c.Address, c)
	}
	for _, a := range adapters {
		remind(a.Function.Address, roll.Of(a))
	}
}

// ProvesAbsence reports whether the facts would show a card if it were there.
func (r Roll) ProvesAbsence(facts *host.Facts, c *Card) bool {
	unidentified := slices.ContainsFunc(facts.Adapters(), func(a host.Adapter) bool {
		return r.Of(a) == nil && a.Function.Address == "" && !a.Device.NodeGUID.Known() // it may be the card, renamed
	})
	switch {
	case unidentified, facts.FunctionCount.Lacks(fact.TimedOut), facts.DeviceCount.Lacks(fact.TimedOut):
		return false
	case c.Address != "" && facts.FunctionCount.Known():
		return true
	}
	return facts.DevicesListed() && (c.Address == "" || c.GUID != 0 || c.Ports != nil) // one that had no device shows only on the bus
}
