package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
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

// A kind is a set of similar hosts: those of one family, with the same HCA models at the
// same PCI addresses. Reports do not show a host's purpose, but its name usually does.
type kind struct {
	cohorts []*cohort // the largest first
	size    int
}

func (k *kind) hcas() []hca { return k.cohorts[0].HCAs }

// maxCandidates limits the kinds that each other kind is matched against.
const maxCandidates = 32

// layoutOf is the same for hosts with the same models at the same addresses.
func layoutOf(hcas []hca) string {
	var layout strings.Builder
	for _, c := range hcas {
		layout.WriteString("\n" + string(c.PCI) + " " + c.Model)
	}
	return layout.String()
}

// byLayout groups the cohorts of one family and one layout, the largest group first.
func byLayout(cohorts []*cohort) (kinds []*kind) {
	for _, same := range group.By(cohorts, func(c *cohort) string { return c.family + layoutOf(c.HCAs) }) {
		k := &kind{cohorts: same}
		for _, c := range same {
			k.size += len(c.members)
		}
		kinds = append(kinds, k)
	}
	slices.SortStableFunc(kinds, func(a, b *kind) int { return b.size - a.size })
	return kinds
}

// kindsOf returns the largest first.
func kindsOf(cohorts []*cohort) []*kind {
	// A host that has lost an HCA, or has one in another slot, must stay with its kind.
	large := map[string][]*kind{} // by family; hosts with no family are matched against all
	return slices.DeleteFunc(byLayout(cohorts), func(k *kind) bool {
		family := k.cohorts[0].family
		for _, exactly := range []bool{true, false} {
			if slices.ContainsFunc(large[family], func(larger *kind) bool { return larger.merge(k, exactly) }) {
				return true
			}
		}
		for _, name := range slices.Compact([]string{family, ""}) {
			if len(large[name]) < maxCandidates {
				large[name] = append(large[name], k)
			}
		}
		return false
	})
}

// merge adds a few hosts whose HCAs are all or some of the kind's, at the same addresses or at any.
func (k *kind) merge(few *kind, exactly bool) bool {
	slots, missing, fits := match(few.hcas(), k.hcas(), exactly)
	otherFamily := few.cohorts[0].family != k.cohorts[0].family
	if !fits || !isOutlier(few.size, k.size) || (otherFamily || !exactly) && few.size >= quorum || otherFamily && len(missing) > 0 {
		return false
	}
	for _, c := range few.cohorts {
		c.slots, c.otherFamily = slots, otherFamily
	}
	k.cohorts = append(k.cohorts, few.cohorts...)
	return true
}

// match finds a slot for each HCA, and returns the usual HCAs of the remaining slots.
func match(hcas, usual []hca, exactly bool) (slots []int, missing []hca, fits bool) {
	otherBoard := false
	for slot, other := range usual {
		next := len(slots)
		if next == len(hcas) || hcas[next].Model != other.Model || exactly && hcas[next].PCI != other.PCI {
			missing = append(missing, other)
			continue
		}
		slots = append(slots, slot)
		otherBoard = otherBoard || hcas[next].PSID != other.PSID && hcas[next].PSID != "" && other.PSID != ""
	}
	// Another board may have fewer functions, as when it has the same chip and one port.
	if len(slots) < len(hcas) || len(missing) > 0 && otherBoard {
		return nil, nil, false
	}
	return slots, missing, exactly || len(missing) <= len(usual)/4 // buses may be renumbered when an HCA is missing
}

// describe returns "2 ConnectX-6 Dx, 8 ConnectX-7".
func (k *kind) describe() string {
	counts := map[string]int{}
	for _, c := range k.hcas() {
		counts[cmp.Or(c.Model, c.Driver, "unknown")]++
	}
	var models []string
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		models = append(models, fmt.Sprint(counts[model], " ", model))
	}
	return cmp.Or(strings.Join(models, ", "), "none")
}
