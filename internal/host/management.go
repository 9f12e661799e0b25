package host

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
)

// markManagementNICs finds the Ethernet cards that carry the default route. They
// count as such only beside another card that is there for the jobs' traffic.
func markManagementNICs(adapters []Adapter, defaultRoutes []string) {
	routed, infiniBand, active := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, a := range adapters {
		if a.Role != DataRole {
			continue
		}
		card := a.Card()
		for _, port := range a.Ports {
			routed[card] = routed[card] || port.carriesAny(defaultRoutes)
			infiniBand[card] = infiniBand[card] || port.InfiniBand()
			active[card] = active[card] || port.Active()
		}
	}
	hasFabricCard := slices.ContainsFunc(adapters, func(a Adapter) bool {
		return infiniBand[a.Card()] || active[a.Card()] && !routed[a.Card()]
	})
	for i, a := range adapters {
		adapters[i].ManagementNIC = hasFabricCard && routed[a.Card()] && !infiniBand[a.Card()]
	}
}

// Card is the same for all the functions of one card. Text without PCI addresses shows that by the system's GUID.
func (a Adapter) Card() string {
	if guid := a.Device.SystemImageGUID.Or(0); a.Function.Address == "" && guid != 0 {
		return guid.String()
	}
	return cmp.Or(a.Function.Address.Slot(), a.Name())
}

// carriesAny reports whether one of the interfaces is this Ethernet port's, or a VLAN of it.
func (p Port) carriesAny(interfaces []string) bool {
	own, known := p.Interface.Get()
	return known && fact.Is(p.LinkLayer, ib.Ethernet) && slices.ContainsFunc(interfaces, func(name string) bool {
		return name == own.Name || strings.HasPrefix(name, own.Name+".")
	})
}
