package fleet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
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
	const remedy = "pipe in clush -a ibdoctor check --json 2>&1, name files of such reports, or give --via and --hosts"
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
		f.doubts.Skip(finding.CheckInput, finding.Subject{}, "no host has sent a report", finding.Do("Each must run ibdoctor check --json."))
	}
	f.doubts.Complete(finding.CheckInput)
	switch {
	case len(f.members) == 0 && r.rubbish == "":
		return nil, errors.New("the input is empty; " + remedy)
	case len(f.members) == 0:
		return nil, fmt.Errorf("the input holds no report, only such text as %q; %s", r.rubbish, remedy)
	case r.incomplete != "":
		f.doubts.Fail(finding.CheckInput, finding.Subject{}, "the input is cut off: "+r.incomplete, finding.Do("Collect or copy it again."))
	}
	if expected == nil { // otherwise whoever failed is missed by name
		r.doubtSilence(&f.doubts)
	}
	return f, nil
}

// doubtSilence lists what may be all that is left of a host.
func (r *Reader) doubtSilence(doubts *finding.Result) {
	nameThem := finding.Do("Give --hosts, to see whether one is missing.")
	unread := r.passedOver
	for _, e := range r.collected {
		if e.beside != "" && !mentions(e.file, e.name) { // in a host's own file, it comes from its login scripts
			unread = moreTelling(unread, []byte(e.beside))
		}
	}
	if unread != "" {
		doubts.Fail(finding.CheckInput, finding.Subject{}, "some lines are no report and name no host, such as: "+unread, nameThem)
	}
	if r.anyBarren {
		doubts.Fail(finding.CheckInput, finding.Subject{}, "one of the inputs has no host in it", nameThem)
	}
	doubts.Skip(checkSilence, finding.Subject{}, "without --hosts, one that printed nothing goes unseen")
}

// Excuse gives the reason for each host that has no report, where the input does not.
func (f *Fleet) Excuse(reasonOf func(host string) string) {
	for _, m := range f.members {
		for i, a := range m.answers {
			reason := reasonOf(m.host)
			switch {
			case !a.unexplained || reason == "":
			case a == silence:
				m.answers[i] = failure(reason)
			default:
				m.answers[i] = failure(reason + "; " + a.reason)
			}
		}
	}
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
		hardware[i] = Hardware{hostlist.Fold(names), k.describe()}
	}
	result := f.conclude(func(m *member) hostResult { return m.result.with(compared[m]) })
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
