package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/text"
)

// A cohort is the hosts of one family whose hardware is the same in every respect.
// Comparing cohorts takes no longer for more hosts.
type cohort struct {
	*hardware
	family  string // the pattern of their names; empty for those whose names are like few others
	matched bool   // with no family, they still are all the same as their few namesakes
	members []*member

	usual    []card // the cards of its kind
	slots    []int  // for each card, its place among those of the kind
	guest    bool   // of another family than its kind, and so perhaps of another purpose
	findings []finding.Finding
}

// A kind is the hosts that should be alike: those of one family, with the same
// models at the same PCI addresses. Reports do not say what a host is for, but sites' names do.
type kind struct {
	cohorts []*cohort // the largest first
	size    int
}

func (k *kind) cards() []card { return k.cohorts[0].Cards }

// quorum is the fewest hosts whose agreement makes a rule. A family has more, so that one can differ.
const quorum = 3

// isOdd reports whether so many hosts stand out from those that agree.
func isOdd(others, usual int) bool { return usual >= quorum && usual >= quorum*others }

// isRare is for what could also be a second batch of hardware, which comes in numbers.
func isRare(hosts, usual int) bool { return hosts <= max(quorum, usual/10) }

func cohortsOf(members []member) (cohorts []*cohort) {
	type likeness struct {
		*hardware
		family  string
		matched bool
	}
	families, sizes, alike := make([]string, len(members)), map[string]int{}, map[likeness]int{}
	for i, m := range members {
		families[i], _ = splitName(shortName(m.host))
		sizes[families[i]]++
		alike[likeness{hardware: m.hardware, family: families[i]}]++
	}
	found := map[likeness]*cohort{}
	for i, m := range members {
		if m.hardware == nil || m.hardware.Unseen {
			continue
		}
		like := likeness{hardware: m.hardware}
		if size := sizes[families[i]]; size > quorum {
			like.family = families[i]
		} else {
			like.matched = size > 1 && alike[likeness{hardware: m.hardware, family: families[i]}] == size
		}
		if found[like] == nil {
			found[like] = &cohort{hardware: like.hardware, family: like.family, matched: like.matched}
			cohorts = append(cohorts, found[like])
		}
		found[like].members = append(found[like].members, &members[i])
	}
	slices.SortStableFunc(cohorts, func(a, b *cohort) int { return len(b.members) - len(a.members) })
	return cohorts
}

// layoutOf is the same for hosts with the same models at the same addresses.
func layoutOf(cards []card) string {
	var layout strings.Builder
	for _, c := range cards {
		layout.WriteString("\n" + string(c.PCI) + " " + c.Model)
	}
	return layout.String()
}

// kindsOf returns the largest first.
func kindsOf(cohorts []*cohort) (kinds []*kind) {
	found := map[string]*kind{}
	for _, c := range cohorts {
		for slot := range c.Cards {
			c.slots = append(c.slots, slot)
		}
		name := c.family + layoutOf(c.Cards)
		if found[name] == nil {
			found[name] = &kind{}
			kinds = append(kinds, found[name])
		}
		found[name].cohorts, found[name].size = append(found[name].cohorts, c), found[name].size+len(c.members)
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return b.size - a.size })

	// A host that has lost a card, or has one in another slot, must not pass for other hardware.
	const mostTried = 32
	large := map[string][]*kind{} // by family; those of all families count for the hosts that have none
	return slices.DeleteFunc(kinds, func(k *kind) bool {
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
	slots, missing := match(few.cards(), k.cards(), exactly)
	guests := few.cohorts[0].family != k.cohorts[0].family
	switch all := len(k.cards()); {
	case len(slots) < len(few.cards()), !isOdd(few.size, k.size),
		(guests || !exactly) && few.size >= quorum,
		guests && len(missing) > 0,
		!exactly && len(missing) > all/4: // buses may be numbered anew when a card goes
		return false
	case len(missing) > 0:
		for i, card := range few.cards() {
			if usual := k.cards()[slots[i]].PSID; card.PSID != usual && card.PSID != "" && usual != "" {
				return false // such as the same chip on a board with one port
			}
		}
	}
	for _, c := range few.cohorts {
		c.slots, c.guest = slots, guests
		if len(missing) > 0 && !c.KnownShort {
			c.findings = append(c.findings, k.loss(few, missing, exactly))
		}
	}
	k.cohorts = append(k.cohorts, few.cohorts...)
	return true
}

// match finds a slot for each card, as far as it can, and returns the cards of the slots left over.
func match(cards, usual []card, exactly bool) (slots []int, missing []card) {
	next := 0
	for slot, other := range usual {
		if next < len(cards) && cards[next].Model == other.Model && (!exactly || cards[next].PCI == other.PCI) {
			slots, next = append(slots, slot), next+1
		} else {
			missing = append(missing, other)
		}
	}
	return slots, missing
}

func (k *kind) loss(few *kind, missing []card, exactly bool) finding.Finding {
	has, usual := len(few.cards()), len(k.cards())
	f := cardMissing.Saw("it has %s, and %s have %d", text.Count(has, "adapter"), text.Count(k.size, "like host"), usual)
	if exactly {
		const most = 4
		f = f.Saw("it lacks %s", text.Names(missing, most, func(c card) string { return fmt.Sprintf("the %s at %s", cmp.Or(c.Model, "adapter"), c.PCI) }))
	}
	if !isRare(few.size, k.size) || has > 0 && 2*has < usual { // as likely a smaller kind of host
		f.Severity = finding.Note
	}
	return f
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
