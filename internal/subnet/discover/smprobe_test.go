package discover

import (
	"context"
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

// A reply is a delay, and the result of a [umadtest.Func].
type reply struct {
	after time.Duration
	err   error
}

var dropped = reply{err: umad.ErrNoAnswer}

func TestProbeSM(t *testing.T) {
	const responded fact.Reason = ""
	for name, c := range map[string]struct {
		sm, others   reply
		want         fact.Reason
		nodeResponds bool
		mads         int
		took         time.Duration
	}{
		"healthy":     {reply{}, dropped, responded, false, 1, 0},
		"slow":        {reply{after: time.Second}, dropped, responded, false, 4, time.Second},
		"refused":     {reply{err: mad.Unsupported}, reply{}, fact.Absent, true, 4, 0},
		"hung":        {dropped, reply{}, fact.TimedOut, true, 4, 2 * time.Second},
		"unreachable": {dropped, dropped, fact.TimedOut, false, 4, 2300 * time.Millisecond},
		"busy":        {reply{err: mad.Status(1)}, reply{}, fact.Failed, true, 3 + subnet.Tries, 300 * time.Millisecond},
		"local error": {reply{err: syscall.EIO}, reply{err: syscall.EIO}, fact.Failed, false, 4, 0},
	} {
		simulate(t, name, func(t *testing.T) {
			t.Helper()
			sent, start := 0, time.Now()
			client := umadtest.Open(umad.Options{Timeout: 2 * time.Second, Tries: 1}, func(r *umadtest.Request) error {
				sent++
				reply := c.others
				if _, ok := r.Attribute.(*mad.SMInfo); ok {
					reply = c.sm
				}
				r.Delay = reply.after
				return reply.err
			})
			defer client.Close()
			probe := ProbeSM(t.Context(), client, SMTarget{LID: 1, PKeyIndex: defaultPKey})
			if !probe.Info.Lacks(c.want) || probe.NodeResponds() != c.nodeResponds || sent != c.mads || time.Since(start) != c.took {
				t.Errorf("got %q, node responds %v, %d MADs in %v; want %+v", probe.Info.Gap().Reason, probe.NodeResponds(), sent, time.Since(start), c)
			}
		})
	}
}

func TestReachingTheDeadlineIsNoEvidenceAgainstAnSM(t *testing.T) {
	if got := outcome(0, context.DeadlineExceeded); !got.Lacks(fact.Failed) {
		t.Errorf("got %v", got.Gap())
	}
}

func TestOnlyABusyAgentIsQueriedAgain(t *testing.T) {
	for result, want := range map[error]int{mad.Status(1): subnet.Tries, mad.Unsupported: 1, umad.ErrNoAnswer: 1, nil: 1} {
		simulate(t, result, func(t *testing.T) {
			t.Helper()
			f := newRing(oneMaster)
			f.Intercept = func(*umadtest.Request, *umadtest.Node) error { return result }
			client := f.open(t, 1)
			getErr := get(t.Context(), client, umad.Address{LID: 16}, &mad.SMInfo{}, 0)
			_, tableErr := queryTable(t.Context(), client, SMTarget{LID: 16, PKeyIndex: defaultPKey}, mad.AllManagers())
			if !errors.Is(getErr, result) || !errors.Is(tableErr, result) || f.Sent != 2*want {
				t.Errorf("got %v and %v after %d MADs, want %d each", getErr, tableErr, f.Sent, want)
			}
		})
	}
}
