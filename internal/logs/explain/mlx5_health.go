package explain

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// notice is the level of syslog from which on the firmware does not call its own report a fault.
const notice = 5

var firmwareNotice = atSeverity(finding.Note, firmwareError)

// mlx5Health are the messages of the health check, of recovery, and of a reset for new firmware.
var mlx5Health = []entry{
	{
		role: trigger, outcome: firmwareStopped, learn: isResetting,
		pattern: `Fatal error (\d{1,3}) detected`,
		source:  inMlx5 + "health.c",
		example: "poll_health:694:(pid 0): Fatal error 1 detected",
		decode:  func(m match) string { return mlx5Sensors[m.decimal(1)] },
		causes: func(m match) []finding.Cause {
			if sensor := m.decimal(1); sensor == 1 || sensor == 2 {
				return []finding.Cause{offTheBus, overheating}
			}
			return nil
		},
	},
	{
		role: trigger, outcome: firmwareStopped, learn: isResetting, unmistakable: true,
		pattern: `device's health compromised`,
		source:  inMlx5 + "health.c",
		example: "poll_health:709:(pid 0): device's health compromised - reached miss count",
		decode:  says("the firmware's heartbeat has stopped"),
	},
	{
		outcome: adapterHot, decisive: true,
		pattern: `\bsynd 0x10:|Health issue observed, High temperature`,
		source:  inMlx5 + "health.c",
		example: "print_health_info:421:(pid 0): synd 0x10: High temperature",
		decode:  says(mlx5Syndromes[0x10]),
		causes:  because(overheating),
	},
	{
		outcome: firmwareStopped,
		pattern: `\bsynd 0xff:|PCI slot is unavailable|PCI reads still not working`,
		source:  inMlx5 + "health.c",
		example: "print_health_info:383:(pid 0): synd 0xff: unrecognized error",
		decode:  says("the card no longer responds on the PCI bus, where every read gives all ones"),
		causes:  because(offTheBus, overheating),
	},
	{
		outcome: firmwareError,
		pattern: `\bsynd 0x([0-9a-f]{1,2}):`,
		source:  inMlx5 + "health.c",
		example: "print_health_info:439:(pid 0): synd 0x1: firmware internal error",
		judge: func(m match) *finding.Kind {
			if syndrome := m.hex(1); syndrome == 0x8 || syndrome == 0xb {
				return firmwareStopped
			} else if m.onlyNotice {
				return firmwareNotice
			}
			return firmwareError
		},
		decode: func(m match) string { return cmp.Or(mlx5Syndromes[m.hex(1)], noSyndromeTable) },
		causes: func(m match) []finding.Cause {
			switch m.hex(1) {
			case 0x8, 0xf:
				return []finding.Cause{faultyCard, firmwareBug, overheating}
			case 0x9:
				return []finding.Cause{damagedFlash, faultyCard}
			case 0xa, 0xb, 0x12:
				return []finding.Cause{blockedDMA, badSlot, firmwareBug}
			}
			return nil
		},
	},
	{
		outcome: firmwareError,
		pattern: `Health issue observed, ([^,]+), severity\(([0-7])\)`,
		judge: func(m match) *finding.Kind {
			if m.decimal(2) >= notice {
				return firmwareNotice
			}
			return firmwareError
		},
		learn:   func(m match, e *evidence) { e.onlyNotice = m.decimal(2) >= notice },
		source:  inMlx5 + "health.c",
		example: "print_health_info:423:(pid 0): Health issue observed, firmware internal error, severity(3) ERROR:",
	},
	{
		role: finale, outcome: adapterRecovered,
		pattern: `health recovery succeeded|device recovered$`,
		source:  inMlx5 + "health.c",
		example: "health recovery succeeded",
	},
	{
		outcome: firmwareStopped, learn: isResetting,
		pattern: `health recovery (?:failed|flow aborted)|wait[ _]vital (?:failed|timed out)|Cold reset is required|Driver is in error state`,
		source:  inMlx5 + "health.c",
		example: "mlx5_health_try_recover:340:(pid 920): health recovery failed",
		decode:  says("the driver could not bring the card back"),
	},
	{
		role: aside, // the rest of a health report, of use only to the vendor
		pattern: `print_health_info:|^assert_|^(?:raw )?fw_ver|^hw_id|^irisc_index|^ext_synd|^severity \d|` +
			`mlx5_error_sw_reset:.* (?:start|end)$|mlx5_enter_error_state:.* (?:start|end)$|wait vital counter value`,
		source:  inMlx5 + "health.c",
		example: "print_health_info:372:(pid 0): assert_var[0] 0xffffffff",
	},
	{
		outcome: operationFailed,
		pattern: `NIC IFC still \d`,
		source:  inMlx5 + "fw.c",
		example: "NIC IFC still 7 after 1000ms.",
		title:   "the firmware did not confirm that it had stopped",
		why:     "The driver asks for that before a reset or a shutdown, and goes on regardless.",
		causes:  because(firmwareBug),
	},
	{
		outcome: adapterReset, learn: isResetting,
		pattern: `handling bad device here|starting health recovery flow|Issuing FW Reset|Not issuing FW reset|NIC SW reset in progress|: starting teardown|` +
			`Expected to see disabled NIC|Failed to lock SW reset semaphore|Scheduling recovery work`,
		source:  inMlx5 + "health.c",
		example: "mlx5_health_try_recover:331:(pid 920): handling bad device here",
		judge: func(m match) *finding.Kind {
			if m.resetting { // the first error has said more
				return firmwareError
			}
			return adapterReset
		},
	},
	{
		role: trigger, outcome: temperatureHigh, unmistakable: true, learn: isStalled, decisive: true,
		pattern: `High temperature on sensors with bit set`,
		source:  inMlx5 + "events.c",
		example: "temp_warn:170:(pid 0): High temperature on sensors with bit set 0 1",
		decode:  says("a sensor of the card or of a module has passed its thermal warning limit"),
		causes:  because(overheating),
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `Reset Ack\. Device reset is expected|Sync Reset(?: now| Unload| Drop mode|, got reset action)|Got Device Reset|Live patch updated firmware`,
		source:  inMlx5 + "fw_reset.c",
		example: "mlx5_sync_reset_request_event:367:(pid 8): PCI Sync FW Update Reset Ack. Device reset is expected.",
		why:     "Someone asked for the card to be reset, as mstfwreset and devlink do to start new firmware. The links drop for a moment.",
	},
	{
		outcome: operationFailed,
		pattern: `Sync FW Update Reset (?:Nack|Ack Failed|Aborted|Timeout)|Sync reset did not complete|FW sync reset timeout|FW reset is not supported|no reset done|` +
			`SFs should be removed before reset|mlx5_(?:pci_link_toggle|pci_reset_bus|sync_pci_reset) failed|waiting for sync reset action|PCI link not ready|` +
			`Firmware is not responsive`,
		source:  inMlx5 + "fw_reset.c",
		example: "mlx5_sync_reset_abort_event:590:(pid 8): PCI Sync FW Update Reset Aborted.",
		title:   "a reset of the card's firmware did not go through",
		why:     "New firmware or settings stay on the flash, and are not yet running.",
		causes:  because(noLiveReset),
	},
}
