package paste

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// field takes only the first of each key, since other output may follow with no heading.
func (r *deviceReader) field(line string) {
	key, value, _ := strings.Cut(line, ":")
	key, value = strings.ToLower(strings.ReplaceAll(key, "_", " ")), strings.TrimSpace(value)
	if key == "default gid" {
		if !r.awaitsGID { // its heading was cut out or garbled
			r.enterUnnamed()
			r.enterPort("1")
		}
		r.awaitsGID = false
	}
	if r.device == nil || value == "" || r.filled[key] {
		return
	}
	read := r.deviceField
	if r.port != nil {
		read = r.portField
	}
	if read(key, value) {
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
		d.portCount, _ = hw.ParseNumber[uint8](value) // without it, a missing port goes unnoticed
	case "board id":
		d.BoardID = fact.Known(value)
	case "node guid":
		earlier := d.NodeGUID
		setter(&d.NodeGUID, value)(ib.ParseGUID(value))
		if earlier.Known() && !fact.Is(d.NodeGUID, earlier.Or(0)) {
			r.err = fmt.Errorf("it shows two different HCAs named %s, so %w", d.Name, errSeveralHosts)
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
		code, _ := hw.ParseNumber[uint16](codeIn(value))
		if rate, ok := ib.RateOf(r.lanes, verbsSpeeds[code]); ok {
			p.Rate = fact.Known(rate)
		}
	case "base lid", "port lid":
		setter(&p.LID, value)(hw.ParseNumber[ib.LID](value))
	case "sm lid":
		setter(&p.SMLID, value)(hw.ParseNumber[ib.LID](value))
	case "lmc", "port lmc":
		setter(&p.LMC, value)(hw.ParseNumber[uint8](value))
	case "capability mask", "port cap flags":
		setter(&p.Capabilities, value)(hw.ParseNumber[ib.Capabilities](value))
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
		return hw.ParseNumber[T](code)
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
