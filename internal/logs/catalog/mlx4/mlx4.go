// Package mlx4 holds the messages of the drivers for ConnectX to ConnectX-3, and for their predecessor InfiniHost.
package mlx4

import (
	"cmp"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// Layer has the messages of mlx4_core, mlx4_en and mlx4_ib.
var Layer = catalog.Layer{
	Name: "mlx4", Project: "Linux", Class: catalog.Driver, Topic: logs.RDMA,
	Keywords: []string{"mlx4", "MCG WARNING"},
	Prefix: `\bmlx4_en: (?P<subject>[a-zA-Z][\w.-]*\d\w*):|\bmlx4_(?:core|en|ib)(?::? ` + catalog.PCIAddress + `)?(?: [\w.-]+)?:(?: Port \d:)?|` +
		`^(?P<body>)mlx4_\w+_\w+: |<mlx4_ib>|MCG WARNING:`,
	ExamplePrefix: "mlx4_core 0000:03:00.0: ",
	Entries:       slices.Concat(commands, startup, events, sriov),
}

// Fallback is tried after the other drivers' layers, since its patterns are broad.
var Fallback = Layer.WithEntries(interfaces)

var (
	blankAddresses = catalog.Cause("The firmware was flashed with blank GUIDs and MAC addresses.",
		finding.Run("If they are missing, set the values on the card's label with mstflint sg. That writes to the flash, and applies after a reboot.", catalog.QueryFirmware))
	autoSensing = catalog.Cause("The port is set to auto-sense its link layer, and cannot detect it from the link partner.",
		finding.Run("Set the port's link layer: LINK_TYPE_P1 or _P2 with mstconfig, or port_type_array in /etc/modprobe.d. Either applies after a reboot.", catalog.QueryConfiguration))
)

var portTypeRefused = catalog.Register(finding.Kind{
	ID: "port-type-refused", Severity: finding.Warning,
	Title:  "a port does not support the requested link layer",
	Why:    "The port keeps its old link layer, InfiniBand or Ethernet.",
	Causes: []finding.Cause{catalog.NotVPI},
})

// firmwareOld is for the upgrade advice that is also logged for working HCAs.
var firmwareOld = catalog.Variant(catalog.FirmwareOutdated, finding.Kind{
	Severity: finding.Note, Title: catalog.FirmwareOutdated.Title,
	Why:    "The driver disables one feature. That is harmless if the HCA works.",
	Causes: []finding.Cause{catalog.OldFirmware},
})

// startup has the messages of a probe, from mlx4/main.c, fw.c and reset.c.
var startup = []catalog.Entry{
	{
		Role: catalog.Context, Source: mlx.InMlx4 + "main.c",
		Pattern: `ConnectX core driver v\S+(?: \(.*(\d{4})\))?`,
		Example: "Mellanox ConnectX core driver v1.0 (April 4, 2008)",
		Learn: func(m catalog.Match, e *catalog.Evidence) {
			const undatedSince = 2014 // the last year that a banner gave
			e.DriverYear = fact.Known(cmp.Or(m.Decimal(1), undatedSince))
		},
	},
	{
		Role: catalog.Context, Source: mlx.InMlx4 + "main.c", Learn: catalog.MarkVF,
		Pattern: `Detected virtual function|VF reset is not needed|^Sending reset`,
		Example: "Detected virtual function - running in slave mode",
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "fw.c",
		Pattern: `unsupported command interface revision (\d{1,5})`,
		Example: "Installed FW has unsupported command interface revision 0",
		Decode: catalog.If(func(m catalog.Match) bool { return m.Decimal(1) == 0 },
			"no firmware has revision 0, so the response never reached host memory",
			"the driver and the firmware use different versions of the command interface"),
		Causes: catalog.If(func(m catalog.Match) bool { return m.Decimal(1) == 0 },
			[]finding.Cause{catalog.BlockedDMA, catalog.NeedsPowerCycle},
			[]finding.Cause{catalog.OldFirmware}),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "fw.c",
		Pattern: `Installed FW version is|This driver version supports only revisions`,
		Example: "(Installed FW version is 0.0.000)",
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `Failed to allocate default counters`,
		Example: "Failed to allocate default counters, aborting",
		Causes:  catalog.Because(catalog.OlderPFDriver, catalog.OldFirmware),
	},
	// A healthy driver logs these as errors or warnings.
	catalog.Ignored(mlx.InMlx4+"en_main.c",
		`^suspend was called|^resume was called|imestamping is not supported|UDP RSS is not supported|supported by the device but not enabled|`+
			`Unable to determine PCI|obsolete module param|Granular QoS per VF not supported|crdump: (?:FW doesn't support|devlink snapshot disabled)|`+
			`Device managed flow steering is unavailable|non-primary physical function|can't allocate counter from old PF`,
		"UDP RSS is not supported on this device"),
	{
		Outcome: catalog.FirmwareOutdated, Source: mlx.InMlx4 + "en_main.c", // only the very first firmware lacks LSO
		Pattern:  `please upgrade to later FW|Old device ETS support|Consider upgrading device FW`,
		Example:  "mlx4_en 0000:03:00.0: LSO not supported, please upgrade to later FW version to enable LSO",
		Classify: catalog.IfContains("LSO", catalog.FirmwareOutdated, firmwareOld),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "pd.c",
		Pattern: `Only \d+ UAR pages|Increase firmware log2_uar_bar_megabytes`,
		Example: "Only 64 UAR pages (need more than 128)",
		Decode:  catalog.Means("the HCA's doorbell range (a PCI BAR) is too small"),
		Causes:  catalog.Because(catalog.SmallBAR, catalog.MissingBAR),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `Multiple PFs not yet supported|Failed to obtain ownership bit`,
		Example: "Multiple PFs not yet supported - Skipping PF",
		Decode:  catalog.Means("the HCA's ownership flag is set, or reads as set because the HCA does not respond"),
		Causes:  catalog.Because(catalog.NeedsPowerCycle, catalog.BadSlot),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "mr.c",
		Pattern: `MTT table of order \d+ is too small|Number of reserved QPs is higher`,
		Example: "MTT table of order 10 is too small",
		Decode:  catalog.Means("a table is smaller than the part of it that the firmware reserves"),
		Causes:  catalog.Because(catalog.SmallTables, catalog.OldFirmware),
	},
	{
		Outcome: catalog.BadParameter, Source: mlx.InMlx4 + "main.c",
		Pattern: `^bad (?:msi_x|num_mac|num_vlan|log_\w+):|too (?:low|high) log_num_|not in legal range|[Mm]odule parameter|is not valid bdf|out of its valid range|` +
			`The value is discarded|Invalid syntax of num_vfs|Requested number of (?:MAC|VLAN)s is too much|value '.*' of bdf|appears multiple times`,
		Example: "mlx4_core: bad log_mtts_per_seg: 9",
	},
	catalog.Harmless(mlx.InMlx4+"fw.c", `secure-host mode`,
		"HCA operating in secure-host mode. SMP firewall activated.",
		"The firmware is configured to block SMPs from this host. That matters only if OpenSM or the fabric tools need to run here."),
}
