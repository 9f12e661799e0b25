package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

const c10d = "torch/csrc/distributed/c10d/"

var (
	ranksDisagree = cause("A rank is stuck or slow outside NCCL, or the ranks call different collectives.",
		finding.Do("Take each rank's stack with py-spy dump. The one that is not waiting in the collective is the cause."))
	quietNCCL = cause("NCCL met an error, and printed nothing of it.", finding.Do("Run again with NCCL_DEBUG=WARN, and explain the output of every rank."))
)

var pytorch = layer{
	name: "PyTorch", project: "PyTorch", kind: job,
	entries: []entry{
		{
			role: aftermath, outcome: inconclusive, source: c10d + "ProcessGroupNCCL.cpp", unmistakable: true,
			pattern: `Watchdog caught collective operation timeout|watchdog got stuck for`,
			example: "[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=88, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600041 milliseconds before timing out.",
			title:   "a collective operation timed out, and the log does not show why",
			why:     "Every rank that waits says this, whatever kept the missing one. This neither blames the fabric nor clears it.",
			causes:  because(ranksDisagree, peerEnded, lossyPath, blockedPeerDMA),
		},
		{
			role: aftermath, outcome: gpuFailed, source: c10d + "NCCLUtils.cpp", unmistakable: true,
			pattern: `ncclUnhandledCudaError|NCCL error.*unhandled cuda error`, example: "ncclUnhandledCudaError: Call to CUDA function failed.",
		},
		{
			role: aftermath, outcome: programFailed, source: c10d + "NCCLUtils.cpp", unmistakable: true,
			pattern: `ncclInvalid(?:Usage|Argument):|NCCL error.*invalid usage`, example: "ncclInvalidUsage: This usually reflects invalid usage of NCCL library.",
			title: "the program called NCCL wrongly", causes: because(wrongCall, quietNCCL),
		},
		{
			role: aftermath, outcome: inconclusive, source: c10d + "NCCLUtils.cpp", unmistakable: true,
			pattern: `\bnccl(?:System|Remote|Internal)Error:|NCCL error|NCCL communicator was aborted`,
			example: "ncclRemoteError: A call failed possibly due to a network error or a remote process exiting prematurely.",
			title:   "NCCL failed, and the log does not show why", causes: because(quietNCCL, peerEnded, lossyPath),
		},
		{
			role: trigger, outcome: gpuFailed, source: "c10/cuda", unmistakable: true,
			pattern: `CUDA out of memory|CUDA error: \w`, example: "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.",
		},
		{
			role: aftermath, outcome: launchFailed, source: c10d + "socket.cpp", unmistakable: true,
			pattern: `client socket has timed out|server socket has failed to listen|RendezvousConnectionError: |RendezvousTimeoutError$`,
			example: "torch.distributed.DistNetworkError: The client socket has timed out after 600000ms while trying to connect to (cn1, 29500).",
			title:   "the ranks could not meet at the job's TCP store",
			causes: because(cause("MASTER_ADDR or MASTER_PORT is wrong or in use, or rank 0 never started.",
				finding.Do("Read the output of rank 0, and compare both values on each host.")), blockedTCP),
		},
		{
			role: trigger, outcome: sharedMemoryFailed, source: "torch/csrc/DataLoader.cpp", unmistakable: true,
			pattern: `Unexpected bus error encountered in worker`, example: "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).",
			title: "the data loader's workers ran out of shared memory", causes: because(smallShm),
		},
		signalled(`failed \(exitcode: -(\d{1,2})\) local_rank`, elastic, "failed (exitcode: -9) local_rank: 3 (pid: 4242) of binary: /usr/bin/python3"),
		{
			role: aftermath, outcome: programFailed, source: elastic, unmistakable: true,
			pattern: `failed \(exitcode: \d+\) local_rank`, example: "failed (exitcode: 1) local_rank: 3 (pid: 4242) of binary: /usr/bin/python3",
		},
	},
}

const elastic = "torch/distributed/elastic/multiprocessing/api.py"
