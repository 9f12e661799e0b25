package umad_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// open returns a client, and its port's own account of itself.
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

// Ask the subnet manager for its state, as sminfo does.
func Example() {
	client, port := open()
	defer client.Close()

	var manager mad.SMInfo
	if err := client.Get(context.Background(), umad.Address{LID: port.ManagerLID}, &manager, 0); err != nil {
		log.Panic(err)
	}
	fmt.Println("the manager is", manager.State)
}

// Look across the cable of port 1. This needs no subnet manager.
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
		requests.Go(func() { // the client lets only its window of these out at once
			counters := mad.PortCounters{Port: max(node.Node.Port, 1)}
			if err := client.Get(ctx, umad.Address{LID: node.LID}, &counters, 0); err == nil {
				fmt.Printf("%q has %d symbol errors\n", node.Description.Text, counters.SymbolErrors)
			}
		})
	}
	requests.Wait()
}
