// Package jobs holds the messages of MPI, NCCL, UCX, verbs programs and schedulers.
package jobs

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

var (
	mpiUsageError = catalog.Elsewhere("mpi-usage-error", "the program called MPI incorrectly",
		"The library's own checks rejected the call. That is not InfiniBand: no network fault causes this error class.",
		wrongCall, mixedMPI).With(catalog.Traits{Distinct: true})
	launchFailed = catalog.Elsewhere("job-launch-failed", "the launcher could not start the job",
		"Launchers work over ssh or TCP, before anything uses RDMA, so this is not InfiniBand unless that traffic runs over IPoIB.",
		missingOnNode, blockedTCP)
	schedulerTimeout = catalog.Elsewhere("scheduler-timeout", "the scheduler's own messages timed out",
		"Slurm and PMI use TCP on the management network, not RDMA. This is not InfiniBand, unless the nodes' names resolve to IPoIB addresses.",
		shortMessageTimeout, slowNode, blockedTCP)
	jobStopped = catalog.Elsewhere("job-stopped", "the scheduler stopped the job",
		"The errors that follow come from its processes being killed, not from InfiniBand.",
		catalog.Cause("The job was cancelled, preempted or requeued.",
			finding.Run("This shows who stopped it and why.", "sacct -j JOB_ID -o state%30,elapsed,timelimit")))
	outOfMemory = catalog.Elsewhere("out-of-memory", "a process was killed for lack of memory",
		"That is not InfiniBand, though its peers then report lost connections and exceeded retries.",
		tooLittleMemory, memoryLeak).With(catalog.Traits{ProcessDied: func(finding.Cause) bool { return true }})
	sharedMemoryFailed = catalog.Elsewhere("shared-memory-failed", "processes on one host could not share memory",
		"Ranks on the same host communicate through shared memory, so InfiniBand is not involved.",
		smallShm, removedShm)
	programFailed = catalog.Elsewhere("program-failed", "a process of the job exited with an error",
		"Nothing in this log points to InfiniBand. The libraries report a failed transfer before they exit, so make sure that the log has every rank's output.",
		ownError).With(catalog.Traits{ProcessDied: func(likeliest finding.Cause) bool { return likeliest == crashed }})
	gpuFailed = catalog.Elsewhere("gpu-error", "a GPU or its driver reported an error",
		"That is not InfiniBand, though the other ranks then time out or lose their connections.",
		gpuProgram, gpuFault)
)

