package discover

import (
	"context"
	"sync"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// An End is one end of a cable.
type End struct {
	Supported ib.Abilities `json:"supported"`
	Enabled   ib.Abilities `json:"enabled"`
	MTU       int          `json:"mtu,omitempty"`
	Rate      ib.Rate      `json:"rate,omitzero"`
}

// A Neighbour is the node at the far end of a port's cable.
type Neighbour struct {
	GUID        ib.GUID         `json:"guid"`
	Type        ib.NodeType     `json:"type"`
	Port        uint8           `json:"port"`
	Description fact.Of[string] `json:"description"`
	Near        fact.Of[End]    `json:"near"`
	Far         fact.Of[End]    `json:"far"`
}

// Ends returns both ends of the cable, if both answered.
func (n Neighbour) Ends() (near, far End, ok bool) {
	near, nearKnown := n.Near.Get()
	far, farKnown := n.Far.Get()
	return near, far, nearKnown && farKnown
}

// ProbeNeighbour looks one hop out of a port, in four MADs. It goes by directed
// route, so it needs no subnet manager.
func ProbeNeighbour(ctx context.Context, client Client, port uint8) fact.Of[Neighbour] {
	across := umad.Directed(port)
	var node mad.NodeInfo
	if err := client.Get(ctx, across, &node, 0); err != nil {
		return outcome(Neighbour{}, err)
	}
	neighbour := Neighbour{GUID: node.GUID, Type: node.Type, Port: node.Port}
	var queries sync.WaitGroup
	queries.Go(func() { neighbour.Description = describe(ctx, client, across) })
	queries.Go(func() { neighbour.Near = askEnd(ctx, client, umad.Directed(), port) })
	queries.Go(func() { neighbour.Far = askEnd(ctx, client, across, node.Port) })
	queries.Wait()
	return fact.Known(neighbour)
}

func askEnd(ctx context.Context, client Client, node umad.Address, port uint8) fact.Of[End] {
	var info mad.PortInfo
	err := client.Get(ctx, node, &info, uint32(port))
	rate, _ := info.Rate() // zero if it is unknown
	return outcome(End{info.Supported(), info.Enabled(), info.MTU(), rate}, err)
}

func describe(ctx context.Context, client Client, node umad.Address) fact.Of[string] {
	var description mad.NodeDescription
	err := client.Get(ctx, node, &description, 0)
	return outcome(description.Text, err)
}
