package paste

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A deviceReader reads ibstat, ibstatus and ibv_devinfo. All three print a
// heading and then "key: value", and what they say of one device is merged.
type deviceReader struct {
	devices map[string]*draft
	entries int
	err     error

	device    *draft
	port      *hw.Port
	filled    map[string]bool // the keys met under this heading
	portsMet  map[string]bool // likewise, under the device's
	lanes     int
	awaitsGID bool // ibstatus's heading has come, but not the line that always follows it
}

type draft struct {
	hw.Device
	ports     map[uint8]*hw.Port
	gap       fact.Gap // why there are no ports
	portCount uint8    // as ibstat announces it
	orphan    bool
}

func newDeviceReader() *deviceReader { return &deviceReader{devices: map[string]*draft{}} }

var (
	deviceHeading = lazy.Compile(`^(?:(CA|Switch|Router):? ['‘’](.+)['‘’]|hca_id: ?(\S+))$`)
	portHeading   = lazy.Compile(`^(?:Port (\d+):|port: ?(\d+))$`)
	statusHeading = lazy.Compile(`Infiniband device ['‘’](.+)['‘’] port (\d+) status`)
	failedDevice  = lazy.Compile(`stat of IB device '(.+)' failed`)
	// netdevLine is ibdev2netdev's, which with -v starts with the PCI address.
	netdevLine = lazy.Compile(`^(?:(\S+\.[0-7]) )?(\S+) (?:\(.* )?port (\d+) (?:\(.*\) )?==> (\S+) \((\w+)\)$`)
)

func (r *deviceReader) leave() { r.device, r.port = nil, nil }

// begins reports whether a line is a heading, and if so turns to what it names.
func (r *deviceReader) begins(line string) bool {
	if g := deviceHeading().FindStringSubmatch(line); g != nil {
		r.enterDevice(g[2] + g[3])
		if kind := slices.Index([]string{"", "CA", "Switch", "Router"}, g[1]); kind > 0 {
			r.device.Type = fact.Known(ib.NodeType(kind))
		}
	} else if g := portHeading().FindStringSubmatch(line); g != nil {
		if r.device == nil || r.portsMet[g[1]+g[2]] { // its device's heading was cut out
			r.enterOrphan()
		}
		r.portsMet[g[1]+g[2]] = true
		r.enterPort(g[1] + g[2])
	} else if g := statusHeading().FindStringSubmatch(line); g != nil {
		r.enterDevice(g[1])
		r.enterPort(g[2])
		r.awaitsGID = true
	} else if g := failedDevice().FindStringSubmatch(line); g != nil {
		r.enterDevice(g[1])
		r.device.gap = fact.Gap{Reason: fact.Failed, Detail: "ibstat failed on this device, and may have left out the ones after it"}
		r.leave()
	} else if g := netdevLine().FindStringSubmatch(line); g != nil {
		r.enterDevice(g[2])
		if address, err := hw.ParsePCIAddress(g[1]); err == nil {
			r.device.Function = fact.Known(address)
		}
		if r.enterPort(g[3]); r.port != nil {
			r.port.Interface = fact.Known(hw.Interface{Name: g[4], State: strings.ToLower(g[5])})
		}
		r.leave()
	} else {
		return false
	}
	return true
}

func (r *deviceReader) enterDevice(name string) {
	if r.devices[name] == nil {
		r.devices[name] = &draft{Device: hw.Device{Name: name}, ports: map[uint8]*hw.Port{}}
		r.entries++
	}
	r.device, r.port, r.filled = r.devices[name], nil, map[string]bool{}
	r.portsMet = map[string]bool{}
}

func (r *deviceReader) enterOrphan() {
	r.enterDevice(fmt.Sprint("unnamed", len(r.devices)))
	r.device.orphan = true
}

func (r *deviceReader) enterPort(digits string) {
	n, err := number[uint8](digits)
	if err == nil && r.device.ports[n] == nil {
		r.device.ports[n] = &hw.Port{Number: n}
		r.entries++
	}
	if r.port, r.filled, r.lanes = r.device.ports[n], map[string]bool{}, 0; err != nil {
		r.leave()
	}
}

// field takes only the first of each key, since other output may follow with no heading.
func (r *deviceReader) field(line string) {
	key, value, _ := strings.Cut(line, ":")
	key, value = strings.ToLower(strings.ReplaceAll(key, "_", " ")), strings.TrimSpace(value)
	if key == "default gid" {
		if !r.awaitsGID { // its heading was cut out or garbled
			r.enterOrphan()
			r.enterPort("1")
		}
		r.awaitsGID = false
	}
	if r.device == nil || value == "" || r.filled[key] {
		return
	}
	var taken bool
	if r.port != nil {
		taken = r.portField(key, value)
	} else {
		taken = r.deviceField(key, value)
	}
	if taken {
		r.filled[key] = true
	}
}

func (r *deviceReader) deviceField(key, value string) bool {
	d := r.device
	switch key {
	case "ca type", "switch type", "router type":
		d.HCAType = fact.Known(value)
	case "vendor part id":
		d.HCAType = fact.Known(d.HCAType.Or("MT" + value))
	case "firmware version", "fw ver":
		d.Firmware = fact.Known(value)
	case "hardware version", "hw ver":
		d.Revision = fact.Known(strings.ToLower(strings.TrimPrefix(value, "0x")))
	case "number of ports":
		d.portCount, _ = number[uint8](value) // without it, a missing port goes unnoticed
	case "board id":
		d.BoardID = fact.Known(value)
	case "node guid":
		earlier := d.NodeGUID
		if setter(&d.NodeGUID, value)(ib.ParseGUID(value)); earlier.Known() && !fact.Is(d.NodeGUID, earlier.Or(0)) {
			r.err = fmt.Errorf("it shows two different cards called %s, so %w", d.Name, errSeveralHosts)
		}
	case "system image guid", "sys image guid":
		setter(&d.SystemImageGUID, value)(ib.ParseGUID(value))
	default:
		return false
	}
	return true
}

