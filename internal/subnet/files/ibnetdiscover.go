package files

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// The lines of a topology file, as rdma-core's ibnetdiscover.c prints them and ibsim's
// sim_net.c reads them. Every space is optional, since a paste may have lost the tabs.
var (
	settingLine     = lazy.Compile(`^(vendid|devid|sysimgguid|switchguid|caguid|rtguid) ?= ?0x([[:xdigit:]]{1,16})(?:\(([[:xdigit:]]{1,16})\))?`)
	nodeLine        = lazy.Compile(`^(Switch|Ca|Hca|Rt) ?(\d+) ?"([^"]+)" ?(?:# ?(?:"(.*)")?(.*))?$`)
	portLine        = lazy.Compile(`^\[(\d+)\] ?(?:\[ext \d+\] ?)?(?:\(([[:xdigit:]]{1,16})\) ?)?"([^"]+)" ?(?:\[(\d+)\]|$|#)`)
	nodeDescription = lazy.Compile(`"\s*#\s*"(.*)"`)
	portStart       = lazy.Compile(`^\[\d+\] ?(?:\[ext \d+\] ?)?(?:\([[:xdigit:]]*\) ?)?"`)
	idWithGUID      = lazy.Compile(`^[SHR]-([[:xdigit:]]{16})$`)
	ownLID          = lazy.Compile(`^[^"]*\blid (\d+) lmc (\d)`)
	farRate         = lazy.Compile(`\blid \d+ (\d+)x([A-Z0-9]+)[^"]*$`)
)

var kindsByKeyword = map[string]subnet.Kind{"Switch": subnet.Switch, "Ca": subnet.Adapter, "Hca": subnet.Adapter, "Rt": subnet.Router}

// PartialMark starts the comment by which ibdoctor marks a topology file that lacks a part of the subnet.
const PartialMark = "# Incomplete:"

const saveAgain = "save ibnetdiscover's output again, by redirecting it to a file instead of copying it from a screen"

// A topologyParser holds what has been read of ibnetdiscover's output.
type topologyParser struct {
	subnet.Map
	cables   cableList
	ids      map[string]ib.GUID
	guids    map[ib.GUID]bool
	nextGUID map[subnet.Kind]ib.GUID // for a node that is given none
	nextNode subnet.Node             // from the settings that precede a node's line
	inNode   bool                    // port lines belong to the last node
}

func init() { addFormat(format{Detect: isIBNetDiscover, Parse: parseIBNetDiscover}) }

func isIBNetDiscover(text []byte) bool {
	return anyLine(text, func(line string) bool { return nodeLine().MatchString(line) || portStart().MatchString(line) })
}

func parseIBNetDiscover(text []byte) (*subnet.Map, error) {
	p := &topologyParser{
		cables: newCableList(), ids: map[string]ib.GUID{}, guids: map[ib.GUID]bool{},
		nextGUID: map[subnet.Kind]ib.GUID{subnet.Adapter: 0x100000, subnet.Switch: 0x200000, subnet.Router: 0x300000}, // as in ibsim
	}
	if err := eachLine(text, p.line); err != nil {
		return nil, err
	}
	for i, end := range p.cables.ends {
		guid, described := p.ids[end.farID]
		if !described {
			return nil, fmt.Errorf("it has a cable to %q but does not describe that node, so it is cut off; %s", end.farID, saveAgain)
		}
		p.cables.ends[i].far.GUID = guid
	}
	p.Links = p.cables.links()
	return &p.Map, nil
}

