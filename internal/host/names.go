package host

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const maxListed = 16

// Select returns the adapters that DEVICE[:PORT] names, with only the
// ports that it names. DEVICE is an RDMA name, a PCI address, a network
// interface or a GUID. An empty name means all.
func (f *Facts) Select(name string) ([]Adapter, error) {
	all := f.Adapters()
	if name == "" {
		return all, nil
	}
	if found := named(all, name); found != nil {
		return found, nil
	}
	if at := strings.LastIndexAny(name, ":/"); at > 0 {
		number, err := strconv.ParseUint(name[at+1:], 10, 8)
		if found := named(all, name[:at]); err == nil && found != nil {
			return onlyPort(found, uint8(number))
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("there is no device %q: this host has no adapter at all", name)
	}
	return nil, fmt.Errorf("there is no device %q; this host has %s", name, words.Names(all, maxListed, Adapter.Name))
}

func named(adapters []Adapter, name string) (found []Adapter) {
	address, addressErr := hw.ParsePCIAddress(name)
	guid, guidErr := ib.ParseGUID(name)
	for _, a := range adapters {
		if a.Device.Name == name || addressErr == nil && a.Function.Address == address ||
			guidErr == nil && fact.Is(a.Device.NodeGUID, guid) {
			found = append(found, a)
			continue
		}
		a.Ports = slices.DeleteFunc(slices.Clone(a.Ports), func(p Port) bool {
			return p.Interface.Or(hw.Interface{}).Name != name && (guidErr != nil || !fact.Is(p.GUID, guid))
		})
		if len(a.Ports) > 0 {
			found = append(found, a)
		}
	}
	return found
}

func onlyPort(adapters []Adapter, number uint8) ([]Adapter, error) {
	for i, a := range adapters {
		at := slices.IndexFunc(a.Ports, func(p Port) bool { return p.Number == number })
		switch {
		case at >= 0:
			adapters[i].Ports = a.Ports[at : at+1]
		case len(a.Ports) > 0: // with none, the diagnosis will say why
			ports := words.Names(a.Ports, maxListed, func(p Port) string { return p.Name })
			return nil, fmt.Errorf("%s has no port %d; it has %s", a.Name(), number, ports)
		}
	}
	return adapters, nil
}

// Subject identifies the adapter in a finding.
func (a Adapter) Subject() finding.Subject {
	return finding.Subject{
		Class: finding.Adapter, Name: a.Name(), Adapter: a.Name(), PCI: string(a.Function.Address),
		Aliases: a.aliases(0, a.Ports...),
	}
}

// PortSubject identifies one of the adapter's ports in a finding.
func (a Adapter) PortSubject(port Port) finding.Subject {
	return finding.Subject{
		Class: finding.Port, Name: port.Name, Adapter: a.Name(), PCI: string(a.Function.Address),
		Port: port.Number, PortGUID: port.GUID.Or(0), Aliases: a.aliases(port.Number, port),
	}
}

func (a Adapter) aliases(number uint8, ports ...Port) []finding.Alias {
	names := []string{a.Device.Name, string(a.Function.Address), a.Device.BoardID.Or("")}
	if guid, known := a.Device.NodeGUID.Get(); known {
		names = append(names, guid.String())
	}
	for _, port := range ports {
		names = append(names, port.Interface.Or(hw.Interface{}).Name)
		if guid, known := port.GUID.Get(); known {
			names = append(names, guid.String())
		}
	}
	var aliases []finding.Alias
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "" }) {
		aliases = append(aliases, finding.Alias{Name: name, Port: number})
	}
	return aliases
}
