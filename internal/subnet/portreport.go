package subnet

import (
	"errors"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A line of ibnetdiscover -p starts with a port and its rate. If that has a cable, the far port and both names follow.
// Editors make dashes of the hyphens.
var (
	reportedPort  = lazy.Compile(`^(SW|CA|RT) (\d+) (\d+) 0x([[:xdigit:]]{16}) (\d+)x (\S+) [-–—] `)
	reportedCable = lazy.Compile(`^(SW|CA|RT) (\d+) (\d+) 0x([[:xdigit:]]{16}) \( '(.*)' [-–—] '(.*)' \)$`)
)

var kindsByInitials = map[string]Kind{"SW": Switch, "CA": Adapter, "RT": Router}

// A portReport is the output of ibnetdiscover -p, as far as it has been read.
type portReport struct {
	Map
	guids   map[ib.GUID]bool
	halves  []half
	sockets map[PortID]int
}

func newPortReport() *portReport {
	return &portReport{Map: Map{ByPortGUID: true}, guids: map[ib.GUID]bool{}, sockets: map[PortID]int{}}
}

func (r *portReport) read(line string) error {
	if initials, _, _ := strings.Cut(line, " "); kindsByInitials[initials] == "" {
		return nil
	}
	near := reportedPort().FindStringSubmatch(line)
	if near == nil {
		return nil
	}
	far := reportedCable().FindStringSubmatch(line[len(near[0]):])
	if far == nil {
		return errors.New("the line of a cable is broken off; " + saveAgain)
	}
	h := half{End: r.end(near[1:5], far[5]), far: r.end(far[1:5], far[6]).PortID, rate: rateOf(near[5], near[6])}
	if _, twice := r.sockets[h.PortID]; twice {
		return errors.New("this port is listed twice; give one run of ibnetdiscover")
	}
	r.sockets[h.PortID], r.halves = len(r.halves), append(r.halves, h)
	return nil
}

// end takes a port's kind, LID, number and GUID, and adds its node if that is new.
func (r *portReport) end(fields []string, description string) End {
	n := Node{GUID: hex(fields[3]), Kind: kindsByInitials[fields[0]], Description: description}
	end := End{PortID: PortID{n.GUID, uint8(decimal(fields[2], 8))}, Address: Address{PortGUID: n.GUID, LID: ib.LID(decimal(fields[1], 16))}}
	if n.Kind == Switch {
		n.Address, end.Address = end.Address, Address{}
	}
	if !r.guids[n.GUID] {
		r.Nodes, r.guids[n.GUID] = append(r.Nodes, n), true
	}
	return end
}

func (r *portReport) finish() *Map {
	r.Links = join(r.halves, r.sockets)
	return &r.Map
}
