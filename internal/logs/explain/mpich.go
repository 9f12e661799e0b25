package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// Intel MPI, Cray's MPI and MVAPICH descend from MPICH, and word these alike.
var mpich = layer{
	name: "MPICH or Intel MPI", project: "MPICH", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: mpiMisused, source: "src/mpi/errhan/errnames.txt", unmistakable: true,
			pattern: `Fatal error in \w+: ` + anyMisuse(func(c errorClass) string { return c.mpich }),
			example: "Abort(470468614) on node 0 (rank 0 in comm 0): Fatal error in PMPI_Send: Invalid rank, error stack:",
			decode:  describeMisuse, causes: causesOfMisuse,
		},
		{
			role: trigger, outcome: mpiMisused, source: "src/mpi/errhan/errutil.c", unmistakable: true,
			pattern: `Attempting to use an MPI routine`, example: "Attempting to use an MPI routine before initializing MPICH",
			title: outsideMPI,
		},
		{
			role: trigger, outcome: mpiMisused, source: "src/mpi/errhan/errnames.txt", unmistakable: true,
			pattern: `Too many communicators`, example: "MPIR_Get_contextid_sparse_group(591): Too many communicators (0/2048 free on this process; ignore_id=0)",
			causes: because(cause("The program makes communicators or windows, and does not free them.", finding.Do("Look for an MPI_Comm_dup or MPI_Comm_split in a loop."))),
		},
		{
			role: trigger, outcome: deviceUnusable, source: "src/mpid/ch4/netmod/ofi/errnames.txt", unmistakable: true,
			pattern: `: OFI (?:call )?(?:addrinfo|fi_getinfo|getinfo|fi_fabric|fabric|fi_open domain|fi_domain|domain|endpoint|ep_enable|EP enable|get address vector map)\b.* fail`,
			example: "MPIDI_OFI_mpi_init_hook(1061): OFI addrinfo() failed (ofi_init.c:1061:MPIDI_OFI_mpi_init_hook:No data available)",
			title:   "the MPI library could not start a libfabric provider",
			causes: because(cause("FI_PROVIDER or I_MPI_FABRICS names one that this host lacks. Intel MPI's mlx needs UCX.",
				finding.Run("See which there are, and run again with FI_LOG_LEVEL=debug.", "fi_info -l; ucx_info -d | grep Transport")), noDeviceHere, lockedMemory, hiddenDevice),
		},
		{
			role: aftermath, outcome: inconclusive, source: "src/mpi/errhan/errutil.c", unmistakable: true,
			pattern: `Fatal error in (?:P?MPI|internal)_Init`, example: "Fatal error in PMPI_Init: Other MPI error, error stack:",
			title: mpiDidNotStart, why: startUpNeeds, causes: because(earlierLines, wrongPMI, noDeviceHere, lockedMemory),
		},
		{
			role: aftermath, outcome: inconclusive, source: "src/mpi/errhan/errutil.c", unmistakable: true,
			pattern: `Fatal error in (?:P?MPI|internal)_\w+:|: OFI .* fail`, example: "Fatal error in PMPI_Wait: Other MPI error, error stack:",
			title: mpiCallFailed, causes: because(earlierLines, peerEnded, lossyPath),
		},
		{
			role: aftermath, outcome: programFailed, source: "src/mpi/init/init_impl.c", unmistakable: true,
			pattern: `application called MPI_Abort`, example: "application called MPI_Abort(MPI_COMM_WORLD, 1) - process 3", title: calledAbort,
		},
		signalled(`TERMINATED WITH THE EXIT STRING: .*\(signal (\d{1,2})\)`, hydra, "YOUR APPLICATION TERMINATED WITH THE EXIT STRING: Killed (signal 9)"),
		signalled(`KILLED BY SIGNAL: (\d{1,2})`, "the output of Intel MPI", "= KILLED BY SIGNAL: 9 (Killed)"),
		{
			role: aftermath, outcome: programFailed, source: hydra, unmistakable: true,
			pattern: `BAD TERMINATION OF ONE OF YOUR`, example: "= BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES",
		},
		{
			role: trigger, outcome: launchFailed, source: hydra, unmistakable: true,
			pattern: `execvp error on file`, example: "HYDU_create_process (lib/utils/launch.c:73): execvp error on file ./solver (No such file or directory)",
			causes: because(missingOnNode),
		},
		{
			role: trigger, outcome: launchFailed, source: hydra, unmistakable: true,
			pattern: `HYDU?_sock_connect .*unable to|nable to run (?:bstrap_)?proxy|error setting up the boo?t?strap proxies`,
			example: `HYDU_sock_connect (utils/sock/sock.c:145): unable to connect from "cn2" to "cn1" (No route to host)`,
			causes:  because(blockedTCP, noRemoteShell, missingOnNode),
		},
		{
			role: aftermath, outcome: inconclusive, source: hydra, unmistakable: true,
			pattern: `assert \(!closed\) failed`, example: "[mpiexec@cn1] control_cb (pm/pmiserv/pmiserv_cb.c:202): assert (!closed) failed",
			title: "the launcher lost one of its helpers, and the log does not show why",
		},
	},
}

