package selftest

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
)

// This file holds every command line that selftest runs. Add none that can send a Set:
// sminfo does with a second operand, and perfquery with -r or -R.

// A Query is one run of a tool, and the values that ibdoctor has read of the same subject.
type Query struct {
	Subject
	Tool   Tool
	Args   []string
	values []value
}

// A value has the tool's name for it, and is written as the tool writes it.
type value struct {
	name, ours string
	kind       kind
}

type kind int

const (
	plain   kind = iota
	counter      // it may rise while the tool runs
	private      // it identifies the site
	ifShown      // old tools lack the field
)

// notRead stands for a value that ibdoctor could not read. It differs from whatever the tool shows.
const notRead = "not read"

func known[T any](name string, f fact.Of[T]) value {
	return knownAs(name, f, func(v T) string { return fmt.Sprint(v) })
}

func knownAs[T any](name string, f fact.Of[T], format func(T) string) value {
	if v, read := f.Get(); read {
		return value{name: name, ours: format(v)}
	}
	return value{name: name, ours: notRead}
}

func guid(name string, f fact.Of[ib.GUID]) value {
	return value{name, known(name, f).ours, private}
}

// nonZero is for the fields of a sweep, in which zero means unknown.
func nonZero[T comparable](v T) fact.Of[T] {
	var zero T
	if v == zero {
		return fact.Of[T]{}
	}
	return fact.Known(v)
}

// Queries lists what to ask the tools about a reading.
func (r Reading) Queries() (queries []Query) {
	for _, a := range host.WithoutVFs(r.Facts.Adapters()) {
		if a.Function.Address != "" {
			queries = append(queries, functionQuery(a))
		}
		if a.HasDevice() {
			queries = append(queries, deviceQuery(a))
		}
		for _, port := range a.Ports {
			queries = append(queries, portQuery(a, port))
			if cable, swept := r.Cables[port.Name]; swept {
				queries = append(queries, madQueries(a, port, cable)...)
			}
		}
	}
	return queries
}

func functionQuery(a host.Adapter) Query {
	f, pcie := a.Function, a.Function.PCIe()
	id := func(n uint16) string { return fmt.Sprintf("%04x", n) }
	return Query{Subject{Device: a.Name(), Part: "PCI function"}, lspci, []string{"-n", "-vv", "-s", string(f.Address)}, []value{
		knownAs("Vendor", f.Vendor, id), knownAs("Device", f.DeviceID, id), known("LnkSta", pcie.Link), known("LnkCap", pcie.MaxLink),
		knownAs("MaxPayload", pcie.Config, func(c hw.Config) string { return fmt.Sprint(c.MaxPayload) }),
		knownAs("MaxReadReq", pcie.Config, func(c hw.Config) string { return fmt.Sprint(c.MaxReadRequest) }),
	}}
}

func deviceQuery(a host.Adapter) Query {
	d := a.Device
	return Query{Subject{Device: a.Name()}, ibstat, []string{"-s", "--", d.Name}, []value{
		known("CA type", d.HCAType), known("Firmware version", d.Firmware), guid("Node GUID", d.NodeGUID), guid("System image GUID", d.SystemImageGUID),
	}}
}

func portQuery(a host.Adapter, port host.Port) Query {
	values := []value{known("State", port.State), known("Physical state", port.PhysicalState), known("Link layer", port.LinkLayer)}
	if port.HasLink() {
		values = append(values, knownAs("Rate", port.Rate, func(r ib.Rate) string { return fmt.Sprint(port.KernelRate.Or(r).Gbps) }))
	}
	if port.InfiniBand() {
		values = append(values, known("Base lid", port.LID), known("LMC", port.LMC), known("SM lid", port.SMLID), guid("Port GUID", port.GUID))
	}
	return Query{Subject{Device: a.Name(), Port: port.Number}, ibstat, []string{"--", a.Name(), fmt.Sprint(port.Number)}, values}
}

