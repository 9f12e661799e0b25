package finding

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
)

// A drain reason is the output of check --format line for a critical host. It names every alarm that drains, as in
//
//	port-lost on mlx5_0:1, mlx5_1:1: a port is down; also too-few-ports on this host; also link-degraded; PCI mlx5_0 at 0000:3b:00.0, mlx5_1 at 0000:5e:00.0
//
// The scheduler keeps it, so it says what to check again even if the host's own history is lost.
const (
	// AlsoMark starts each further part of a reason.
	AlsoMark = "; also "
	// PCIMark starts the addresses of the adapters. If one is gone after a reboot, the next takes its name.
	PCIMark = "; PCI "
	// ThisHost stands for the subject of a further alarm that has none.
	ThisHost = "this host"
)

// A Drain is one alarm of a drain reason.
type Drain struct {
	ID      ID
	Subject string        // empty for the host, and for subjects that the reason had no room for
	PCI     hw.PCIAddress // of the subject's adapter, if the reason gives it
}

// ParseDrainReason finds the alarms in a drain reason, whatever a scheduler has put before or after it.
// It skips all text that names no registered kind, such as an admin's own reason.
func ParseDrainReason(reason string) (drains []Drain) {
	alarms, addresses, _ := strings.Cut(reason, PCIMark)
	parts := strings.Split(alarms, AlsoMark)
	for field := range strings.SplitSeq(parts[0], ": ") {
		drains = parseDrains(field)
		if drains != nil {
			break
		}
	}
	if drains == nil {
		return nil
	}
	for _, part := range parts[1:] {
		if strings.Contains(part, " on ") { // an id alone is an alarm that does not drain
			drains = append(drains, parseDrains(part)...)
		}
	}
	addressOf := parseAddresses(addresses)
	for i, drain := range drains {
		adapter, _, _ := strings.Cut(drain.Subject, ":")
		drains[i].PCI = addressOf[adapter]
	}
	return drains
}

func parseAddresses(text string) map[string]hw.PCIAddress {
	addressOf := map[string]hw.PCIAddress{}
	for pair := range strings.SplitSeq(text, ", ") {
		adapter, rest, _ := strings.Cut(pair, " at ")
		written, _, _ := strings.Cut(rest, " ")
		if address, err := hw.ParsePCIAddress(written); err == nil {
			addressOf[adapter] = address
		}
	}
	return addressOf
}

func parseDrains(part string) (drains []Drain) {
	id, subjects, _ := strings.Cut(strings.TrimSpace(part), " on ")
	if _, registered := Lookup(ID(id)); !registered {
		return nil
	}
	for subject := range strings.SplitSeq(subjects, ", ") {
		name, rest, _ := strings.Cut(subject, " ")
		switch {
		case strings.HasPrefix(subject, ThisHost), strings.HasSuffix(name, "..."):
			name = ""
		case strings.HasPrefix(rest, "and "): // as in "a:1 and 7 more"
			drains = append(drains, Drain{ID: ID(id)})
		}
		drains = append(drains, Drain{ID: ID(id), Subject: name})
	}
	return drains
}
