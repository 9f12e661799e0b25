package umad_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// open returns a client, and its port's PortInfo.
func open() (*umad.Client, mad.PortInfo) {
	client, err := umad.Open("/dev/infiniband/umad0", umad.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var port mad.PortInfo
	if err := client.Get(context.Background(), umad.Directed(), &port, 0); err != nil {
		log.Fatal(err)
	}
	return client, port
}

// Query the SM for its state, as sminfo does.
func Example() {
	client, port := open()
	defer client.Close()

	var sm mad.SMInfo
	if err := client.Get(context.Background(), umad.Address{LID: port.ManagerLID}, &sm, 0); err != nil {
		log.Panic(err)
	}
	fmt.Println("the SM is", sm.State)
}

// Look across the cable of port 1. This needs no SM.
func ExampleDirected() {
	client, _ := open()
	defer client.Close()

	var name mad.NodeDescription
	if err := client.Get(context.Background(), umad.Directed(1), &name, 0); err != nil {
		log.Panic(err)
	}
	fmt.Printf("the cable leads to %q\n", name.Text)
}

// List the subnet's nodes, and read their error counters several at a time.
func ExampleTable() {
	client, port := open()
	defer client.Close()
	ctx := context.Background()

	nodes, err := umad.Table(ctx, client, umad.Address{LID: port.ManagerLID, ServiceLevel: port.ManagerSL}, mad.AllNodes())
	if err != nil {
		log.Panic(err)
	}
	var requests sync.WaitGroup
	for _, node := range nodes {
		requests.Go(func() { // the client limits how many are in flight
			counters := mad.PortCounters{Port: max(node.Node.Port, 1)}
			if err := client.Get(ctx, umad.Address{LID: node.LID}, &counters, 0); err == nil {
				fmt.Printf("%q has %d symbol errors\n", node.Description.Text, counters.SymbolErrors)
			}
		})
	}
	requests.Wait()
}
