package subnet

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// The lines of a topology file, as rdma-core's ibnetdiscover.c prints them and ibsim's
// sim_net.c reads them. Every space is optional, since a paste may have lost the tabs.
var (
	settingLine = lazy.Compile(`^(vendid|devid|sysimgguid|switchguid|caguid|rtguid) ?= ?0x([[:xdigit:]]{1,16})(?:\(([[:xdigit:]]{1,16})\))?`)
	nodeLine    = lazy.Compile(`^(Switch|Ca|Hca|Rt) ?(\d+) ?"([^"]+)" ?(?:# ?(?:"(.*)")?(.*))?$`)
	portLine    = lazy.Compile(`^\[(\d+)\] ?(?:\[ext \d+\] ?)?(?:\(([[:xdigit:]]{1,16})\) ?)?"([^"]+)" ?(?:\[(\d+)\]|$|#)`)
	describing  = lazy.Compile(`"\s*#\s*"(.*)"`)
	portStart   = lazy.Compile(`^\[\d+\] ?(?:\[ext \d+\] ?)?(?:\([[:xdigit:]]*\) ?)?"`)
	idWithGUID  = lazy.Compile(`^[SHR]-([[:xdigit:]]{16})$`)
	ownLID      = lazy.Compile(`^[^"]*\blid (\d+) lmc (\d)`)
	farRate     = lazy.Compile(`\blid \d+ (\d+)x([A-Z0-9]+)[^"]*$`)
)

var kindsByKeyword = map[string]Kind{"Switch": Switch, "Ca": Adapter, "Hca": Adapter, "Rt": Router}

// PartialMark starts the comment by which ibdoctor marks a topology file that lacks a part of the subnet.
const PartialMark = "# Incomplete:"

const saveAgain = "save ibnetdiscover's output again, with > and not by copying from a screen"

// A listing is a topology file as far as it has been read. A cable is listed at each of its ends.
type listing struct {
	Map
	ids      map[string]ib.GUID
	guids    map[ib.GUID]bool
	nextGUID map[Kind]ib.GUID // for a node that is given none
	coming   Node             // what the lines before a node have said of it
	open     bool             // lines of ports belong to the last node
	halves   []half
	sockets  map[PortID]int // their places in halves
}

// A half is a cable as one of its ends lists it.
type half struct {
	End
	farID string
	far   PortID
	rate  ib.Rate
}

// readIBNetDiscover returns a map with no nodes if no line is ibnetdiscover's.
func readIBNetDiscover(lines *bufio.Scanner) (*Map, error) {
	l := &listing{
		ids: map[string]ib.GUID{}, guids: map[ib.GUID]bool{}, sockets: map[PortID]int{},
		nextGUID: map[Kind]ib.GUID{Adapter: 0x100000, Switch: 0x200000, Router: 0x300000}, // as ibsim counts
	}
	ports := newPortReport()
	err := eachLine(lines, func(raw string) error {
		if len(l.Nodes)+len(ports.Nodes) > mostNodes || len(l.halves)+len(ports.halves) > 2*mostLinks {
			return errTooMany
		}
		line := input.Clean(raw)
		return cmp.Or(l.read(line, raw), ports.read(line))
	})
	switch {
	case err != nil:
		return nil, err
	case len(l.Nodes) == 0:
		return ports.finish(), nil
	}
	for i, h := range l.halves {
		guid, described := l.ids[h.farID]
		if !described {
			return nil, fmt.Errorf("it has a cable to %q but does not describe that node, so it is cut off; %s", h.farID, saveAgain)
		}
		l.halves[i].far.GUID = guid
	}
	l.Links = join(l.halves, l.sockets)
	return &l.Map, nil
}

func (l *listing) read(line, raw string) error {
	l.Partial = l.Partial || strings.HasPrefix(line, PartialMark)
	if strings.HasPrefix(line, "[") {
		if m := portLine().FindStringSubmatch(line); m != nil {
			return l.port(m[1], m[2], m[3], cmp.Or(m[4], "1"), line[len(m[0]):])
		} else if portStart().MatchString(line) {
			return errors.New("the line of a port is broken off; " + saveAgain)
		}
	} else if m := settingLine().FindStringSubmatch(line); m != nil {
		l.setting(m[1], hex(m[2]), hex(m[3]))
	} else if m := nodeLine().FindStringSubmatch(line); m != nil {
		if exact := describing().FindStringSubmatch(raw); exact != nil { // with its spaces as they are
			m[4] = exact[1]
		}
		return l.node(kindsByKeyword[m[1]], m[2], m[3], m[4], m[5])
	}
	return nil
}