// seenInOutput is the source of a closed program's messages.
const seenInOutput = "its output; the source is not public"

var intelMPI = layer{
	name: "Intel MPI", project: "Intel MPI", kind: job,
	entries: []entry{{
		role: trigger, outcome: deviceUnusable, source: seenInOutput, unmistakable: true,
		pattern: `fabric is not available and fallback`, example: "MPI startup(): dapl fabric is not available and fallback fabric is not enabled",
		title: "Intel MPI could not start the fabric that I_MPI_FABRICS names",
		causes: because(cause("That interface is not installed. Current RDMA stacks have dropped DAPL.",
			finding.Do("Run with I_MPI_DEBUG=5 to see which library it lacks, or use a current Intel MPI with shm:ofi.")), noDeviceHere, lockedMemory),
	}},
}

const hydra = "src/pm/hydra"

var mvapich = layer{
	name: "MVAPICH", project: "MVAPICH2", kind: job,
	entries: append([]entry{
		{
			role: trigger, outcome: completionError, source: channelManager, unmistakable: true,
			pattern: `Got completion with error (\d{1,2}), vendor code=(?:0x)?([0-9a-f]{1,4})`, example: "[] Got completion with error 12, vendor code=0x81, dest rank=17",
			decode: func(m match) string { return describeStatus(1)(m) + "; " + describeVendorSyndrome(m.hex(2)) }, causes: causesOfStatus(1),
		},
		{
			role: trigger, outcome: deviceUnusable, source: "src/mpid/ch3/channels/mrail/src/gen2/rdma_iba_priv.c", unmistakable: true,
			pattern: `No active HCAs found|Failed to open HCA`, example: "rdma_open_hca(575): No active HCAs found on the system!!!",
			causes: because(portInactive, hiddenDevice, noProvider),
		},
		{
			role: trigger, outcome: verbsCallFailed, source: "src/mpid/ch3/channels/mrail/src/gen2/vbuf.c", unmistakable: true,
			pattern: `Cannot register vbuf region|cannot create cq|Failed to create qp for rank`, example: "[vbuf.c 397] Cannot register vbuf region",
			causes: because(noRoom...),
		},
		signalled(`Caught error: [A-Za-z ]+ \(signal (\d{1,2})\)`, "src/mpid/ch3/channels/common/src/util/error_handling.c",
			"[error_sighandler] Caught error: Segmentation fault (signal 11)"),
		{
			role: aftermath, outcome: inconclusive, source: "src/pm/mpirun/pmi_tree.c", unmistakable: true,
			pattern: `MPI process died\?`, example: "[readline] Unexpected End-Of-File on file descriptor 6. MPI process died?",
		},
	}, asyncEvents(`Got FATAL event `, channelManager, "Got FATAL event ")...),
}

const channelManager = "src/mpid/ch3/channels/mrail/src/gen2/ibv_channel_manager.c"