// madQueries go no further than the link partner and the SM, apart from the routes that the user has asked for.
func madQueries(a host.Adapter, port host.Port, c Cable) (queries []Query) {
	add := func(part string, tool Tool, operands string, values ...value) {
		args := append([]string{"-C", a.Name(), "-P", fmt.Sprint(port.Number)}, strings.Fields(operands)...)
		queries = append(queries, Query{Subject{a.Name(), port.Number, part}, tool, args, values})
	}
	cable := subnet.Cable{Link: new(subnet.Link), Near: new(subnet.End), Far: new(subnet.End)}
	partner, partnerLID := new(subnet.Node), ib.LID(0)
	if c.Graph != nil {
		if found, cabled := c.CableAt(c.Sweep.From); cabled {
			cable, partner, partnerLID = found, c.Node(found.Far.GUID), c.AddressOf(found.Far).LID
		}
	}

	exit := port.Subnet.Access.Or(subnet.Access{}).Number
	add("", smpquery, fmt.Sprintf("-D portinfo 0 %d", exit), portInfo(cable.Link, cable.Near)...)
	add("link partner", smpquery, fmt.Sprintf("-D nodeinfo 0,%d", exit),
		guid("Guid", nonZero(partner.GUID)), known("NumPorts", nonZero(partner.NumPorts)), known("LocalPort", nonZero(cable.Far.Port)),
		knownAs("DevId", nonZero(partner.GUID), func(ib.GUID) string { return fmt.Sprintf("0x%04x", partner.DeviceID) }))
	if cable.Far.Port != 0 {
		add("link partner's port", smpquery, fmt.Sprintf("-D portinfo 0,%d %d", exit, cable.Far.Port), portInfo(cable.Link, cable.Far)...)
	}
	if !port.Active() {
		return queries
	}

	own := fmt.Sprintf("%d %d", port.LID.Or(0), port.Number)
	if inSysfs, read := port.Counters.Get(); read {
		add("counters in sysfs", perfquery, own, errorCounters(func(name string) fact.Of[uint64] { return inSysfs[name] })...)
	}
	add("counters", perfquery, own, errorCounters(countOf(cable.Near.Errors))...)
	if partnerLID.Assigned() {
		add("link partner's counters", perfquery, fmt.Sprintf("%d %d", partnerLID, cable.Far.Port), errorCounters(countOf(cable.Far.Errors))...)
	}
	if probe, sent := port.Subnet.Probe.Get(); sent {
		add("SM", sminfo, "", smInfo(probe)...)
	}
	for _, r := range c.Routes {
		add(r.Name, ibtracert, fmt.Sprintf("%d %d", r.FromLID, r.To.LID), value{name: exitPorts, ours: exitsOf(r.Route)})
	}
	return queries
}

// laneRates are the names that smpquery gives to the speeds, and the fields that hold them.
var laneRates = map[ib.Speed]struct{ field, gbps string }{
	"SDR": {"LinkSpeedActive", "2.5"}, "DDR": {"LinkSpeedActive", "5.0"}, "QDR": {"LinkSpeedActive", "10.0"}, "FDR10": {"LinkSpeedActive", "10.0"},
	"FDR": {"LinkSpeedExtActive", "14.0625"}, "EDR": {"LinkSpeedExtActive", "25.78125"}, "HDR": {"LinkSpeedExtActive", "53.125"},
	"NDR": {"LinkSpeedExtActive", "106.25"}, "XDR": {"LinkSpeedExtActive2", "212.5"},
}

func portInfo(l *subnet.Link, end *subnet.End) []value {
	values := []value{
		knownAs("LinkState", nonZero(end.State), func(s subnet.State) string { return strings.Replace(s.String(), "Initializing", "Initialize", 1) }),
		knownAs("LinkWidthActive", nonZero(l.Width), func(lanes int) string { return fmt.Sprintf("%dX", lanes) }),
	}
	rate, isKnown := laneRates[l.Speed]
	if !isKnown {
		return append(values, value{name: "LinkSpeedActive", ours: notRead})
	}
	values = append(values, value{name: rate.field, ours: rate.gbps + " Gbps"})
	// A field for faster speeds overrides the others, so it must be empty.
	if rate.field == "LinkSpeedActive" {
		values = append(values, value{name: "LinkSpeedExtActive", ours: "No Extended Speed", kind: ifShown})
	}
	if rate.field != "LinkSpeedExtActive2" {
		values = append(values, value{name: "LinkSpeedExtActive2", ours: "No Extended Speed 2", kind: ifShown})
	}
	return values
}

func countOf(errors subnet.Errors) func(string) fact.Of[uint64] {
	return func(name string) fact.Of[uint64] {
		if errors == nil {
			return fact.Of[uint64]{}
		}
		return fact.Known(errors[name])
	}
}

// errorCounters limits each count to the width that perfquery reads, since ibdoctor reads a saturated one again in 64 bits.
func errorCounters(count func(name string) fact.Of[uint64]) (values []value) {
	for _, c := range ib.ErrorCounters() {
		v := knownAs(c.PerfQuery, count(c.Name), func(n uint64) string { return fmt.Sprint(min(n, 1<<c.Bits-1)) })
		values = append(values, value{v.name, v.ours, counter})
	}
	return values
}

func smInfo(probe subnet.SMProbe) []value {
	field := func(name string, format func(subnet.SMInfo) string, k kind) value {
		return value{name, knownAs(name, probe.Info, format).ours, k}
	}
	return []value{
		{name: "lid", ours: fmt.Sprint(probe.LID)},
		field("guid", func(sm subnet.SMInfo) string { return fmt.Sprintf("%#x", uint64(sm.GUID)) }, private),
		field("activity", func(sm subnet.SMInfo) string { return fmt.Sprint(sm.Activity) }, counter),
		field("priority", func(sm subnet.SMInfo) string { return fmt.Sprint(sm.Priority) }, plain),
		field("state", func(sm subnet.SMInfo) string { return fmt.Sprint(uint8(sm.State)) }, plain),
	}
}

// exitsOf lists the port by which a packet leaves each node. ibtracert prints a route only if it arrives.
func exitsOf(r routing.Route) string {
	if r.Outcome != routing.Arrives {
		return string(r.Outcome)
	}
	var exits []string
	if r.From.Port != 0 {
		exits = append(exits, fmt.Sprint(r.From.Port))
	}
	for _, hop := range r.Hops {
		if hop.Out != 0 {
			exits = append(exits, fmt.Sprint(hop.Out))
		}
	}
	return strings.Join(exits, ",")
}
