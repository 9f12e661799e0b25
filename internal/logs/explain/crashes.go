package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

var driverCrashed = register(finding.Kind{
	ID: "driver-crashed", Severity: finding.Critical, Affects: finding.Host,
	Title:  "the kernel met a bug in an RDMA driver",
	Why:    "The task that ran into it is dead, with whatever locks it held. The host may hang until it is rebooted.",
	Causes: []finding.Cause{driverBug, earlierCommand, mixedModules},
})

var driverWarned = variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "an RDMA driver met a state that it does not expect",
	Why:      "It printed a stack trace and went on. The trace is what its maintainers need.",
	Causes:   []finding.Cause{driverBug, earlierCommand, mixedModules},
})

var mixedModules = cause("A module above the driver, or one of another stack, used it wrongly.",
	finding.Do("Look in the trace for modules that are not the kernel's own, marked (OE), and try without them."))

var tracedInDriver = variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "the kernel printed a stack trace from inside an RDMA driver",
	Why:      "The lines above it say whether that was a crash, a warning or a CPU that is stuck.",
	Causes:   []finding.Cause{driverBug, earlierCommand, mixedModules},
})

var crashedAbove = variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "the kernel crashed with an RDMA driver on its stack",
	Why:      "The fault was in other code, which the driver called or interrupted. So the driver may be innocent.",
	Causes:   []finding.Cause{driverBug, mixedModules},
})

var hungInDriver = variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "a task hangs inside an RDMA driver",
	Why:      "It cannot be killed, and others queue up behind the locks that it holds.",
	Causes:   []finding.Cause{earlierCommand, driverBug, mixedModules},
})

// An occasion is why the kernel prints a stack trace.
type occasion int

const (
	otherOccasion occasion = iota
	crash
	hang
)

func announces(o occasion) func(match, *evidence) {
	return func(_ match, e *evidence) { e.announced = o }
}

// rdmaSource is the path of a driver's file, in the kernel's tree or a vendor's.
const rdmaSource = `\S*drivers/(?:infiniband|net/(?:ethernet/mellanox/)?mlx[45])/`

// crashes are the kernel's stack traces, where those name an RDMA driver.
var crashes = layer{
	name: "kernel traces", project: "Linux", kind: cardUser,
	entries: []entry{
		{
			outcome: driverCrashed, unmistakable: true,
			pattern: `kernel BUG at ` + rdmaSource,
			source:  "lib/bug.c",
			example: "kernel BUG at drivers/net/ethernet/mellanox/mlx4/catas.c:193!",
		},
		{
			outcome: driverWarned, unmistakable: true,
			pattern: `^WARNING: (?:CPU: \d+ PID: \d+ )?(?:at )?` + rdmaSource,
			source:  "kernel/panic.c",
			example: "WARNING: CPU: 3 PID: 912 at drivers/infiniband/core/verbs.c:347 ib_dealloc_pd_user+0x6c/0x90 [ib_core]",
		},
		{
			outcome: tracedInDriver, unmistakable: true,
			pattern: `^(?:R?IP:|pc :|NIP) .*\w\+0x\w+/0x\w+ \[` + rdmaName + `\]`,
			source:  "arch/x86/kernel/dumpstack.c",
			example: "RIP: 0010:mlx5_eq_async_int+0x9c/0x2f0 [mlx5_core]",
			judge: func(m match) *finding.Kind {
				if m.announced == crash {
					return driverCrashed
				}
				return tracedInDriver
			},
		},
		{
			role: aside, unmistakable: true, learn: announces(crash),
			pattern: `^BUG: (?:kernel NULL pointer|unable to handle)|^Unable to handle kernel|^(?:Oops: )?general protection fault`,
			source:  "arch/x86/mm/fault.c",
			example: "BUG: kernel NULL pointer dereference, address: 0000000000000010",
		},
		{
			role: aside, unmistakable: true, learn: announces(hang),
			pattern: `^INFO: task .*blocked for more than`,
			source:  "kernel/hung_task.c",
			example: "INFO: task ibstat:4242 blocked for more than 120 seconds.",
		},
		{
			role: aside, unmistakable: true, learn: func(_ match, e *evidence) { e.announced, e.traced = otherOccasion, e.announced },
			pattern: `(?i)^Call Trace:`,
			source:  "arch/x86/kernel/dumpstack.c",
			example: "Call Trace:",
		},
		{
			outcome: hungInDriver, unmistakable: true, // one marked "?" is a leftover on the stack
			pattern: `^(?:\[<\w+>\] )?[\w.]+\+0x\w+/0x\w+ \[` + rdmaName + `\b`,
			source:  "arch/x86/kernel/dumpstack.c",
			example: "INFO: task ibstat:4242 blocked for more than 120 seconds.\nCall Trace:\ncmd_exec+0x4a1/0x9b0 [mlx5_core]",
			judge: func(m match) *finding.Kind {
				return map[occasion]*finding.Kind{crash: crashedAbove, hang: hungInDriver}[m.traced]
			},
		},
	},
}
