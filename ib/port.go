package ib

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// PortState is the logical state of a port, which the SM advances.
type PortState uint8

// The logical states of a port.
const (
	Down         PortState = 1
	Initializing PortState = 2 // the link is up, and no SM has configured it
	Armed        PortState = 3
	Active       PortState = 4
	ActiveDefer  PortState = 5 // active, and recovering from a link error
)

var portStates = []string{"NOP", "Down", "Initializing", "Armed", "Active", "ActiveDefer"}

func (s PortState) String() string { return nameOf(portStates, s) }

// ParsePortState reads a state as ibstat spells it.
func ParsePortState(s string) (PortState, error) { return valueOf[PortState](portStates, s) }

// PhysicalState is the state of a port's link, whether or not there is an SM.
type PhysicalState uint8

// The physical states of a port.
const (
	Sleep             PhysicalState = 1
	Polling           PhysicalState = 2
	Disabled          PhysicalState = 3
	Training          PhysicalState = 4
	LinkUp            PhysicalState = 5
	LinkErrorRecovery PhysicalState = 6
	PhyTest           PhysicalState = 7
)

var physicalStates = []string{
	"No state change", "Sleep", "Polling", "Disabled",
	"PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest",
}

func (s PhysicalState) String() string { return nameOf(physicalStates, s) }

// ParsePhysicalState reads a physical state as ibstat spells it.
func ParsePhysicalState(s string) (PhysicalState, error) {
	return valueOf[PhysicalState](physicalStates, s)
}

// LinkLayer is the protocol on a port's wire.
type LinkLayer string

// The link layers that have a name. EFA, for one, reports "Unknown".
const (
	InfiniBand LinkLayer = "InfiniBand"
	Ethernet   LinkLayer = "Ethernet"
)

// Capabilities is a port's CapabilityMask.
type Capabilities uint32

const (
	capabilitySM         Capabilities = 1 << 1
	capabilitySMDisabled Capabilities = 1 << 10
)

// IsSM reports whether an SM has registered on the port.
func (c Capabilities) IsSM() bool { return c&capabilitySM != 0 }

// CarriesSMPs reports whether the port may send SMPs. The
// data half of a planarized port may not.
func (c Capabilities) CarriesSMPs() bool { return c&capabilitySMDisabled == 0 }

func (c Capabilities) String() string { return fmt.Sprintf("0x%08x", uint32(c)) }

// MarshalText writes 0x and 8 digits.
func (c Capabilities) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads hexadecimal digits, with or without 0x.
func (c *Capabilities) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(strings.TrimPrefix(string(text), "0x"), 16, 32)
	if err != nil {
		return fmt.Errorf("%q is not a capability mask", text)
	}
	*c = Capabilities(n)
	return nil
}

func valueOf[T ~uint8](names []string, name string) (T, error) {
	if at := slices.Index(names, name); at >= 0 {
		return T(at), nil
	}
	return 0, fmt.Errorf("%q is not a state", name)
}

func nameOf[T ~uint8](names []string, value T) string {
	if int(value) < len(names) {
		return names[value]
	}
	return "???"
}
