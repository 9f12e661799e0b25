package umad

import (
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// An Address says where a request goes and how it travels.
type Address struct {
	LID          ib.LID
	ServiceLevel uint8  // ignored by subnet management
	PKeyIndex    uint16 // likewise

	directed bool
	path     []uint8
}

// Directed addresses a node by the port to leave by at each hop, starting with
// the client's own. It works with no subnet manager. No ports mean the local node.
func Directed(ports ...uint8) Address {
	const permissiveLID = 0xffff
	return Address{LID: permissiveLID, directed: true, path: ports}
}

func (a Address) class(attribute mad.Attribute) mad.Class {
	if a.directed {
		return mad.DirectedRoute
	}
	return attribute.Class()
}

func (a Address) request(attribute mad.Attribute, modifier, transaction uint32) ([]byte, error) {
	if a.directed {
		return mad.GetDirected(attribute, modifier, transaction, a.path)
	}
	return mad.Get(attribute, modifier, transaction), nil
}
