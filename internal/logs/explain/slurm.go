package explain

import (
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	stepRequests = "src/slurmd/slurmstepd/req.c"
	stepLaunch   = "src/api/step_launch.c"
)

var slurm = layer{
	name: "Slurm", project: "Slurm", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: outOfMemory, source: "src/plugins/task/cgroup/task_cgroup_memory.c", unmistakable: true,
			pattern: `Detected \d+ oom.kill event|\d: Out Of Memory|exceeded (?:virtual )?memory limit|Exceeded (?:job|step) memory limit`,
			example: "slurmstepd: error: Detected 1 oom_kill event in StepId=4242.0. Some of the step tasks have been OOM Killed.",
			causes: because(cause("The job used more memory than it asked for.",
				finding.Run("Compare the two, and raise --mem.", "sacct -j JOB_ID -o jobid,maxrss,reqmem")), memoryLeak),
		},
		{
			role: aftermath, outcome: jobStopped, source: stepRequests, unmistakable: true,
			pattern: `(?:(?:JOB|STEP) (?P<JOB_ID>\d+)\S* ON \S+ )?CANCELLED AT \S+ DUE TO TIME LIMIT`,
			example: "slurmstepd: error: *** JOB 4242 ON cn1 CANCELLED AT 2025-02-05T14:24:37 DUE TO TIME LIMIT ***",
			title:   outOfTime, why: endedByScheduler, causes: because(tooLittleTime, hungJob),
		},
		{
			role: aftermath, outcome: inconclusive, source: stepRequests, unmistakable: true,
			pattern: `DUE TO NODE FAILURE|error: Node failure on|error: Nodes \S+ not responding`,
			example: "slurmstepd: error: *** JOB 4242 ON cn1 CANCELLED AT 2025-02-05T14:24:37 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
			title:   "Slurm lost touch with a node, and the log does not show why",
			causes: because(peerHostDown, cause("Slurm's traffic to it was cut: on the management network, or on IPoIB if its name resolves there.",
				finding.Do("If the node's uptime is unbroken, look at the interface that has its address."))),
		},
		{
			role: aftermath, outcome: jobStopped, source: stepRequests, unmistakable: true,
			pattern: `(?:(?:JOB|STEP) (?P<JOB_ID>\d+)\S* ON \S+ )?CANCELLED AT \S+ (?:\*\*\*|DUE (?i:to) (?:PREEMPTION|JOB REQUEUE|SIGNAL))`,
			example: "slurmstepd: error: *** JOB 4242 ON cn1 CANCELLED AT 2025-02-05T14:24:37 DUE TO PREEMPTION ***",
		},
		{
			outcome: schedulerTimeout, source: "src/plugins/mpi/pmix/pmixp_coll_ring.c", unmistakable: true,
			pattern: `pmixp_coll.*collective timeout|pmixp_.*exceeded the retry limit|failed to send temp kvs|PMK_KVS_Barrier duplicate request|PMI2?_KVS_Fence.* (?:failed|returned)|PMIx_Fence.* failed`,
			example: "slurmstepd: error: cn1 [0] pmixp_coll_ring.c:741 [pmixp_coll_ring_reset_if_to] mpi/pmix: ERROR: 0x55d0: collective timeout seq=0",
			title:   "the ranks' exchange of addresses through PMI did not finish",
			causes: because(cause("The job is so large that Slurm's messages take longer than MessageTimeout, or its fence longer than SLURM_PMIX_TIMEOUT.",
				shortMessageTimeout.Test), slowNode, cause("A rank ended before it got there.", ownError.Test), blockedTCP),
		},
		{
			outcome: schedulerTimeout, source: "src/common/slurm_errno.c", unmistakable: true,
			pattern: `Socket timed out on send/recv operation|timeout waiting for task launch`,
			example: "srun: error: Task launch for StepId=4242.0 failed on node cn1: Socket timed out on send/recv operation",
		},
		{
			outcome: launchFailed, source: "src/common/slurm_errno.c", unmistakable: true,
			pattern: `Unable to contact slurm controller|Communication connection failure`,
			example: "srun: error: Unable to allocate resources: Unable to contact slurm controller (connect failure)",
			causes:  because(cause("slurmctld, or slurmd on that node, is not running.", finding.Run("See who answers.", "scontrol ping; sinfo -R")), blockedTCP),
		},
		{
			outcome: launchFailed, source: "src/common/slurm_errno.c", unmistakable: true,
			pattern: `Invalid job credential|Zero Bytes were transmitted or received`, example: "srun: error: Application launch failed: Invalid job credential",
			causes: because(cause("The nodes differ in their munge key, their clocks or their version of Slurm.",
				finding.Run("Try a credential across them.", "munge -n | ssh NODE unmunge"))),
		},
		{
			role: trigger, outcome: launchFailed, source: "src/srun/srun_job.c", unmistakable: true,
			pattern: `Invalid MPI (?:type|plugin)|(?i)cannot (?:create|find) .*for mpi/|PMI2_Init failed`, example: "srun: error: Invalid MPI type 'pmix', --mpi=list for acceptable types",
			causes: because(wrongPMI),
		},
		{
			role: trigger, outcome: launchFailed, source: "src/slurmd/slurmstepd/task.c", unmistakable: true,
			pattern: `error: execve\(\): `, example: "slurmstepd: error: execve(): ./solver: No such file or directory", causes: because(missingOnNode),
		},
		{
			outcome: launchFailed, source: stepLaunch, unmistakable: true,
			pattern: `Unable to create step for job|error: Application launch failed|error: Task launch for|srun: error: Unable to allocate resources`,
			example: "srun: error: Unable to create step for job 4242: More processors requested than permitted",
			causes:  because(cause("Slurm refused, for the reason at the end of the line.", finding.Do("Compare the step's options with the job's allocation, and read the node's slurmd log."))),
		},
		{
			role: trigger, outcome: verbsCallFailed, source: "src/slurmd/slurmstepd/ulimits.c", unmistakable: true,
			pattern: `Can't propagate RLIMIT_MEMLOCK`, example: "slurmstepd: error: Can't propagate RLIMIT_MEMLOCK of 'unlimited' from submit host: Operation not permitted",
			title: "slurmd cannot give the job its locked-memory limit", why: "RDMA pins its buffers, and fails to start under a low limit.", causes: because(lockedMemory),
		},
		{
			role: aftermath, outcome: programFailed, source: "src/srun/launch.c", unmistakable: true,
			pattern: `srun: error: \S+ tasks? \S+ (\w+)|srun: Job step aborted|DUE TO TASK FAILURE`, example: "srun: error: cn1: task 3: Segmentation fault (core dumped)",
			causes: func(m match) []finding.Cause {
				return causesOfSignal(int(map[string]syscall.Signal{
					"Killed": syscall.SIGKILL, "Segmentation": syscall.SIGSEGV, "Bus": syscall.SIGBUS, "Illegal": syscall.SIGILL, "Floating": syscall.SIGFPE,
				}[m.groups[1]]))
			},
		},
		{
			role: aftermath, outcome: programFailed, source: "src/plugins/mpi/pmix/pmixp_client_v2.c", unmistakable: true,
			pattern: `pmixp_.*Error handler invoked`, example: "slurmstepd: error: mpi/pmix_v4: _errhandler: cn1 [0]: pmixp_client_v2.c:211: Error handler invoked: status = -25",
		},
		{
			role: aftermath, outcome: launchFailed, source: "src/srun", unmistakable: true,
			pattern: `srun: error: |error: mpi/pmi`, example: "srun: error: Aborting, io error and missing step on node 3",
			title:  "Slurm reported an error that ibdoctor does not recognise",
			causes: because(cause("It is one of Slurm's own.", finding.Do("Read the logs of slurmctld and of the node's slurmd for that moment."))),
		},
	},
}

