package fleet

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// topics collects the hosts that have equal findings.
type topics struct{ folder[topic, *cases] }

// take returns the ids of the host's findings.
func (t *topics) take(host string, faults []fault) (ids []finding.ID) {
	for _, f := range faults {
		t.add(topicOf(f.words), host, new(cases)).take(host, f)
		ids = append(ids, f.words.ID)
	}
	return slices.Compact(ids)
}

// fold gives the worst first, then by their number of hosts.
func (t *topics) fold() []Finding {
	findings := []Finding{}
	for _, g := range t.commonestFirst() {
		findings = append(findings, g.value.fold(hostlist.Fold(g.hosts)))
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	return findings
}

// cases are the hosts that have one topic, by their evidence.
type cases struct {
	folder[*evidence, fault]
	adviceVaries bool
}

func (c *cases) take(host string, f fault) {
	c.add(f.evidence, host, f)
	c.adviceVaries = c.adviceVaries || f.words != c.groups[0].value.words
}

func (c *cases) fold(all hostlist.Set) Finding {
	groups := c.commonestFirst()
	first := groups[0].value
	f := Finding{Finding: *first.words, Count: all.Count}
	f.Subject, f.Seen = finding.Named(all.Hosts), first.evidence.Seen
	if c.adviceVaries && all.Count > 1 {
		f.Example = groups[0].hosts[0]
	}
	for _, g := range groups {
		f.Cases = append(f.Cases, Case{hostlist.Fold(g.hosts), g.value.evidence.Subjects, g.value.evidence.Seen})
	}
	return f
}
