package explain

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// Open MPI's longer messages are paragraphs with no prefix, known by their first line.
var openMPI = layer{
	name: "Open MPI", project: "Open MPI", kind: job,
	speaker:   `\bbtl_openib\w*\.c:\d+|\bpml_ucx\w*\.c:\d+|\bmtl_ofi\w*\.[ch]:\d+|^(?P<body>)(?:WARNING:|ERROR:|The|Open MPI) .*OpenFabrics`,
	complaint: `(?i)error|fail|invalid|unable`,
	entries:   slices.Concat(openMPITransports, openMPIProgram, openMPILauncher),
}

const openibHelp = "opal/mca/btl/openib/help-mpi-btl-openib.txt"

var (
	useUCX = cause("The old openib component does not know this card, or is barred from InfiniBand since Open MPI 4. UCX has taken its place.",
		finding.Do("Run with --mca pml ucx --mca btl ^openib. If that works, the message was harmless."))
	noTransport = cause("The job's settings leave it no transport, or the library was built without the one that they name.",
		finding.Run("Unset these one by one.", "env | grep -E '^(OMPI_MCA|UCX|FI|I_MPI)_'"))
)

var openibPassedOver = variant(harmlessMessage, finding.Kind{
	Severity: finding.Note, Title: harmlessMessage.Title,
	Why: "Open MPI's old openib component leaves this card to UCX, and calls that an error. That is harmless where the build has UCX. One without falls back to TCP.",
	Fix: []finding.Step{finding.Do("Run with --mca pml ucx --mca btl ^openib, which ends the message, and fails if there is no UCX.")},
})

