package mad

import (
	"bytes"
	"slices"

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

	supported, enabled linkMasks
	mtu                uint8
}

// linkMasks holds a bit for each width and speed. Speeds have outgrown their field twice.
type linkMasks struct{ widths, speeds, extendedSpeeds, extendedSpeeds2 uint8 }

func (m linkMasks) abilities() ib.Abilities {
	const noExtendedSpeeds = 30 // a code, not a mask
	if m.extendedSpeeds == noExtendedSpeeds {
		m.extendedSpeeds = 0
	}
	return ib.Abilities{
		Lanes: setBits(m.widths, 1, 4, 8, 12, 2),
		Speeds: slices.Concat(
			setBits[ib.Speed](m.speeds, "SDR", "DDR", "QDR"),
			setBits[ib.Speed](m.extendedSpeeds, "FDR", "EDR", "HDR", "NDR"),
			setBits[ib.Speed](min(m.extendedSpeeds2, 1), "XDR")),
	}
}

func setBits[T any](mask uint8, meanings ...T) (set []T) {
	for bit, meaning := range meanings {
		if mask>>bit&1 != 0 {
			set = append(set, meaning)
		}
	}
	return set
}

// Supported is what the port's hardware can do. FDR10 is never among it, being
// a vendor's extension.
func (p *PortInfo) Supported() ib.Abilities { return p.supported.abilities() }

// Enabled is what the port is allowed to train to.
func (p *PortInfo) Enabled() ib.Abilities { return p.enabled.abilities() }

// MTU is the largest packet that the link carries, in bytes, or zero if it has not been set.
func (p *PortInfo) MTU() int {
	if p.mtu < 1 || p.mtu > 5 {
		return 0
	}
	return 128 << p.mtu
}

func (*PortInfo) id() uint16 { return 0x0015 }

func (p *PortInfo) layout(c codec) {
	field(c, 128, 16, &p.LID)
	field(c, 144, 16, &p.ManagerLID)
	field(c, 160, 32, &p.Capabilities)
	field(c, 232, 8, &p.enabled.widths)
	field(c, 240, 8, &p.supported.widths)
	field(c, 256, 4, &p.supported.speeds)
	field(c, 260, 4, &p.State)
	field(c, 264, 4, &p.PhysicalState)
	field(c, 284, 4, &p.enabled.speeds)
	field(c, 288, 4, &p.mtu)
	field(c, 451, 2, &p.supported.extendedSpeeds2)
	field(c, 453, 3, &p.enabled.extendedSpeeds2)
	field(c, 500, 4, &p.supported.extendedSpeeds)
	field(c, 507, 5, &p.enabled.extendedSpeeds)
}

// NodeInfo identifies a node, and the port by which the request reached it.
type NodeInfo struct {
	smp
	Type ib.NodeType
	GUID ib.GUID
	Port uint8
}

func (*NodeInfo) id() uint16 { return 0x0011 }

func (n *NodeInfo) layout(c codec) {
	field(c, 16, 8, &n.Type)
	field(c, 96, 64, &n.GUID)
	field(c, 288, 8, &n.Port)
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
