// Package fleet makes one result of many hosts' reports. It compares similar hosts,
// and folds equal findings into ranges of hosts. It does no I/O.
package fleet

import (
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Fleet is the hosts whose reports were read, and those that should have been.
type Fleet struct {
	members []Member // by name
	doubts  finding.Result
	site    site
	kept    *Interner
}

// maxFindings limits the total of all hosts, with their not-checked entries. One report under a large host range can reach it.
const maxFindings = 2_000_000

// New takes the hosts in order of name, and what is known about the completeness of the input.
func New(members []Member, doubts finding.Result, settings policy.Policy, kept *Interner) (*Fleet, error) {
	findings := 0
	for _, m := range members {
		for _, a := range m.Responses {
			findings += len(a.faults) + len(a.ignored) + len(a.open)
		}
	}
	if findings > maxFindings {
		return nil, fmt.Errorf("the hosts have over %d findings; read fewer hosts at a time", maxFindings)
	}
	site, err := newSite(settings, members)
	if err != nil {
		return nil, err
	}
	return &Fleet{members, doubts, site, kept}, nil
}

// Diagnose adds what comparing the hosts shows to what they have found themselves.
func (f *Fleet) Diagnose() *Result {
	f.decideAnswers()
	cohorts := cohortsOf(f.members)
	kinds := kindsOf(cohorts)
	compare(cohorts, kinds)

	lonely := &finding.NotChecked{ID: checkComparison, Reason: "too few other hosts have like hardware and like names"}
	incomplete := &finding.NotChecked{ID: checkComparison, Reason: "the report lacks a PSID, a version, a PCIe link or a rate that like hosts show"}
	decideCohort := perHost(f.site, func(c *cohort, settings policy.Policy) hostResult { return f.decideFindings(c.findings, settings) })
	compared := map[*Member]hostResult{}
	hardware := make([]Hardware, len(kinds))
	for i, k := range kinds {
		var names []string
		for _, c := range k.cohorts {
			var open []*finding.NotChecked
			if k.size <= quorum {
				open = append(open, lonely)
			} else if c.showsLess() {
				open = append(open, incomplete)
			}
			for _, m := range c.members {
				v := decideCohort(c, m.Host)
				if slices.ContainsFunc(c.findings, m.accountsFor) {
					v = f.decideFindings(slices.DeleteFunc(slices.Clone(c.findings), m.accountsFor), f.site.policyOf(m.Host))
				}
				v.open = open
				compared[m] = v
				names = append(names, m.Host)
			}
		}
		hardware[i] = Hardware{hostlist.Fold(names), k.describe()}
	}
	result := f.conclude(func(m *Member) hostResult { return m.result.with(compared[m]) })
	result.Hardware = hardware
	result.Summary = result.census(map[verdict.Status]string{
		verdict.Critical: "critical", verdict.Unknown: "unknown", verdict.Warning: "with a warning", verdict.OK: "ok",
	})
	return result
}

func statusOf(findings []finding.Finding) verdict.Status {
	return verdictOn(findings, policy.Policy{}).Status
}

// Unread is the result when there is no fleet to speak of.
func Unread(err error) *Result {
	var f Fleet
	f.doubts.Fail(finding.CheckInput, finding.Subject{}, err.Error())
	return f.conclude(nil)
}

// A Member is one host of the fleet.
type Member struct {
	*Response              // the one that counts
	result     *hostResult // of that answer, under the fleet's settings
	Responses  []*Response
	Host       string
	NameShared bool // its name was not its own alone, and has had a number added
	Unexpected bool
}

// Reports counts the answers that are usable.
func (m *Member) Reports() (count int) {
	for _, a := range m.Responses {
		if a.hardware != nil {
			count++
		}
	}
	return count
}
