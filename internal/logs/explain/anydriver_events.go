package explain

import (
	"cmp"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// Words that several drivers' messages share.
const (
	ethernetCompletion = "the card could not send or receive an Ethernet packet"
	ethernetRecovers   = "The queue stops at such an error. The driver restarts it, and the packets in it are lost."
	queueBroke         = "a completion queue broke"
	queueStops         = "Every queue pair that reports to it stops, so the program that owns it fails or hangs."
	queueOverran       = "the queue overran: completions came faster than they were taken out"
	queueUnreachable   = "the card could not write to the queue's memory"
	cannotMap          = "the kernel could not map memory for the card"
	settingRefused     = "a setting of an interface was refused"
	settingKept        = "The interface keeps what it had."
	requestRefused     = "the driver refused a program's request"
	requestFails       = "The program gets an error. Nothing shows that the card is at fault."
	couldNotFree       = "the driver could not give a queue or a table entry back to the card"
	staysTaken         = "It stays taken until the driver is reloaded. Nearly always the card had stopped answering before."
	noDevice           = "the kernel could not set up the InfiniBand device"
	noDeviceMeans      = "The device, or one of its ports, is missing from ibstat or cannot be managed."
)

// flapping is how many losses of a link in close succession are no longer chance.
const flapping = 3

// anyEvents are what the drivers word alike while a card runs.
var anyEvents = []entry{
	{
		outcome: busError, learn: isResetting,
		pattern: `_pci_err_detected|_pci_slot_reset|mlx[45]_pci_resume|PCI channel offline, stop waiting`,
		source:  inMlx4 + "main.c",
		example: "mlx4_pci_err_detected was called",
		decode:  says("the driver was told to stop the card, as after a PCIe error"),
	},
	{
		outcome: adapterReset,
		pattern: `Reset failed \(`,
		source:  inMthca + "mthca_catas.c",
		example: "ib_mthca 0000:04:00.0: Reset failed (-11)",
		decode:  says("the card did not come back"),
	},
	{
		role: aside, learn: func(_ match, e *evidence) { e.linkUp = true },
		pattern: `(?i)^Link up$`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: Link up",
	},
	{
		role: harmless, outcome: linkLost, floodsAt: flapping, learn: func(_ match, e *evidence) { e.linkUp = false },
		pattern: `(?i)^Link down$`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: Link up\nmlx5_core 0000:3b:00.0 ens1f0: Link down",
		judge: func(m match) *finding.Kind {
			if m.linkUp {
				return linkLost
			}
			return nil // as every port says when it is opened
		},
	},
	{
		role: harmless, outcome: linkLost, floodsAt: flapping,
		pattern: `^Port: (\d) Link DOWN`,
		source:  inCore + "cache.c",
		example: "mlx5_core 0000:3b:00.0 mlx5_0: Port: 1 Link DOWN",
	},
	{
		outcome: transmitStalled, unmistakable: true,
		pattern: `NETDEV WATCHDOG: (?P<subject>[\w.-]+) \(mlx[45]_\w+\): transmit`,
		source:  "net/sched/sch_generic.c",
		example: "NETDEV WATCHDOG: ens1f0 (mlx5_core): transmit queue 3 timed out",
		judge: func(m match) *finding.Kind {
			if strings.HasPrefix(m.groups[1], "ib") {
				return ipoibStalled
			}
			return transmitStalled
		},
	},
	{
		outcome: completionError,
		pattern: `CQ (overrun|access violation) on CQN`,
		source:  inMlx4 + "eq.c",
		example: "CQ overrun on CQN 000082",
		title:   queueBroke, why: queueStops,
		decode: func(m match) string {
			return map[string]string{"overrun": queueOverran, "access violation": queueUnreachable}[m.groups[1]]
		},
		causes: func(m match) []finding.Cause {
			if m.groups[1] == "overrun" {
				return []finding.Cause{shortQueue}
			}
			return []finding.Cause{staleMemory, blockedDMA}
		},
	},
	{
		outcome: operationFailed,
		pattern: `EQ overrun`,
		source:  inMlx4 + "eq.c",
		example: "EQ overrun on EQN 4",
		title:   "the card's events came faster than the host took them",
		why:     "Events were lost, so whatever waits for one hangs.",
		causes:  because(starvedInterrupts, firmwareBug),
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `event (?:\d+ )?for bogus (?:CQ|QP|SRQ)`,
		source:  inMlx4 + "qp.c",
		example: "Async event for bogus QP 00000048",
		why:     "The card reported on a queue that its program had just destroyed. No action is needed.",
	},
	{
		outcome: firmwareError,
		pattern: `Unhandled event (?:FATAL WARNING \()?([0-9a-f]{2})[()]`,
		source:  inMlx4 + "eq.c",
		example: "Unhandled event 0e(00) on EQ 0 at index 12. owner=0, nent=0x1000, slave=0, ownership=HW",
		judge: func(m match) *finding.Kind {
			if _, ok := faultEvents[m.hex(1)]; ok {
				return firmwareError
			}
			return unrecognisedRemark
		},
		decode: func(m match) string {
			return cmp.Or(faultEvents[m.hex(1)], "the firmware may be newer than the driver")
		},
	},
	{
		outcome: resourcesExhausted,
		pattern: `MGM at index \w+ is full|No AMGM entries left`,
		source:  inMlx4 + "mcg.c",
		example: "MGM at index 1a2 is full",
		title:   "a multicast group has all the queue pairs that the card allows",
		causes:  because(outOfResources, smallTables),
	},
	{
		outcome: operationFailed,
		pattern: `modify QP \w+ to RESET failed|ailed to (?:destroy|free|release) |Failed freeing cq|failed detaching QPN`,
		source:  inMlx4IB + "qp.c",
		example: "<mlx4_ib> destroy_qp_common: modify QP 000048 to RESET failed.",
		title:   couldNotFree, why: staysTaken,
		causes: because(earlierCommand, driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `Device\[\d+\] \(\w+\) failed to load`,
		source:  inMlx4 + "intf.c",
		example: "Device[0] (ib) failed to load",
		title:   "the card started, but one of its interfaces did not",
		why:     "Its InfiniBand device or its Ethernet interface is missing.",
		causes:  because(earlierCommand, driverBug, oldFirmware),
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
