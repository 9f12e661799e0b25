package explain

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// mlx5Sensors follows MLX5_SENSOR_* in mlx5/core/health.c.
var mlx5Sensors = map[int]string{
	1: "PCI reads of the card fail", 2: "the PCI bus reported an error", 3: "the card has disabled itself",
	4: "the card is being reset", 5: "the firmware asks for a reset",
}

// mlx5Health are the messages of a running card, from mlx5/core/health.c, events.c and cmd.c.
var mlx5Health = []entry{
	{
		driver: "mlx5", role: trigger, outcome: &firmwareStopped, learn: isResetting,
		pattern: lazy.Compile(`Fatal error (\d{1,3}) detected`),
		example: "poll_health:694:(pid 0): Fatal error 1 detected",
		decode:  func(m match) string { return mlx5Sensors[m.decimal(1)] },
		causes: func(m match) []finding.Cause {
			if sensor := m.decimal(1); sensor == 1 || sensor == 2 {
				return []finding.Cause{badSlot, overheating}
			}
			return nil
		},
	},
	{
		driver: "mlx5", role: trigger, outcome: &firmwareStopped, learn: isResetting,
		pattern: lazy.Compile(`health compromised`),
		example: "poll_health:709:(pid 0): device's health compromised - reached miss count",
		decode:  says("the firmware's heartbeat has stopped"),
	},
	{
		driver: "mlx5", outcome: &adapterHot,
		pattern: lazy.Compile(`\bsynd 0x10:`),
		example: "synd 0x10: High temperature",
	},
	{
		driver: "mlx5", outcome: &firmwareStopped,
		pattern: lazy.Compile(`\bsynd 0xff:`),
		example: "synd 0xff: unrecognized error",
		decode:  says("all ones is no report from the firmware: the PCIe read failed"),
		causes:  because(badSlot, overheating),
	},
	{
		driver: "mlx5", outcome: &firmwareStopped,
		pattern: lazy.Compile(`unrecoverable hardware error|HW fatal error|health recovery (failed|flow aborted)`),
		example: "synd 0x8: unrecoverable hardware error",
	},
	{
		driver: "mlx5", outcome: &firmwareError,
		pattern: lazy.Compile(`\bsynd 0x[0-9a-f]+:`),
		example: "synd 0x1: firmware internal error",
	},
	{
		driver: "mlx5", role: aside, // the rest of a health report, of use only to the vendor
		pattern: lazy.Compile(`^print_health_info:|^(assert_\w+|fw_ver|hw_id|irisc_index|ext_synd|raw fw_ver)\b`),
		example: "print_health_info:372:(pid 0): assert_var[0] 0xffffffff",
	},
	{
		driver: "mlx5", role: finale, outcome: &adapterRecovered,
		pattern: lazy.Compile(`health recovery succeeded`),
		example: "health recovery succeeded",
	},
	{
		driver: "mlx5", role: trigger, outcome: &commandTimeout,
		pattern: lazy.Compile(`timeout\. Will cause a leak`),
		example: "wait_func:991:(pid 121): 2RST_QP(0x50a) timeout. Will cause a leak of a command resource",
	},
	{
		driver: "mlx5", role: trigger, outcome: &temperatureHigh,
		pattern: lazy.Compile(`High temperature on sensors|Cable error, High Temperature`),
		example: "temp_warn:170:(pid 0): High temperature on sensors with bit set 0 1",
	},
	{
		driver: "mlx5", role: trigger, outcome: &cableRejected,
		pattern: lazy.Compile(`Cable error, (Power budget exceeded|One or more network ports have been powered down)`),
		example: "Port module event[error]: module 0, Cable error, Power budget exceeded",
		causes:  because(hungryModule),
	},
	{
		driver: "mlx5", role: trigger, outcome: &cableRejected,
		pattern: lazy.Compile(`module \d+, Cable error`),
		example: "Port module event[error]: module 0, Cable error, Bad or shorted cable/module",
	},
	{
		driver: "mlx5", role: harmless, outcome: &slotPower,
		pattern: lazy.Compile(`Detected insufficient power on the PCIe slot`),
		example: "mlx5_pcie_event:326:(pid 9): Detected insufficient power on the PCIe slot (27W).",
	},
}
