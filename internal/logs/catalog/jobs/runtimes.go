package jobs

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// These messages show that something other than the network ended a job. The job's own errors are their consequences.

// OOMKiller has the kernel's messages about processes that it killed for memory.
var OOMKiller = catalog.Layer{
	Name: "OOM killer", Project: "Linux", Class: catalog.Job, Topic: logs.Memory,
	Keywords: []string{"Out of memory: Kill", "out of memory: Kill", "oom-kill:", "Killed process"},
	Entries: []catalog.Entry{
		{
			Outcome: outOfMemory, Source: "mm/oom_kill.c",
			Pattern: `Memory cgroup out of memory: Kill`,
			Example: "Memory cgroup out of memory: Killed process 4242 (solver) total-vm:8123456kB, anon-rss:4012345kB",
			Causes: catalog.Because(catalog.Cause("The job or container exceeded its own memory limit, regardless of the host's free memory.",
				tooLittleMemory.Test), memoryLeak),
		},
		{
			Outcome: outOfMemory, Source: "mm/oom_kill.c",
			Pattern: `Out of memory: Kill|^Killed process \d+`,
			Example: "Out of memory: Killed process 4242 (solver) total-vm:8123456kB, anon-rss:4012345kB",
		},
	},
}

// GPUDriver has the Xid errors of NVIDIA's kernel module.
var GPUDriver = catalog.Layer{
	Name: "GPU", Project: "NVIDIA's open GPU kernel modules", Class: catalog.Job, Topic: logs.Programs,
	Keywords: []string{"NVRM: Xid"},
	Entries: []catalog.Entry{{
		Outcome: gpuFailed, Source: "src/nvidia/src/kernel/gpu/rc/kernel_rc.c",
		Pattern: `NVRM: Xid \(\S+\): (\d+),`,
		Example: "NVRM: Xid (PCI:0000:3b:00): 79, pid=4242, name=python3, GPU has fallen off the bus.",
		Causes: catalog.Because(catalog.Cause("A fault in the GPU, or in the program that ran on it.",
			finding.Do("Look up the number after the address in NVIDIA's list of Xid errors, which shows which of the two it is."))),
	}},
}

// Runtimes has the messages of the dynamic loader and of language runtimes.
var Runtimes = catalog.Layer{
	Name: "the program", Project: "the C, C++ and Fortran runtimes", Class: catalog.Job, Topic: logs.Programs,
	Keywords: []string{"loading shared libraries", "bad_alloc", "forrtl: severe"},
	Entries: []catalog.Entry{
		{
			Role: catalog.Opens, Outcome: catalog.DeviceUnusable, Source: "glibc's loader",
			Pattern: `error while loading shared libraries: lib(?:ibverbs|ibumad|ibmad|ibnetdisc|rdmacm|mlx[45])`,
			Example: "./solver: error while loading shared libraries: libibverbs.so.1: cannot open shared object file: No such file or directory",
			Title:   "an RDMA library that the program needs is not installed",
			Causes: catalog.Because(catalog.Cause("rdma-core is missing where the program runs, or is a different version.",
				finding.Do("Install it on every node, and inside the container if there is one."))),
		},
		notOnNode.For("glibc's loader", `^\S+: error while loading shared libraries: `,
			"./solver: error while loading shared libraries: libmpi.so.40: cannot open shared object file: No such file or directory"),
		allocationFailed.For("libstdc++", `^terminate called .*std::bad_alloc`,
			"terminate called after throwing an instance of 'std::bad_alloc'"),
		{
			Role: catalog.Consequence, Outcome: programFailed, Source: "the output of Intel Fortran",
			Pattern: `forrtl: severe \(174\)`, Example: "forrtl: severe (174): SIGSEGV, segmentation fault occurred",
			Title: "a process of the job crashed", Causes: catalog.Because(crashed),
		},
	},
}
