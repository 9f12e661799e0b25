package paste

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet/link"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// raisedFlags is the key under which a block lists a module's alarms that are set.
const raisedFlags = "raised flags"

var errValue = errors.New("the tool prints no such value")

// mlxlinkStates maps the states of the firmware's PHY manager, in lower case, to those of a port.
var mlxlinkStates = map[string]ib.PhysicalState{
	"active": ib.LinkUp, "polling": ib.Polling, "down": ib.Polling, "sleep": ib.Sleep,
	"disable": ib.Disabled, "close port": ib.Disabled, "port pll down": ib.Disabled, "rx disable": ib.Training,
	"physical linkup": ib.Training, "signal detect": ib.Training, "receiver detect": ib.Training, "sync peer": ib.Training,
	"negotiation": ib.Training, "training": ib.Training, "subfsm active": ib.Training,
}

func parseMlxlinkState(value string) (ib.PhysicalState, error) {
	for name, state := range mlxlinkStates {
		if strings.HasPrefix(strings.ToLower(value), name) {
			return state, nil
		}
	}
	return 0, errValue
}

func isFirmwareMessage(message string) bool { return link.Status{Message: message}.Gist() != "" }

func addMlxlinkReports(reports *host.Reports, b *block) {
	args, _ := arguments(b.command, "mlxlink", "mstlink", "mlxcables")
	target := b.about(host.Target{
		Device: cmp.Or(b.fields["cable name"], option(args, "d", "device"), b.target.Device),
		Port:   portNumber(option(args, "p", "port")),
	})
	report := host.LinkReport{Target: target, Physical: physicalOf(b)}
	report.PCIe, report.PCIeEnabled = pcieOf(b)

	// Errors are judged by their rate, if it is shown.
	ber := report.Physical.BER
	names := map[string]string{"link down counter": ib.LinkDowned, "link error recovery counter": "link_error_recovery"}
	if ber.Symbol == nil {
		names["symbol errors"] = "symbol_error"
	}
	if ber.Effective == nil && ber.SymbolErrors == nil {
		names["effective physical errors"] = link.EffectiveErrors
	}
	if reading := readingOf(b, names); len(reading) > 0 {
		reports.Counters = append(reports.Counters, host.CounterReport{Target: target, Reading: reading})
	}
	promises := func(section, short, long string) bool {
		return b.has(section) || b.has(operationalSection) && (slices.Contains(args, short) || slices.Contains(args, long))
	}
	switch {
	case b.has(operationalSection) && !b.has("state"):
		b.cutShort("the link's state")
	case b.has(operationalSection) && report.Physical.State == 0 && !report.Physical.Down():
		b.notUnderstood("state")
	case b.has(operationalSection) && !slices.ContainsFunc([]string{"status opcode", "recommendation", "raw physical ber", moduleSection}, b.has):
		b.cutShort("the troubleshooting info")
	case promises(moduleSection, "-m", "--show_module") && !b.has("rx power current [dbm]"):
		b.cutShort("the module's Rx power")
	case promises(countersSection, "-c", "--show_counters") && !b.has("raw physical ber"):
		b.cutShort("the raw BER")
	case len(b.keys) > 0 && slices.Contains(judgedSections, b.keys[len(b.keys)-1]):
		b.cutShort("the values under " + b.keys[len(b.keys)-1])
	}
	report.Unread = b.unread
	reports.Links = append(reports.Links, report)
}

