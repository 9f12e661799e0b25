package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// reading makes a report of words: an SM as "1=master", "no-sa", "unknown", or an alarm's id.
func reading(words string) *SMs {
	var result finding.Result
	subnet := Subnet{Port: "p", Ports: []string{"p"}, SA: Responds}
	for word := range strings.FieldsSeq(words) {
		switch number, state, isManager := strings.Cut(word, "="); {
		case isManager:
			subnet.SMs = append(subnet.SMs, SM{GUID: ib.GUID(number[0]), LID: ib.LID(number[0] - '0'), Description: "n" + number, State: state})
		case word == "no-sa":
			subnet.SA = Silent
		case word == "unknown":
			result.Fail(finding.CheckSM, finding.Named("p"), "no link")
		default:
			result.Findings = append(result.Findings, finding.Finding{ID: finding.ID(word), Severity: finding.Critical, Subject: finding.Named("p"), Title: word})
		}
	}
	result.Complete(finding.CheckSM)
	r := &SMs{Envelope: New("sm", "", verdict.Decide(verdict.Question{Own: result.Completed}, result, policy.Policy{}))}
	r.Subnets = []Subnet{subnet}
	return r
}

func TestSMWatch(t *testing.T) {
	var watch SMWatch
	watch.Next(reading("1=master 2=standby 3=standby"), time.Time{})
	for i, step := range []struct{ reading, want string }{
		{"1=master 2=standby 3=standby", ""},
		{"1=master no-sa", ""}, // the standbys cannot be seen, but are not gone
		{"1=master 2=standby 3=silent", "managers: n3 at LID 3 is silent"},
		{"1=master 2=standby", "managers: n3 at LID 3 is gone"},
		{"1=silent no-sa sm-dead", "critical: sm-dead"},
		{"1=silent no-sa sm-dead", ""},
		{"unknown", "unknown: no link"},
		{"2=master no-sa", "handover: n2 at LID 2 is now master, in place of n1 at LID 1 | cleared: after 1s: no link | cleared: after 3s: sm-dead"},
		{"2=master", ""},
		{"2=master 1=standby", "managers: n1 at LID 1 is standby"},
		{"1=master 2=standby", "handover: n1 at LID 1 is now master, in place of n2 at LID 2 | managers: n2 at LID 2 is standby"},
	} {
		var got []string
		for _, event := range watch.Next(reading(step.reading), time.Unix(int64(i), 0)) {
			got = append(got, fmt.Sprint(event.Kind, ": ", event.Text))
		}
		if strings.Join(got, " | ") != step.want {
			t.Errorf("step %d, %s: got %q, want %q", i, step.reading, got, step.want)
		}
	}
}
