// Package fleet makes one result of many hosts' reports. It compares similar hosts,
// and folds equal findings into ranges of hosts. It does no I/O.
package fleet

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Fleet is the hosts whose reports were read, and those that were expected.
type Fleet struct {
	members  []Member // by name
	input    finding.Result
	site     site
	interner *Interner
}

// maxFindings limits the total of all hosts, with their not-checked entries. One report under a large host range can reach it.
const maxFindings = 2_000_000

// New takes the hosts in order of name, and the result of checking that the input is complete.
func New(members []Member, input finding.Result, settings policy.Policy, interner *Interner) (*Fleet, error) {
	findings := 0
	for _, m := range members {
		for _, r := range m.Responses {
			findings += len(r.faults) + len(r.ignored) + len(r.notChecked)
		}
	}
	if findings > maxFindings {
		return nil, fmt.Errorf("the hosts have over %d findings; read fewer hosts at a time", maxFindings)
	}
	site, err := newSite(settings, members)
	if err != nil {
		return nil, err
	}
	return &Fleet{members, input, site, interner}, nil
}

// Diagnose compares the hosts, and adds the differences to their own findings.
func (f *Fleet) Diagnose() *Result {
	f.decideResponses()
	cohorts := cohortsOf(f.members)
	kinds := kindsOf(cohorts)
	compare(cohorts, kinds)

	tooFew := &finding.NotChecked{ID: checkComparison, Reason: "too few other hosts have similar names and hardware"}
	incomplete := &finding.NotChecked{
		ID: checkComparison, Reason: "the report lacks a PSID, firmware version, PCIe link or rate that similar hosts show",
	}
	decideCohort := perHost(f.site, func(c *cohort, settings policy.Policy) hostResult { return f.decideFindings(c.findings, settings) })
	compared := map[*Member]hostResult{}
	hardware := make([]Hardware, len(kinds))
	for i, k := range kinds {
		var names []string
		for _, c := range k.cohorts {
			var unchecked []*finding.NotChecked
			if k.size <= quorum {
				unchecked = append(unchecked, tooFew)
			} else if c.isIncomplete() {
				unchecked = append(unchecked, incomplete)
			}
			for _, m := range c.members {
				v := decideCohort(c, m.Host)
				if slices.ContainsFunc(c.findings, m.hasReported) {
					v = f.decideFindings(slices.DeleteFunc(slices.Clone(c.findings), m.hasReported), f.site.policyOf(m.Host))
				}
				v.notChecked = unchecked
				compared[m] = v
				names = append(names, m.Host)
			}
		}
		hardware[i] = Hardware{hostlist.Fold(names), k.describe()}
	}
	result := f.merge(func(m *Member) hostResult { return m.result.with(compared[m]) })
	result.Hardware = hardware
	result.Summary = result.summarize(map[verdict.Status]string{
		verdict.Critical: "critical", verdict.Unknown: "unknown", verdict.Warning: "with a warning", verdict.OK: "ok",
	})
	return result
}

// Unread returns the result for input that could not be read.
func Unread(err error) *Result {
	var f Fleet
	f.input.Fail(finding.CheckInput, finding.Subject{}, err.Error())
	return f.merge(nil)
}

// A Member is one host of the fleet.
type Member struct {
	*Response              // the worst of Responses
	result     *hostResult // of that response, under the fleet's settings
	Responses  []*Response
	Host       string
	NameShared bool // another host has the same name, so Host has a number added
	Unexpected bool
	// Age is how much older its newest file is than the newest of any host. It is zero unless its reports are in files.
	Age time.Duration
}

// Reports counts the usable reports.
func (m *Member) Reports() (count int) {
	for _, r := range m.Responses {
		if r.hardware != nil {
			count++
		}
	}
	return count
}
