package fleet

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// restated lists, for each comparison, the hosts' own findings of the same fault.
var restated = map[finding.ID][]finding.ID{
	cardMissing.ID: {"card-missing", "no-adapter"},
	oddPSID.ID:     {"psid-unexpected", "psid-changed"},
	oddFirmware.ID: {"firmware-unexpected", "firmware-downgraded", "firmware-mixed"},
	oddPCIe.ID:     {"pcie-degraded", "pcie-bottleneck"},
	oddRate.ID:     {"link-degraded", "link-far-below-card", "link-limited", "link-slower-than-peers", "rate-fell", "rate-too-low"},
	oddPorts.ID: {
		"link-down", "link-unstable", "virtual-port-down", "port-unused", "port-lost", "too-few-ports", "port-protocol",
		"bond-down", "bond-member-down", "no-subnet-manager", "rail-down", "cabled-port-down",
	},
	oddManager.ID: {"sm-dead", "sm-hung", "sm-unreachable", "sm-not-master", "sm-master-changed", "link-silent", "switch-isolated"},
}

// accountsFor reports whether the host has raised the same fault as an alarm, or it is ignored there.
func (m *Member) accountsFor(odd finding.Finding) bool {
	same := func(own fault) bool {
		if !slices.Contains(restated[odd.ID], own.words.ID) {
			return false
		}
		// A lost card is in no report, so its names cannot be matched.
		if odd.ID == cardMissing.ID || own.evidence.Subjects == nil {
			return true
		}
		return slices.ContainsFunc(own.evidence.Subjects, func(name string) bool { return m.hardware.overlap(name, odd.Subject.Name) })
	}
	raised := func(own fault) bool { return own.words.Alarms() && same(own) }
	return slices.ContainsFunc(m.result.faults, raised) || slices.ContainsFunc(m.result.ignored, same)
}

// overlap reports whether two subjects are one, or one is a part of the other. One function may be named for its card.
func (h *hardware) overlap(a, b string) bool {
	deviceA, portA := cutPort(a)
	deviceB, portB := cutPort(b)
	if portA != 0 || portB != 0 {
		return deviceA == deviceB && (portA == portB || portA == 0 || portB == 0)
	}
	slot := h.cardNamed(a).PCI.Slot()
	return a == b || slot != "" && slot == h.cardNamed(b).PCI.Slot()
}
