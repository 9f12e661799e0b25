package discover_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A scriptedClient gives SMInfo one fate, and every other question another.
type scriptedClient struct {
	discover.Client // a probe asks for no table

	manager, others fate
	sent            atomic.Int32
}

type fate struct {
	after time.Duration
	err   error
}

var silence = fate{2 * time.Second, umad.ErrNoAnswer}

func (s *scriptedClient) Get(ctx context.Context, _ umad.Address, attribute mad.Attribute, _ uint32) error {
	s.sent.Add(1)
	f := s.others
	if _, ok := attribute.(*mad.SMInfo); ok {
		f = s.manager
	}
	select {
	case <-time.After(f.after):
		return f.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestProbeManager(t *testing.T) {
	const answered fact.Reason = ""
	for name, c := range map[string]struct {
		manager, others fate
		want            fact.Reason
		nodeAnswers     bool
		mads            int32
		took            time.Duration
	}{
		"healthy":     {fate{}, silence, answered, false, 1, 0},
		"slow":        {fate{after: time.Second}, silence, answered, false, 4, time.Second},
		"refused":     {fate{err: mad.Unsupported}, fate{}, fact.Absent, true, 4, 0},
		"hung":        {silence, fate{}, fact.TimedOut, true, 4, 2 * time.Second},
		"unreachable": {silence, silence, fact.TimedOut, false, 4, 2300 * time.Millisecond},
		"busy":        {fate{err: mad.Status(1)}, fate{}, fact.Failed, true, 4, 0},
		"our failure": {fate{err: context.DeadlineExceeded}, fate{err: errors.ErrUnsupported}, fact.Failed, false, 4, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, start := &scriptedClient{manager: c.manager, others: c.others}, time.Now()
				probe := discover.ProbeSM(t.Context(), s, discover.Target{LID: 1, PKeyIndex: func() (uint16, error) { return 0, nil }})
				if !probe.Info.Lacks(c.want) || probe.NodeResponds() != c.nodeAnswers || s.sent.Load() != c.mads || time.Since(start) != c.took {
					t.Errorf("got %q, node answers %v, %d MADs in %v; want %+v",
						probe.Info.Gap().Reason, probe.NodeResponds(), s.sent.Load(), time.Since(start), c)
				}
			})
		})
	}
}
