package host_test

import (
	"strconv"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/host"
)

func TestCheckSize(t *testing.T) {
	for _, c := range []struct {
		devices, portsEach int
		fits               bool
	}{{host.MaxAdapters, 1, true}, {host.MaxAdapters + 1, 0, false}, {17, 255, false}} {
		facts := host.NewFacts()
		for i := range c.devices {
			facts.Devices[strconv.Itoa(i)] = host.Device{Ports: fact.Known(make([]hw.Port, c.portsEach))}
		}
		if err := facts.CheckSize(); (err == nil) != c.fits {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
