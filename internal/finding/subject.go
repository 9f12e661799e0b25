package finding

import (
	"strconv"

	"github.com/ibdoctor/ibdoctor/ib"
)

// A Class says what sort of thing a subject is.
type Class int

// The classes of subject.
const (
	Whole   Class = iota // the host or the subnet
	Adapter              // a PCI function or an RDMA device of the host
	Port                 // a port of one
	Node                 // a node of a fabric, which the finding's places locate
	Cable                // a cable of a fabric, likewise
	Other                // anything else, such as a file or a program
)

// A Subject is what a finding or an open check is about. JSON holds only its name.
type Subject struct {
	Class Class
	Name  string

	// Only of an adapter or a port.
	Adapter  string // the adapter's name
	PCI      string
	Port     uint8
	PortGUID ib.GUID

	// Tier is where a node that is missing from the map belongs: 0 for an HCA, 1 for a leaf.
	Tier int
	// Host is set on a fabric if that host being down, or booting, could explain the finding.
	Host string

	// Aliases are the other names by which a setting may refer to it.
	Aliases []Alias
}

// An Alias is a device name, a PCI address, an interface, a GUID, a PSID or a host name.
type Alias struct {
	Name string
	Port uint8 // zero for any
}

// A Place is a port of a fabric, or with no port the whole node.
type Place struct {
	GUID ib.GUID `json:"guid"`
	Port uint8   `json:"port,omitempty"`
}

// Named returns a subject of which only the name is known. With no name it is the whole.
func Named(name string) Subject {
	if name == "" {
		return Subject{}
	}
	return Subject{Class: Other, Name: name}
}

func (s Subject) String() string { return s.Name }

// IsZero reports whether the subject is the whole.
func (s Subject) IsZero() bool { return s.Name == "" }

// OnHost reports whether the subject is an adapter or a port.
func (s Subject) OnHost() bool { return s.Class == Adapter || s.Class == Port }

// Covers reports whether the other subject is this one, or a part of it.
func (s Subject) Covers(other Subject) bool {
	return s.IsZero() || s.Name == other.Name || s.Class == Adapter && other.OnHost() && s.Adapter == other.Adapter
}

// Overlaps reports whether either subject covers the other.
func (s Subject) Overlaps(other Subject) bool { return s.Covers(other) || other.Covers(s) }

// MarshalText writes the name.
func (s Subject) MarshalText() ([]byte, error) { return []byte(s.Name), nil }

// UnmarshalText reads a name.
func (s *Subject) UnmarshalText(text []byte) error {
	*s = Named(string(text))
	return nil
}

// fill puts the subject's names into the commands of some steps.
func (s Subject) fill(steps []Step) []Step {
	if s.OnHost() {
		steps = fill(steps, "DEVICE_NAME", s.Adapter)
	}
	if s.PCI != "" {
		steps = fill(steps, "PCI_ADDRESS", s.PCI)
	}
	if s.Class == Port {
		steps = fill(steps, "PORT_NUMBER", strconv.Itoa(int(s.Port)))
	}
	if s.PortGUID != 0 {
		steps = fill(steps, "PORT_GUID", s.PortGUID.String())
	}
	return steps
}
