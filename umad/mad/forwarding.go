package mad

const (
	// LIDsPerBlock is how many LIDs a [ForwardingBlock] covers.
	LIDsPerBlock = 64
	// NoRoute is the entry of a LID that the switch drops.
	NoRoute = 0xff
)

// A ForwardingBlock is a part of a switch's LinearForwardingTable. The modifier is a LID divided by [LIDsPerBlock].
type ForwardingBlock struct {
	Ports [LIDsPerBlock]uint8 // the exit port of each LID; 0 for the switch's own
}

// Class is SubnetManagement.
func (*ForwardingBlock) Class() Class { return SubnetManagement }

func (*ForwardingBlock) id() uint16 { return 0x0019 }

func (b *ForwardingBlock) layout(c codec) {
	for i := range b.Ports {
		field(c, 8*i, 8, &b.Ports[i])
	}
}
