package ib

// NodeType is the kind of an RDMA device, as Linux numbers them.
type NodeType uint8

// The kinds of node on a fabric.
const (
	Adapter NodeType = 1
	Switch  NodeType = 2
	Router  NodeType = 3
)

var nodeTypes = []string{"???", "CA", "Switch", "Router", "RNIC", "usNIC", "usNIC UDP", "unspecified"}

func (t NodeType) String() string { return nameOf(nodeTypes, t) }

// SMState is the state of a subnet manager (SM).
type SMState uint8

// The states of a subnet manager. A healthy subnet has exactly one master.
const (
	NotActive SMState = iota
	Discovering
	Standby
	Master
)

var smStates = []string{"inactive", "discovering", "standby", "master"}

func (s SMState) String() string { return nameOf(smStates, s) }