func (p *topologyParser) line(raw string) error {
	if err := checkSize(len(p.Nodes), len(p.cables.ends)/2); err != nil {
		return err
	}
	line := input.Clean(raw)
	p.Partial = p.Partial || strings.HasPrefix(line, PartialMark)
	if strings.HasPrefix(line, "[") {
		if m := portLine().FindStringSubmatch(line); m != nil {
			return p.port(m[1], m[2], m[3], cmp.Or(m[4], "1"), line[len(m[0]):])
		} else if portStart().MatchString(line) {
			return errors.New("the port line is incomplete; " + saveAgain)
		}
	} else if m := settingLine().FindStringSubmatch(line); m != nil {
		p.setting(m[1], hex(m[2]), hex(m[3]))
	} else if m := nodeLine().FindStringSubmatch(line); m != nil {
		if exact := nodeDescription().FindStringSubmatch(raw); exact != nil { // Clean has collapsed its spaces
			m[4] = exact[1]
		}
		return p.node(kindsByKeyword[m[1]], m[2], m[3], m[4], m[5])
	}
	return nil
}

func (p *topologyParser) setting(name string, value, portGUID ib.GUID) {
	p.inNode = false
	switch name {
	case "vendid":
		p.nextNode.VendorID = uint32(value)
	case "devid":
		p.nextNode.DeviceID = uint16(value)
	case "sysimgguid":
		p.nextNode.SystemGUID = value
	default:
		p.nextNode.GUID, p.nextNode.PortGUID = value, portGUID
	}
}

func (p *topologyParser) node(kind subnet.Kind, ports, id, description, rest string) error {
	n := p.nextNode
	count, err := strconv.ParseUint(ports, 10, 8)
	switch {
	case err != nil:
		return fmt.Errorf("a node cannot have %.20s ports", ports)
	case description == "" && strings.HasPrefix(rest, `"`):
		return errors.New("the node line is incomplete; " + saveAgain)
	}
	n.Kind, n.NumPorts, n.Description = kind, uint8(count), description
	if m := idWithGUID().FindStringSubmatch(id); m != nil {
		n.GUID = hex(m[1])
	} else {
		n.GUID, n.Description = cmp.Or(n.GUID, p.nextGUID[kind]), cmp.Or(description, id)
	}
	p.nextGUID[kind] = n.GUID + 1
	if kind == subnet.Switch {
		n.Address = addressIn(rest, n.PortGUID)
		n.EnhancedPort0 = strings.Contains(rest, "enhanced port 0")
	} else {
		p.nextGUID[kind] += ib.GUID(n.NumPorts)
	}
	if _, known := p.ids[id]; known || p.guids[n.GUID] {
		return fmt.Errorf("the node %q is described twice; give one run of ibnetdiscover", id)
	}
	p.Nodes = append(p.Nodes, n)
	p.ids[id], p.guids[n.GUID] = n.GUID, true
	p.nextNode, p.inNode = subnet.Node{}, true
	return nil
}

func (p *topologyParser) port(number, portGUID, farID, farNumber, rest string) error {
	if !p.inNode {
		return errors.New("a port is listed without its node; " + saveAgain)
	}
	n := p.Nodes[len(p.Nodes)-1]
	own, ownErr := strconv.ParseUint(number, 10, 8)
	far, farErr := strconv.ParseUint(farNumber, 10, 8)
	end := listedEnd{farID: farID, far: subnet.PortID{Port: uint8(far)}}
	end.PortID = subnet.PortID{GUID: n.GUID, Port: uint8(own)}
	if n.Kind != subnet.Switch {
		end.Address = addressIn(rest, hex(portGUID))
	}
	if m := farRate().FindStringSubmatch(rest); m != nil {
		end.rate = rateOf(m[1], m[2])
	}
	if ownErr != nil || farErr != nil || end.Port > n.NumPorts || !p.cables.add(end) {
		return fmt.Errorf("the port number is repeated or out of range for %q; %s", n.Label(), saveAgain)
	}
	return nil
}

func addressIn(comment string, portGUID ib.GUID) subnet.Address {
	address := subnet.Address{PortGUID: portGUID}
	if m := ownLID().FindStringSubmatch(comment); m != nil {
		address.LID, address.LMC = ib.LID(decimal(m[1], 16)), uint8(decimal(m[2], 3))
	}
	return address
}
