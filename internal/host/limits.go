package host

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

// MaxAdapters bounds a host's adapters, and also its ports, since the rules
// compare each with the others. Sixteen cards with all their virtual functions fit.
const MaxAdapters = 4096

var errTooManyAdapters = fmt.Errorf("it shows over %d adapters or ports; give what one host says, without its virtual functions", MaxAdapters)

// CheckSize refuses facts that are more than any one host has.
func (f *Facts) CheckSize() error {
	ports := 0
	for _, device := range f.Devices {
		ports += len(device.Ports.Or(nil))
	}
	// The parts first, since joining them takes memory.
	if max(ports, len(f.Devices), len(f.Functions), len(f.Queries)) > MaxAdapters || len(f.Adapters()) > MaxAdapters {
		return errTooManyAdapters
	}
	return nil
}

// JSONLimit bounds what is stored about one host: a snapshot, or the history.
var JSONLimit = input.Limit{Items: 100_000, Remedy: "no host has that many, so save it again"}