const (
	outOfTime        = "the job reached its time limit"
	endedByScheduler = "The scheduler ended it, not InfiniBand. This does not show whether it was still working or had hung."
)

var (
	tooLittleTime = cause("It needs more time than it asked for.", finding.Do("If its output went on to the end, ask for more."))
	hungJob       = cause("It hung, on a deadlock, a file system or a lost peer.",
		finding.Do("If its output stopped long before, explain the kernel logs of its nodes for that moment."))
)

var otherSchedulers = layer{
	name: "PBS or LSF", project: "PBS and LSF", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: outOfMemory, source: "their output", unmistakable: true,
			pattern: `PBS: job killed: \w*mem |TERM_MEMLIMIT: `, example: "TERM_MEMLIMIT: job killed after reaching LSF memory usage limit.",
		},
		{
			role: aftermath, outcome: jobStopped, source: "their output", unmistakable: true,
			pattern: `PBS: job killed: walltime|TERM_RUNLIMIT: `, example: "=>> PBS: job killed: walltime 3642 exceeded limit 3600",
			title: outOfTime, why: endedByScheduler, causes: because(tooLittleTime, hungJob),
		},
		{
			role: aftermath, outcome: jobStopped, source: "their output", unmistakable: true,
			pattern: `PBS: job killed: `, example: "=>> PBS: job killed: ncpus 58.88 exceeded limit 16 (sum)",
			causes: because(cause("It used more than it asked for, of what the line names.", finding.Do("Ask for more, or run fewer threads."))),
		},
	},
}
