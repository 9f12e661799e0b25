package ingest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/policy"
)

// The tests of the input forms and of host identity are in package fleet, since they check its results.

// An endless reader gives one line after another.
type endless struct {
	line    func(n int) string
	n       int
	pending strings.Reader
}

func (e *endless) Read(p []byte) (int, error) {
	if e.pending.Len() == 0 {
		e.n++
		e.pending.Reset(e.line(e.n) + "\n")
	}
	return e.pending.Read(p)
}

func TestEndlessInputMeetsALimit(t *testing.T) {
	filler := strings.Repeat("x", 100_000)
	for name, c := range map[string]struct {
		line func(n int) string
		want error
	}{
		"labels":             {func(n int) string { return fmt.Sprintf("n%d:", n) }, errTooManyItems},
		"long labels":        {func(n int) string { return fmt.Sprintf("%d%s:", n, filler[:2000]) }, errTooManyBytes},
		"incomplete reports": {func(n int) string { return fmt.Sprintf(`n%d: {"schema":1,"x":"%s`, n, filler) }, errTooManyBytes},
		"distinct findings": {
			func(n int) string {
				return fmt.Sprintf(`{"schema":1,"status":"ok","findings":[{"id":"long","severity":"note","subject":"%d%s"}]}`, n, filler)
			}, errTooManyBytes,
		},
	} {
		r := NewReader()
		const left = 32 // each limit has a 32nd left, so the same one is met first as from zero
		r.count(maxItems-maxItems/left, maxBytes-maxBytes/left)
		if err := r.Read(&endless{line: c.line}); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
		r.Close()
	}
}

func TestASplicedReportMayContinueWithANumber(t *testing.T) {
	const start, end = `n1: {"schema":1,"command":"check","host":"n1","more":"`, `","status":"ok","findings":[],"adapters":[{"ports":[{"state":"Active"}]}]}`
	block := func(head string) string { return head + strings.Repeat("x", stdioBlock-len(head)) }
	reader := NewReader()
	err := reader.Read(strings.NewReader(block(start) + "n1: a banner\n" + block(" 1: ") + "n1: another\n" + end + "\n"))
	reader.Close()
	hosts, fleetErr := reader.Fleet(nil, policy.Policy{})
	if err != nil || fleetErr != nil {
		t.Fatal(err, fleetErr)
	}
	if got := hosts.Diagnose().Summary; got != "of 1 host, 1 ok" {
		t.Error(got)
	}
}

func TestASpliceMayLandAtAnyByte(t *testing.T) {
	const end = `","status":"ok","findings":[],"adapters":[{"psid":"MT_0000000225","ports":[{"state":"Active"}]}]}`
	report := func(name string) string {
		return name + `: {"schema":1,"command":"check","host":"` + name + `","more":"` + strings.Repeat("x", 2*stdioBlock) + end
	}
	first := report("n1")
	for at := len(first) - len(end) - 2; at < len(first)-1; at++ {
		for _, splice := range []string{"n2: Authorized use only", "pdsh@head: n2: ssh exited with exit code 1"} {
			reader := NewReader()
			err := reader.Read(strings.NewReader(first[:at] + splice + "\n" + first[at:] + "\n" + report("n2") + "\n"))
			reader.Close()
			hosts, fleetErr := reader.Fleet(nil, policy.Policy{})
			if err != nil || fleetErr != nil {
				t.Fatal(err, fleetErr)
			}
			if got := hosts.Diagnose(); got.Summary != "of 2 hosts, 2 ok" {
				t.Errorf("%q before %q: %s", splice, first[at:], got.Summary)
			}
		}
	}
}
