package fleet

import (
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// merge combines the results of all hosts into one.
func (f *Fleet) merge(resultOf func(*Member) hostResult) *Result {
	result := &Result{Envelope: report.New("fleet", "", f.inputVerdict()), NotChecked: []NotChecked{}, Hosts: make([]Host, len(f.members))}
	var found, ignored occurrences
	var notChecked []occurrence[*finding.NotChecked]
	hostsWithGUID := map[ib.GUID]int{}
	for _, m := range f.members {
		hostsWithGUID[m.GUID]++
	}
	for i := range f.members {
		m := &f.members[i]
		v := resultOf(m).with(f.identityNotes(m))
		h := Host{Host: m.Host, Status: v.status, Reason: v.reason, result: &v}
		if m.Name != m.Host {
			h.CallsItself = m.Name
		}
		h.Findings = found.add(m.Host, v.faults)
		h.Ignored = ignored.add(m.Host, v.ignored)
		var own []*finding.NotChecked
		if v.reason != "" {
			own = append(own, &finding.NotChecked{ID: CheckHost, Reason: v.reason, Essential: true})
		}
		if m.GUID != 0 && hostsWithGUID[m.GUID] > 1 {
			own = append(own, &duplicateGUID)
		}
		for _, n := range append(own, v.notChecked...) {
			notChecked = append(notChecked, occurrence[*finding.NotChecked]{m.Host, n})
		}
		result.Hosts[i] = h
		result.Status = worse(result.Status, v.status)
	}

	result.Findings = found.fold()
	for _, f := range ignored.fold() {
		result.Ignored = append(result.Ignored, Ignored{report.MentionOf(f.Finding), f.Count, f.Cases})
	}
	for _, g := range groupBy(notChecked, notCheckedKeyOf) {
		n := *g.items[0].value
		n.Subjects = []finding.Subject{finding.Named(g.Hosts)}
		result.NotChecked = append(result.NotChecked, NotChecked{n, g.Count})
	}
	for _, n := range f.input.NotChecked {
		result.NotChecked = append(result.NotChecked, NotChecked{NotChecked: n})
	}
	return result
}

func (f *Fleet) inputVerdict() verdict.Verdict {
	return verdict.Decide(fleetQuestion, f.input, policy.Policy{})
}

var duplicateGUID = finding.NotChecked{
	ID: checkIdentity, Reason: "another host's report has the same node GUID, so both may be from one machine",
}

type notCheckedKey struct {
	id                  finding.Check
	reason              string
	essential, required bool
}

func notCheckedKeyOf(n *finding.NotChecked) notCheckedKey {
	return notCheckedKey{n.ID, n.Reason, n.Essential, n.Required}
}

// maxAge allows for reports that are collected over a working day.
const maxAge = 24 * time.Hour

// identityNotes returns the findings on how a host was identified, and on the age of its report.
func (f *Fleet) identityNotes(m *Member) hostResult {
	var notes []finding.Finding
	if m.Reports() > 1 {
		notes = append(notes, hostRepeated.New())
	}
	if m.NameShared {
		notes = append(notes, nameShared.New())
	}
	if m.Unexpected {
		notes = append(notes, hostUnexpected.New())
	}
	if m.Age > maxAge {
		notes = append(notes, reportStale.Saw("its file was written %s before the newest", words.Roughly(m.Age)))
	}
	if notes == nil {
		return hostResult{status: verdict.OK}
	}
	return f.decideFindings(notes, f.site.policyOf(m.Host))
}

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
