package paste

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// matchFunctions gives an RDMA device its PCI function if the text proves which it is:
// the function's serial number is the node GUID, or there is only one of each.
func (t *text) matchFunctions() {
	facts := t.facts
	for name, device := range facts.Devices {
		if device.Function.Known() {
			continue
		}
		candidates := t.serials[device.NodeGUID.Or(0)]
		if len(facts.Devices) == 1 && len(facts.Functions) == 1 {
			for address, f := range facts.Functions {
				onBus, _ := host.Adapter{Function: f}.Chip()
				if chip, known := (host.Adapter{Device: device}).Chip(); known && chip == onBus {
					candidates = []hw.PCIAddress{address}
				}
			}
		}
		if len(candidates) == 1 && device.NodeGUID.Or(0) != 0 {
			device.Function = fact.Known(candidates[0])
			facts.Devices[name] = device
		}
	}
}
