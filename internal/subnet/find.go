package subnet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// ErrNoSuchNode means that a name matches nothing on a map.
var ErrNoSuchNode = errors.New("no node has that name or address")

// ErrNoCable means that a name matches an HCA that a map has without its cable.
var ErrNoCable = errors.New("it is not known where that HCA is cabled")

// A noSuchPort is an [ErrNoSuchNode] for a node that may have the port on another subnet.
type noSuchPort struct{ node string }

func (e noSuchPort) Error() string { return e.node + " has no such port with a link" }

func (noSuchPort) Unwrap() error { return ErrNoSuchNode }

// FindPorts returns the ports that NODE[:PORT] names. A node is a host, HOST/DEVICE, a switch's name, lid:NUMBER,
// a GUID, a GID or an IPoIB hardware address. Without a port, a host or an HCA stands for all of its cabled ports.
func (g *Graph) FindPorts(name string) ([]PortID, error) { return g.findPorts(name, false) }

// FindEndPorts is [Graph.FindPorts] for the ports that have a LID, so a switch stands for its port 0.
func (g *Graph) FindEndPorts(name string) ([]PortID, error) { return g.findPorts(name, true) }

// portInWords ends a name that was copied from a report, as in "leaf3 port 7 (cage 4, port 1)".
var portInWords = lazy.Compile(` port (\d+)(?: \(.*\))?$`)

func (g *Graph) findPorts(name string, wantsEndPorts bool) ([]PortID, error) {
	found := g.findNodes(name)
	if found == nil {
		name = portInWords().ReplaceAllString(name, ":$1")
	}
	node, number := name, uint64(0)
	if at := strings.LastIndexByte(name, ':'); found == nil && at >= 0 {
		node, found = name[:at], g.findNodes(name[:at])
		var err error
		if number, err = strconv.ParseUint(name[at+1:], 10, 8); found != nil && (err != nil || number == 0) {
			return nil, fmt.Errorf("%.16q is not the number of a port; write NODE:PORT, or HOST/DEVICE", name[at+1:])
		}
	}
	if found == nil {
		return nil, ErrNoSuchNode
	}
	first := g.Node(found[0].GUID)
	isAmbiguous := func(p PortID) bool {
		return g.IsSwitch(p.GUID) || g.CountSameName(g.Node(p.GUID)) > 1 || g.Node(p.GUID).hostsAndDevices() == nil
	}
	switch {
	case len(found) > 1 && slices.ContainsFunc(found, isAmbiguous):
		const maxShown = 4
		guids := words.Names(found, maxShown, func(p PortID) string { return p.GUID.String() })
		return nil, fmt.Errorf("%d nodes have that name; give one of their GUIDs: %s", len(found), guids)
	case first.Kind == Switch && wantsEndPorts:
		return []PortID{{GUID: first.GUID}}, nil
	case first.Kind == Switch && (number == 0 || first.NumPorts > 0 && number > uint64(first.NumPorts)):
		return nil, fmt.Errorf("%s is a switch with %d ports; add one of them, as in %s:1", first.Label(), first.NumPorts, node)
	case first.Kind == Switch:
		return []PortID{{first.GUID, uint8(number)}}, nil
	}
	var ports []PortID
	for _, p := range found {
		if len(g.Cables(p.GUID)) == 0 {
			return nil, ErrNoCable
		}
		for _, c := range g.Cables(p.GUID) {
			if (p.Port == 0 || c.Near.Port == p.Port) && (number == 0 || uint64(c.Near.Port) == number) {
				ports = append(ports, c.Near.PortID)
			}
		}
	}
	if ports == nil {
		return nil, noSuchPort{first.Label()}
	}
	return ports, nil
}

// findNodes gives the port too, if the name is the address of one.
func (g *Graph) findNodes(name string) (found []PortID) {
	if strings.HasPrefix(strings.ToLower(name), lidPrefix) {
		if p, has := g.PortWithLID(LIDIn(name)); has {
			return []PortID{p.PortID}
		}
		return nil
	}
	if guid, isAddress := guidIn(name); isAddress {
		const universalBit = 1 << 57 // which IPoIB sets in a link-local IPv6 address
		for _, guid := range []ib.GUID{guid, guid ^ universalBit} {
			if p, has := g.PortWithGUID(guid); has {
				return []PortID{p}
			}
			if g.Has(guid) {
				return []PortID{{GUID: guid}}
			}
			if !strings.HasPrefix(strings.ToLower(name), "fe80:") {
				break
			}
		}
		return nil
	}
	for _, matches := range []func(*Node, string) bool{hasFullName, g.hasShortName, g.hasInterfaceName} {
		for i := range g.Nodes {
			if n := &g.Nodes[i]; matches(n, name) {
				found = append(found, PortID{GUID: n.GUID})
			}
		}
		if found != nil {
			break
		}
	}
	return found
}

