package explain

import "github.com/ibdoctor/ibdoctor/internal/lazy"

// mlx4Events are the messages of a running card, from mlx4/catas.c and eq.c.
var mlx4Events = []entry{
	{
		driver: "mlx4", role: trigger, outcome: &adapterReset,
		pattern: lazy.Compile(`Internal error detected on the communication channel`),
		example: "Internal error detected on the communication channel",
		causes:  because(silentHost),
		learn:   func(_ match, e *evidence) { e.virtual, e.resetting = true, true },
	},
	{
		driver: "mlx4", role: trigger, outcome: &adapterReset, learn: isResetting,
		pattern: lazy.Compile(`Internal error detected:`),
		example: "Internal error detected:",
		decode:  says("the card's error buffer is not empty"),
	},
	{
		driver: "mlx4", outcome: &adapterReset,
		pattern: lazy.Compile(`buf\[00\]: ffffffff`),
		example: "buf[00]: ffffffff",
		decode:  says("all ones is no report from the firmware: the PCIe read failed"),
		causes:  because(badSlot, overheating),
	},
	{
		driver: "mlx4", role: aside, // only the vendor can decode the buffer
		pattern: lazy.Compile(`buf\[[0-9a-f]{2}\]: |Catastrophic error buffer at|mlx4_ib_handle_catas_error`),
		example: "buf[01]: 00000000",
	},
	{
		driver: "mlx4", outcome: &adapterReset, learn: isResetting,
		pattern: lazy.Compile(`device is going to be reset|device was reset successfully|Fail to reset HCA|` +
			`Internal error mark was detected|Internal error detected, restarting`),
		example: "device is going to be reset",
	},
	{
		driver: "mlx4", role: finale, outcome: &adapterRecovered,
		pattern: lazy.Compile(`mlx4_restart_one was ended, ret=0`),
		example: "mlx4_restart_one was ended, ret=0",
	},
	{
		driver: "mlx4", role: finale, outcome: &adapterReset,
		pattern: lazy.Compile(`mlx4_restart_one was ended, ret=` + errnoNumber),
		example: "mlx4_restart_one was ended, ret=-5",
		decode:  func(m match) string { return "the card did not come back; " + decodeErrno(1)(m) },
	},
	{
		driver: "mlx4", role: trigger, outcome: &adapterHot,
		pattern: lazy.Compile(`Temperature Threshold was reached`),
		example: "Temperature Threshold was reached! Threshold: 105 celsius degrees; Current Temperature: 106",
	},
	{
		driver: "mlx4", role: trigger, outcome: &cableRejected,
		pattern: lazy.Compile(`(Bad|Unsupported) cable detected`),
		example: "Bad cable detected on port 1",
	},
	{
		driver: "mlx4", role: trigger, outcome: &portTypeRefused,
		pattern: lazy.Compile(`Requested port type for port \d+ is not supported`),
		example: "Requested port type for port 1 is not supported on this HCA",
	},
}

func isResetting(_ match, e *evidence) { e.resetting = true }
