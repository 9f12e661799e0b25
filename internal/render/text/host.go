package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func (p *page) adapters(adapters []report.Adapter) {
	switch {
	case p.AlarmsOnly:
	case p.Details:
		p.adapterDetails(adapters)
	default:
		p.adapterTables(adapters)
	}
}

func (p *page) adapterTables(adapters []report.Adapter) {
	var cards, ports, cables [][]string
	roles := map[host.Role][]string{}
	for _, a := range adapters {
		if roles[a.Role] = append(roles[a.Role], adapterName(a)); a.Role == host.VFRole {
			continue
		}
		missing := unknown
		if a.Software {
			missing = none
		}
		cards = append(cards, []string{
			adapterName(a), cmp.Or(a.Model, missing), cmp.Or(driver(a), missing),
			cmp.Or(a.Firmware, missing), cmp.Or(a.PSID, missing), cmp.Or(value(a.PCIe), missing),
		})
		for _, port := range a.Ports {
			if a.Role == host.DataRole {
				ports = append(ports, portRow(a, port))
			}
			if peer := port.Peer; peer != nil {
				cables = append(cables, []string{
					host.PortName(a.Name, port.Number), cmp.Or(peer.Description, peer.GUID.String()), strconv.Itoa(int(peer.Port)),
					cmp.Or(positive(port.MTU), unknown), cmp.Or(value(peer.Best), unknown),
				})
			}
		}
	}
	p.table([]string{"ADAPTER", "MODEL", "DRIVER", "FIRMWARE", "PSID", "PCIE"}, cards)
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		if role != host.DataRole {
			p.wrap("", 0, 2, render.Enumerate(roles[role])+": "+roleNames[role]+", not judged")
		}
	}
	p.table([]string{"PORT", "STATE", "LINK", "LAYER", "LID", "SM LID", "INTERFACE"}, ports)
	p.table([]string{"PORT", "CABLED TO", "ITS PORT", "MTU", "BOTH ENDS CAN DO"}, cables)
}

var roleNames = map[host.Role]string{
	host.VFRole:       "virtual functions or subfunctions",
	host.NVSwitchRole: "for managing NVSwitches",
	host.SMIRole:      "the management half of a planarized port",
}

func positive(n int) string {
	if n <= 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func adapterName(a report.Adapter) string { return cmp.Or(a.Name, string(a.PCI)) }

func driver(a report.Adapter) string {
	if a.Unbound {
		return "none"
	}
	return a.Driver
}

func portRow(a report.Adapter, port report.Port) []string {
	link, lid, manager := rate(port), value(port.LID), value(port.SMLID)
	if manager != "" && port.SMState != "" {
		manager += " " + port.SMState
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
	return strings.TrimSpace(fmt.Sprintf("%g Gb/s %s", *port.RateGbps, ib.Rate{Lanes: port.Lanes, Speed: port.Speed}.Name()))
}

// value prints an optional field, or nothing.
func value[T any](field *T) string {
	if field == nil {
		return ""
	}
	return fmt.Sprint(*field)
}
