package host_test

import (
	"strconv"
	"strings"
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

func TestIsOversized(t *testing.T) {
	many := func(element string) string { return strings.Repeat(element, 100_001) }
	for text, want := range map[string]bool{
		`{"a":[` + many("{},"):          true,
		`{"b":[` + many("null,"):        true,
		`{"c\\":[` + many("0,"):         true,
		`{"d":` + many("[[[[[["):        true,
		`{` + many(`"e":0,`):            false,
		`{"f":"\"[` + many("0,") + `"}`: false,
		`{"g":0} [` + many("0,"):        false,
	} {
		if got := host.IsOversized([]byte(text)); got != want {
			t.Errorf("%.20s: got %t", text, got)
		}
	}
}
