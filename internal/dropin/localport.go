package dropin

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/sysfs"
	"github.com/ibdoctor/ibdoctor/umad"
)

// Why sminfo may have no port to send from.
var (
	errNoPort       = errors.New("no such device or port")
	errNoUsablePort = errors.New("there is no usable port")
	errEthernet     = errors.New("the port is not InfiniBand")
	errNoUmad       = errors.New("ib_umad is not loaded")
	errNoUmadDevice = errors.New("the port has no umad device")
)

// A localPort is the local port that sminfo sends from.
type localPort struct {
	device string
	port
	node string // its umad device
	smi  string // that of its other half, if it is planarized
}

func (p localPort) String() string { return host.PortName(p.device, uint8(p.number)) }

func (r *sminfo) localPort(s *session) (localPort, error) {
	all, err := bounded.Within(s.Deadline, s.listDevices)
	if err != nil {
		return localPort{}, err
	}
	from, err := r.choosePort(s, all)
	switch {
	case err != nil:
		return localPort{}, err
	case !from.isInfiniBand():
		return localPort{}, fmt.Errorf("%s: %w", from, errEthernet)
	case r.Form == byGUID && from.gid.GUID != 0 && from.capabilities.CarriesSMPs():
		from = s.dataHalf(all, from)
	}
	return bounded.Within(s.Deadline, func() (localPort, error) { return from.withNodes(s.Root) })
}

func (r *sminfo) choosePort(s *session, all deviceList) (localPort, error) {
	switch {
	case r.Device == nil && len(all.names) == 0:
		s.hintNoDevice(all)
		return localPort{}, errNoPort
	case r.Device == nil:
		return s.bestPort(all.names, r.Port)
	case !slices.Contains(all.names, *r.Device):
		s.hintUnknownDevice(all, *r.Device)
		return localPort{}, errNoPort
	case r.Port == 0:
		return s.bestPort([]string{*r.Device}, 0)
	}
	p, err := bounded.Within(s.Deadline, func() (port, error) { return s.readPort(*r.Device, r.Port) })
	if errors.Is(err, fs.ErrNotExist) {
		s.hint("%s has no port %d; ibstat %[1]s lists its ports", *r.Device, r.Port)
		err = errNoPort
	}
	return localPort{device: *r.Device, port: p}, err
}

// bestPort chooses as libibumad does: the first device that offers an active port, or else the first that offers any.
func (s *session) bestPort(devices []string, wanted int32) (localPort, error) {
	ctx, cancel := s.deadline()
	defer cancel()
	var fallback *localPort
	reason := errNoUsablePort
	for _, reading := range beginEach(devices, s.readDevice) {
		d, err := reading.Await(ctx)
		if err != nil {
			reason = err
			continue
		}
		switch p, found := d.usablePort(wanted); {
		case !found:
		case d.kind == ib.Switch || p.state == ib.Active && p.isInfiniBand():
			return localPort{device: d.name, port: p}, nil
		case fallback == nil:
			fallback = &localPort{device: d.name, port: p}
		}
	}
	if fallback == nil {
		return localPort{}, reason
	}
	return *fallback, nil
}

// usablePort returns the wanted port if it is usable, or the best if wanted is zero.
func (d device) usablePort(wanted int32) (port, bool) {
	if d.kind == ib.Switch {
		return d.port(0)
	}
	if wanted != 0 {
		p, found := d.port(wanted)
		return p, found && p.isInfiniBand() && (p.state == ib.Active || p.physicalState != ib.Disabled)
	}
	for _, fits := range []func(port) bool{
		func(p port) bool { return p.isInfiniBand() && p.state == ib.Active },
		func(p port) bool { return p.isInfiniBand() && p.physicalState == ib.LinkUp },
		func(p port) bool { return p.physicalState != ib.Disabled }, // even on Ethernet
	} {
		if at := slices.IndexFunc(d.ports, fits); at >= 0 {
			return d.ports[at], true
		}
	}
	return port{}, false
}

// dataHalf returns the half of a planarized port that can reach the
// SA, given the other. It returns any other port unchanged.
func (s *session) dataHalf(all deviceList, from localPort) localPort {
	ctx, cancel := s.deadline()
	defer cancel()
	others := slices.DeleteFunc(slices.Clone(all.names), func(name string) bool { return name == from.device })
	for _, reading := range beginEach(others, s.readDevice) {
		d, _ := reading.Await(ctx) // one that cannot be read has no ports
		for _, p := range d.ports {
			if p.gid.GUID == from.gid.GUID && !p.capabilities.CarriesSMPs() {
				return localPort{device: d.name, port: p}
			}
		}
	}
	return from
}

// open reports a node that sysfs lists and /dev lacks as errNoUmadDevice.
func (p localPort) open(options umad.Options) (*umad.Client, error) {
	options.SMI = p.smi
	client, err := umad.Open(p.node, options)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: %w", p, errNoUmadDevice)
	}
	return client, err
}

func (p localPort) withNodes(root string) (localPort, error) {
	sys := sysfs.New(root)
	nodes, err := sys.UmadNodes()
	if errors.Is(err, fs.ErrNotExist) {
		return p, errNoUmad
	}
	at := slices.IndexFunc(nodes, func(n sysfs.DeviceNode) bool { return n.Device == p.device && int32(n.Port) == p.number })
	if at < 0 {
		return p, fmt.Errorf("%s: %w", p, errNoUmadDevice)
	}
	p.node = filepath.Join(root, nodes[at].Path)
	if !p.capabilities.CarriesSMPs() {
		if half, err := sys.SMIHalf(p.gid.GUID); err == nil { // a VF has none, and sends through its own umad device
			p.smi = filepath.Join(root, half.Path)
		}
	}
	return p, nil
}
