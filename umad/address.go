package umad

import (
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
)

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
