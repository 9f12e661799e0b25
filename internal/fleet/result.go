package fleet

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/text"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Result is the report of a whole fleet. Its findings and open questions have
// the keys of any report's, and also say on which hosts.
type Result struct {
	report.Report
	Findings   []Finding    `json:"findings"` // worst first, then by their number of hosts
	NotChecked []NotChecked `json:"not_checked"`
	Hardware   []Hardware   `json:"hardware,omitzero"`
	Targets    []Target     `json:"targets,omitzero"`
	Hosts      []Host       `json:"hosts"`
}

// A Finding is all the equal findings of a fleet. Its subject is the range of
// their hosts, and its evidence and advice are those of its first case.
type Finding struct {
	finding.Finding
	Count   int    `json:"count"`
	Example string `json:"example,omitempty"` // the host whose advice this is, if others' differs
	Cases   []Case `json:"cases"`             // the commonest first
}

// A Case is the hosts that have a finding on the same subjects, with the same evidence.
type Case struct {
	Set
	Subjects []string `json:"subjects,omitempty"`
	Seen     []string `json:"seen,omitempty"`
}

// NotChecked is a question that stayed open. Its subject, if it has one, is a range of hosts.
type NotChecked struct {
	finding.NotChecked
	Count int `json:"count,omitempty"`
}

// Hardware is the hosts that were compared with each other.
type Hardware struct {
	Set
	Adapters string `json:"adapters"`
}

// A Host is one host's own result.
type Host struct {
	Host        string         `json:"host"`
	Status      verdict.Status `json:"status"`
	Reason      string         `json:"reason,omitempty"` // if no finding explains the status
	CallsItself string         `json:"calls_itself,omitempty"`
	Findings    []finding.ID   `json:"findings,omitempty"`
}

// A hostResult is all that is said of one host.
type hostResult struct {
	status verdict.Status
	reason string
	faults []fault
	open   []*finding.NotChecked
}

func (v hostResult) with(other hostResult) hostResult {
	v.status = worse(v.status, other.status)
	v.faults, v.open = append(slices.Clip(v.faults), other.faults...), append(slices.Clip(v.open), other.open...)
	return v
}

// conclude folds the verdicts on all hosts.
func (f *Fleet) conclude(judge func(*member) hostResult) *Result {
	result := &Result{Report: *report.New("fleet", "", verdict.Decide(fleetQuestion, f.doubts, policy.Policy{})), Findings: []Finding{}, Hosts: make([]Host, len(f.members))}
	var topics folder[topic, *cases]
	var questions folder[question, finding.NotChecked]
	holders := map[ib.GUID]int{}
	for _, m := range f.members {
		holders[m.guid]++
	}
	for i := range f.members {
		m := &f.members[i]
		v := judge(m).with(hostResult{status: verdict.OK, faults: m.remarks()})
		h := Host{Host: m.host, Status: v.status, Reason: v.reason}
		if m.name != m.host {
			h.CallsItself = m.name
		}
		for _, found := range v.faults {
			topics.add(topicOf(found.words), m.host, new(cases)).take(m.host, found)
			h.Findings = append(h.Findings, found.words.ID)
		}
		h.Findings = slices.Compact(h.Findings)
		if v.reason != "" {
			questions.add(question{CheckHost, v.reason}, m.host, finding.NotChecked{ID: CheckHost, Reason: v.reason})
		}
		if m.guid != 0 && holders[m.guid] > 1 {
			questions.add(question{sameCard.ID, sameCard.Reason}, m.host, sameCard)
		}
		for _, open := range v.open {
			questions.add(question{open.ID, open.Reason}, m.host, *open)
		}
		result.Hosts[i], result.Status = h, worse(result.Status, v.status)
	}

	for _, t := range topics.commonestFirst() {
		result.Findings = append(result.Findings, t.value.fold(Fold(t.hosts)))
	}
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return b.Severity.Rank() - a.Severity.Rank() })
	result.NotChecked = []NotChecked{}
	for _, q := range questions.commonestFirst() {
		set := Fold(q.hosts)
		q.value.Subjects = []finding.Subject{finding.Named(set.Hosts)}
		result.NotChecked = append(result.NotChecked, NotChecked{q.value, set.Count})
	}
	for _, open := range f.doubts.NotChecked {
		result.NotChecked = append(result.NotChecked, NotChecked{NotChecked: open})
	}
	return result
}

var sameCard = finding.NotChecked{ID: checkIdentity, Reason: "the report shows the same card as another host's, so both may be from one machine"}

type question struct {
	id     finding.Check
	reason string
}

// remarks holds one copy of each note, since equal findings are told by their address.
var remarks = sync.OnceValue(func() map[*finding.Kind]*finding.Finding {
	return map[*finding.Kind]*finding.Finding{hostRepeated: new(hostRepeated.New()), nameShared: new(nameShared.New()), hostUnexpected: new(hostUnexpected.New())}
})

var noEvidence = &evidence{}

// remarks are the notes on how a host was told from the others.
func (m *member) remarks() (faults []fault) {
	if m.reports > 1 {
		faults = append(faults, fault{remarks()[hostRepeated], noEvidence})
	}
	if m.namesake {
		faults = append(faults, fault{remarks()[nameShared], noEvidence})
	}
	if m.unexpected {
		faults = append(faults, fault{remarks()[hostUnexpected], noEvidence})
	}
	return faults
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

func (c *cases) fold(all Set) Finding {
	groups := c.commonestFirst()
	first := groups[0].value
	f := Finding{Finding: *first.words, Count: all.Count}
	f.Subject, f.Seen = finding.Named(all.Hosts), first.evidence.Seen
	if c.adviceVaries && all.Count > 1 {
		f.Example = groups[0].hosts[0]
	}
	for _, g := range groups {
		f.Cases = append(f.Cases, Case{Fold(g.hosts), g.value.evidence.Subjects, g.value.evidence.Seen})
	}
	return f
}

// census gives "of 20 hosts, 1 critical, 19 ok".
func (r *Result) census(words map[verdict.Status]string) string {
	counts := map[verdict.Status]int{}
	for _, h := range r.Hosts {
		counts[h.Status]++
	}
	var parts []string
	for _, status := range slices.Backward(severityOrder) {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", words[status]))
		}
	}
	return "of " + text.Count(len(r.Hosts), "host") + ", " + strings.Join(parts, ", ")
}
