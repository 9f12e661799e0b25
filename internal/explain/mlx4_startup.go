package explain

import (
	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// mlx4Startup are the messages of a probe, from mlx4/main.c, fw.c and reset.c.
var mlx4Startup = []entry{
	{
		driver: "mlx4_core", role: aside,
		pattern: lazy.Compile(`ConnectX core driver v\S+(?: \(.*(\d{4})\))?`),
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
		driver: "mlx4", role: aside, learn: isVirtual,
		pattern: lazy.Compile(`Detected virtual function|VF reset is not needed`),
		example: "Detected virtual function - running in slave mode",
	},
	{
		driver: "mlx4", role: aside, // logged as errors, by a healthy driver
		pattern: lazy.Compile(`^(suspend|resume) was called|imestamping is not supported`),
		example: "suspend was called",
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`Missing (UAR|DCS)|Couldn't get PCI resources|bigger than PCI resource 2`),
		example: "Missing UAR, aborting",
		decode:  says("a range of the card's registers (a PCI BAR) is missing or unusable"),
		causes:  because(missingBAR),
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`unsupported command interface revision (\d{1,5})`),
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
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`Installed FW version is|This driver version supports only revisions`),
		example: "(Installed FW version is 0.0.000)",
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`Failed to obtain HW semaphore|PCI device did not come back after reset`),
		example: "PCI device did not come back after reset, aborting",
		decode:  says("the driver could not reset the card"),
		causes:  because(needsPowerCycle, badSlot),
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`^([A-Z2]+_[A-Z2_]+) command failed, aborting`),
		example: "MAP_FA command failed, aborting",
		decode:  func(m match) string { return "that is " + mlx4Named(m.groups[1]).String() },
		causes: func(m match) []finding.Cause {
			if needsDMA(mlx4Named(m.groups[1])) {
				return []finding.Cause{blockedDMA, badPCIeSetting, wrongFirmware}
			}
			return nil
		},
	},
	{
		driver: "mlx4", outcome: &ProbeFailed, learn: isVirtual,
		pattern: lazy.Compile(`PF is not responsive|slave driver version is not supported|Unknown hca global capabilities|Unknown pf context`),
		example: "PF is not responsive, skipping initialization",
		causes:  because(silentHost, olderHost),
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`Profile requires .* won't fit`),
		example: "Profile requires 0x1000000000 bytes; won't fit in 0x800000000 bytes of context memory",
		causes:  because(tooLarge),
	},
	{
		driver: "mlx4", outcome: &ProbeFailed,
		pattern: lazy.Compile(`Failed to allocate default counters`),
		example: "Failed to allocate default counters, aborting",
		causes:  because(olderHost, oldFirmware),
	},
}
