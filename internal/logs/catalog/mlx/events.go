package mlx

import (
	"cmp"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Words that several drivers' messages share.
const (
	EthernetCQETitle  = "the card could not send or receive an Ethernet packet"
	EthernetCQEWhy    = "The queue stops at such an error. The driver restarts it, and the packets in it are lost."
	CQErrorTitle      = "a completion queue broke"
	CQErrorWhy        = "Every queue pair that reports to it stops, so the program that owns it fails or hangs."
	CQOverrun         = "the queue overran: completions came faster than they were taken out"
	CQAccessViolation = "the card could not write to the queue's memory"
	SettingTitle      = "a setting of an interface was refused"
	SettingWhy        = "The interface keeps what it had."
	DestroyTitle      = "the driver could not give a queue or a table entry back to the card"
	DestroyWhy        = "It stays taken until the driver is reloaded. Nearly always the card had stopped answering before."
)

// FlapCount is how many losses of a link in close succession are no longer chance.
const FlapCount = 3

// events are what the drivers word alike while a card runs.
var events = []catalog.Entry{
	{
		Outcome: catalog.PCIeError, Learn: catalog.MarkResetting,
		Pattern: `_pci_err_detected|_pci_slot_reset|mlx[45]_pci_resume|PCI channel offline, stop waiting`,
		Source:  InMlx4 + "main.c",
		Example: "mlx4_pci_err_detected was called",
		Decode:  catalog.Means("the driver was told to stop the card, as after a PCIe error"),
	},
	{
		Outcome: catalog.HCAReset,
		Pattern: `Reset failed \(`,
		Source:  InMthca + "mthca_catas.c",
		Example: "ib_mthca 0000:04:00.0: Reset failed (-11)",
		Decode:  catalog.Means("the card did not come back"),
	},
	{
		Role: catalog.Context, Learn: func(_ catalog.Match, e *catalog.Evidence) { e.LinkUp = true },
		Pattern: `(?i)^Link up$`,
		Source:  InMlx5 + "en_main.c",
		Example: "mlx5_core 0000:3b:00.0 ens1f0: Link up",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.LinkLost, WarnAfter: FlapCount, Learn: func(_ catalog.Match, e *catalog.Evidence) { e.LinkUp = false },
		Pattern: `(?i)^Link down$`,
		Source:  InMlx5 + "en_main.c",
		Example: "mlx5_core 0000:3b:00.0 ens1f0: Link up\nmlx5_core 0000:3b:00.0 ens1f0: Link down",
		Classify: func(m catalog.Match) *catalog.Outcome {
			if m.LinkUp {
				return catalog.LinkLost
			}
			return nil // as every port says when it is opened
		},
	},
	{
		Role: catalog.Standalone, Outcome: catalog.LinkLost, WarnAfter: FlapCount,
		Pattern: `^Port: (\d) Link DOWN`,
		Source:  catalog.InCore + "cache.c",
		Example: "mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link DOWN",
	},
	{
		Outcome: catalog.TransmitStalled, PrefixOptional: true,
		Pattern: `NETDEV WATCHDOG: (?P<subject>[\w.-]+) \(mlx[45]_\w+\): transmit`,
		Source:  "net/sched/sch_generic.c",
		Example: "NETDEV WATCHDOG: ens1f0 (mlx5_core): transmit queue 3 timed out",
		Classify: func(m catalog.Match) *catalog.Outcome {
			if strings.HasPrefix(m.Groups[1], "ib") {
				return catalog.IPoIBStalled
			}
			return catalog.TransmitStalled
		},
	},
	{
		Outcome: catalog.CompletionError,
		Pattern: `CQ (overrun|access violation) on CQN`,
		Source:  InMlx4 + "eq.c",
		Example: "CQ overrun on CQN 000082",
		Title:   CQErrorTitle, Why: CQErrorWhy,
		Decode: func(m catalog.Match) string {
			return map[string]string{"overrun": CQOverrun, "access violation": CQAccessViolation}[m.Groups[1]]
		},
		Causes: func(m catalog.Match) []finding.Cause {
			if m.Groups[1] == "overrun" {
				return []finding.Cause{catalog.ShortQueue}
			}
			return []finding.Cause{catalog.StaleMemory, catalog.BlockedDMA}
		},
	},
	{
		Outcome: catalog.OperationFailed,
		Pattern: `EQ overrun`,
		Source:  InMlx4 + "eq.c",
		Example: "EQ overrun on EQN 4",
		Title:   "the card's events came faster than the host took them",
		Why:     "Events were lost, so whatever waits for one hangs.",
		Causes:  catalog.Because(catalog.DelayedInterrupts, catalog.FirmwareBug),
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage,
		Pattern: `event (?:\d+ )?for bogus (?:CQ|QP|SRQ)`,
		Source:  InMlx4 + "qp.c",
		Example: "Async event for bogus QP 00000048",
		Why:     "The card reported on a queue that its program had just destroyed. No action is needed.",
	},
	{
		Outcome: catalog.FirmwareError,
		Pattern: `Unhandled event (?:FATAL WARNING \()?([0-9a-f]{2})[()]`,
		Source:  InMlx4 + "eq.c",
		Example: "Unhandled event 0e(00) on EQ 0 at index 12. owner=0, nent=0x1000, slave=0, ownership=HW",
		Classify: func(m catalog.Match) *catalog.Outcome {
			if _, ok := faultEvents[m.Hex(1)]; ok {
				return catalog.FirmwareError
			}
			return catalog.UnrecognisedWarning
		},
		Decode: func(m catalog.Match) string {
			return cmp.Or(faultEvents[m.Hex(1)], "the firmware may be newer than the driver")
		},
	},
	{
		Outcome: catalog.ResourcesExhausted,
		Pattern: `MGM at index \w+ is full|No AMGM entries left`,
		Source:  InMlx4 + "mcg.c",
		Example: "MGM at index 1a2 is full",
		Title:   "a multicast group has all the queue pairs that the card allows",
		Causes:  catalog.Because(catalog.OutOfResources, catalog.SmallTables),
	},
	{
		Outcome: catalog.OperationFailed,
		Pattern: `modify QP \w+ to RESET failed|ailed to (?:destroy|free|release) |Failed freeing cq|failed detaching QPN`,
		Source:  InMlx4IB + "qp.c",
		Example: "<mlx4_ib> destroy_qp_common: modify QP 000048 to RESET failed.",
		Title:   DestroyTitle, Why: DestroyWhy,
		Causes: catalog.Because(catalog.EarlierCommand, catalog.DriverBug),
	},
	{
		Outcome: catalog.OperationFailed,
		Pattern: `Device\[\d+\] \(\w+\) failed to load`,
		Source:  InMlx4 + "intf.c",
		Example: "Device[0] (ib) failed to load",
		Title:   "the card started, but one of its interfaces did not",
		Why:     "Its InfiniBand device or its Ethernet interface is missing.",
		Causes:  catalog.Because(catalog.EarlierCommand, catalog.DriverBug, catalog.OldFirmware),
	},
}

// faultEvents are those of enum mlx4_event that mean a fault. mthca has the same numbers.
var faultEvents = map[int]string{
	0x06: "that is EEC_CATAS_ERROR (a reliable datagram context has failed)",
	0x08: "that is LOCAL_CATAS_ERROR (the card has failed)",
	0x0e: "that is ECC_DETECT (an error in the card's memory)",
	0x1b: "that is FATAL_WARNING, of a kind that the driver does not know",
	0x3e: "that is RECOVERABLE_ERROR_EVENT, of a kind that the driver does not know",
}
