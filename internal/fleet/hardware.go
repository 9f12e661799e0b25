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
	Cards      []card // that carry the host's traffic, by PCI address
	Idle       []card // the others that have a flash
	Unseen     bool   // the report has no list of adapters, which is not an empty list
	KnownShort bool   // the host has reported a lost card itself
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

	Alarm finding.Reach `json:",omitempty"` // if the host has accounted for it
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

// accounted is what a host has spoken for itself, which a comparison must not raise again.
type accounted struct {
	ports     map[string]finding.Reach
	slowLinks map[string]bool // by adapter, and by PCI slot
	lostCard  bool
}

func accountedIn(d document) accounted {
	known := accounted{ports: map[string]finding.Reach{}, slowLinks: map[string]bool{}}
	add := func(id finding.ID, subject string, affects finding.Reach) {
		if known.ports[subject] != finding.Host {
			known.ports[subject] = affects
		}
		switch id {
		case "pcie-degraded":
			known.slowLinks[subject] = true
		case "card-missing":
			known.lostCard = true
		}
	}
	for _, f := range d.Findings {
		if f.Alarms() {
			add(f.ID, f.Subject.Name, f.Affects)
		}
	}
	for _, m := range d.Ignored {
		add(m.ID, m.Subject, finding.Host)
	}
	for _, open := range d.NotChecked {
		if open.ID == finding.CheckPorts { // as while they come up after boot
			for _, subject := range open.Subjects {
				add("", subject.Name, finding.Host)
			}
		}
	}
	for _, a := range d.Adapters {
		if known.slowLinks[a.name()] { // one function is named for the card
			known.slowLinks[a.PCI.Slot()] = true
		}
	}
	return known
}

func hardwareOf(d document) (h hardware) {
	known := accountedIn(d)
	h.KnownShort = known.lostCard
	h.Cards, h.Unseen = make([]card, 0, len(d.Adapters)), d.Adapters == nil
	for _, a := range d.Adapters {
		switch {
		case a.Software || a.Role == host.Spare:
		case a.Role != host.Principal:
			a.Ports = nil
			h.Idle = append(h.Idle, a.card)
		default:
			a.KnownSlow = known.slowLinks[a.PCI.Slot()]
			a.Ports = slices.Clone(a.Ports) // the decoder leaves room for ten
			for i, p := range a.Ports {
				if !p.isActive() { // its rate is made up, and its manager is stale
					p = port{Number: p.Number, State: p.State}
				}
				if len(known.ports) > 0 { // spares most hosts the making of names
					p.Alarm = known.ports[a.portName(p)]
				}
				a.Ports[i] = p
			}
			h.Cards = append(h.Cards, a.card)
		}
	}
	slices.SortStableFunc(h.Cards, func(a, b card) int { return cmp.Compare(a.PCI, b.PCI) })
	return h
}
