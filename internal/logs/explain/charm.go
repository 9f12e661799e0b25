package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// Charm++ is the runtime of NAMD, among others. Only its verbs layer drives the card itself.
var charm = layer{
	name: "Charm++", project: "Charm++", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: completionError, source: charmVerbs, unmistakable: true,
			pattern: `Work completion error in (?:send|recv)Cq`, example: "Reason: Work completion error in sendCq",
		},
		{
			role: trigger, outcome: connectFailed, source: charmVerbs, unmistakable: true,
			pattern: `ailed to change qp state to RT[RS]`, example: "Reason: failed to change qp state to RTR",
			why: addressRefused, causes: because(namesPeer[0]...),
		},
		{
			role: trigger, outcome: programFailed, source: "src/conv-core/convcore.C", unmistakable: true,
			pattern: `Converse zero handler executed`, example: "Reason: Converse zero handler executed-- was a message corrupted?",
			title: "Charm++ received a message that names no handler",
			why:   "The message was damaged in memory or by the software that carried it. That is not InfiniBand's links, which check every packet from end to end.",
			causes: because(cause("A bug in the transport that this build of Charm++ uses.", finding.Do("Run a build for another one, such as netlrts over TCP or MPI.")),
				cause("The program overwrote a message, or freed it too early.", finding.Do("Run it on one host, linked with -memory paranoid."))),
		},
		{
			role: trigger, outcome: outOfMemory, source: "src/conv-core/memory.C", unmistakable: true,
			pattern: `Could not malloc\(\).*are we out of memory`, example: "Reason: Could not malloc() 1048576 bytes--are we out of memory? (used :3951.000MB)",
			title: "the program ran out of memory",
		},
		{
			role: trigger, outcome: launchFailed, source: charmrun, unmistakable: true,
			pattern: `Charmrun> .*(?:attaching to node|returned from (?:remote shell|[rs]sh)|Timeout waiting for node-program)`,
			example: "Charmrun> Timeout waiting for node-program to connect", causes: because(noRemoteShell, blockedTCP, missingOnNode),
		},
		{
			role: aftermath, outcome: inconclusive, source: charmrun, unmistakable: true,
			pattern: `error on request socket`, example: "Charmrun> error on request socket to node 3 'cn4'--",
		},
		{
			role: aftermath, outcome: programFailed, source: "src/arch/util/machine-common-core.C", unmistakable: true,
			pattern: `Processor \d+ Exiting: Ca|Fatal error on PE \d+>`, example: "------------- Processor 3 Exiting: Called CmiAbort ------------",
			title: "a Charm++ program aborted",
		},
		{
			role: detail, source: "src/arch/util/machine-common-core.C",
			pattern: `^Reason: `, example: "------------- Processor 3 Exiting: Called CmiAbort ------------\nReason: FATAL ERROR: Periodic cell has become too small",
		},
	},
}

const (
	charmVerbs = "src/arch/verbs/machine-ibverbs.C"
	charmrun   = "src/util/charmrun-src/charmrun.C"
)
