package discover_test

import (
	"errors"
	"testing"
	"testing/synctest"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/discover"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

func TestOnlyABusyAgentIsAskedAgain(t *testing.T) {
	for reply, want := range map[error]int32{mad.Status(1): subnet.Tries, mad.Unsupported: 1, umad.ErrNoAnswer: 1, nil: 1} {
		synctest.Test(t, func(t *testing.T) {
			s := &scriptedClient{manager: fate{err: reply}}
			if err := discover.RetryBusy(s).Get(t.Context(), umad.Address{LID: 1}, &mad.SMInfo{}, 0); !errors.Is(err, reply) || s.sent.Load() != want {
				t.Errorf("%v: got %v after %d MADs, want %d", reply, err, s.sent.Load(), want)
			}
		})
	}
}