func (l *listing) setting(name string, value, portGUID ib.GUID) {
	l.open = false
	switch name {
	case "vendid":
		l.coming.VendorID = uint32(value)
	case "devid":
		l.coming.DeviceID = uint16(value)
	case "sysimgguid":
		l.coming.SystemGUID = value
	default:
		l.coming.GUID, l.coming.PortGUID = value, portGUID
	}
}

func (l *listing) node(kind Kind, ports, id, description, rest string) error {
	n := l.coming
	count, err := strconv.ParseUint(ports, 10, 8)
	switch {
	case err != nil:
		return fmt.Errorf("a node cannot have %.20s ports", ports)
	case description == "" && strings.HasPrefix(rest, `"`):
		return errors.New("the line of a node is broken off; " + saveAgain)
	}
	n.Kind, n.Ports, n.Description = kind, uint8(count), description
	if m := idWithGUID().FindStringSubmatch(id); m != nil {
		n.GUID = hex(m[1])
	} else {
		n.GUID, n.Description = cmp.Or(n.GUID, l.nextGUID[kind]), cmp.Or(description, id)
	}
	if l.nextGUID[kind] = n.GUID + 1; kind == Switch {
		n.Address = addressIn(rest, n.PortGUID)
		n.EnhancedPort0 = strings.Contains(rest, "enhanced port 0")
	} else {
		l.nextGUID[kind] += ib.GUID(n.Ports)
	}
	if _, known := l.ids[id]; known || l.guids[n.GUID] {
		return fmt.Errorf("the node %q is described twice; give one run of ibnetdiscover", id)
	}
	l.Nodes, l.ids[id], l.guids[n.GUID] = append(l.Nodes, n), n.GUID, true
	l.coming, l.open = Node{}, true
	return nil
}

func (l *listing) port(number, portGUID, farID, farNumber, rest string) error {
	if !l.open {
		return errors.New("a port is listed without its node; " + saveAgain)
	}
	n := l.Nodes[len(l.Nodes)-1]
	own, ownErr := strconv.ParseUint(number, 10, 8)
	far, farErr := strconv.ParseUint(farNumber, 10, 8)
	h := half{End: End{PortID: PortID{n.GUID, uint8(own)}}, farID: farID, far: PortID{Port: uint8(far)}}
	if _, twice := l.sockets[h.PortID]; ownErr != nil || farErr != nil || h.Port > n.Ports || twice {
		return fmt.Errorf("this cannot be a further port of %q; %s", n.Label(), saveAgain)
	}
	if n.Kind != Switch {
		h.Address = addressIn(rest, hex(portGUID))
	}
	if m := farRate().FindStringSubmatch(rest); m != nil {
		h.rate = rateOf(m[1], m[2])
	}
	l.sockets[h.PortID], l.halves = len(l.halves), append(l.halves, h)
	return nil
}

// join makes one link of each cable's halves. Old files may give them two rates, of which the lower counts.
func join(halves []half, sockets map[PortID]int) []Link {
	links := []Link{}
	for i, h := range halves {
		link, rate := Link{A: h.End, B: End{PortID: h.far}}, h.rate
		if at, listed := sockets[h.far]; listed && halves[at].far == h.PortID {
			if at < i {
				continue
			}
			link.B = halves[at].End
			rates := slices.DeleteFunc([]ib.Rate{rate, halves[at].rate}, func(r ib.Rate) bool { return r.Lanes == 0 })
			if len(rates) > 0 {
				rate = slices.MinFunc(rates, func(a, b ib.Rate) int { return cmp.Compare(a.DataGbps(), b.DataGbps()) })
			}
		}
		link.Width, link.Speed = rate.Lanes, rate.Speed
		links = append(links, link)
	}
	return links
}

func addressIn(comment string, portGUID ib.GUID) Address {
	address := Address{PortGUID: portGUID}
	if m := ownLID().FindStringSubmatch(comment); m != nil {
		address.LID, address.LMC = ib.LID(decimal(m[1], 16)), uint8(decimal(m[2], 3))
	}
	return address
}

// rateOf is zero for a speed that has no name, which ibnetdiscover prints as ???.
func rateOf(width, speed string) ib.Rate {
	rate, _ := ib.RateOf(int(decimal(width, 8)), ib.Speed(speed))
	return rate
}

// hex is for digits that a pattern has matched, or for none.
func hex(digits string) ib.GUID {
	n, _ := strconv.ParseUint(digits, 16, 64)
	return ib.GUID(n)
}

// decimal is zero, which means unknown, for a number that does not fit.
func decimal(digits string, bits int) uint64 {
	n, err := strconv.ParseUint(digits, 10, bits)
	if err != nil {
		return 0
	}
	return n
}
