package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// What the kernel and the runtimes say when something other than the network ends a job. The job's own errors fold under these.

var oomKiller = layer{
	name: "OOM killer", project: "Linux", kind: job,
	entries: []entry{
		{
			outcome: outOfMemory, source: "mm/oom_kill.c", unmistakable: true,
			pattern: `Memory cgroup out of memory: Kill`, example: "Memory cgroup out of memory: Killed process 4242 (solver) total-vm:8123456kB, anon-rss:4012345kB",
			causes: because(cause("The job or container passed its own memory limit, whatever the host had free.", tooLittleMemory.Test), memoryLeak),
		},
		{
			outcome: outOfMemory, source: "mm/oom_kill.c", unmistakable: true,
			pattern: `Out of memory: Kill|^Killed process \d+`, example: "Out of memory: Killed process 4242 (solver) total-vm:8123456kB, anon-rss:4012345kB",
		},
	},
}

var gpuDriver = layer{
	name: "GPU", project: "NVIDIA's open GPU kernel modules", kind: job,
	entries: []entry{{
		outcome: gpuFailed, source: "src/nvidia/src/kernel/gpu/rc/kernel_rc.c", unmistakable: true,
		pattern: `NVRM: Xid \(\S+\): (\d+),`, example: "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, name=python3, GPU has fallen off the bus.",
		causes: because(cause("A fault in the GPU, or in the program that ran on it.",
			finding.Do("Look up the number after the address in NVIDIA's list of Xid errors, which says which."))),
	}},
}

var runtimes = layer{
	name: "the program", project: "the C, C++ and Fortran runtimes", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: deviceUnusable, source: "glibc's loader", unmistakable: true,
			pattern: `error while loading shared libraries: lib(?:ibverbs|ibumad|ibmad|ibnetdisc|rdmacm|mlx[45])`,
			example: "./solver: error while loading shared libraries: libibverbs.so.1: cannot open shared object file: No such file or directory",
			title:   "an RDMA library that the program needs is not installed",
			causes: because(cause("rdma-core is missing where the program runs, or is of another version.",
				finding.Do("Install it on every node, and inside the container if there is one."))),
		},
		{
			role: trigger, outcome: launchFailed, source: "glibc's loader", unmistakable: true,
			pattern: `^\S+: error while loading shared libraries: `,
			example: "./solver: error while loading shared libraries: libmpi.so.40: cannot open shared object file: No such file or directory",
			causes:  because(missingOnNode),
		},
		{
			role: trigger, outcome: outOfMemory, source: "libstdc++", unmistakable: true,
			pattern: `^terminate called .*std::bad_alloc`, example: "terminate called after throwing an instance of 'std::bad_alloc'",
			title: "the program ran out of memory",
		},
		{
			role: aftermath, outcome: programFailed, source: "the output of Intel Fortran", unmistakable: true,
			pattern: `forrtl: severe \(174\)`, example: "forrtl: severe (174): SIGSEGV, segmentation fault occurred",
			title: "a process of the job crashed", causes: because(crashed),
		},
	},
}