// verbsSpeeds are ibv_devinfo's codes for active_speed.
var verbsSpeeds = map[uint16]ib.Speed{1: "SDR", 2: "DDR", 4: "QDR", 8: "FDR10", 16: "FDR", 32: "EDR", 64: "HDR", 128: "NDR", 256: "XDR"}

func (r *deviceReader) portField(key, value string) bool {
	p := r.port
	switch key {
	case "state":
		setter(&p.State, value)(parseState(value, ib.ParsePortState))
	case "physical state", "phys state":
		setter(&p.PhysicalState, value)(parseState(value, ib.ParsePhysicalState))
	case "rate":
		rate, err := parseRate(value)
		if earlier := p.Rate.Or(ib.Rate{}); earlier.Gbps != rate.Gbps || rate.Lanes > 0 {
			setter(&p.Rate, value)(rate, err)
		}
	case "active width":
		width, _, _ := strings.Cut(value, "X")
		r.lanes, _ = strconv.Atoi(width) // without it, the speed gives no rate
	case "active speed":
		code, _ := number[uint16](codeIn(value))
		if rate, ok := ib.RateOf(r.lanes, verbsSpeeds[code]); ok {
			p.Rate = fact.Known(rate)
		}
	case "base lid", "port lid":
		setter(&p.LID, value)(number[ib.LID](value))
	case "sm lid":
		setter(&p.SMLID, value)(number[ib.LID](value))
	case "lmc", "port lmc":
		setter(&p.LMC, value)(number[uint8](value))
	case "capability mask", "port cap flags":
		setter(&p.Capabilities, value)(number[ib.Capabilities](value))
	case "port guid":
		setter(&p.GUID, value)(ib.ParseGUID(value))
	case "default gid", "gid[ 0]":
		written, _, _ := strings.Cut(value, ",")
		gid, err := ib.ParseGID(written)
		setter(&p.GUID, value)(gid.GUID, err)
	case "link layer":
		if value == "IB" {
			value = string(ib.InfiniBand)
		}
		p.LinkLayer = fact.Known(ib.LinkLayer(value))
	default:
		return false
	}
	return true
}

var stateCode = lazy.Compile(`^(\d+):|\((\d+)\)$`)

// codeIn finds the number in "4: ACTIVE" or in "PORT_ACTIVE (4)".
func codeIn(value string) string {
	if g := stateCode().FindStringSubmatch(value); g != nil {
		return g[1] + g[2]
	}
	return ""
}

func parseState[T ~uint8](value string, byName func(string) (T, error)) (T, error) {
	if code := codeIn(value); code != "" {
		return number[T](code)
	}
	return byName(value)
}

var ibstatRate = lazy.Compile(`^(\d{1,5}(?:\.5)?)(?: \((FDR10)\))?$`)

func parseRate(value string) (ib.Rate, error) {
	if g := ibstatRate().FindStringSubmatch(value); g != nil {
		gbps, err := strconv.ParseFloat(g[1], 64)
		return ib.Rate{Gbps: gbps, Speed: ib.Speed(g[2])}, err
	}
	return ib.ParseRate(value)
}

var (
	noPorts  = fact.Gap{Reason: fact.Failed, Detail: "the text shows none of its ports"}
	cutShort = fact.Gap{Reason: fact.Failed, Detail: "the text is cut short"}
)

// noteMissingPort adds the first port that was announced and is not shown, with no state.
func (d *draft) noteMissingPort() {
	if len(d.ports) == 0 || !fact.Is(d.Type, ib.Adapter) {
		return
	}
	for n := range d.portCount {
		if d.ports[n+1] == nil {
			d.ports[n+1] = &hw.Port{Number: n + 1, State: fact.Missing[ib.PortState](cutShort)}
			return
		}
	}
}

// noteCutPort is for ibstat's unabridged output that ends inside a port, so that more devices may be missing.
// A fault that the port shows still counts.
func (r *deviceReader) noteCutPort() {
	if r.port != nil && r.device.portCount > 0 && r.device.SystemImageGUID.Known() && !r.filled["port guid"] && fact.Is(r.port.State, ib.Active) {
		r.port.State = fact.Missing[ib.PortState](cutShort)
	}
}

func (r *deviceReader) fill(facts *host.Facts) {
	r.noteCutPort()
	for name, d := range r.devices {
		device := host.Device{Device: d.Device, Ports: fact.Missing[[]hw.Port](cmp.Or(d.gap, noPorts))}
		d.noteMissingPort()
		var ports []hw.Port
		for _, n := range slices.Sorted(maps.Keys(d.ports)) {
			port := *d.ports[n]
			if !port.LinkLayer.Known() && (port.LID.Or(0).Assigned() || fact.Is(port.State, ib.Initializing) || port.GUID.Known()) {
				port.LinkLayer = fact.Known(ib.InfiniBand) // tools from before RoCE do not say
			}
			ports = append(ports, port)
		}
		if ports != nil {
			device.Ports = fact.Known(ports)
		}
		// Other tools print "Port 1:" too.
		if !d.orphan || slices.ContainsFunc(ports, func(p hw.Port) bool { return p.State.Known() }) {
			facts.Devices[name] = device
		}
	}
}
