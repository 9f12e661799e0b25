package umad_test

import (
	"flag"
	"testing"
)

var onFabric = flag.Bool("examples", false, "run the examples, which need a fabric and root, in place of the tests")

func TestMain(m *testing.M) {
	if flag.Parse(); !*onFabric {
		m.Run()
		return
	}
	Example()
	ExampleDirected()
	ExampleTable()
}
