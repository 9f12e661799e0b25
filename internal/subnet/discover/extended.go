package discover

import (
	"context"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/umad"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// ReadExtendedErrors queries a port's PMA for its 64-bit error counters, in two MADs. They are
// keyed by their names in sysfs, and [fact.Absent] if the PMA has none.
func ReadExtendedErrors(ctx context.Context, client *umad.Client, at umad.Address, port uint8) fact.Of[map[string]uint64] {
	var info mad.PerformanceInfo
	err := get(ctx, client, at, &info, 0)
	if err == nil && !info.HasExtendedErrors() {
		err = mad.Unsupported
	}
	counters := mad.PortCountersExtended{Port: port}
	if err == nil {
		err = get(ctx, client, at, &counters, 0)
	}
	e := counters.Errors
	return outcome(map[string]uint64{
		"symbol_error":                    e.SymbolErrors,
		"link_error_recovery":             e.LinkErrorRecoveries,
		ib.LinkDowned:                     e.LinkDowned,
		"port_rcv_errors":                 e.RcvErrors,
		"local_link_integrity_errors":     e.LocalLinkIntegrityErrors,
		"excessive_buffer_overrun_errors": e.ExcessiveBufferOverruns,
		"port_rcv_remote_physical_errors": e.RcvRemotePhysicalErrors,
		ib.XmitDiscards:                   e.XmitDiscards,
		"port_rcv_constraint_errors":      e.RcvConstraintErrors,
		"port_xmit_constraint_errors":     e.XmitConstraintErrors,
		"port_rcv_switch_relay_errors":    e.RcvSwitchRelayErrors,
		"VL15_dropped":                    e.VL15Dropped,
	}, err)
}
