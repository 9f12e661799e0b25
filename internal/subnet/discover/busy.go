package discover

import (
	"context"
	"errors"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// busyWait is the first pause before a busy agent is asked again. It doubles with each try.
const busyWait = 20 * time.Millisecond

// RetryBusy returns a client that asks again when an agent replies that it is busy.
// The kernel retries only what goes unanswered.
func RetryBusy(client Client) Client { return patient{client} }

type patient struct{ Client }

func (p patient) Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) error {
	return whileBusy(ctx, func() error { return p.Client.Get(ctx, to, attribute, modifier) })
}

func (p patient) Managers(ctx context.Context, sa umad.Address) (records []mad.SMInfoRecord, err error) {
	err = whileBusy(ctx, func() error {
		records, err = p.Client.SMs(ctx, sa)
		return err
	})
	return records, err
}

func (p patient) NodesAt(ctx context.Context, sa umad.Address, lid ib.LID) (records []mad.NodeRecord, err error) {
	err = whileBusy(ctx, func() error {
		records, err = p.Client.NodesAt(ctx, sa, lid)
		return err
	})
	return records, err
}

func whileBusy(ctx context.Context, ask func() error) error {
	for try := 1; ; try++ {
		err := ask()
		if !isBusy(err) || try == subnet.Tries {
			return err
		}
		select {
		case <-time.After(busyWait << (try - 1)):
		case <-ctx.Done():
			return err
		}
	}
}

func isBusy(err error) bool {
	const busy = 1 << 0
	status, refused := errors.AsType[mad.Status](err)
	return refused && status&busy != 0
}
