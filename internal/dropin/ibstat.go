package dropin

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

// ibstat is a request to print devices.
type ibstat struct {
	NamesOnly, Short, GUIDsOnly bool

	Device *string // nil for all
	Port   int32   // negative for all
}

func (r *ibstat) parse(s *session, args []string) error {
	operands, err := s.parseFlags([]option{
		{letter: 'l', name: "list_of_cas", help: "print only the names of the devices", set: store(&r.NamesOnly, true)},
		{letter: 's', name: "short", help: "leave out the ports", set: store(&r.Short, true)},
		{letter: 'p', name: "port_list", help: "print only the GUIDs of the ports", set: store(&r.GUIDsOnly, true)},
		{letter: 'z', name: "config", value: "FILE", help: "accepted; no setting applies to ibstat", set: ignore},
	}, new(uint16), args)
	r.NamesOnly = r.NamesOnly && !r.GUIDsOnly
	r.Port = -1
	if len(operands) > 0 {
		r.Device = &operands[0]
	}
	if len(operands) > 1 {
		r.Port = int32(strtol(operands[1]))
	}
	return err
}

func (r *ibstat) maxDuration(deadline time.Duration) time.Duration {
	if r.NamesOnly {
		return 0
	}
	return 2 * deadline // to list, and to read
}

func (r *ibstat) serve(s *session) error {
	all, err := bounded.Within(s.Deadline, s.listDevices)
	if err != nil {
		s.ibpanic("can't list IB device names: %v", err)
		s.hintUnreadable(err)
		return errDone
	}
	names := r.choose(s, all)
	if r.NamesOnly {
		for _, name := range names {
			s.printf("%s\n", name)
		}
		return nil
	}
	ctx, cancel := s.deadline()
	defer cancel()
	for i, reading := range beginEach(names, s.readDevice) {
		if d, err := reading.Await(ctx); err == nil {
			r.print(s, d)
		} else if !errors.Is(err, errNoEndpoint) || r.Device != nil {
			s.ibpanic("stat of IB device '%s' failed: %v", names[i], err)
			s.hintUnreadable(err)
		}
	}
	return nil
}

func (r *ibstat) choose(s *session, all deviceList) []string {
	switch {
	case r.Device == nil && len(all.names) == 0:
		s.hintNoDevice(all)
	case r.Device == nil:
		return slices.Sorted(slices.Values(all.names))
	case slices.Contains(all.names, *r.Device):
		return []string{*r.Device}
	default:
		s.ibpanic("'%s' IB device can't be found: No such device", *r.Device)
		s.hintUnknownDevice(all, *r.Device)
	}
	return nil
}

func (r *ibstat) print(s *session, d device) {
	switch {
	case r.GUIDsOnly:
		for _, p := range d.ports {
			if p.gid.GUID != 0 {
				s.printf("%s\n", p.gid.GUID)
			}
		}
	case r.Short:
		printIdentity(s, d)
	case r.Port >= 0:
		r.printOnePort(s, d)
	default:
		printIdentity(s, d)
		for _, p := range d.ports {
			printPort(s, p, "\t")
		}
	}
}

func (r *ibstat) printOnePort(s *session, d device) {
	p, found := d.port(r.Port)
	if !found {
		s.ibwarn("ca_stat", "%s: '%s' has no port number %d - max (%d)", d.kind, d.name, r.Port, d.highestPort())
		s.ibpanic("stat of IB device '%s' failed: No such port", d.name)
		return
	}
	s.printf("%s: '%s'\n", d.kind, d.name)
	printPort(s, p, "")
}

func printIdentity(s *session, d device) {
	// The precisions are the sizes of libibumad's buffers.
	s.printf("%s '%s'\n", d.kind, d.name)
	s.printf("\t%s type: %.39s\n", d.kind, d.hcaType)
	s.printf("\tNumber of ports: %d\n", d.highestPort())
	s.printf("\tFirmware version: %.19s\n", d.firmware)
	s.printf("\tHardware version: %.19s\n", d.revision)
	s.printf("\tNode GUID: %s\n", d.nodeGUID)
	s.printf("\tSystem image GUID: %s\n", d.systemGUID)
}

func printPort(s *session, p port, indent string) {
	s.printf("%sPort %d:\n", indent, p.number)
	field := func(label string, value any) { s.printf("%s%s: %v\n", indent+indent, label, value) }
	field("State", stateName(p.state))
	field("Physical state", p.physicalState)
	field("Rate", shortRate(p.rate))
	field("Base lid", uint16(p.lid))
	field("LMC", p.lmc)
	field("SM lid", uint16(p.smLID))
	field("Capability mask", p.capabilities)
	field("Port GUID", p.gid.GUID)
	field("Link layer", p.linkLayer)
}

func stateName(state ib.PortState) string {
	if state < ib.Down || state > ib.Active {
		return "???"
	}
	return state.String()
}

// shortRate keeps the whole Gb/s of a text such as "40 Gb/sec (4X FDR10)".
func shortRate(rate string) string {
	switch gbps := strtoul(rate); {
	case strings.Contains(strings.ToUpper(rate), "FDR10)"):
		return fmt.Sprintf("%d (FDR10)", gbps)
	case gbps == 2:
		return "2.5"
	default:
		return strconv.FormatUint(gbps, 10)
	}
}
