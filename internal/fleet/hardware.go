package fleet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// hardware is what similar hosts have in common. It leaves out GUIDs, LIDs and cables.
type hardware struct {
	HCAs          []hca // those that carry the host's traffic, by PCI address
	Idle          []hca // the others, apart from VFs
	NoAdapterList bool  // the report has no list of adapters, not even an empty one
	PortSeen      bool  // the state of a port that should carry traffic is known
	Active        bool  // such a port is Active
	GPUDirect     *report.GPUDirect
}

// An hca is a PCI function. Its keys are those of [report.Adapter].
type hca struct {
	Name     string        `json:"name"`
	PCI      hw.PCIAddress `json:"pci"`
	Parent   hw.PCIAddress `json:"parent,omitempty"`
	Model    string        `json:"model"`
	Driver   string        `json:"driver"`
	PSID     string        `json:"psid"`
	Firmware string        `json:"firmware"`
	Stored   string        `json:"stored_firmware"`
	Revision string        `json:"hardware_version"`
	PCIe     hw.PCIeLink   `json:"pcie"`
	Ports    []port        `json:"ports"`
}

// A port's keys are those of [report.Port].
type port struct {
	Number    uint8        `json:"number"`
	State     string       `json:"state"`
	LinkLayer ib.LinkLayer `json:"link_layer"`
	RateGbps  float64      `json:"rate_gbps"`
	LID       ib.LID       `json:"lid,omitzero"` // read, but not kept
	SMLID     ib.LID       `json:"sm_lid"`
	SMGUID    ib.GUID      `json:"sm_guid,omitzero"`

	Interfaces []networkInterface `json:"interfaces,omitempty"`
	GIDIndex   *uint16            `json:"gid_index,omitempty"`
	QoS        report.QoS         `json:"qos,omitzero"`

	WasInUse bool `json:",omitempty"` // it is Down, and still has the LIDs that an SM assigned
}

// maxInterfaces bounds those of a port that are compared.
const maxInterfaces = 8

// A networkInterface's keys are those of [report.Interface].
type networkInterface struct {
	State string       `json:"state"`
	Mode  hw.IPoIBMode `json:"mode"`
	MTU   int          `json:"mtu"`
	PKey  string       `json:"pkey"`
}

func (c hca) name() string { return cmp.Or(c.Name, string(c.PCI)) }

func (c hca) portName(p port) string { return host.PortName(c.Name, p.Number) }

func (p port) isActive() bool { return p.State == ib.Active.String() }

func (p port) isDown() bool { return p.State == ib.Down.String() }

// parts counts the HCAs and their ports.
func (h hardware) parts() int {
	parts := len(h.HCAs) + len(h.Idle)
	for _, c := range h.HCAs {
		parts += len(c.Ports)
	}
	return parts
}

// hcaNamed returns the zero value if there is none.
func (h *hardware) hcaNamed(name string) hca {
	for _, hcas := range [][]hca{h.HCAs, h.Idle} {
		at := slices.IndexFunc(hcas, func(c hca) bool { return c.name() == name })
		if at >= 0 {
			return hcas[at]
		}
	}
	return hca{}
}

func hardwareOf(d Document) hardware {
	h := hardware{HCAs: make([]hca, 0, len(d.Adapters)), NoAdapterList: d.Adapters == nil, GPUDirect: d.GPUDirect}
	unchecked := uncheckedPorts(d)
	for _, a := range d.Adapters {
		if a.Role == host.VFRole {
			continue
		}
		if a.Role != host.DataRole {
			a.Ports = nil
			h.Idle = append(h.Idle, a.hca)
			continue
		}
		a.Ports = slices.Clone(a.Ports) // the decoder allocates room for ten
		for i, p := range a.Ports {
			h.PortSeen = h.PortSeen || p.State != ""
			h.Active = h.Active || p.isActive()
			switch {
			case len(unchecked) > 0 && unchecked[a.portName(p)]:
				a.Ports[i] = port{Number: p.Number}
			case !p.isActive(): // its rate is meaningless, and its SM LID is stale
				a.Ports[i] = port{Number: p.Number, State: p.State, WasInUse: p.isDown() && p.LID.Assigned() && p.SMLID.Assigned()}
			default:
				a.Ports[i].LID, a.Ports[i].Interfaces = 0, slices.Clone(p.Interfaces[:min(len(p.Interfaces), maxInterfaces)])
			}
		}
		if !a.Software {
			h.HCAs = append(h.HCAs, a.hca)
		}
	}
	slices.SortStableFunc(h.HCAs, func(a, b hca) int { return cmp.Compare(a.PCI, b.PCI) })
	return h
}

// uncheckedPorts names the ports that the host has not checked, for example while they come up after boot.
func uncheckedPorts(d Document) map[string]bool {
	names := map[string]bool{}
	for _, n := range d.NotChecked {
		if n.ID == finding.CheckPorts {
			for _, subject := range n.Subjects {
				names[subject.Name] = true
			}
		}
	}
	return names
}
