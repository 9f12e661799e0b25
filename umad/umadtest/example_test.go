package umadtest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
	"github.com/ibdoctor/ibdoctor/umad/umadtest"
)

// Two hosts on a switch. One runs the SM, and then stops responding.
func Example() {
	leaf, local, other := umadtest.NewSwitch(1, "leaf1", 36), umadtest.NewHCA(2, "host1 mlx5_0"), umadtest.NewHCA(3, "host2 mlx5_0")
	leaf.Connect(1, local, 1)
	leaf.Connect(2, other, 1)
	other.SM = &mad.SMInfo{State: ib.Master}
	client := new(umadtest.Fabric).Open(local, umad.Options{})
	defer client.Close()

	nodes, err := umad.Table(context.Background(), client, umad.Address{LID: 3}, mad.NodesWithLID(1))
	fmt.Println(nodes[0].Description.Text, err)

	other.Silent = true
	fmt.Println(client.Get(context.Background(), umad.Address{LID: 3, Timeout: time.Millisecond}, &mad.SMInfo{}, 0))
	// Output:
	// leaf1 <nil>
	// no response
}

// A fabric as a function: every port has seven symbol errors.
func ExampleOpen() {
	client := umadtest.Open(umad.Options{}, func(r *umadtest.Request) error {
		counters, ok := r.Attribute.(*mad.PortCounters)
		if !ok {
			return mad.Unsupported
		}
		counters.SymbolErrors = 7
		return nil
	})
	defer client.Close()

	counters := mad.PortCounters{Port: 1}
	err := client.Get(context.Background(), umad.Address{LID: 26}, &counters, 0)
	fmt.Println(counters.SymbolErrors, err)
	// Output: 7 <nil>
}
