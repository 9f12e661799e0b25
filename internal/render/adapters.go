package render

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (p *page) adapterTables(adapters []report.Adapter) {
	var cards, ports [][]string
	var hidden int
	for _, a := range adapters {
		if a.Parent != "" && slices.ContainsFunc(adapters, func(other report.Adapter) bool { return other.PCI == a.Parent && other.Name != "" }) {
			hidden++
			continue
		}
		missing := unknown
		if a.PCI == "" && a.NodeType != "" && len(a.Unreadable) == 0 {
			missing = none // a software device
		}
		cards = append(cards, []string{
			adapterName(a), cmp.Or(a.Model, missing), cmp.Or(driver(a), missing),
			cmp.Or(a.Firmware, missing), cmp.Or(a.PSID, missing), cmp.Or(value(a.PCIe), missing),
		})
		for _, port := range a.Ports {
			ports = append(ports, portRow(a, port))
		}
	}
	p.table([]string{"ADAPTER", "MODEL", "DRIVER", "FIRMWARE", "PSID", "PCIE"}, cards)
	if hidden > 0 {
		p.line(fmt.Sprintf("and %d virtual functions, which --json lists", hidden))
	}
	p.table([]string{"PORT", "STATE", "LINK", "LAYER", "LID", "SM LID", "INTERFACE"}, ports)
}

func adapterName(a report.Adapter) string { return cmp.Or(a.Name, string(a.PCI)) }

func driver(a report.Adapter) string {
	if a.Unbound {
		return "none"
	}
	return a.Driver
}

func portRow(a report.Adapter, port report.Port) []string {
	link, lid, manager := rate(port), value(port.LID), value(port.ManagerLID)
	if manager != "" && port.ManagerState != "" {
		manager += " " + port.ManagerState
	}
	if port.State == ib.Down.String() { // its rate is made up, and its LIDs are stale
		link, lid, manager = port.PhysicalState, none, none
	}
	if port.LinkLayer != "" && port.LinkLayer != ib.InfiniBand {
		lid, manager = none, none
	}
	return []string{
		host.PortName(a.Name, port.Number), cmp.Or(port.State, unknown), cmp.Or(link, unknown),
		cmp.Or(string(port.LinkLayer), unknown), cmp.Or(lid, unknown), cmp.Or(manager, unknown), port.Interface,
	}
}

func rate(port report.Port) string {
	switch {
	case port.RateGbps == nil:
		return ""
	case port.LinkLayer == ib.Ethernet: // where the kernel only borrows InfiniBand's names
		return fmt.Sprintf("%g Gb/s", *port.RateGbps)
	}
	return fmt.Sprintf("%g Gb/s %dX %s", *port.RateGbps, port.Lanes, port.Speed)
}

// value prints an optional field, or nothing.
func value[T any](field *T) string {
	if field == nil {
		return ""
	}
	return fmt.Sprint(*field)
}
