package umad

// These are features of real ports that ibsim lacks.

const (
	classPerformance = 0x04

	attributeClassPortInfo    = 0x0001
	attributeExtendedCounters = 0x001d

	offsetMKey            = 24
	offsetPerformanceData = 64
)

// lacksMKey reports whether a subnet at protection level 2 would drop an SMP, and counts the trap that it would send.
func (m *Meter) lacksMKey(d mad) bool {
	if m.MKey == 0 || qpOf(d.class()) != 0 || d.isResponse() || be.Uint64(d[offsetMKey:]) == m.MKey {
		return false
	}
	m.counts.traps++
	return true
}

// addExtendedErrors makes a PMA's reply advertise or hold 64-bit error counters. They count up from first.
func (m mad) addExtendedErrors(first uint64) {
	if first == 0 || m.class() != classPerformance || m.status() != 0 {
		return
	}
	data := m[offsetPerformanceData:]
	switch m.attribute() {
	case attributeClassPortInfo:
		const additionalCounters = 1 << 1 << 5 // in CapabilityMask2, above RespTimeValue
		be.PutUint32(data[4:], be.Uint32(data[4:])|additionalCounters)
	case attributeExtendedCounters:
		const afterTraffic = 72
		for offset := afterTraffic; offset+8 <= len(data); offset += 8 {
			be.PutUint64(data[offset:], first+uint64(offset-afterTraffic)/8)
		}
	}
}
