package fleet

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

// hardware is what like hosts have in common: it leaves out their GUIDs, LIDs and cables.
type hardware struct {
	Cards  []card // that carry the host's traffic, by PCI address
	Idle   []card // the others that have a flash
	Unseen bool   // the report has no list of adapters, which is not an empty list
}

// A card is a PCI function. The keys are those of [report.Adapter].
type card struct {
	Name     string           `json:"name"`
	PCI      sysfs.PCIAddress `json:"pci"`
	Parent   sysfs.PCIAddress `json:"parent,omitempty"`
	Model    string           `json:"model"`
	Driver   string           `json:"driver"`
	PSID     string           `json:"psid"`
	Firmware string           `json:"firmware"`
	Revision string           `json:"hardware_version"`
	PCIe     sysfs.PCIeLink   `json:"pcie"`
	Ports    []port           `json:"ports"`

	KnownSlow bool `json:",omitempty"` // the host has reported its PCIe link itself
}

// A port's keys are those of [report.Port].
type port struct {
	Number      uint8        `json:"number"`
	State       string       `json:"state"`
	LinkLayer   ib.LinkLayer `json:"link_layer"`
	RateGbps    float64      `json:"rate_gbps"`
	ManagerLID  ib.LID       `json:"sm_lid"`
	ManagerGUID ib.GUID      `json:"sm_guid,omitzero"`

	Alarm finding.Reach `json:",omitempty"` // of a finding that the host has on it
}

type adapter struct {
	card
	Role     host.Role `json:"role"`
	Software bool      `json:"software"`
	NodeGUID ib.GUID   `json:"node_guid"`
}

func (c card) name() string { return cmp.Or(c.Name, string(c.PCI)) }

func (c card) portName(p port) string { return host.PortName(c.Name, p.Number) }

func (p port) isActive() bool { return p.State == ib.Active.String() }

// parts counts the cards and their ports.
func (h hardware) parts() int {
	parts := len(h.Cards) + len(h.Idle)
	for _, c := range h.Cards {
		parts += len(c.Ports)
	}
	return parts
}

func hardwareOf(d document) (h hardware) {
	alarms, slowLinks := map[string]finding.Reach{}, map[string]bool{}
	for _, f := range d.Findings {
		if f.Alarms() && alarms[f.Subject] != finding.Host {
			alarms[f.Subject] = f.Affects
		}
		if f.ID == "pcie-degraded" {
			slowLinks[f.Subject] = true
		}
	}
	for _, a := range d.Adapters {
		if slowLinks[a.name()] { // it names one function for the card
			slowLinks[a.PCI.Slot()] = true
		}
	}
	h.Cards, h.Unseen = make([]card, 0, len(d.Adapters)), d.Adapters == nil
	for _, a := range d.Adapters {
		switch {
		case a.Software || a.Role == host.Spare:
		case a.Role != host.Principal:
			a.Ports = nil
			h.Idle = append(h.Idle, a.card)
		default:
			a.KnownSlow = slowLinks[a.PCI.Slot()]
			a.Ports = slices.Clone(a.Ports) // the decoder leaves room for ten
			for i, p := range a.Ports {
				if !p.isActive() { // its rate is made up, and its manager is stale
					p = port{Number: p.Number, State: p.State}
				}
				if len(alarms) > 0 { // spares most hosts the making of names
					p.Alarm = alarms[a.portName(p)]
				}
				a.Ports[i] = p
			}
			h.Cards = append(h.Cards, a.card)
		}
	}
	slices.SortStableFunc(h.Cards, func(a, b card) int { return cmp.Compare(a.PCI, b.PCI) })
	return h
}
