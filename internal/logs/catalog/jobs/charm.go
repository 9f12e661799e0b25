package jobs

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Charm is Charm++, the runtime of NAMD among others. Only its verbs layer uses the HCA directly.
var Charm = catalog.Layer{
	Name: "Charm++", Project: "Charm++", Class: catalog.Job, Topic: logs.Programs,
	Keywords: []string{
		"Exiting: Ca", "Reason: ", "Fatal error on PE", "Charmrun", "zero handler", "Work completion error", "change qp state",
		"Could not malloc",
	},
	Entries: []catalog.Entry{
		{
			Role: catalog.Opens, Outcome: catalog.CompletionError, Source: charmVerbs,
			Pattern: `Work completion error in (?:send|recv)Cq`, Example: "Reason: Work completion error in sendCq",
		},
		{
			Role: catalog.Opens, Outcome: catalog.ConnectFailed, Source: charmVerbs,
			Pattern: `ailed to change qp state to RT[RS]`, Example: "Reason: failed to change qp state to RTR",
			Why: addressRefused, Causes: catalog.Because(addressCauses[0]...),
		},
		{
			Role: catalog.Opens, Outcome: programFailed, Source: "src/conv-core/convcore.C",
			Pattern: `Converse zero handler executed`, Example: "Reason: Converse zero handler executed-- was a message corrupted?",
			Title: "Charm++ received a message with no handler",
			Why:   "The message was corrupted in memory or by the software that carried it. InfiniBand links are not the cause, because every packet has an end-to-end CRC.",
			Causes: catalog.Because(catalog.Cause("A bug in the transport that this build of Charm++ uses.",
				finding.Do("Run a build for another transport, such as netlrts over TCP or MPI.")),
				catalog.Cause("The program overwrote a message, or freed it too early.",
					finding.Do("Run it on one host, linked with -memory paranoid."))),
		},
		allocationFailed.For("src/conv-core/memory.C", `Could not malloc\(\).*are we out of memory`,
			"Reason: Could not malloc() 1048576 bytes--are we out of memory? (used :3951.000MB)"),
		{
			Role: catalog.Opens, Outcome: launchFailed, Source: charmrun,
			Pattern: `Charmrun> .*(?:attaching to node|returned from (?:remote shell|[rs]sh)|Timeout waiting for node-program)`,
			Example: "Charmrun> Timeout waiting for node-program to connect",
			Causes:  catalog.Because(noRemoteShell, blockedTCP, missingOnNode),
		},
		lostProcess.For(charmrun, `error on request socket`,
			"Charmrun> error on request socket to node 3 'cn4'--"),
		{
			Role: catalog.Consequence, Outcome: programFailed, Source: "src/arch/util/machine-common-core.C",
			Pattern: `Processor \d+ Exiting: Ca|Fatal error on PE \d+>`,
			Example: "------------- Processor 3 Exiting: Called CmiAbort ------------",
			Title:   "a Charm++ program aborted",
		},
		{
			Role: catalog.Detail, Source: "src/arch/util/machine-common-core.C",
			Pattern: `^Reason: `,
			Example: "------------- Processor 3 Exiting: Called CmiAbort ------------\nReason: FATAL ERROR: Periodic cell has become too small",
		},
	},
}

const (
	charmVerbs = "src/arch/verbs/machine-ibverbs.C"
	charmrun   = "src/util/charmrun-src/charmrun.C"
)
