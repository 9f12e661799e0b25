package host

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// Subject describes the adapter to a finding.
func (a Adapter) Subject() finding.Subject {
	return finding.Subject{
		Class: finding.Adapter, Name: a.Name(), Adapter: a.Name(), PCI: string(a.Function.Address),
		Aliases: a.aliases(0, a.Ports...),
	}
}

// PortSubject describes one of the adapter's ports to a finding.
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
