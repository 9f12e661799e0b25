package fleet

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/group"
)

// An occurrence is a value that one host has.
type occurrence[T any] struct {
	host  string
	value T
}

// A hostGroup is the occurrences that have one key, and their hosts.
type hostGroup[T any] struct {
	hostlist.Set
	items []occurrence[T]
}

// groupBy returns the group with the most hosts first.
func groupBy[T any, K comparable](all []occurrence[T], key func(T) K) (groups []hostGroup[T]) {
	for _, items := range group.By(all, func(o occurrence[T]) K { return key(o.value) }) {
		hosts := make([]string, len(items))
		for i, o := range items {
			hosts[i] = o.host
		}
		groups = append(groups, hostGroup[T]{hostlist.Fold(hosts), items})
	}
	slices.SortStableFunc(groups, func(a, b hostGroup[T]) int { return b.Count - a.Count })
	return groups
}

// occurrences collects the faults of all hosts.
type occurrences []occurrence[fault]

// add returns the ids of the host's faults.
func (all *occurrences) add(host string, faults []fault) (ids []finding.ID) {
	for _, f := range faults {
		*all = append(*all, occurrence[fault]{host, f})
		ids = append(ids, f.template.ID)
	}
	return slices.Compact(ids)
}

// fold merges equal findings, and sorts them by severity and then by their number of hosts.
func (all occurrences) fold() []Finding {
	findings := []Finding{}
	for _, g := range groupBy(all, func(f fault) findingKey { return keyOf(f.template) }) {
		cases := groupBy(g.items, func(f fault) *evidence { return f.evidence })
		first := cases[0].items[0]
		f := Finding{Finding: *first.value.template, Count: g.Count}
		f.Subject, f.Seen = finding.Named(g.Hosts), first.value.evidence.Seen
		otherAdvice := func(o occurrence[fault]) bool { return o.value.template != first.value.template }
		if g.Count > 1 && slices.ContainsFunc(g.items, otherAdvice) {
			f.Example = first.host
		}
		for _, c := range cases {
			e := c.items[0].value.evidence
			f.Cases = append(f.Cases, Case{c.Set, e.Subjects, e.Seen})
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return findings
}