var openMPITransports = []entry{
	{
		role: aftermath, outcome: completionError, source: "opal/mca/btl/openib/btl_openib_component.c", unmistakable: true,
		pattern: `status number (5) for wr_id`, example: "error polling LP CQ with status WORK REQUEST FLUSHED ERROR status number 5 for wr_id 1a2b opcode 0 vendor error 249 qp_idx 0",
		decode: describeStatus(1), causes: causesOfStatus(1),
	},
	{
		role: trigger, outcome: completionError, source: "opal/mca/btl/openib/btl_openib_component.c", unmistakable: true,
		pattern: `(?:to: (?P<subject>[\w.-]+) .*)?status number (\d{1,2}) for wr_id(?:.*vendor error (\d{1,3}))?`,
		example: "from cn1 to: cn2 error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 1a2b opcode 0 vendor error 129 qp_idx 0",
		decode:  func(m match) string { return describeStatus(2)(m) + "; " + describeVendorSyndrome(m.decimal(3)) },
		causes:  causesOfStatus(2),
	},
	{
		role: aftermath, outcome: completionError, source: openibHelp, unmistakable: true,
		pattern: `InfiniBand retry count between two MPI processes`, example: "The InfiniBand retry count between two MPI processes has been",
		decode: says("status 12 is " + wcStatus(12).String()), causes: because(wcStatus(12).causes...),
	},
	{
		role: aftermath, outcome: completionError, source: openibHelp, unmistakable: true,
		pattern: `"receiver not ready" retry count`, example: `The OpenFabrics "receiver not ready" retry count on a per-peer`,
		decode: says("status 13 is " + wcStatus(13).String()), causes: because(wcStatus(13).causes...),
	},
	{
		role: trigger, outcome: portEvent, source: openibHelp, unmistakable: true,
		pattern: `stack has reported a network error event`, example: "The OpenFabrics stack has reported a network error event. Open MPI",
		title: "the card reported an error event to a running job", why: "The error number below it says which. Most often the port's link went down.",
	},
	{
		role: trigger, outcome: verbsCallFailed, source: openibHelp, unmistakable: true,
		pattern: `BTL failed to initialize while trying to`, example: "The OpenFabrics (openib) BTL failed to initialize while trying to",
	},
	{
		role: trigger, outcome: verbsCallFailed, source: openibHelp, unmistakable: true,
		pattern: `OpenFabrics subsystem is configured to only`, example: "WARNING: It appears that your OpenFabrics subsystem is configured to only",
		title: "the card can register only part of the host's memory", why: "A job that pins more than that hangs or crashes.",
		causes: because(cause("The translation table of mlx4_core is sized for less memory than the host has.",
			finding.Run("Raise log_num_mtt, or log_mtts_per_seg, until it covers twice the RAM. "+moduleOptionApplies, "grep . /sys/module/mlx4_core/parameters/log_*mtt*")), lockedMemory),
	},
	{
		role: aftermath, survivable: true, outcome: deviceUnusable, source: openibHelp, unmistakable: true,
		pattern: `error obtaining device attributes|No OpenFabrics connection schemes|there are UD-capable Verbs devices`,
		example: "No OpenFabrics connection schemes reported that they were able to be",
		title:   "Open MPI's openib component could not use the card", why: "The job goes on over UCX if it has that, and over TCP if not.",
		causes: because(useUCX, lockedMemory, hiddenDevice),
	},
	{
		outcome: openibPassedOver, source: openibHelp, unmistakable: true,
		pattern: `error initializing an OpenFabrics device|infiniband ports on a device`,
		example: "WARNING: There was an error initializing an OpenFabrics device.",
	},
	{
		role: trigger, outcome: verbsCallFailed, source: "opal/mca/btl/openib/connect/help-mpi-btl-openib-cpc-base.txt", unmistakable: true,
		pattern: `[Ff]ailed to create a (?:completion queue|queue pair)|Failed to register memory region|failure in a basic verbs function call`,
		example: "A process failed to create a queue pair. This usually means either",
		causes:  because(lockedMemory, cardExhausted, beyondLimits),
	},
	{
		role: trigger, outcome: deviceUnusable, source: "opal/mca/common/verbs/help-opal-common-verbs.txt", unmistakable: true,
		pattern: `Open MPI failed to (?:open|query) an OpenFabrics device`, example: "Open MPI failed to open an OpenFabrics device. This is an unusual",
		title: cannotOpen, causes: because(hiddenDevice, mixedLibraries, cardWasReset),
	},
	{
		role: trigger, outcome: connectFailed, source: "opal/mca/btl/openib/connect/help-mpi-btl-openib-cpc-rdmacm.txt", unmistakable: true,
		pattern: `The RDMA CM returned an event error|tried to use a GID index that was too large`, example: "The RDMA CM returned an event error while attempting to make a",
		causes: because(wrongRoCEPath, mixedLinkLayers),
	},
	{
		role: trigger, outcome: deviceUnusable, source: openibHelp, unmistakable: true,
		pattern: `receive queue configuration for the OpenFabrics|invalid (?:queue pair type|\S+ receive queue spec)|invalid MCA parameter value was found for the OpenFabrics`,
		example: "The Open MPI receive queue configuration for the OpenFabrics devices",
		title:   "the settings of Open MPI's openib component do not fit",
		causes: because(cause("A btl_openib parameter is wrong, or the hosts have different cards and so different defaults.",
			finding.Do("Give all of them one btl_openib_receive_queues, or run with --mca pml ucx --mca btl ^openib."))),
	},
	{
		role: harmless, outcome: harmlessMessage, source: openibHelp, unmistakable: true,
		pattern: `No preset parameters were found for the device`, example: "WARNING: No preset parameters were found for the device that Open MPI",
		why: "The card is newer than the openib component's table, which then uses its defaults. That is harmless, and --mca btl ^openib silences it where UCX is in use.",
	},
	{
		role: harmless, outcome: harmlessMessage, source: openibHelp, unmistakable: true,
		pattern: `There are more than one active ports on host`, example: "WARNING: There are more than one active ports on host 'cn1', but the",
		why: "That is harmless if the ports are on one fabric. Separate fabrics each need their own subnet_prefix in opensm.conf.",
	},
	{
		role: aftermath, survivable: true, outcome: rdmaNotUsed, source: openibHelp, unmistakable: true,
		pattern: `OpenFabrics device found|unable to find any relevant network interfaces|was unable to find any relevant network`,
		example: "WARNING: There is at least one non-excluded one OpenFabrics device found,",
		causes:  because(portInactive, hiddenDevice, noProvider),
	},
	{
		outcome: deviceUnusable, source: openibHelp, unmistakable: true,
		pattern: `nonexistent OpenFabrics devices`, example: "WARNING: One or more nonexistent OpenFabrics devices/ports were",
		causes: because(wrongDeviceName),
	},
	{
		role: trigger, outcome: connectFailed, source: openibHelp, unmistakable: true,
		pattern: `two different OpenFabrics transport types`, example: "Open MPI detected two different OpenFabrics transport types in the same Infiniband network.",
		causes: because(mixedLinkLayers),
	},
	{
		role: aftermath, outcome: connectFailed, source: "ompi/mca/bml/r2/help-mca-bml-r2.txt", unmistakable: true,
		pattern: `MPI processes are unable to reach each other|at least one MPI process is unreachable|selected pml \w+, but peer|` +
			`ucp_ep_create\(proc=\d+\) failed|Failed to resolve UCX endpoint`,
		example: "At least one pair of MPI processes are unable to reach each other for",
		title:   "two of the job's processes have no transport in common", why: "Each picks from what its host offers, before any packet is sent.",
		causes: because(cause("One of the hosts has no usable RDMA device, and the others do.", finding.Run("Run this on each.", "ibdoctor")),
			noTransport, mixedLinkLayers),
	},
	{
		role: aftermath, outcome: deviceUnusable, source: "ompi/mca/pml/base/pml_base_select.c", unmistakable: true,
		pattern: `PML \w+ cannot be selected|able to be opened in the (?:pml|mtl|btl) framework|Failed to create UCP worker|failed an OFI Libfabric library call`,
		example: "PML ucx cannot be selected",
		title:   "Open MPI could not start the transport that it was to use", causes: because(noTransport, noDeviceHere, lockedMemory, hiddenDevice),
	},
	{
		role: detail, source: openibHelp,
		pattern: `^(?:Local host|Local device|Peer host|Error number|Memlock limit|System call): `,
		example: "WARNING: There was an error initializing an OpenFabrics device.\n\nLocal device: mlx5_0",
	},
}
