package discover

import (
	"context"
	"sync"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// ProbeNeighbour looks one hop out of a port, in four MADs. It goes by directed
// route, so it needs no subnet manager.
func ProbeNeighbour(ctx context.Context, client Client, port uint8) fact.Of[subnet.Neighbour] {
	across := umad.Directed(port)
	var node mad.NodeInfo
	if err := client.Get(ctx, across, &node, 0); err != nil {
		return outcome(subnet.Neighbour{}, err)
	}
	neighbour := subnet.Neighbour{GUID: node.GUID, Type: node.Type, Port: node.Port}
	var queries sync.WaitGroup
	queries.Go(func() { neighbour.Description = describe(ctx, client, across) })
	queries.Go(func() { neighbour.Near = askEnd(ctx, client, umad.Directed(), port) })
	queries.Go(func() { neighbour.Far = askEnd(ctx, client, across, node.Port) })
	queries.Wait()
	return fact.Known(neighbour)
}

func askEnd(ctx context.Context, client Client, node umad.Address, port uint8) fact.Of[subnet.CableEnd] {
	var info mad.PortInfo
	err := client.Get(ctx, node, &info, uint32(port))
	rate, _ := info.Rate() // zero if it is unknown
	return outcome(subnet.CableEnd{Supported: info.Supported(), Enabled: info.Enabled(), MTU: info.MTU(), Rate: rate}, err)
}

func describe(ctx context.Context, client Client, node umad.Address) fact.Of[string] {
	var description mad.NodeDescription
	err := client.Get(ctx, node, &description, 0)
	return outcome(description.Text, err)
}