var (
	wrongCall = catalog.Cause("A bug in the program, or an input or a number of ranks that it does not expect.",
		finding.Do("Run it on one host to confirm that it fails without a network, and check the arguments of the call in the message."))
	mixedMPI = catalog.Cause("The program was built with one MPI library, but runs with a different library or launcher.",
		finding.Run("The library and the launcher must come from the same installation.", "ldd PROGRAM | grep -i mpi; command -v mpirun"))

	missingOnNode = catalog.Cause("The program or one of its libraries is missing on a node, or is not on the PATH there.",
		finding.Do("Run hostname with the same launcher and hosts, then ldd on the program."))
	blockedTCP = catalog.Cause("A firewall, incorrect name resolution or the wrong interface (such as docker0) blocks TCP between the hosts.",
		finding.Do("Connect to the address and port from the other host with nc, and tell the launcher or library which interface to use."))
	noRemoteShell = catalog.Cause("ssh to a node fails, or prompts for a password.",
		finding.Do("Run ssh NODE true from the launching host."))
	wrongPMI = catalog.Cause("The launcher and the MPI library use different PMI versions.",
		finding.Run("With srun --mpi=, select a PMI version that the library was built for.", "srun --mpi=list"))

	shortMessageTimeout = catalog.Cause("The job is so large, or the controller so busy, that messages take longer than MessageTimeout.",
		finding.Run("If only large jobs fail, raise it in slurm.conf from its default of 10 s.",
			"scontrol show config | grep -E 'MessageTimeout|TreeWidth'"))
	slowNode = catalog.Cause("One node is slow or hung, for example on a file system, and the others wait for it.",
		finding.Do("Check whether the failed jobs share a node, and read its slurmd log."))

	tooLittleMemory = catalog.Cause("The job needs more memory than it requested, or than the host has.",
		finding.Do("Request more memory, or put fewer ranks on each host."))
	memoryLeak = catalog.Cause("The program leaks memory, or files in /dev/shm or another tmpfs use it up.",
		finding.Run("Check whether memory use keeps growing while the program runs.", "free -h; df -h -t tmpfs"))
	smallShm = catalog.Cause("/dev/shm is full or too small. Docker gives a container 64 MB.",
		finding.Run("Run this where the job runs. Remove the files of jobs that have ended, or start the container with --shm-size or --ipc=host.",
			"df -h /dev/shm"))
	removedShm = catalog.Cause("Something removed the segment in use: systemd's RemoveIPC at a logout, or another job's epilog.",
		finding.Do("Set RemoveIPC=no in logind.conf, and give each job its own /dev/shm."))
	noPtrace = catalog.Cause("The ranks may not read each other's memory: ptrace is restricted, or each is in its own container namespace.",
		finding.Do("Give the container SYS_PTRACE and one namespace, or turn single-copy off: UCX_TLS=^cma, or btl_vader_single_copy_mechanism=none."))

	ownError = catalog.Cause("The program failed for a reason of its own, such as bad input.",
		finding.Do("Read what the first rank to fail printed before this."))
	crashed = catalog.Cause("A bug in the program or one of its libraries, or a stack that is too small.",
		finding.Do("Read the backtrace, and try ulimit -s unlimited in the job script or limits.conf. If it also crashes on one host, the network is not involved."))
	newerCPU = catalog.Cause("The program was compiled for a newer processor than this host's.",
		finding.Do("Build it for the oldest processor among the nodes."))
	killedBySIGKILL = catalog.Cause("The kernel or the scheduler killed the process, usually because of its memory use.",
		finding.Run("Run this on its host.", "sudo ibdoctor explain"))

	gpuProgram = catalog.Cause("The program ran out of GPU memory, used a bad address, or is incompatible with the driver version.",
		finding.Do("If so, it also fails on other hosts, and when run on a single host."))
	gpuFault = catalog.Cause("The GPU or its NVLink has failed.",
		finding.Run("Look up any Xid in its host's log.", "sudo dmesg | grep Xid"))
)

// The templates of messages that several launchers and runtimes word differently.
var (
	notOnNode        = catalog.Entry{Role: catalog.Opens, Outcome: launchFailed, Causes: catalog.Because(missingOnNode)}
	allocationFailed = catalog.Entry{Role: catalog.Opens, Outcome: outOfMemory, Title: "the program ran out of memory"}
	exitedWithError  = catalog.Entry{Role: catalog.Consequence, Outcome: programFailed}
	lostProcess      = catalog.Entry{Role: catalog.Consequence, Outcome: catalog.Inconclusive}
)

func describeSignal(signal int) string {
	switch s := syscall.Signal(signal); {
	case unix.SignalName(s) == "":
		return ""
	case s == syscall.SIGKILL:
		return "signal 9 is SIGKILL, which comes from outside the process"
	default:
		return fmt.Sprintf("signal %d is %s (%s)", signal, unix.SignalName(s), s)
	}
}

func causesOfSignal(signal int) []finding.Cause {
	switch syscall.Signal(signal) {
	case syscall.SIGKILL:
		return []finding.Cause{killedBySIGKILL, ownError}
	case syscall.SIGBUS:
		return []finding.Cause{smallShm, crashed}
	case syscall.SIGILL:
		return []finding.Cause{newerCPU, crashed}
	case syscall.SIGSEGV, syscall.SIGFPE:
		return []finding.Cause{crashed, mixedMPI}
	default:
		return []finding.Cause{ownError}
	}
}

// endedBySignal is the template for a process that a signal ended. The pattern's first group is the signal number.
var endedBySignal = catalog.Entry{
	Role: catalog.Consequence, Outcome: programFailed, PrefixOptional: true,
	Title:  "a process of the job crashed or was killed",
	Decode: func(m catalog.Match) string { return describeSignal(m.Decimal(1)) },
	Causes: func(m catalog.Match) []finding.Cause { return causesOfSignal(m.Decimal(1)) },
}