const lidPrefix = "lid:"

// LIDIn returns the LID of a name such as lid:74, and zero for any other.
func LIDIn(name string) ib.LID {
	digits, isLID := strings.CutPrefix(strings.ToLower(name), lidPrefix)
	base := 10 // a leading zero does not make it octal
	if hex, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = hex, 16
	}
	if lid, err := strconv.ParseUint(digits, base, 16); isLID && err == nil {
		return ib.LID(lid)
	}
	return 0
}

// PortWithGUID returns the port that has a port GUID. A switch's is its port 0.
func (m *Map) PortWithGUID(guid ib.GUID) (PortID, bool) {
	for _, p := range m.addressedPorts() {
		if p.PortGUID == guid {
			return p.PortID, true
		}
	}
	return PortID{}, false
}

func guidIn(address string) (ib.GUID, bool) {
	const ipoibBytes, guidBytes = 20, 8
	if bytes := strings.Split(address, ":"); len(bytes) == ipoibBytes { // a QP number and a GID
		address = strings.Join(bytes[ipoibBytes-guidBytes:], "")
	}
	if gid, err := ib.ParseGID(address); err == nil {
		return gid.GUID, true
	}
	guid, err := ib.ParseGUID(address)
	hasPort := strings.HasPrefix(strings.ToLower(address), "0x") && strings.Contains(address, ":")
	return guid, err == nil && !hasPort
}

func hasFullName(n *Node, name string) bool {
	return n.givenName() != "" && (strings.EqualFold(n.givenName(), name) || strings.EqualFold(strings.TrimSpace(n.Description), name))
}

func (g *Graph) hasShortName(n *Node, name string) bool {
	if n.Kind == Switch { // a managed switch describes itself as MF0;NAME:MODEL/U1
		_, managed, _ := strings.Cut(n.Description, ";")
		managed, _, _ = strings.Cut(managed, ":")
		return name != "" && (strings.EqualFold(managed, name) || strings.EqualFold(n.ShortLabel(), name))
	}
	host, device, hasDevice := strings.Cut(name, "/")
	return slices.ContainsFunc(n.hostsAndDevices(), func(own [2]string) bool {
		return hostlist.ShortName(own[0]) == hostlist.ShortName(host) && (!hasDevice || own[1] == device || n.Device == device)
	})
}

// hostsAndDevices are those of an HCA's name in a node name map and of its description, where these are HOST or HOST DEVICE.
// Unlike [Node.Host], they may be another node's too.
func (n *Node) hostsAndDevices() (names [][2]string) {
	for _, name := range []string{n.Alias, n.Description} {
		if words := strings.Fields(name); n.Kind != Switch && (len(words) == 1 || len(words) == 2) {
			names = append(names, [2]string{words[0], strings.Join(words[1:], "")})
		}
	}
	return names
}

var ipoibSuffix = lazy.Compile(`-ib\d*$`)

func withoutSuffix(host string) string {
	return ipoibSuffix().ReplaceAllString(hostlist.ShortName(host), "")
}

// hasInterfaceName takes the name that sites give a host's IPoIB address, as in gpu07-ib0.
func (g *Graph) hasInterfaceName(n *Node, name string) bool {
	return n.Kind != Switch && g.hasShortName(n, withoutSuffix(name)) && !strings.Contains(name, "/")
}

// RouteTo returns the ports by which a shortest directed route leaves each node, from a local port to a
// cable. The last is the port of that cable which is on a switch or is the local one. It is nil if there is no route.
func (g *Graph) RouteTo(from, port PortID) []PortID {
	if c, cabled := g.CableAt(port); cabled && port != from && !g.IsSwitch(port.GUID) {
		port = c.Far.PortID
	}
	if port == from {
		return []PortID{from}
	}
	entered := map[ib.GUID]PortID{from.GUID: {}} // by which port of the node before
	for queue := []ib.GUID{from.GUID}; len(queue) > 0; queue = queue[1:] {
		for _, c := range g.Cables(queue[0]) {
			_, seen := entered[c.Far.GUID]
			if !seen && g.IsSwitch(c.Far.GUID) && (g.IsSwitch(queue[0]) || c.Near.PortID == from) {
				entered[c.Far.GUID], queue = c.Near.PortID, append(queue, c.Far.GUID)
			}
		}
	}
	if _, reached := entered[port.GUID]; !reached || !g.IsSwitch(port.GUID) {
		return nil
	}
	route := []PortID{port}
	for route[0].GUID != from.GUID {
		route = slices.Insert(route, 0, entered[route[0].GUID])
	}
	return route
}
