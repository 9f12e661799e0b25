package fleet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// A cohort is the hosts of one pattern of names whose hardware is the same in every respect.
// Comparing cohorts takes no longer for more hosts.
type cohort struct {
	*hardware
	pattern string // of their names; empty if no other host has it
	family  string // the same, but empty unless more than a quorum have it
	members []*Member

	usual    []card // the cards of its kind
	slots    []int  // for each card, its place among those of the kind
	guest    bool   // of another family than its kind, and so perhaps of another purpose
	findings []finding.Finding
}

// unnumbered is the one pattern of a site that does not number its hosts. No name has it.
const unnumbered = "*"

// patternsOf gives each host's pattern, and how many have each.
func patternsOf(members []Member) (patterns []string, sizes map[string]int) {
	sizes = map[string]int{}
	for _, m := range members {
		pattern, _ := hostlist.Split(hostlist.ShortName(m.Host))
		patterns = append(patterns, pattern)
		sizes[pattern]++
	}
	singles := 0
	for i, pattern := range patterns {
		if sizes[pattern] == 1 {
			patterns[i] = ""
			singles++
		}
	}
	if singles > quorum && 2*singles > len(members) {
		sizes[unnumbered] = singles
		for i := range patterns {
			patterns[i] = cmp.Or(patterns[i], unnumbered)
		}
	}
	return patterns, sizes
}

// cohortsOf returns the largest first.
func cohortsOf(members []Member) (cohorts []*cohort) {
	type likeness struct {
		*hardware
		pattern string
	}
	patterns, sizes := patternsOf(members)
	found := map[likeness]*cohort{}
	for i, m := range members {
		if m.hardware == nil || m.hardware.Unseen {
			continue
		}
		like := likeness{m.hardware, patterns[i]}
		c := found[like]
		if c == nil {
			c = &cohort{hardware: like.hardware, pattern: like.pattern}
			if sizes[c.pattern] > quorum {
				c.family = c.pattern
			}
			found[like] = c
			cohorts = append(cohorts, c)
		}
		c.members = append(c.members, &members[i])
	}
	slices.SortStableFunc(cohorts, func(a, b *cohort) int { return len(b.members) - len(a.members) })
	return cohorts
}

// byPattern leaves out the hosts that have no namesake.
func byPattern(cohorts []*cohort) map[string][]*cohort {
	groups := map[string][]*cohort{}
	for _, c := range cohorts {
		if c.pattern != "" {
			groups[c.pattern] = append(groups[c.pattern], c)
		}
	}
	return groups
}
