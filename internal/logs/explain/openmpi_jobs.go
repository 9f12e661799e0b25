package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// What Open MPI says of the program and of its launch, which is seldom about the fabric.

var openMPIProgram = []entry{
	{
		role: trigger, outcome: mpiMisused, source: "ompi/errhandler/errcode.c", unmistakable: true,
		pattern: `\bMPI_ERR_` + anyMisuse(func(c errorClass) string { return c.name }) + `: `, example: "*** MPI_ERR_RMA_SYNC: error executing rma sync",
		decode: describeMisuse, causes: causesOfMisuse,
	},
	{
		role: trigger, outcome: mpiMisused, source: "ompi/errhandler/errhandler_predefined.c", unmistakable: true,
		pattern: `function was called (?:before MPI_INIT|after MPI_FINALIZE)`, example: "*** The MPI_Send() function was called before MPI_INIT was invoked.",
		title: outsideMPI,
	},
	{
		role: trigger, outcome: programFailed, source: "ompi/errhandler/errcode.c", unmistakable: true,
		pattern: `\bMPI_ERR_(NO_SUCH_FILE|NO_SPACE|QUOTA|READ_ONLY|ACCESS|AMODE|BAD_FILE|FILE\w*|IO): `, example: "*** MPI_ERR_NO_SPACE: no space left on device",
		title: "the program could not use a file through MPI-IO", why: "The file system answered with this error, which is not InfiniBand's.",
		causes: because(cause("The path is wrong, or the file system is full, over quota or not mounted on every node.",
			finding.Do("Write to that path from each node, and check the quota."))),
	},
	{
		role: trigger, outcome: outOfMemory, source: "ompi/errhandler/errcode.c", unmistakable: true,
		pattern: `\bMPI_ERR_NO_MEM: `, example: "*** MPI_ERR_NO_MEM: out of memory",
		title: "MPI could not allocate memory", causes: because(tooLittleMemory, lockedMemory),
	},
	{
		role: aftermath, outcome: inconclusive, source: "ompi/runtime/help-mpi-runtime.txt", unmistakable: true,
		pattern: `An error occurred in MPI_Init|It looks like (?:MPI_INIT|MPI runtime init|orte_init) failed`, example: "*** An error occurred in MPI_Init",
		title: mpiDidNotStart, why: startUpNeeds, causes: because(earlierLines, wrongPMI, noDeviceHere, lockedMemory),
	},
	{
		role: aftermath, outcome: inconclusive, source: "ompi/errhandler/help-mpi-errors.txt", unmistakable: true,
		pattern: `\*\*\* An error occurred in \w*MPI_|\bMPI_ERR_(?:OTHER|INTERN|UNKNOWN|IN_STATUS|PROC_FAILED): `,
		example: "*** An error occurred in MPI_Allreduce",
		title:   mpiCallFailed, causes: because(earlierLines, peerEnded, lossyPath),
	},
	{
		role: trigger, outcome: sharedMemoryFailed, source: "opal/mca/shmem/mmap/help-opal-shmem-mmap.txt", unmistakable: true,
		pattern: `A system call failed during (?:\w+ )?shared memory|It appears as if there is not enough space for`,
		example: "A system call failed during shared memory initialization that should",
	},
	{
		role: trigger, outcome: sharedMemoryFailed, source: "opal/mca/btl/vader/btl_vader_get.c", unmistakable: true,
		pattern: `Read -1, expected \d+, errno = 1$`, example: "Read -1, expected 65536, errno = 1",
		decode: says("1 is EPERM, from process_vm_readv"), causes: because(noPtrace),
	},
	{
		role: aftermath, outcome: programFailed, source: "ompi/mpi/help-mpi-api.txt", unmistakable: true,
		pattern: `MPI_ABORT was invoked on rank`, example: "MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD",
		title: calledAbort,
	},
	signalled(`^Signal: [A-Za-z -]+ \((\d{1,2})\)$`, "opal/util/stacktrace.c", "Signal: Segmentation fault (11)"),
}

