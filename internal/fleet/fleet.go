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
	kept    *keeper
}

// Fleet names the hosts. Those expected, if any, are unknown unless they have answered.
func (r *Reader) Fleet(expected []string) (*Fleet, error) {
	const remedy = "pipe in clush -a ibdoctor check --json 2>&1, or name files of such reports"
	f := &Fleet{members: identify(r.collected, expected), kept: &r.kept}
	if err := checkFolding(f.members, f.kept); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.members, func(m member) bool { return m.hardware != nil }) {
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
	cohorts := cohortsOf(f.members)
	kinds := kindsOf(cohorts)
	compare(cohorts, kinds)

	lonely := &finding.NotChecked{ID: checkComparison, Reason: "too few other hosts have like hardware and like names"}
	incomplete := &finding.NotChecked{ID: checkComparison, Reason: "the report lacks a PSID, a version, a PCIe link or a rate that like hosts show"}
	unseen := &finding.NotChecked{ID: checkComparison, Reason: "the report lists no adapters"}
	compared := map[*member]hostResult{}
	hardware := make([]Hardware, len(kinds))
	for i, k := range kinds {
		var names []string
		for _, c := range k.cohorts {
			v := hostResult{status: statusOf(c.findings), faults: f.kept.faults(c.findings)}
			if k.size <= quorum {
				v.open = append(v.open, lonely)
			} else if c.showsLess() {
				v.open = append(v.open, incomplete)
			}
			for _, m := range c.members {
				compared[m], names = v, append(names, m.host)
			}
		}
		hardware[i] = Hardware{Fold(names), k.describe()}
	}
	result := f.conclude(func(m *member) hostResult {
		own := hostResult{m.status, m.reason, m.faults, m.open}
		if m.hardware != nil && m.hardware.Unseen && m.status != verdict.Unknown {
			own.open = append(slices.Clip(own.open), unseen)
		}
		return own.with(compared[m])
	})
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
