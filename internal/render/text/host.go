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
	var hcas, ports, cables [][]string
	roles := map[host.Role][]string{}
	for _, a := range adapters {
		roles[a.Role] = append(roles[a.Role], adapterName(a))
		if a.Role == host.VFRole {
			continue
		}
		missing := unknown
		if a.Software {
			missing = none
		}
		hcas = append(hcas, []string{
			adapterName(a), cmp.Or(a.Model, missing), cmp.Or(driver(a), missing),
			cmp.Or(a.Firmware, missing), cmp.Or(a.PSID, missing), cmp.Or(value(a.PCIe), missing),
		})
		for _, port := range a.Ports {
			if a.Role == host.DataRole {
				ports = append(ports, portRow(a, port))
			}
			if peer := port.Peer; peer != nil {
				cables = append(cables, []string{
					host.PortName(a.Name, port.Number), value(port.LID), cmp.Or(peer.Description, peer.GUID.String()),
					strconv.Itoa(int(peer.Port)), cmp.Or(nonZero(port.MTU), unknown), cmp.Or(value(peer.Best), unknown),
				})
			}
		}
	}
	p.table([]string{"HCA", "MODEL", "DRIVER", "FIRMWARE", "PSID", "PCIE"}, hcas)
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		if role != host.DataRole {
			p.wrap("", 0, 2, render.Enumerate(roles[role])+": "+roleNames[role]+", not checked")
		}
	}
	p.table([]string{"PORT", "STATE", "LINK", "LAYER", "LID", "SM LID", "INTERFACE"}, ports)
	p.table([]string{"PORT", "LID", "LINK PARTNER", "ITS PORT", "MTU", "BOTH SUPPORT"}, cables)
}

var roleNames = map[host.Role]string{
	host.VFRole:       "VFs or subfunctions",
	host.NVSwitchRole: "for managing NVSwitches",
	host.SMIRole:      "the SMI device of a planarized port",
}

func adapterName(a report.Adapter) string { return cmp.Or(a.Name, string(a.PCI)) }

func driver(a report.Adapter) string {
	if a.Unbound {
		return "none"
	}
	return a.Driver
}

func portRow(a report.Adapter, port report.Port) []string {
	link, lid, sm := rate(port), value(port.LID), value(port.SMLID)
	if sm != "" && port.SMState != "" {
		sm += " " + port.SMState
	}
	if port.State == ib.Down.String() { // its rate is only a default, and its LIDs are stale
		link, lid, sm = port.PhysicalState, none, none
	}
	if port.LinkLayer != "" && port.LinkLayer != ib.InfiniBand {
		lid, sm = none, none
	}
	return []string{
		host.PortName(a.Name, port.Number), cmp.Or(port.State, unknown), cmp.Or(link, unknown),
		cmp.Or(string(port.LinkLayer), unknown), cmp.Or(lid, unknown), cmp.Or(sm, unknown), port.Interface,
	}
}

func rate(port report.Port) string {
	switch {
	case port.RateGbps == nil:
		return ""
	case port.LinkLayer == ib.Ethernet: // the kernel's InfiniBand width and speed mean nothing here
		return fmt.Sprintf("%g Gb/s", *port.RateGbps)
	}
	return strings.TrimSpace(fmt.Sprintf("%g Gb/s %s", *port.RateGbps, ib.Rate{Lanes: port.Lanes, Speed: port.Speed}.Name()))
}
