package umad

import (
	"time"

	"iblab/internal/ibsim"
)

// switchQueue is how many SMPs a slow switch holds, including the one that it is serving.
const switchQueue = 4

// slowSwitches makes each switch serve SMPs one at a time, which the simulator cannot.
type slowSwitches struct {
	destinations map[destination]uint64 // the GUID of each switch, and zero for any other node
	busyUntil    map[uint64]time.Time
}

// A destination is the address of an SMP.
type destination struct {
	lid  uint16
	path string
}

// ForgetRoutes must be called when the topology may have changed.
func (m *Meter) ForgetRoutes() { m.switches.destinations = map[destination]uint64{} }

// switchAt returns zero if the packet is not an SMP, or reaches no switch.
func (s *slowSwitches) switchAt(client *ibsim.Client, p *ibsim.Packet) uint64 {
	m := mad(p.MAD[:])
	if qpOf(m.class()) != 0 || m.isResponse() {
		return 0
	}
	to := destination{p.DLID, string(m[offsetInitialPath:][:1+min(m[offsetHopCount], maxHops)])}
	guid, known := s.destinations[to]
	if !known {
		guid, known = client.SwitchAt(*p)
	}
	if known {
		s.destinations[to] = guid
	}
	return guid
}

// enqueue returns how long a packet takes to be served, or false if its switch drops it.
func (m *Meter) enqueue(client *ibsim.Client, p *ibsim.Packet) (delay time.Duration, accepted bool) {
	if m.SwitchTime <= 0 {
		return 0, true
	}
	guid := m.switches.switchAt(client, p)
	if guid == 0 {
		return 0, true
	}
	delay = max(time.Until(m.switches.busyUntil[guid]), 0) + m.SwitchTime
	if delay > switchQueue*m.SwitchTime {
		m.counts.overruns++
		return 0, false
	}
	m.switches.busyUntil[guid] = time.Now().Add(delay)
	return delay, true
}
