package fleet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/group"
)

// A cohort is the hosts that have one name pattern and identical hardware.
// The time to compare cohorts does not depend on their number of hosts.
type cohort struct {
	*hardware
	pattern string // of their names; empty if no other host has it
	family  string // the same, but empty unless more than a quorum have it
	members []*Member

	usual       []hca // the HCAs of its kind
	slots       []int // for each HCA, its index in usual
	otherFamily bool  // its family differs from its kind's, so its purpose may differ too
	findings    []finding.Finding
}

// unnumbered is the pattern of all hosts at a site that does not number them. It matches no real name.
const unnumbered = "*"

// patternsOf returns each host's pattern, and the number of hosts for each pattern.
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
	type key struct {
		*hardware
		pattern string
	}
	patterns, sizes := patternsOf(members)
	found := map[key]*cohort{}
	for i, m := range members {
		if m.hardware == nil || m.hardware.NoAdapterList {
			continue
		}
		k := key{m.hardware, patterns[i]}
		c := found[k]
		if c == nil {
			c = &cohort{hardware: k.hardware, pattern: k.pattern}
			if sizes[c.pattern] > quorum {
				c.family = c.pattern
			}
			for slot := range c.HCAs {
				c.slots = append(c.slots, slot)
			}
			found[k] = c
			cohorts = append(cohorts, c)
		}
		c.members = append(c.members, &members[i])
	}
	slices.SortStableFunc(cohorts, func(a, b *cohort) int { return len(b.members) - len(a.members) })
	return cohorts
}

// byPattern leaves out the hosts whose name pattern is unique.
func byPattern(cohorts []*cohort) [][]*cohort {
	groups := group.By(cohorts, func(c *cohort) string { return c.pattern })
	return slices.DeleteFunc(groups, func(g []*cohort) bool { return g[0].pattern == "" })
}
