package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// findMissingCards warns the hosts that have only some of the cards of like hosts.
func findMissingCards(cohorts []*cohort) {
	for _, namesakes := range byPattern(cohorts) {
		findMissingAmong(namesakes, func(richer, own int) bool { return !isException(richer, richer+own) })
	}
	withoutFamily := slices.DeleteFunc(slices.Clone(cohorts), func(c *cohort) bool { return c.family != "" })
	findMissingAmong(withoutFamily, func(richer, own int) bool { return isOdd(own, richer) })
}

// findMissingAmong asks suffice whether so many hosts with more cards set the standard for so many without.
func findMissingAmong(cohorts []*cohort, suffice func(richer, own int) bool) {
	builds := byLayout(cohorts)
	for _, own := range builds {
		for _, c := range own.cohorts {
			var commonest []finding.Finding
			richer := 0
			for _, other := range builds[:min(len(builds), mostTried)] {
				losses := c.lossesAgainst(other)
				if losses != nil {
					richer += other.size
				}
				if commonest == nil {
					commonest = losses
				}
			}
			if richer > 0 && suffice(richer, own.size) && len(c.reported(cardMissing.ID)) == 0 {
				c.findings = append(c.findings, commonest...)
			}
		}
	}
}

// lossesAgainst is nil unless the cohort's cards are some of the kind's, and not all.
func (c *cohort) lossesAgainst(k *kind) (losses []finding.Finding) {
	if len(c.Cards) >= len(k.cards()) {
		return nil
	}
	f := cardMissing.Saw("it has %s, and %s %d", words.Count(len(c.Cards), "adapter"), likeHostsHave(k.size), len(k.cards()))
	_, missing, fits := match(c.Cards, k.cards(), true)
	if !fits {
		_, _, fits = match(c.Cards, k.cards(), false)
		if fits { // which card it lacks cannot be told
			return []finding.Finding{f}
		}
		return nil
	}
	const most = 4
	f = f.Saw("it lacks %s", words.Names(missing, most, func(c card) string { return fmt.Sprintf("the %s at %s", cmp.Or(c.Model, "adapter"), c.PCI) }))
	for _, lost := range missing {
		f.Subject = finding.Named(string(lost.PCI))
		f.Subject.Aliases = []finding.Alias{{Name: string(lost.PCI)}, {Name: lost.Name}, {Name: lost.PSID}}
		losses = append(losses, f)
	}
	return losses
}

func likeHostsHave(count int) string {
	if count == 1 {
		return "1 like host has"
	}
	return words.Count(count, "like host") + " have"
}
