package explain

// mlx4Events are the messages of a running card, from mlx4/catas.c and eq.c.
var mlx4Events = []entry{
	{
		role: trigger, outcome: adapterReset,
		pattern: `Internal error detected on the communication channel`,
		source:  inMlx4 + "catas.c",
		example: "Internal error detected on the communication channel",
		causes:  because(silentHost),
		learn:   func(_ match, e *evidence) { e.virtual, e.resetting = true, true },
	},
	{
		role: trigger, outcome: adapterReset, learn: isResetting,
		pattern: `Internal error detected:`,
		source:  inMlx4 + "catas.c",
		example: "Internal error detected:",
		decode:  says("the card's error buffer is not empty"),
	},
	{
		outcome: adapterReset,
		pattern: `buf\[00\]: ffffffff`,
		source:  inMlx4 + "catas.c",
		example: "buf[00]: ffffffff",
		decode:  says("all ones is no report from the firmware: the PCIe read failed"),
		causes:  because(offTheBus, overheating), decisive: true,
	},
	{
		role:    aside, // only the vendor can decode the buffer
		pattern: `buf\[[0-9a-f]{2}\]: |Catastrophic error buffer at|mlx4_ib_handle_catas_error`,
		source:  inMlx4 + "catas.c",
		example: "buf[01]: 00000000",
	},
	{
		outcome: adapterReset, learn: isResetting,
		pattern: `device is going to be reset|device was reset successfully|Fail to reset HCA|` +
			`Internal error mark was detected|Internal error detected, restarting|VF is sending reset request|VF Reset succeed|VF reset is not supported|` +
			`ail to send reset`,
		source:  inMlx4 + "catas.c",
		example: "device is going to be reset",
	},
	{
		outcome: adapterReset, learn: isResetting,
		pattern: `PCI can't be accessed to read vendor id|Failed to read vendor ID|Can not re-enable device`,
		source:  inMlx4 + "catas.c",
		example: "PCI can't be accessed to read vendor id",
		causes:  because(offTheBus, overheating), decisive: true,
	},
	{
		outcome: adapterReset,
		pattern: `mlx4_load_one failed|mlx4_restart_one_up failed|could not restore original port types`,
		source:  inMlx4 + "main.c",
		example: "mlx4_restart_one_up: ERROR: mlx4_load_one failed, pci_name=0000:03:00.0, err=-5",
		decode:  says("the driver could not start the card again"),
	},
	{
		role: finale, outcome: adapterRecovered,
		pattern: `mlx4_restart_one was ended, ret=0`,
		source:  inMlx4 + "catas.c",
		example: "mlx4_restart_one was ended, ret=0",
	},
	{
		role: finale, outcome: adapterReset,
		pattern: `mlx4_restart_one was ended, ret=` + errnoNumber,
		source:  inMlx4 + "catas.c",
		example: "mlx4_restart_one was ended, ret=-5",
		decode:  func(m match) string { return "the card did not come back; " + decodeErrno(1)(m) },
	},
	{
		role: trigger, outcome: adapterHot,
		pattern: `Temperature Threshold was reached`,
		source:  inMlx4 + "eq.c",
		example: "Temperature Threshold was reached! Threshold: 105 celsius degrees; Current Temperature: 106",
	},
	{
		role: trigger, outcome: cableRejected,
		pattern: `(Bad|Unsupported) cable detected|Bad or unreadable EEPROM`,
		source:  inMlx4 + "eq.c",
		example: "Bad cable detected on port 1",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `MAD_IFC Get Module (?:ID|info)|mlx4_get_module_info|Module ID not recognized`,
		source:  inMlx4 + "port.c",
		example: "MLX4_CMD_MAD_IFC Get Module info attr(ff60) port(1) i2c_addr(50) offset(0) size(2): Response Mad Status(31c) - cable is not connected",
		why:     "A program such as ethtool -m asked for the data in a cable's module, and the port has none or cannot read it. Traffic does not depend on that.",
	},
	{
		role: trigger, outcome: portTypeRefused,
		pattern: `Requested port type for port \d+ is not supported|Only same port types supported|Auto sensing is not supported|is not supported port type|` +
			`not allowed to configure its type`,
		source:  inMlx4 + "main.c",
		example: "Requested port type for port 1 is not supported on this HCA",
		decode:  says("a port's type is its link layer, InfiniBand or Ethernet"),
	},
	{
		outcome: portTypeRefused,
		pattern: `Sense command failed for port|Sense returned illegal value|Failed to change port_types`,
		source:  inMlx4 + "sense.c",
		example: "Sense command failed for port: 1",
		title:   "the card could not detect whether a port's link is InfiniBand or Ethernet",
		causes:  because(autoSensing, oldFirmware),
	},
	{
		outcome: completionError,
		pattern: `CQE error - .*syndrome: 0x\w+ syndrome: ` + hexNumber,
		source:  inMlx4 + "en_tx.c",
		example: "mlx4_en: enp3s0: CQE error - cqn 0x8e, ci 0x0, vendor syndrome: 0x57 syndrome: 0x4",
		title:   ethernetCompletion, why: ethernetRecovers,
		decode: func(m match) string { return "the syndrome is " + cqeSyndrome(m.hex(1)).String() },
		causes: because(blockedDMA, driverBug, firmwareBug),
	},
	{
		outcome: completionError,
		pattern: `CQE completed in error - vendor syndrome?:\d+ syndrome?:(\d{1,3})`,
		source:  inMlx4 + "en_rx.c",
		example: "mlx4_en: enp3s0: CQE completed in error - vendor syndrom:216 syndrom:2",
		title:   ethernetCompletion, why: ethernetRecovers,
		decode: func(m match) string { return "the syndrome is " + cqeSyndrome(m.decimal(1)).String() },
		causes: because(blockedDMA, driverBug, firmwareBug),
	},
	{
		role:    aside, // the rest of those reports
		pattern: `Related WQE - qpn|Scheduling port restart`,
		source:  inMlx4 + "en_tx.c",
		example: "mlx4_en: enp3s0: Scheduling port restart",
	},
	{
		outcome: completionError,
		pattern: `local QP operation err \(QPN`, unmistakable: true,
		source:  inMlx4IB + "cq.c",
		example: "<mlx4_ib> mlx4_ib_handle_error_cqe: local QP operation err (QPN 000048, WQE index 1f, vendor syndrome 6f, opcode = 5e)",
		decode:  func(match) string { return "that is " + cqeSyndrome(localQueueError).String() },
		causes:  because(programBug, firmwareBug),
	},
}

const localQueueError = 0x02
