package umad

import (
	"context"
	"errors"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// Get queries a node for an attribute and fills it in. The error is [ErrNoAnswer]
// if the node does not respond, and a [mad.Status] if it refuses.
func (c *Client) Get(ctx context.Context, to Address, attribute mad.Attribute, modifier uint32) error {
	get := mad.Get{Attribute: attribute, Modifier: modifier, MKey: c.options.MKey, Directed: to.directed, Path: to.path}
	reply, err := c.exchange(ctx, to, get)
	if err != nil {
		return err
	}
	return get.Decode(reply)
}

// Table queries the SA, which is at the master SM's LID, for the matching records.
// Its errors are those of [Client.Get].
// The whole table must arrive within one try, so give a long one a long [Address.Timeout].
func Table[Record any](ctx context.Context, c *Client, sa Address, query mad.Query[Record]) ([]Record, error) {
	if sa.directed {
		return nil, errors.New("the SA can be reached only by LID")
	}
	reply, err := c.exchange(ctx, sa, query)
	if err != nil {
		return nil, err
	}
	return query.Decode(reply)
}

// An Address says where a request goes and how it travels.
type Address struct {
	LID ib.LID
	// SMPs ignore these two. For the SA they are the port's sm_sl, and the
	// index of the default partition in the port's P_Key table.
	ServiceLevel uint8
	PKeyIndex    uint16
	// Timeout, if above zero, overrides [Options.Timeout].
	Timeout time.Duration

	directed bool
	path     []uint8
}

// Directed addresses a node by the exit port at each hop, starting with the
// client's own. It works without an SM. An empty list addresses the local node.
func Directed(ports ...uint8) Address {
	const permissiveLID = 0xffff
	return Address{LID: permissiveLID, directed: true, path: ports}
}
