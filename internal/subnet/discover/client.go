// Package discover gathers facts about the subnet beyond a port. It records the
// result of each query, and leaves the verdict to the rules.
package discover

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

const (
	// probeWindow is how many requests the probes of one port may have in flight.
	probeWindow = 16
	// busyWait is the first pause before a request to a busy agent is sent again. It doubles with each try.
	busyWait = 20 * time.Millisecond
)

// ProbeOptions returns the client options for every function here except a sweep.
func ProbeOptions(smi string, key mad.MKey) umad.Options {
	// The jitter keeps hosts that lost their first tries in one burst from retrying in another.
	timeout := 320*time.Millisecond + rand.N(80*time.Millisecond)
	return umad.Options{Timeout: timeout, Tries: subnet.Tries, Window: probeWindow, MKey: key, SMI: smi}
}

func get(ctx context.Context, client *umad.Client, to umad.Address, attribute mad.Attribute, modifier uint32) error {
	return retryBusy(ctx, func() error { return client.Get(ctx, to, attribute, modifier) })
}

// retryBusy sends again while the agent responds that it is busy. The kernel retries only after a timeout.
func retryBusy(ctx context.Context, send func() error) error {
	for try := 1; ; try++ {
		err := send()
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

// outcome uses TimedOut and Absent only for a timeout or a refusal in the subnet. A local error,
// such as reaching the deadline, does not show that an SM has failed.
func outcome[T any](value T, err error) fact.Of[T] {
	reason := fact.Failed
	switch {
	case err == nil:
		return fact.Known(value)
	case errors.Is(err, umad.ErrNoAnswer):
		reason = fact.TimedOut
	case errors.Is(err, mad.Unsupported):
		reason = fact.Absent
	}
	return fact.Missing[T](fact.Gap{Reason: reason, Detail: err.Error()})
}
