package umad

import (
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
)

// An Address says where a request goes and how it travels.
type Address struct {
	LID ib.LID
	// Subnet management ignores these two. For the subnet administrator they are the
	// port's sm_sl, and the place of the default partition in its table of P_Keys.
	ServiceLevel uint8
	PKeyIndex    uint16
	// Timeout, if above zero, takes the place of [Options.Timeout].
	Timeout time.Duration

	directed bool
	path     []uint8
}

// Directed addresses a node by the port to leave by at each hop, starting with
// the client's own. It works with no subnet manager. No ports mean the local node.
func Directed(ports ...uint8) Address {
	const permissiveLID = 0xffff
	return Address{LID: permissiveLID, directed: true, path: ports}
}
