package dropin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

const (
	classPath = "/sys/class/infiniband"

	lastFabricNodeType = 3 // a router

	isCMSupported ib.Capabilities = 1 << 16

	// assumedLinkLayer is the default on kernels from before RoCE, which have no such file.
	assumedLinkLayer = "IB"
)

// errNoEndpoint marks a device that is in the class but carries no RDMA.
var errNoEndpoint = errors.New("its port has no GID and takes no connections")

// A device is what libibumad reads of an RDMA device, except the P_Key tables: nothing
// prints them, and each entry costs a firmware command.
type device struct {
	name                        string
	kind                        ib.NodeType
	hcaType, firmware, revision string
	nodeGUID, systemGUID        ib.GUID
	ports                       []port // by number
}

type port struct {
	number          int32
	state           ib.PortState
	physicalState   ib.PhysicalState
	rate, linkLayer string
	lid, smLID      ib.LID
	lmc, smSL       uint8
	capabilities    ib.Capabilities
	gid             ib.GID
}

func (d device) port(number int32) (port, bool) {
	if at := slices.IndexFunc(d.ports, func(p port) bool { return p.number == number }); at >= 0 {
		return d.ports[at], true
	}
	return port{}, false
}

func (d device) highestPort() int32 {
	if len(d.ports) == 0 {
		return 0
	}
	return d.ports[len(d.ports)-1].number
}

func (p port) isInfiniBand() bool {
	return p.linkLayer == string(ib.InfiniBand) || p.linkLayer == assumedLinkLayer
}

func (s *session) class() sysfs.Path { return sysfs.New(s.Root).Root().At(classPath) }

// attribute reads a file without its newline, and keeps other spaces as the originals do.
func attribute(dir sysfs.Path, name string) (string, error) {
	text, err := dir.At(name).Raw()
	return strings.TrimSuffix(text, "\n"), err
}

func attributeOr(dir sysfs.Path, name, fallback string) string {
	if text, err := attribute(dir, name); err == nil {
		return text
	}
	return fallback
}

// A deviceList names the RDMA devices in the kernel's order, by which the originals choose a port.
type deviceList struct {
	names  []string // HCAs, switches and routers, which libibumad sees
	others []string // iWARP and the like, which it does not
}

func (s *session) listDevices() (deviceList, error) {
	var l deviceList
	names, err := s.class().Entries()
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	for _, name := range names {
		if kind := strtoul(attributeOr(s.class().At(name), "node_type", "")); kind >= 1 && kind <= lastFabricNodeType {
			l.names = append(l.names, name)
		} else {
			l.others = append(l.others, name)
		}
	}
	return l, err
}

// required reads attributes that must all be there, and keeps the first error.
type required struct {
	dir sysfs.Path
	err error
}

func (r *required) text(name string) (text string) {
	if r.err == nil {
		text, r.err = attribute(r.dir, name)
	}
	return text
}

func (r *required) number(name string) uint64 { return strtoul(r.text(name)) }

// code saturates, so that a garbled number does not wrap round to a valid one.
func (r *required) code(name string) uint8 { return uint8(min(r.number(name), math.MaxUint8)) }

func parsed[T any](r *required, name string, parse func(string) (T, error)) T {
	text := r.text(name)
	value, err := parse(text)
	if r.err == nil && err != nil {
		r.err = fmt.Errorf("%s reads %.64q", r.dir.At(name), text)
	}
	return value
}

// readDevice reads a device of the class. As in libibumad, one bad port fails it.
func (s *session) readDevice(name string) (device, error) {
	r := required{dir: s.class().At(name)}
	found := device{
		name:       name,
		kind:       ib.NodeType(r.code("node_type")),
		hcaType:    attributeOr(r.dir, "hca_type", ""),
		firmware:   attributeOr(r.dir, "fw_ver", ""),
		revision:   attributeOr(r.dir, "hw_rev", ""),
		nodeGUID:   parsed(&r, "node_guid", ib.ParseGUID),
		systemGUID: parsed(&r, "sys_image_guid", ib.ParseGUID),
	}
	entries, err := r.dir.At("ports").Entries()
	if err := cmp.Or(r.err, err); err != nil {
		return device{}, err
	}
	for _, entry := range entries {
		p, err := s.readPort(name, atoi(entry))
		if err == nil {
			p.rate, err = attribute(r.dir.At("ports", entry), "rate")
		}
		if err != nil {
			return device{}, err
		}
		found.ports = append(found.ports, p)
	}
	slices.SortFunc(found.ports, func(a, b port) int { return cmp.Compare(a.number, b.number) })
	return found, nil
}

// readPort reads all but the rate, which some drivers fail to report, and which sminfo does not need.
func (s *session) readPort(device string, number int32) (port, error) {
	r := required{dir: s.class().At(device, "ports", strconv.Itoa(int(number)))}
	p := port{number: number, capabilities: ib.Capabilities(r.number("cap_mask"))}
	if r.err != nil {
		return port{}, r.err
	}
	p.gid = parsed(&r, "gids/0", ib.ParseGID)
	if errors.Is(r.err, fs.ErrNotExist) && p.capabilities&isCMSupported == 0 {
		return port{}, errNoEndpoint
	}
	p.state, p.physicalState = ib.PortState(r.code("state")), ib.PhysicalState(r.code("phys_state"))
	p.lid, p.lmc = ib.LID(r.number("lid")), r.code("lid_mask_count")
	p.smLID, p.smSL = ib.LID(r.number("sm_lid")), r.code("sm_sl")
	p.linkLayer = attributeOr(r.dir, "link_layer", assumedLinkLayer)
	return p, r.err
}
