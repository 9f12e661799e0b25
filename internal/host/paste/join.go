package paste

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

// join ties RDMA devices to PCI functions where the text proves which is
// whose: by a serial number that is the GUID, or because there is one of each.
func join(facts *host.Facts, serials map[ib.GUID][]hw.PCIAddress) {
	for name, device := range facts.Devices {
		if device.Function.Known() {
			continue
		}
		candidates := serials[device.NodeGUID.Or(0)]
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