func physicalOf(b *block) link.Physical {
	p := link.Physical{
		State:   valueOf(b, "state", parseMlxlinkState).Or(0),
		Rate:    valueOf(b, "speed", parseSpeed).Or(ib.Rate{}),
		Enabled: speedsIn(b.fields["enabled link speed"]), BER: berOf(b), Module: moduleOf(b),
	}
	p.Cable, p.FEC = speedsIn(b.fields["supported cable speed"]), fecOf(b.fields["fec"])
	p.Loopback = strings.HasSuffix(b.fields["loopback mode"], "Loopback") && !strings.HasPrefix(b.fields["loopback mode"], "No")
	if physical := b.fields["physical state"]; p.State == 0 && physical != "" && !strings.HasPrefix(physical, "ETH_AN") {
		p.State, _ = ib.ParsePhysicalState(firstWord(physical)) // most are steps of training, which only State explains
	}
	p.Status.Opcode = valueOf(b, "status opcode", func(value string) (uint16, error) { return hw.ParseNumber[uint16](firstWord(value)) }).Pointer()
	if p.Status.Message = b.fields["recommendation"]; p.Status.Message == "N/A" {
		p.Status.Message = ""
	}
	if known := append([]ib.Rate{p.Rate}, p.Enabled...); slices.ContainsFunc(known, func(r ib.Rate) bool { return r.Speed != "" }) {
		p.Layer = ib.InfiniBand
	} else if slices.ContainsFunc(known, func(r ib.Rate) bool { return r.Gbps > 0 }) {
		p.Layer = ib.Ethernet
	}
	width := valueOf(b, "width", func(value string) (uint8, error) {
		return hw.ParseNumber[uint8](strings.TrimRight(firstWord(value), "xX"))
	})
	if rate, known := ib.RateOf(int(width.Or(0)), p.Rate.Speed); known {
		p.Rate = rate
	} else if p.Rate.Gbps == 0 {
		p.Rate.Lanes = int(width.Or(0))
	}
	return p
}

var ethernetSpeed = lazy.Compile(`^(?:BaseTx?)?(\d{1,5}(?:\.\d)?)([GM])(?:bE|_\dX)?$`)

// parseSpeed reads IB-EDR, 100GbE or 200G_4X. An InfiniBand speed is taken to have four lanes.
func parseSpeed(value string) (ib.Rate, error) {
	name := firstWord(strings.TrimSpace(value))
	if rate, known := ib.RateOf(4, ib.Speed(strings.TrimPrefix(name, "IB-"))); known {
		return rate, nil
	}
	g := ethernetSpeed().FindStringSubmatch(name)
	if g == nil {
		return ib.Rate{}, errValue
	}
	gbps, err := strconv.ParseFloat(g[1], 64)
	if g[2] == "M" {
		gbps /= 1000
	}
	return ib.Rate{Gbps: gbps}, err
}

// speedsIn reads a list such as "0x000000e0 (NDR,HDR,EDR)".
func speedsIn(list string) (rates []ib.Rate) {
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune("(), ", r) }) {
		if rate, err := parseSpeed(name); err == nil {
			rates = append(rates, rate)
		}
	}
	return group.Unique(rates)
}

func fecOf(mode string) link.FEC {
	switch {
	case strings.Contains(mode, "PLR"):
		return link.Retransmission
	case strings.HasPrefix(mode, "No FEC"):
		return link.NoFEC
	case strings.Contains(mode, "FEC"):
		return link.FECOnly
	}
	return ""
}

// berValue reads 2E-10. 15E-255 means no errors, and 0E-0 no reading.
func berValue(b *block, key string) *float64 {
	if firstWord(b.fields[key]) == "0E-0" {
		return nil
	}
	return valueOf(b, key, func(value string) (float64, error) {
		const noErrors = 1e-200
		ber, err := strconv.ParseFloat(firstWord(value), 64)
		switch {
		case err != nil || !(ber >= 0 && ber < 1):
			return 0, errValue
		case ber < noErrors:
			return 0, nil
		}
		return ber, nil
	}).Pointer()
}

func berOf(b *block) link.BER {
	ber := link.BER{
		Raw: berValue(b, "raw physical ber"), Effective: berValue(b, "effective physical ber"), Symbol: berValue(b, "symbol ber"),
		EffectiveErrors: valueOf(b, "effective physical errors", parseCount).Pointer(), SymbolErrors: valueOf(b, "symbol errors", parseCount).Pointer(),
	}
	for lane := range strings.SplitSeq(b.fields["raw physical errors per lane"], ",") {
		if count, err := parseCount(strings.TrimSpace(lane)); err == nil && len(ber.LaneErrors) < maxLanes {
			ber.LaneErrors = append(ber.LaneErrors, count)
		}
	}
	return ber
}

