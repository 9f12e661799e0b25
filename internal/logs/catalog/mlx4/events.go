package mlx4

import (
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// events are the messages of a running card, from mlx4/catas.c and eq.c.
var events = []catalog.Entry{
	{
		Role: catalog.Opens, Outcome: catalog.HCAReset,
		Pattern: `Internal error detected on the communication channel`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "Internal error detected on the communication channel",
		Causes:  catalog.Because(catalog.PFFailed),
		Learn:   func(_ catalog.Match, e *catalog.Evidence) { e.VF, e.Resetting = true, true },
	},
	{
		Role: catalog.Opens, Outcome: catalog.HCAReset, Learn: catalog.MarkResetting,
		Pattern: `Internal error detected:`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "Internal error detected:",
		Decode:  catalog.Means("the card's error buffer is not empty"),
	},
	{
		Outcome: catalog.HCAReset,
		Pattern: `buf\[00\]: ffffffff`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "buf[00]: ffffffff",
		Decode:  catalog.Means("all ones is no report from the firmware: the PCIe read failed"),
		Causes:  catalog.Because(catalog.DroppedOffBus, catalog.Overheating), Decisive: true,
	},
	{
		Role:    catalog.Context, // only the vendor can decode the buffer
		Pattern: `buf\[[0-9a-f]{2}\]: |Catastrophic error buffer at|mlx4_ib_handle_catas_error`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "buf[01]: 00000000",
	},
	{
		Outcome: catalog.HCAReset, Learn: catalog.MarkResetting,
		Pattern: `device is going to be reset|device was reset successfully|Fail to reset HCA|` +
			`Internal error mark was detected|Internal error detected, restarting|VF is sending reset request|VF Reset succeed|VF reset is not supported|` +
			`ail to send reset`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "device is going to be reset",
	},
	{
		Outcome: catalog.HCAReset, Learn: catalog.MarkResetting,
		Pattern: `PCI can't be accessed to read vendor id|Failed to read vendor ID|Can not re-enable device`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "PCI can't be accessed to read vendor id",
		Causes:  catalog.Because(catalog.DroppedOffBus, catalog.Overheating), Decisive: true,
	},
	{
		Outcome: catalog.HCAReset,
		Pattern: `mlx4_load_one failed|mlx4_restart_one_up failed|could not restore original port types`,
		Source:  mlx.InMlx4 + "main.c",
		Example: "mlx4_restart_one_up: ERROR: mlx4_load_one failed, pci_name=0000:03:00.0, err=-5",
		Decode:  catalog.Means("the driver could not start the card again"),
	},
	{
		Role: catalog.Ends, Outcome: catalog.HCARecovered,
		Pattern: `mlx4_restart_one was ended, ret=0`,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "mlx4_restart_one was ended, ret=0",
	},
	{
		Role: catalog.Ends, Outcome: catalog.HCAReset,
		Pattern: `mlx4_restart_one was ended, ret=` + catalog.ErrnoNumber,
		Source:  mlx.InMlx4 + "catas.c",
		Example: "mlx4_restart_one was ended, ret=-5",
		Decode: func(m catalog.Match) string {
			return "the card did not come back; " + catalog.DescribeErrno(m.Decimal(1))
		},
	},
	{
		Role: catalog.Opens, Outcome: catalog.HCAOverheated,
		Pattern: `Temperature Threshold was reached`,
		Source:  mlx.InMlx4 + "eq.c",
		Example: "Temperature Threshold was reached! Threshold: 105 celsius degrees; Current Temperature: 106",
	},
	{
		Role: catalog.Opens, Outcome: catalog.CableRejected,
		Pattern: `(Bad|Unsupported) cable detected|Bad or unreadable EEPROM`,
		Source:  mlx.InMlx4 + "eq.c",
		Example: "Bad cable detected on port 1",
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage,
		Pattern: `MAD_IFC Get Module (?:ID|info)|mlx4_get_module_info|Module ID not recognized`,
		Source:  mlx.InMlx4 + "port.c",
		Example: "MLX4_CMD_MAD_IFC Get Module info attr(ff60) port(1) i2c_addr(50) offset(0) size(2): Response Mad Status(31c) - cable is not connected",
		Why:     "A program such as ethtool -m asked for the data in a cable's module, and the port has none or cannot read it. Traffic does not depend on that.",
	},
	{
		Role: catalog.Opens, Outcome: portTypeRefused,
		Pattern: `Requested port type for port \d+ is not supported|Only same port types supported|Auto sensing is not supported|is not supported port type|` +
			`not allowed to configure its type`,
		Source:  mlx.InMlx4 + "main.c",
		Example: "Requested port type for port 1 is not supported on this HCA",
		Decode:  catalog.Means("a port's type is its link layer, InfiniBand or Ethernet"),
	},
	{
		Outcome: portTypeRefused,
		Pattern: `Sense command failed for port|Sense returned illegal value|Failed to change port_types`,
		Source:  mlx.InMlx4 + "sense.c",
		Example: "Sense command failed for port: 1",
		Title:   "the card could not detect whether a port's link is InfiniBand or Ethernet",
		Causes:  catalog.Because(autoSensing, catalog.OldFirmware),
	},
	{
		Outcome: catalog.CompletionError,
		Pattern: `CQE error - .*syndrome: 0x\w+ syndrome: ` + catalog.HexNumber,
		Source:  mlx.InMlx4 + "en_tx.c",
		Example: "mlx4_en: enp3s0: CQE error - cqn 0x8e, ci 0x0, vendor syndrome: 0x57 syndrome: 0x4",
		Title:   mlx.EthernetCQETitle, Why: mlx.EthernetCQEWhy,
		Decode: func(m catalog.Match) string { return "the syndrome is " + catalog.CQESyndrome(m.Hex(1)).String() },
		Causes: catalog.Because(catalog.BlockedDMA, catalog.DriverBug, catalog.FirmwareBug),
	},
	{
		Outcome: catalog.CompletionError,
		Pattern: `CQE completed in error - vendor syndrome?:\d+ syndrome?:(\d{1,3})`,
		Source:  mlx.InMlx4 + "en_rx.c",
		Example: "mlx4_en: enp3s0: CQE completed in error - vendor syndrom:216 syndrom:2",
		Title:   mlx.EthernetCQETitle, Why: mlx.EthernetCQEWhy,
		Decode: func(m catalog.Match) string { return "the syndrome is " + catalog.CQESyndrome(m.Decimal(1)).String() },
		Causes: catalog.Because(catalog.BlockedDMA, catalog.DriverBug, catalog.FirmwareBug),
	},
	{
		Role:    catalog.Context, // the rest of those reports
		Pattern: `Related WQE - qpn|Scheduling port restart`,
		Source:  mlx.InMlx4 + "en_tx.c",
		Example: "mlx4_en: enp3s0: Scheduling port restart",
	},
	{
		Outcome: catalog.CompletionError,
		Pattern: `local QP operation err \(QPN`, PrefixOptional: true,
		Source:  mlx.InMlx4IB + "cq.c",
		Keyword: "QP operation err",
		Example: "<mlx4_ib> mlx4_ib_handle_error_cqe: local QP operation err (QPN 000048, WQE index 1f, vendor syndrome 6f, opcode = 5e)",
		Decode:  func(catalog.Match) string { return "that is " + catalog.CQESyndrome(localQueueError).String() },
		Causes:  catalog.Because(catalog.ProgramBug, catalog.FirmwareBug),
	},
}

const localQueueError = 0x02
