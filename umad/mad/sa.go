package mad

import "github.com/ibdoctor/ibdoctor/ib"

// AdministrationInfo is the ClassPortInfo of the SA, which is its cheapest query.
type AdministrationInfo struct {
	ClassVersion uint8
	Capabilities uint16
}

// Class is SubnetAdministration.
func (*AdministrationInfo) Class() Class { return SubnetAdministration }

func (*AdministrationInfo) id() uint16 { return 0x0001 }

func (i *AdministrationInfo) layout(c codec) {
	field(c, 8, 8, &i.ClassVersion)
	field(c, 16, 16, &i.Capabilities)
}

// A NodeRecord is a switch, or one port of any other node.
type NodeRecord struct {
	LID         ib.LID
	Node        NodeInfo
	Description NodeDescription
}

var nodes = table[NodeRecord]{0x0011, 108, func(r *NodeRecord, c codec) {
	field(c, 0, 16, &r.LID)
	r.Node.layout(c.at(32))
	r.Description.layout(c.at(352))
}}

// AllNodes selects every node that shares a partition with the requesting port.
func AllNodes() Query[NodeRecord] { return nodes.where(0, NodeRecord{}) }

// NodesWithLID selects the node that has this address.
func NodesWithLID(lid ib.LID) Query[NodeRecord] { return nodes.where(1<<0, NodeRecord{LID: lid}) }

// A PortInfoRecord is a port as the SM last saw it.
type PortInfoRecord struct {
	LID    ib.LID // of the switch, for any of its ports
	Number uint8
	Port   PortInfo
}

var ports = table[PortInfoRecord]{0x0012, 68, func(r *PortInfoRecord, c codec) {
	field(c, 0, 16, &r.LID)
	field(c, 16, 8, &r.Number)
	r.Port.layout(c.at(32))
}}

// PortsWithLID selects the port that has this LID, or all ports of the switch that has it.
func PortsWithLID(lid ib.LID) Query[PortInfoRecord] {
	return ports.where(1<<0, PortInfoRecord{LID: lid})
}

// A LinkRecord is one direction of a cable, as the SM last saw it.
type LinkRecord struct {
	FromLID, ToLID   ib.LID
	FromPort, ToPort uint8
}

var links = table[LinkRecord]{0x0020, 6, func(r *LinkRecord, c codec) {
	field(c, 0, 16, &r.FromLID)
	field(c, 16, 8, &r.FromPort)
	field(c, 24, 8, &r.ToPort)
	field(c, 32, 16, &r.ToLID)
}}

// AllLinks selects every cable, in each of its directions.
func AllLinks() Query[LinkRecord] { return links.where(0, LinkRecord{}) }

// An SMInfoRecord is an SM as the master last saw it.
type SMInfoRecord struct {
	LID    ib.LID
	SMInfo SMInfo
}

var sms = table[SMInfoRecord]{0x0018, 25, func(r *SMInfoRecord, c codec) {
	field(c, 0, 16, &r.LID)
	r.SMInfo.layout(c.at(32))
}}

// AllManagers selects the master SM and every other SM that it has discovered.
func AllManagers() Query[SMInfoRecord] { return sms.where(0, SMInfoRecord{}) }

// A PathRecord says how one port reaches another.
type PathRecord struct {
	Destination, Source       ib.GID
	DestinationLID, SourceLID ib.LID
	PKey                      ib.PKey
	ServiceLevel              uint8

	reversible uint8
	numPaths   uint8
	mtu        mtu
}

// MTU is the largest packet that the whole path carries, in bytes.
func (r PathRecord) MTU() int { return r.mtu.bytes() }

var paths = table[PathRecord]{0x0035, 55, func(r *PathRecord, c codec) {
	gidField(c, 64, &r.Destination)
	gidField(c, 192, &r.Source)
	field(c, 320, 16, &r.DestinationLID)
	field(c, 336, 16, &r.SourceLID)
	field(c, 392, 1, &r.reversible)
	field(c, 393, 7, &r.numPaths)
	field(c, 400, 16, &r.PKey)
	field(c, 428, 4, &r.ServiceLevel)
	field(c, 434, 6, &r.mtu)
}}

// PathsBetween selects the paths from one port to another. There are several
// only if the ports have several LIDs.
func PathsBetween(source, destination ib.GID) Query[PathRecord] {
	const maxPaths = 0x7f // the specification requires NumbPath in a GetTable
	return paths.where(1<<2|1<<3|1<<12, PathRecord{Destination: destination, Source: source, numPaths: maxPaths})
}

// PathsFrom selects one reversible path from a port to each port that shares a partition with it.
func PathsFrom(source ib.GID) Query[PathRecord] {
	return paths.where(1<<3|1<<11|1<<12, PathRecord{Source: source, reversible: 1, numPaths: 1})
}

// A GroupRecord is an MCMemberRecord. Without the SA's key, it describes a multicast group and none of its members.
type GroupRecord struct {
	MGID ib.GID
	MLID ib.LID
	PKey ib.PKey

	mtu  mtu
	rate uint8
}

// MTU is what a port needs to join the group, in bytes.
func (r GroupRecord) MTU() int { return r.mtu.bytes() }

// Gbps is the rate that a port needs to join the group, or zero if its code is not known.
func (r GroupRecord) Gbps() float64 {
	rates := []float64{2: 2.5, 10, 30, 5, 20, 40, 60, 80, 120, 14, 56, 112, 168, 25, 100, 200, 300, 28, 50, 400, 600, 800, 1200}
	if int(r.rate) >= len(rates) {
		return 0
	}
	return rates[r.rate]
}

var groups = table[GroupRecord]{0x0038, 52, func(r *GroupRecord, c codec) {
	gidField(c, 0, &r.MGID)
	field(c, 288, 16, &r.MLID)
	field(c, 306, 6, &r.mtu)
	field(c, 320, 16, &r.PKey)
	field(c, 338, 6, &r.rate)
}}

// GroupsWithMGID selects a multicast group, if it is in a partition of the requesting port.
func GroupsWithMGID(mgid ib.GID) Query[GroupRecord] {
	return groups.where(1<<0, GroupRecord{MGID: mgid})
}

// AllPathsFrom selects a path from a port to each LID that the requesting port may see.
func AllPathsFrom(source ib.GID) Query[PathRecord] {
	const maxPaths = 0x7f
	return paths.where(1<<3|1<<12, PathRecord{Source: source, numPaths: maxPaths})
}
