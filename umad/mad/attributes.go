package mad

import (
	"bytes"

	"github.com/ibdoctor/ibdoctor/ib"
)

// An Attribute is something that a node can be asked for. The pointer types of
// this package implement it.
type Attribute interface {
	// Class is the service that answers for the attribute.
	Class() Class
	id() uint16
	layout(codec)
}

// smp marks an attribute of subnet management.
type smp struct{}

// Class is SubnetManagement.
func (smp) Class() Class { return SubnetManagement }

// NodeDescription is the name that a node's administrator gave it.
type NodeDescription struct {
	smp
	Text string // any bytes: escape it before printing
}

func (*NodeDescription) id() uint16 { return 0x0010 }

func (d *NodeDescription) layout(c codec) {
	const size = 64
	if c.encoding {
		copy(c.data[:size], d.Text)
	}
	text, _, _ := bytes.Cut(c.data[:size], []byte{0})
	d.Text = string(text)
}

// PortInfo describes one port. Modifier 0 asks for the port that the request
// arrives on, or for a switch's management port.
type PortInfo struct {
	smp
	LID           ib.LID
	ManagerLID    ib.LID
	Capabilities  ib.Capabilities
	State         ib.PortState
	PhysicalState ib.PhysicalState
}

func (*PortInfo) id() uint16 { return 0x0015 }

func (p *PortInfo) layout(c codec) {
	field(c, 128, 16, &p.LID)
	field(c, 144, 16, &p.ManagerLID)
	field(c, 160, 32, &p.Capabilities)
	field(c, 260, 4, &p.State)
	field(c, 264, 4, &p.PhysicalState)
}

// SMInfo is a subnet manager's account of itself. The manager's process
// answers, where the node's firmware answers the other subnet attributes.
type SMInfo struct {
	smp
	GUID     ib.GUID
	Activity uint32 // rises as the manager works
	Priority uint8  // 0 to 15; the highest becomes master
	State    ib.ManagerState
}

func (*SMInfo) id() uint16 { return 0x0020 }

func (s *SMInfo) layout(c codec) {
	field(c, 0, 64, &s.GUID)
	field(c, 128, 32, &s.Activity)
	field(c, 160, 4, &s.Priority)
	field(c, 164, 4, &s.State)
}

// SAClassPortInfo is the cheapest question that a subnet administrator answers.
type SAClassPortInfo struct {
	ClassVersion uint8
}

// Class is SubnetAdministration.
func (*SAClassPortInfo) Class() Class { return SubnetAdministration }

func (*SAClassPortInfo) id() uint16 { return 0x0001 }

func (i *SAClassPortInfo) layout(c codec) { field(c, 8, 8, &i.ClassVersion) }
