package ingest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/policy"
)

const checkSilence finding.Check = "silent-hosts"

// Fleet names the hosts. Those expected, if any, are unknown unless they have answered.
func (r *Reader) Fleet(expected []string, settings policy.Policy) (*fleet.Fleet, error) {
	const remedy = "pipe in clush -a ibdoctor check --json 2>&1, name files of such reports, or give --via and --hosts"
	members := identify(r.collected, expected, r.FailureReason)
	var doubts finding.Result
	if !slices.ContainsFunc(members, func(m fleet.Member) bool { return m.Reports() > 0 }) {
		doubts.Skip(finding.CheckInput, finding.Subject{}, "no host has sent a report", finding.Do("Each must run ibdoctor check --json."))
	}
	doubts.Complete(finding.CheckInput)
	switch {
	case len(members) == 0 && r.rubbish == "":
		return nil, errors.New("the input is empty; " + remedy)
	case len(members) == 0:
		return nil, fmt.Errorf("the input holds no report, only such text as %q; %s", r.rubbish, remedy)
	case r.incomplete != "":
		doubts.Fail(finding.CheckInput, finding.Subject{}, "the input is cut off: "+r.incomplete, finding.Do("Collect or copy it again."))
	}
	if expected == nil { // otherwise whoever failed is missed by name
		r.doubtSilence(&doubts)
	}
	return fleet.New(members, doubts, settings, &r.kept)
}

// doubtSilence lists what may be all that is left of a host.
func (r *Reader) doubtSilence(doubts *finding.Result) {
	nameThem := finding.Do("Give --hosts, to see whether one is missing.")
	unread := r.passedOver
	for _, e := range r.collected {
		if e.beside != "" && !mentions(e.file, e.Name) { // in a host's own file, it comes from its login scripts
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