// maxLanes is twice what the widest module has.
const maxLanes = 16

// parseMeasure refuses what JSON cannot hold. ethtool prints -inf for no light.
func parseMeasure(text string) (float64, error) {
	const noLight = -40
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch {
	case math.IsInf(value, -1):
		return noLight, nil
	case err != nil || math.IsNaN(value) || math.IsInf(value, 1):
		return 0, errValue
	}
	return value, nil
}

// parseGauge reads "1.8,2.0 [-10.4..6]". The limits are optional.
func parseGauge(value string) (g link.Gauge, err error) {
	values, limits, hasLimits := strings.Cut(value, "[")
	for _, lane := range strings.SplitN(values, ",", maxLanes) {
		measure, laneErr := parseMeasure(strings.TrimSuffix(firstWord(strings.TrimSpace(lane)), "C"))
		g.Values, err = append(g.Values, measure), errors.Join(err, laneErr)
	}
	if limits, _, closed := strings.Cut(limits, "]"); hasLimits {
		low, high, _ := strings.Cut(limits, "..")
		var lowErr, highErr error
		g.Low, lowErr = parseMeasure(low)
		g.High, highErr = parseMeasure(high)
		if !closed || lowErr != nil || highErr != nil {
			return g, errValue
		}
	}
	return g, err
}

func moduleOf(b *block) link.Module {
	gauge := func(key string) link.Gauge { return valueOf(b, key, parseGauge).Or(link.Gauge{}) }
	text := func(keys ...string) string {
		for _, key := range keys {
			if value := b.fields[key]; value != "" && value != "N/A" {
				return value
			}
		}
		return ""
	}
	m := link.Module{
		Vendor: text("vendor name", "vendor"), PartNumber: text("vendor part number", "part number"),
		Serial:  text("vendor serial number", "serial number"),
		Kind:    moduleKindOf(text("cable type", "technology")),
		Failed:  strings.HasPrefix(b.fields["module state"], "Fault") || b.fields["module fw fault"] == "1",
		Celsius: gauge("temperature [c]"), Millivolts: gauge("voltage [mv]"),
		RxDBm: gauge("rx power current [dbm]"), TxDBm: gauge("tx power current [dbm]"),
	}
	for _, flag := range []string{"rx los", "tx fault"} {
		if strings.Contains(b.fields[flag+" [per lane]"], "1") {
			b.appendTo(raisedFlags, flag)
		}
	}
	m.Flags = flagsOf(b)
	return m
}

func moduleKindOf(text string) link.ModuleKind {
	switch text = strings.ToLower(text); {
	case strings.Contains(text, "passive"), strings.Contains(text, "unequalized"):
		return link.Copper
	case strings.HasPrefix(text, "active cable"):
		return link.ActiveCable
	case strings.HasPrefix(text, "optical module"):
		return link.Transceiver
	}
	return ""
}

func flagsOf(b *block) []string {
	return group.Unique(strings.FieldsFunc(b.fields[raisedFlags], func(r rune) bool { return r == ',' }))
}

var pcieValues = lazy.Compile(`^(\d\d?(?:\.\d)?)[GX][^(]*\((\d\d?(?:\.\d)?)[GX]`)

// pcieOf reads "8G-Gen 3 (16G-Gen 4)" and "8X (16X)".
func pcieOf(b *block) (active, enabled hw.PCIeLink) {
	pair := func(key string) [2]float64 {
		return valueOf(b, key, func(value string) (pair [2]float64, err error) {
			g := pcieValues().FindStringSubmatch(value)
			if g == nil {
				return pair, errValue
			}
			pair[0], _ = strconv.ParseFloat(g[1], 64)
			pair[1], _ = strconv.ParseFloat(g[2], 64)
			return pair, nil
		}).Or([2]float64{})
	}
	speed, width := pair("link speed active (enabled)"), pair("link width active (enabled)")
	return hw.PCIeLink{GTs: speed[0], Width: uint8(width[0])}, hw.PCIeLink{GTs: speed[1], Width: uint8(width[1])}
}
