// Package discover gathers facts about the subnet beyond a port. It records what
// each question got for an answer, and leaves the verdict to the rules.
package discover

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// A Client asks questions from one port.
type Client interface {
	Get(ctx context.Context, to umad.Address, attribute mad.Attribute, modifier uint32) error
	SMs(ctx context.Context, administrator umad.Address) ([]mad.SMInfoRecord, error)
	NodesAt(ctx context.Context, administrator umad.Address, lid ib.LID) ([]mad.NodeRecord, error)
}

// A Port is the [Client] of a real port.
type Port struct{ *umad.Client }

// Open opens a port's umad device, and that of its SMI half if it has one.
func Open(path, smi string, key mad.MKey) (Port, error) {
	// Hosts that lost their first tries in one burst must not retry in another.
	timeout := 320*time.Millisecond + rand.N(80*time.Millisecond)
	client, err := umad.Open(path, umad.Options{Timeout: timeout, Tries: subnet.Tries, Window: 16, MKey: key, SMI: smi})
	return Port{client}, err
}

// SMs asks the subnet administrator for the managers that it knows.
func (p Port) SMs(ctx context.Context, administrator umad.Address) ([]mad.SMInfoRecord, error) {
	return umad.Table(ctx, p.Client, administrator, mad.AllManagers())
}

// Nodes asks the subnet administrator for every node.
func (p Port) Nodes(ctx context.Context, administrator umad.Address) ([]mad.NodeRecord, error) {
	return umad.Table(ctx, p.Client, administrator, mad.AllNodes())
}

// Links asks the subnet administrator for every cable.
func (p Port) Links(ctx context.Context, administrator umad.Address) ([]mad.LinkRecord, error) {
	return umad.Table(ctx, p.Client, administrator, mad.AllLinks())
}

// NodesAt asks the subnet administrator who has a LID.
func (p Port) NodesAt(ctx context.Context, administrator umad.Address, lid ib.LID) ([]mad.NodeRecord, error) {
	return umad.Table(ctx, p.Client, administrator, mad.NodesWithLID(lid))
}

// outcome keeps TimedOut and Absent for what the subnet did. Our own troubles,
// running out of time among them, are no evidence against a manager.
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