const (
	noTCP          = "the job's processes could not connect over TCP"
	overSockets    = "This connection is an ordinary socket, not RDMA. If the job was meant to use InfiniBand, see whether each of its hosts has an Active port."
	calledAbort    = "the program called MPI_Abort"
	startUpNeeds   = "That takes both the launcher and a transport, so this neither blames InfiniBand nor clears it."
	mpiDidNotStart = "MPI could not start, and the log does not show why"
	mpiCallFailed  = "an MPI call failed, and the log does not show why"
)

var earlierLines = cause("The transport or the launcher failed, and said so earlier or on another rank.",
	finding.Do("Give explain the whole of the job's output, both streams."))

const (
	orterunHelp = "orte/tools/orterun/help-orterun.txt"
	errmgrHelp  = "orte/mca/errmgr/base/help-errmgr-base.txt"
)

var openMPILauncher = []entry{
	signalled(`noticed that process rank \d+ with PID \d+ on node \S+ exited on signal (\d{1,2})`, orterunHelp,
		"mpirun noticed that process rank 3 with PID 4242 on node cn1 exited on signal 9 (Killed)."),
	{
		role: aftermath, outcome: programFailed, source: orterunHelp, unmistakable: true,
		pattern: `one or more processes exited with non-zero|has exited due to process rank`,
		example: "mpirun detected that one or more processes exited with non-zero status, thus causing",
	},
	{
		role: trigger, outcome: launchFailed, source: orterunHelp, unmistakable: true,
		pattern: `unable to find the specified executable|unable to launch the specified application`,
		example: "mpirun was unable to find the specified executable file, and therefore", causes: because(missingOnNode),
	},
	{
		role: trigger, outcome: launchFailed, source: "orte/mca/rmaps/base/help-orte-rmaps-base.txt", unmistakable: true,
		pattern: `not enough slots available`, example: "There are not enough slots available in the system to satisfy the 64",
		causes: because(cause("More ranks were asked for than the hosts or the allocation have slots.",
			finding.Do("Ask the scheduler for as many tasks, mend the host file, or pass --oversubscribe."))),
	},
	{
		role: trigger, outcome: launchFailed, source: errmgrHelp, unmistakable: true,
		pattern: `unable to reliably start one or more daemons|daemon has unexpectedly failed after launch|A daemon .*died unexpectedly|does not know how to route a message`,
		example: "ORTE was unable to reliably start one or more daemons.", causes: because(missingOnNode, noRemoteShell, blockedTCP),
	},
	{
		role: trigger, outcome: launchFailed, source: "orte/mca/ess/base/help-ess-base.txt", unmistakable: true,
		pattern: `appears to have been direct launched`, example: `The application appears to have been direct launched using "srun",`, causes: because(wrongPMI),
	},
	{
		role: trigger, outcome: launchFailed, source: "opal/mca/btl/tcp/help-mpi-btl-tcp.txt", unmistakable: true,
		pattern: `failed to TCP connect to a peer|btl_tcp_endpoint.* connect\(\) to \S+ failed`, example: "WARNING: Open MPI failed to TCP connect to a peer MPI process. This",
		title: noTCP, why: overSockets, causes: because(blockedTCP, peerEnded),
	},
	{
		role: aftermath, outcome: inconclusive, source: errmgrHelp, unmistakable: true,
		pattern: `has lost communication with (?:a remote|its) daemon|peer process has unexpectedly disconnected|mca_btl_tcp_frag_\w+: \w+ (?:failed|error)`,
		example: "ORTE has lost communication with a remote daemon.",
	},
	{
		role: aftermath, outcome: launchFailed, source: "orte/mca/errmgr/errmgr.h", unmistakable: true,
		pattern: `PMIX ERROR: .* in file|OPAL ERROR: .* in file|ORTE_ERROR_LOG: `, example: "PMIX ERROR: UNREACHABLE in file server/pmix_server.c at line 2193",
		title:  "the job's runtime (PMIx or ORTE) reported an error",
		why:    "It carries the job's start-up over sockets, not RDMA. It also complains when a rank ends early.",
		causes: because(wrongPMI, ownError, mixedMPI),
	},
}
