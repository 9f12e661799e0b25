package ib

// A Counter is one of a port's standard counters.
type Counter struct {
	Name      string // in sysfs
	PerfQuery string // in perfquery's output
	Bits      int    // 32 for those that extended counters widen to 64
	// Physical is true if an increase points to this port's own cable.
	Physical bool
	Meaning  string
}

// Saturated reports whether the counter is at its maximum. Counters stop there instead of
// wrapping, so a saturated one hides every later event.
func (c Counter) Saturated(value uint64) bool { return value == 1<<c.Bits-1 }

// The names of the error counters that increase whenever a link goes down.
const (
	LinkDowned   = "link_downed"
	XmitDiscards = "port_xmit_discards"
)

// ErrorCounters returns the counters of errors and of lost packets.
func ErrorCounters() []Counter {
	return []Counter{
		{"symbol_error", "SymbolErrorCounter", 16, true, "bit errors arriving here: the cable, a module or a connector"},
		{"link_error_recovery", "LinkErrorRecoveryCounter", 8, true, "the link had to retrain, and recovered"},
		{LinkDowned, "LinkDownedCounter", 8, false, "the link went down; each reboot of the link partner counts"},
		{"port_rcv_errors", "PortRcvErrors", 16, true, "packets arrived damaged or malformed"},
		{"local_link_integrity_errors", "LocalLinkIntegrityErrors", 4, true, "physical errors exceeded the port's threshold"},
		{"excessive_buffer_overrun_errors", "ExcessiveBufferOverrunErrors", 4, true, "flow control failed"},
		{"port_rcv_remote_physical_errors", "PortRcvRemotePhysicalErrors", 16, false, "packets were marked bad by an earlier hop: not this cable"},
		{XmitDiscards, "PortXmitDiscards", 16, false, "packets were not sent: the port was down, or badly congested"},
		{"port_rcv_constraint_errors", "PortRcvConstraintErrors", 8, false, "received packets were dropped for their P_Key: configuration, not hardware"},
		{"port_xmit_constraint_errors", "PortXmitConstraintErrors", 8, false, "packets were not sent because of their P_Key: configuration, not hardware"},
		{"port_rcv_switch_relay_errors", "PortRcvSwitchRelayErrors", 16, false, "packets could not be routed, usually harmless multicast"},
		{"VL15_dropped", "VL15Dropped", 16, false, "SMPs were dropped; their senders retry"},
	}
}

// The names of the counters of traffic. Data is counted in words of [DataWord] bytes.
const (
	XmitData    = "port_xmit_data"
	RcvData     = "port_rcv_data"
	XmitPackets = "port_xmit_packets"
	RcvPackets  = "port_rcv_packets"
	XmitWait    = "port_xmit_wait"

	DataWord = 4
)

// TrafficCounters returns the counters of traffic and of congestion.
func TrafficCounters() []Counter {
	return []Counter{
		{XmitData, "PortXmitData", 32, false, "data sent"},
		{RcvData, "PortRcvData", 32, false, "data received"},
		{XmitPackets, "PortXmitPkts", 32, false, "packets sent"},
		{RcvPackets, "PortRcvPkts", 32, false, "packets received"},
		{XmitWait, "PortXmitWait", 32, false, "ticks spent waiting to send: congestion, not an error"},
	}
}
