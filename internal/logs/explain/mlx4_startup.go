package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// mlx4Startup are the messages of a probe, from mlx4/main.c, fw.c and reset.c.
var mlx4Startup = []entry{
	{
		role:    aside,
		pattern: `ConnectX core driver v\S+(?: \(.*(\d{4})\))?`,
		source:  inMlx4 + "main.c",
		example: "Mellanox ConnectX core driver v1.0 (April 4, 2008)",
		learn: func(m match, e *evidence) {
			const undatedSince = 2014 // the last year that a banner gave
			if m.groups[1] == "" {
				e.driverYear = fact.Known(undatedSince)
			} else {
				e.driverYear = fact.Known(m.decimal(1))
			}
		},
	},
	{
		role: aside, learn: isVirtual,
		pattern: `Detected virtual function|VF reset is not needed|^Sending reset`,
		source:  inMlx4 + "main.c",
		example: "Detected virtual function - running in slave mode",
	},
	{
		outcome: ProbeFailed,
		pattern: `unsupported command interface revision (\d{1,5})`,
		source:  inMlx4 + "fw.c",
		example: "Installed FW has unsupported command interface revision 0",
		decode: func(m match) string {
			if m.decimal(1) == 0 {
				return "revision 0 is no firmware's: the answer never arrived in host memory"
			}
			return "the driver and the firmware speak different versions of the command interface"
		},
		causes: func(m match) []finding.Cause {
			if m.decimal(1) == 0 {
				return []finding.Cause{blockedDMA, needsPowerCycle}
			}
			return []finding.Cause{oldFirmware}
		},
	},
	{
		outcome: ProbeFailed,
		pattern: `Installed FW version is|This driver version supports only revisions`,
		source:  inMlx4 + "fw.c",
		example: "(Installed FW version is 0.0.000)",
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed to allocate default counters`,
		source:  inMlx4 + "main.c",
		example: "Failed to allocate default counters, aborting",
		causes:  because(olderHost, oldFirmware),
	},
	{
		role: aside, // logged as errors or warnings, by a healthy driver
		pattern: `^suspend was called|^resume was called|imestamping is not supported|UDP RSS is not supported|supported by the device but not enabled|` +
			`Unable to determine PCI|obsolete module param|Granular QoS per VF not supported|crdump: (?:FW doesn't support|devlink snapshot disabled)|` +
			`Device managed flow steering is unavailable|non-primary physical function|can't allocate counter from old PF`,
		source:  inMlx4 + "en_main.c",
		example: "UDP RSS is not supported on this device",
	},
	{
		outcome: firmwareOutdated,
		pattern: `please upgrade to later FW|Old device ETS support|Consider upgrading device FW`,
		source:  inMlx4 + "en_main.c",
		example: "mlx4_en 0000:03:00.0: LSO not supported, please upgrade to later FW version to enable LSO",
		judge: func(m match) *finding.Kind {
			if strings.Contains(m.body, "LSO") { // which all firmware but the very first has
				return firmwareOutdated
			}
			return firmwareDated
		},
	},
	{
		outcome: ProbeFailed,
		pattern: `Only \d+ UAR pages|Increase firmware log2_uar_bar_megabytes`,
		source:  inMlx4 + "pd.c",
		example: "Only 64 UAR pages (need more than 128)",
		decode:  says("the card's doorbell range (a PCI BAR) is too small"),
		causes:  because(smallBAR, missingBAR),
	},
	{
		outcome: ProbeFailed,
		pattern: `Multiple PFs not yet supported|Failed to obtain ownership bit`,
		source:  inMlx4 + "main.c",
		example: "Multiple PFs not yet supported - Skipping PF",
		decode:  says("the card's ownership flag is taken, or reads as taken because the card does not answer"),
		causes:  because(needsPowerCycle, badSlot),
	},
	{
		outcome: ProbeFailed,
		pattern: `MTT table of order \d+ is too small|Number of reserved QPs is higher`,
		source:  inMlx4 + "mr.c",
		example: "MTT table of order 10 is too small",
		decode:  says("a table is smaller than the part of it that the firmware reserves"),
		causes:  because(smallTables, oldFirmware),
	},
	{
		outcome: badParameter,
		pattern: `^bad (?:msi_x|num_mac|num_vlan|log_\w+):|too (?:low|high) log_num_|not in legal range|[Mm]odule parameter|is not valid bdf|out of its valid range|` +
			`The value is discarded|Invalid syntax of num_vfs|Requested number of (?:MAC|VLAN)s is too much|value '.*' of bdf|appears multiple times`,
		source:  inMlx4 + "main.c",
		example: "mlx4_core: bad log_mtts_per_seg: 9",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `secure-host mode`,
		source:  inMlx4 + "fw.c",
		example: "HCA operating in secure-host mode. SMP firewall activated.",
		why:     "The firmware is set to refuse subnet management from this host. That matters only if OpenSM or the fabric tools are to run here.",
	},
}
