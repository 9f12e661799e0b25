package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A kind is the hosts that should be alike: those of one family, with the same
// models at the same PCI addresses. Reports do not say what a host is for, but sites' names do.
type kind struct {
	cohorts []*cohort // the largest first
	size    int
}

func (k *kind) cards() []card { return k.cohorts[0].Cards }

// mostTried bounds the kinds that each other kind is matched with.
const mostTried = 32

// layoutOf is the same for hosts with the same models at the same addresses.
func layoutOf(cards []card) string {
	var layout strings.Builder
	for _, c := range cards {
		layout.WriteString("\n" + string(c.PCI) + " " + c.Model)
	}
	return layout.String()
}

// byLayout groups the cohorts of one family and one layout, the largest group first.
func byLayout(cohorts []*cohort) (kinds []*kind) {
	found := map[string]*kind{}
	for _, c := range cohorts {
		name := c.family + layoutOf(c.Cards)
		k := found[name]
		if k == nil {
			k = &kind{}
			found[name] = k
			kinds = append(kinds, k)
		}
		k.cohorts = append(k.cohorts, c)
		k.size += len(c.members)
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return b.size - a.size })
	return kinds
}

// kindsOf returns the largest first.
func kindsOf(cohorts []*cohort) []*kind {
	for _, c := range cohorts {
		for slot := range c.Cards {
			c.slots = append(c.slots, slot)
		}
	}

	// A host that has lost a card, or has one in another slot, must not pass for other hardware.
	large := map[string][]*kind{} // by family; those of all families count for the hosts that have none
	return slices.DeleteFunc(byLayout(cohorts), func(k *kind) bool {
		family := k.cohorts[0].family
		for _, exactly := range []bool{true, false} {
			if slices.ContainsFunc(large[family], func(larger *kind) bool { return larger.adopt(k, exactly) }) {
				return true
			}
		}
		for _, name := range slices.Compact([]string{family, ""}) {
			if len(large[name]) < mostTried {
				large[name] = append(large[name], k)
			}
		}
		return false
	})
}

// adopt takes in a few hosts whose cards are all or some of the kind's: exactly, or at any address.
func (k *kind) adopt(few *kind, exactly bool) bool {
	slots, missing, fits := match(few.cards(), k.cards(), exactly)
	guests := few.cohorts[0].family != k.cohorts[0].family
	if !fits || !isOdd(few.size, k.size) || (guests || !exactly) && few.size >= quorum || guests && len(missing) > 0 {
		return false
	}
	for _, c := range few.cohorts {
		c.slots, c.guest = slots, guests
	}
	k.cohorts = append(k.cohorts, few.cohorts...)
	return true
}

// match finds a slot for each card, and returns the cards of the slots left over.
func match(cards, usual []card, exactly bool) (slots []int, missing []card, fits bool) {
	otherBoard := false
	for slot, other := range usual {
		next := len(slots)
		if next == len(cards) || cards[next].Model != other.Model || exactly && cards[next].PCI != other.PCI {
			missing = append(missing, other)
			continue
		}
		slots = append(slots, slot)
		otherBoard = otherBoard || cards[next].PSID != other.PSID && cards[next].PSID != "" && other.PSID != ""
	}
	switch {
	case len(slots) < len(cards):
		return nil, nil, false
	case len(missing) > 0 && otherBoard: // such as the same chip on a board with one port
		return nil, nil, false
	}
	return slots, missing, exactly || len(missing) <= len(usual)/4 // buses may be numbered anew when a card goes
}

// describe gives "2 ConnectX-6 Dx, 8 ConnectX-7".
func (k *kind) describe() string {
	counts := map[string]int{}
	for _, c := range k.cards() {
		counts[cmp.Or(c.Model, c.Driver, "unknown")]++
	}
	var models []string
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		models = append(models, fmt.Sprint(counts[model], " ", model))
	}
	return cmp.Or(strings.Join(models, ", "), "none")
}
