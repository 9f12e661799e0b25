package explain

import (
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// anyDriver holds what the drivers word alike, and what the kernel says of them.
var anyDriver = []entry{
	{
		role:    restart,
		pattern: lazy.Compile(`^Initializing ` + pciAddress),
		example: "Initializing 0000:03:00.0",
	},
	{
		role:    aside, // healthy hosts log these
		pattern: lazy.Compile(`module verification failed|can't disable ASPM`),
		example: "can't disable ASPM; OS doesn't have ASPM control",
	},
	{
		outcome: &busError,
		pattern: lazy.Compile(`PCIe Bus Error: severity=Uncorrect`),
		example: "PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer, (Receiver ID)",
	},
	{
		role: finale, outcome: &ProbeFailed,
		pattern: lazy.Compile(`probe (?:of|with driver) \S+ failed with error ` + errnoNumber),
		example: "probe of 0000:03:00.0 failed with error -5",
		decode:  decodeErrno(1),
		causes: func(m match) []finding.Cause {
			if syscall.Errno(m.decimal(1)) == syscall.ENOMEM {
				return []finding.Cause{tooLarge, blockedDMA, driverBug}
			}
			return nil
		},
	},
	{
		outcome: &ProbeFailed,
		pattern: lazy.Compile(`NOP command failed to generate interrupt`),
		example: "NOP command failed to generate interrupt (IRQ 217), aborting",
		decode:  says("the driver's test interrupt never arrived"),
		causes:  because(lostInterrupts),
	},
	{
		outcome: &ProbeFailed,
		pattern: lazy.Compile(`[,.] aborting\.?( |$)`),
		example: "Failed to initialize event queue table, aborting",
	},
}

// unknownError stands in for a message that sounds like an error and is in no entry.
var unknownError = entry{
	outcome: &unrecognised,
	pattern: lazy.Compile(`(?i)(?:err(?:or)?|ret|status|code|failed|returned)[ :=(,]+` + errnoNumber + `|[ (]` + errnoNumber + `\)?\.?$|$`),
	decode: func(m match) string {
		for group := 1; group < len(m.groups); group++ {
			if m.groups[group] != "" {
				return decodeErrno(group)(m)
			}
		}
		return ""
	},
}

var errorWords = lazy.Compile(`(?i)\b(fail(s|ed|ure|ing)?|errors?|fatal|abort\w*|timed out|timeout|could ?n[o']t|can ?n[o']t|can't|unable|invalid|illegal|rejecting|bad|problem|` +
	`offline|not responsive|out of sync|won't fit|unhandled|\w+_pci_err_detected|compromised|catastrophic|overrun|high temperature|unknown symbol|disagrees about)\b`)
