package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Fleet is the hosts whose reports were read, and those that should have been.
type Fleet struct {
	members []member // by name
	doubts  finding.Result
	site    site
	kept    *keeper
}

// Fleet names the hosts. Those expected, if any, are unknown unless they have answered.
func (r *Reader) Fleet(expected []string, settings policy.Policy) (*Fleet, error) {
	const remedy = "pipe in clush -a ibdoctor check --json 2>&1, or name files of such reports"
	f := &Fleet{members: identify(r.collected, expected), kept: &r.kept}
	err := checkFolding(f.members, f.kept)
	if err != nil {
		return nil, err
	}
	f.site, err = newSite(settings, f.members)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.members, func(m member) bool { return m.reports() > 0 }) {
		f.doubts.Skip(finding.CheckInput, finding.Subject{}, "no host has sent a report", finding.Do("Run ibdoctor check on them with --json."))
	}
	f.doubts.Complete(finding.CheckInput)
	switch {
	case len(f.members) == 0 && r.rubbish == "":
		return nil, errors.New("the input is empty; " + remedy)
	case len(f.members) == 0:
		return nil, fmt.Errorf("the input holds no report, only such text as %q; %s", r.rubbish, remedy)
	case expected != nil: // then whoever failed is missed by name
		return f, nil
	case r.stray != "":
		f.doubts.Fail(finding.CheckInput, finding.Subject{}, "a failure names no host: "+r.stray, finding.Do("Give --hosts, to see which is missing."))
	default:
		if r.passedOver != "" {
			f.doubts.Skip(finding.CheckInput, finding.Subject{}, "some lines are no report and name no host, such as: "+r.passedOver)
		}
		f.doubts.Skip(checkSilence, finding.Subject{}, "without --hosts, one that printed nothing goes unseen")
	}
	return f, nil
}

// Diagnose adds what comparing the hosts shows to what they have found themselves.
func (f *Fleet) Diagnose() *Result {
	f.settle(perHost(f.site, f.decideAnswer))
	cohorts := cohortsOf(f.members)
	kinds := kindsOf(cohorts)
	compare(cohorts, kinds)

	lonely := &finding.NotChecked{ID: checkComparison, Reason: "too few other hosts have like hardware and like names"}
	incomplete := &finding.NotChecked{ID: checkComparison, Reason: "the report lacks a PSID, a version, a PCIe link or a rate that like hosts show"}
	decideCohort := perHost(f.site, func(c *cohort, settings policy.Policy) hostResult { return f.decideFindings(c.findings, settings) })
	compared := map[*member]hostResult{}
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
				v := decideCohort(c, m.host)
				if slices.ContainsFunc(c.findings, m.accountsFor) {
					v = f.decideFindings(slices.DeleteFunc(slices.Clone(c.findings), m.accountsFor), f.site.policyOf(m.host))
				}
				v.open = open
				compared[m] = v
				names = append(names, m.host)
			}
		}
		hardware[i] = Hardware{Fold(names), k.describe()}
	}
	result := f.conclude(func(m *member) hostResult { return m.result.with(compared[m]) })
	result.Hardware = hardware
	result.Summary = result.census(map[verdict.Status]string{
		verdict.Critical: "critical", verdict.Unknown: "unknown", verdict.Warning: "with a warning", verdict.OK: "ok",
	})
	return result
}

func statusOf(findings []finding.Finding) verdict.Status {
	return verdict.Decide(hostQuestion, finding.Result{Findings: findings, Completed: hostQuestion.Own}, policy.Policy{}).Status
}

// Unread is the result when there is no fleet to speak of.
func Unread(err error) *Result {
	var f Fleet
	f.doubts.Fail(finding.CheckInput, finding.Subject{}, err.Error())
	return f.conclude(nil)
}
