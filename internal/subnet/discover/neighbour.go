package discover

import (
	"context"
	"sync"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// ProbeNeighbour queries a port's link partner, in four MADs. It uses directed
// routes, so it needs no SM.
func ProbeNeighbour(ctx context.Context, client *umad.Client, port uint8) fact.Of[subnet.Neighbour] {
	across := umad.Directed(port)
	var node mad.NodeInfo
	if err := get(ctx, client, across, &node, 0); err != nil {
		return outcome(subnet.Neighbour{}, err)
	}
	neighbour := subnet.Neighbour{GUID: node.GUID, Type: node.Type, Port: node.Port}
	var queries sync.WaitGroup
	queries.Go(func() { neighbour.Description = queryDescription(ctx, client, across) })
	queries.Go(func() { neighbour.Near = queryCableEnd(ctx, client, umad.Directed(), port) })
	queries.Go(func() { neighbour.Far = queryCableEnd(ctx, client, across, node.Port) })
	queries.Wait()
	return fact.Known(neighbour)
}

func queryCableEnd(ctx context.Context, client *umad.Client, node umad.Address, port uint8) fact.Of[subnet.CableEnd] {
	var info mad.PortInfo
	err := get(ctx, client, node, &info, uint32(port))
	return outcome(cableEndOf(info), err)
}

func cableEndOf(info mad.PortInfo) subnet.CableEnd {
	rate, _ := info.Rate() // zero if it is unknown
	return subnet.CableEnd{Supported: info.Supported(), Enabled: info.Enabled(), MTU: info.MTU(), Rate: rate}
}

func queryDescription(ctx context.Context, client *umad.Client, node umad.Address) fact.Of[string] {
	var description mad.NodeDescription
	err := get(ctx, client, node, &description, 0)
	return outcome(description.Text, err)
}
