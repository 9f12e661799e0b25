package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
)

// The counters of an HCA's PCIe path, which have limits like those of a port.
const (
	CorrectablePCIe = "pcie_correctable"
	FatalPCIe       = "pcie_fatal"
)

// A Limit is exceeded by more than Count events within any period of length Per. A fabric's history stores it.
type Limit struct {
	Count uint64        `json:"count"`
	Per   time.Duration `json:"per"`
}

// Covers reports whether all growth that exceeds the other limit exceeds this one too.
func (l Limit) Covers(other Limit) bool { return l.Count <= other.Count && l.Per >= other.Per }

// Limits holds a limit for each counter that has one, by its name.
type Limits map[string]Limit

var noErrors = Limit{0, time.Hour}

// A peer that crashes causes up to seven timeouts on each connection, and lossy RoCE drops some packets by design.
func defaultWarn() Limits {
	timeouts, failures, losses := Limit{10_000, time.Hour}, Limit{2000, time.Hour}, Limit{1_000_000, time.Hour}
	return Limits{
		"symbol_error": {10, time.Hour}, "port_rcv_errors": {10, time.Hour}, "link_error_recovery": noErrors, "link_downed": noErrors,
		"port_xmit_discards": {6000, time.Minute}, "port_rcv_constraint_errors": noErrors, "port_xmit_constraint_errors": noErrors,
		CorrectablePCIe: {60, time.Hour}, ib.CarrierChanges: noErrors, ib.MemberCarrierChanges: noErrors,

		"local_ack_timeout_err": timeouts, "to_retransmits": timeouts, "max_retry_exceeded": failures, "retry_exceeded_err": failures,
		"packet_seq_err": losses, "implied_nak_seq_err": losses, "out_of_sequence": losses, "roce_adp_retrans": losses,
		"seq_err_naks_rcvd": losses, "oos_drop_count": losses, "rcvd_seq_err": losses, "out_of_seq_request": losses,
	}
}

// 120 symbol errors an hour are a BER of 1e-12 at QDR, and links with FEC should have none.
func defaultCritical() Limits {
	return Limits{
		"symbol_error": {120, time.Hour}, "port_rcv_errors": {600, time.Minute}, "link_error_recovery": {5, time.Minute},
		"link_downed": {2, 24 * time.Hour}, "local_link_integrity_errors": noErrors, "excessive_buffer_overrun_errors": noErrors,
		FatalPCIe: noErrors, ib.CarrierChanges: {20, 24 * time.Hour}, // changing an interface's rings or MTU counts too
	}
}

func (l Limit) String() string {
	per := strings.Replace(l.Per.String(), "h0m0s", "h", 1)
	per = strings.Replace(per, "m0s", "m", 1)
	return fmt.Sprintf("%d/%s", l.Count, per)
}

// set reads COUNTER:N/PERIOD, COUNTER:0 or COUNTER:off.
func (l Limits) set(word string) error {
	name, limit, _ := strings.Cut(word, ":")
	counters := []string{CorrectablePCIe, FatalPCIe, ib.CarrierChanges, ib.MemberCarrierChanges}
	for _, c := range slices.Concat(ib.ErrorCounters(), ib.TransportCounters()) {
		counters = append(counters, c.Name)
	}
	if !slices.Contains(counters, name) {
		return unknown("counter", name, counters)
	}
	number, period, _ := strings.Cut(limit, "/")
	if period != "" && !strings.ContainsAny(period, "0123456789") {
		period = "1" + period
	}
	count, countErr := strconv.ParseUint(number, 10, 64)
	per, perErr := parseDuration(period)
	switch {
	case limit == "off":
		delete(l, name)
	case limit == "0":
		l[name] = noErrors
	case countErr != nil || perErr != nil || per == 0:
		return fmt.Errorf("%q is not a limit; write %[2]s:10/h, %[2]s:0 or %[2]s:off", word, name)
	default:
		l[name] = Limit{count, per}
	}
	return nil
}
