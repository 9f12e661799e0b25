package fleet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// hardware is what like hosts have in common: it leaves out their GUIDs, LIDs and cables.
type hardware struct {
	Cards    []card // that carry the host's traffic, by PCI address
	Idle     []card // the others that have a flash
	Unseen   bool   // the report has no list of adapters, which is not an empty list
	PortSeen bool   // the state of a port that should carry traffic is known
	Active   bool   // such a port is Active
}

// A card is a PCI function. The keys are those of [report.Adapter].
type card struct {
	Name     string        `json:"name"`
	PCI      hw.PCIAddress `json:"pci"`
	Parent   hw.PCIAddress `json:"parent,omitempty"`
	Model    string        `json:"model"`
	Driver   string        `json:"driver"`
	PSID     string        `json:"psid"`
	Firmware string        `json:"firmware"`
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

	WasInUse bool `json:",omitempty"` // it is Down, and still has what an SM gave it
}

func (c card) name() string { return cmp.Or(c.Name, string(c.PCI)) }

func (c card) portName(p port) string { return host.PortName(c.Name, p.Number) }

func (p port) isActive() bool { return p.State == ib.Active.String() }

func (p port) isDown() bool { return p.State == ib.Down.String() }

// parts counts the cards and their ports.
func (h hardware) parts() int {
	parts := len(h.Cards) + len(h.Idle)
	for _, c := range h.Cards {
		parts += len(c.Ports)
	}
	return parts
}

// cardNamed returns the zero card if there is none.
func (h *hardware) cardNamed(name string) card {
	for _, cards := range [][]card{h.Cards, h.Idle} {
		at := slices.IndexFunc(cards, func(c card) bool { return c.name() == name })
		if at >= 0 {
			return cards[at]
		}
	}
	return card{}
}

func hardwareOf(d Document) hardware {
	h := hardware{Cards: make([]card, 0, len(d.Adapters)), Unseen: d.Adapters == nil}
	unjudged := unjudgedPorts(d)
	for _, a := range d.Adapters {
		if a.Role == host.VFRole {
			continue
		}
		if a.Role != host.DataRole {
			a.Ports = nil
			h.Idle = append(h.Idle, a.card)
			continue
		}
		a.Ports = slices.Clone(a.Ports) // the decoder leaves room for ten
		for i, p := range a.Ports {
			h.PortSeen = h.PortSeen || p.State != ""
			h.Active = h.Active || p.isActive()
			switch {
			case len(unjudged) > 0 && unjudged[a.portName(p)]:
				a.Ports[i] = port{Number: p.Number}
			case !p.isActive(): // its rate is made up, and its manager is stale
				a.Ports[i] = port{Number: p.Number, State: p.State, WasInUse: p.isDown() && p.LID.Assigned() && p.SMLID.Assigned()}
			default:
				a.Ports[i].LID = 0
			}
		}
		if !a.Software {
			h.Cards = append(h.Cards, a.card)
		}
	}
	slices.SortStableFunc(h.Cards, func(a, b card) int { return cmp.Compare(a.PCI, b.PCI) })
	return h
}

// unjudgedPorts names those that the host has left open, as while they come up after boot.
func unjudgedPorts(d Document) map[string]bool {
	names := map[string]bool{}
	for _, open := range d.NotChecked {
		if open.ID == finding.CheckPorts {
			for _, subject := range open.Subjects {
				names[subject.Name] = true
			}
		}
	}
	return names
}
