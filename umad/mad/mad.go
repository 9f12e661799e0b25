// Package mad encodes and decodes InfiniBand management datagrams. It does no
// I/O, and it can express no request but Get.
package mad

import (
	"encoding/binary"
	"fmt"
)

// Size is the length of a MAD on the wire.
const Size = 256

const (
	headerSize    = 24
	baseVersion   = 1
	methodGet     = 0x01
	methodGetResp = 0x81
)

// A Class is a management service. Each has its own agent on a node.
type Class uint8

// The classes that this package speaks.
const (
	SubnetManagement     Class = 0x01 // routed by LID
	SubnetAdministration Class = 0x03
	DirectedRoute        Class = 0x81 // subnet management that needs no LIDs
)

// Version is the class version that requests carry.
func (c Class) Version() uint8 {
	if c == SubnetAdministration {
		return 2
	}
	return 1
}

// QP is the queue pair on which the class travels.
func (c Class) QP() uint32 {
	if c == SubnetManagement || c == DirectedRoute {
		return 0
	}
	return 1
}

func (c Class) dataOffset() int {
	if c == SubnetAdministration {
		return 56
	}
	return 64
}

// Status is the error that an agent puts in its reply.
type Status uint16

// Unsupported is how a node refuses an attribute that nothing on it serves,
// such as SMInfo where no subnet manager runs.
const Unsupported Status = 0x000c

func (s Status) Error() string { return fmt.Sprintf("refused with MAD status 0x%04x", uint16(s)) }

// header is the part that all classes share.
type header struct {
	BaseVersion, ClassVersion, Method uint8
	Class                             Class
	Returning, HopCount               uint8 // of a directed route
	Status                            Status
	Transaction                       uint32
	Attribute                         uint16
	Modifier                          uint32
}

func (h *header) layout(c codec) {
	field(c, 0, 8, &h.BaseVersion)
	field(c, 8, 8, &h.Class)
	field(c, 16, 8, &h.ClassVersion)
	field(c, 24, 8, &h.Method)
	if h.Class == DirectedRoute {
		field(c, 32, 1, &h.Returning)
		field(c, 33, 15, &h.Status)
		field(c, 56, 8, &h.HopCount)
	} else {
		field(c, 32, 16, &h.Status)
	}
	field(c, 96, 32, &h.Transaction) // the kernel owns the upper half
	field(c, 128, 16, &h.Attribute)
	field(c, 160, 32, &h.Modifier)
}

// Get builds a request for an attribute.
func Get(attribute Attribute, modifier, transaction uint32) []byte {
	return get(attribute.Class(), attribute, modifier, transaction, 0)
}

// GetDirected builds a request for a subnet management attribute that leaves
// each node by the next port of path. An empty path asks the local port.
func GetDirected(attribute Attribute, modifier, transaction uint32, path []uint8) ([]byte, error) {
	const permissiveLIDs, firstHop, mostHops = 32, 129, 63
	if attribute.Class() != SubnetManagement || len(path) > mostHops {
		return nil, fmt.Errorf("a directed route carries only subnet management, for at most %d hops", mostHops)
	}
	packet := get(DirectedRoute, attribute, modifier, transaction, uint8(len(path)))
	binary.BigEndian.PutUint32(packet[permissiveLIDs:], 0xffff_ffff) // directed all the way, there and back
	copy(packet[firstHop:], path)
	return packet, nil
}

func get(class Class, attribute Attribute, modifier, transaction uint32, hops uint8) []byte {
	h := header{
		BaseVersion: baseVersion, Class: class, ClassVersion: class.Version(), Method: methodGet,
		Transaction: transaction, Attribute: attribute.id(), Modifier: modifier, HopCount: hops,
	}
	packet := make([]byte, Size)
	h.layout(codec{data: packet, encoding: true})
	return packet
}

// Transaction returns the number that ties a packet to its request. It needs
// only the header, which is all that the kernel returns after a timeout.
func Transaction(packet []byte) (uint32, bool) {
	if len(packet) < headerSize {
		return 0, false
	}
	return binary.BigEndian.Uint32(packet[12:]), true
}

// Decode fills attribute from a reply. A refusal is returned as a [Status].
func Decode(reply []byte, attribute Attribute) error {
	if len(reply) < Size {
		return fmt.Errorf("the reply has %d bytes, not %d", len(reply), Size)
	}
	var h header
	h.layout(codec{data: reply})
	if h.Class == DirectedRoute {
		h.Class = SubnetManagement
	}
	if h.Method != methodGetResp || h.Class != attribute.Class() || h.Attribute != attribute.id() {
		return fmt.Errorf("the reply is for another request: class 0x%02x, method 0x%02x, attribute 0x%04x",
			uint8(h.Class), h.Method, h.Attribute)
	}
	if h.Status != 0 {
		return h.Status
	}
	attribute.layout(codec{data: reply[h.Class.dataOffset():]})
	return nil
}
