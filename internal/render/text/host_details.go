package text

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

// A detail is one line about an adapter or a port. The key is the one in JSON.
type detail struct{ label, key, value string }

// adapterDetails shows every field of ibstat under the same label, and more.
func (p *page) adapterDetails(adapters []report.Adapter) {
	for _, a := range adapters {
		p.heading(adapterName(a))
		p.details("  ", a.Unreadable, describeAdapter(a))
		for _, port := range a.Ports {
			p.line("  " + p.paint(bold, fmt.Sprintf("Port %d:", port.Number)))
			p.details("    ", port.Unreadable, describePort(port))
		}
	}
}

func (p *page) details(indent string, unreadable report.Unreadable, details []detail) {
	const valueColumn = 22
	for _, d := range details {
		if reason, ok := unreadable[d.key]; ok {
			d.value = unknown + " (" + reason + ")"
		}
		if d.value != "" {
			p.wrap(fmt.Sprintf("%-*s", valueColumn, indent+d.label+":"), valueColumn, valueColumn, d.value)
		}
	}
}

func describeAdapter(a report.Adapter) []detail {
	vpd := cmp.Or(a.VPD, &hw.VPD{})
	var temperatures []string
	for _, t := range a.Temperatures {
		temperatures = append(temperatures, fmt.Sprintf("%s %.0f C", t.Sensor, t.Celsius))
	}
	link := value(a.PCIe)
	if link != "" && a.PCIeCapable != nil {
		link += " (the HCA supports " + value(a.PCIeCapable) + ")"
	}
	return []detail{
		{"Model", "model", a.Model},
		{"Product", "", vpd.Name},
		{"Part number", "label", vpd.PartNumber},
		{"Serial number", "", vpd.Serial},
		{"PSID", "psid", a.PSID},
		{"Firmware version", "firmware", a.Firmware},
		{"Hardware version", "hardware_version", a.Hardware},
		{"CA type", "ca_type", a.CAType},
		{"Node type", "node_type", a.NodeType},
		{"Description", "description", a.Description},
		{"Node GUID", "node_guid", value(a.NodeGUID)},
		{"System image GUID", "system_guid", value(a.SystemGUID)},
		{"PCI address", "pci", string(a.PCI)},
		{"Function of", "parent", string(a.Parent)},
		{"PCIe link", "pcie", link},
		{"Temperature", "", strings.Join(temperatures, ", ")},
		{"Role", "", roleNames[a.Role]},
		{"Driver", "driver", driver(a)},
		{"Number of ports", "ports", nonZero(a.PortCount)},
	}
}

func describePort(port report.Port) []detail {
	var peer, peerSupports string
	if port.Peer != nil {
		peer = fmt.Sprintf("%s port %d (%s %s)", port.Peer.Description, port.Peer.Port, port.Peer.Type, port.Peer.GUID)
		peerSupports = abilities(port.Peer.Supports)
	}
	return []detail{
		{"State", "state", port.State},
		{"Physical state", "physical_state", port.PhysicalState},
		{"Rate", "rate_gbps", rate(port)},
		{"Base lid", "lid", value(port.LID)},
		{"LMC", "lmc", value(port.LMC)},
		{"SM lid", "sm_lid", withNote(value(port.SMLID), port.SMState)},
		{"Capability mask", "capability_mask", value(port.Capabilities)},
		{"Port GUID", "guid", value(port.GUID)},
		{"Link layer", "link_layer", string(port.LinkLayer)},
		{"Interface", "interface", withNote(port.Interface, port.InterfaceState)},
		{"MTU", "", nonZero(port.MTU)},
		{"Supports", "", abilities(port.Supports)},
		{"Link partner", "", peer},
		{"Partner supports", "", peerSupports},
	}
}

func abilities(a *ib.Abilities) string {
	if a == nil {
		return ""
	}
	var words []string
	for _, lanes := range slices.Sorted(slices.Values(a.Lanes)) {
		words = append(words, fmt.Sprintf("%dX", lanes))
	}
	for _, speed := range a.Speeds {
		words = append(words, string(speed))
	}
	return strings.Join(words, " ")
}

func withNote(name, state string) string {
	if state == "" {
		return name
	}
	return name + " (" + state + ")"
}
