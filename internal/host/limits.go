package host

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

// MaxAdapters bounds a host's adapters, and also its ports, since the rules
// compare each with the others. Sixteen HCAs with all their VFs fit.
const MaxAdapters = 4096

var errTooManyAdapters = fmt.Errorf("it shows over %d adapters or ports; give the output of one host, without its VFs", MaxAdapters)

// CheckSize refuses facts that are too large for one host.
func (f *Facts) CheckSize() error {
	ports := 0
	for _, device := range f.Devices {
		ports += len(device.Ports.Or(nil))
	}
	// Check the parts first, since Adapters allocates.
	if max(ports, len(f.Devices), len(f.Functions), len(f.Queries)) > MaxAdapters || len(f.Adapters()) > MaxAdapters {
		return errTooManyAdapters
	}
	return nil
}

// JSONLimit bounds what is stored about one host: a snapshot, or the history.
var JSONLimit = input.Limit{Items: 100_000, Remedy: "no host has that many, so save it again"}
