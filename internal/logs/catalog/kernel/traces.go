package kernel

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

var driverCrashed = catalog.Register(finding.Kind{
	ID: "driver-crashed", Severity: finding.Critical,
	Title:  "the kernel met a bug in an RDMA driver",
	Why:    "The task that ran into it is dead, with whatever locks it held. The host may hang until it is rebooted.",
	Causes: []finding.Cause{catalog.DriverBug, catalog.EarlierCommand, mixedModules},
})

var driverWarned = catalog.Variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "an RDMA driver met a state that it does not expect",
	Why:      "It printed a stack trace and went on. The trace is what its maintainers need.",
	Causes:   []finding.Cause{catalog.DriverBug, catalog.EarlierCommand, mixedModules},
})

var mixedModules = catalog.Cause("A module above the driver, or one of another stack, used it wrongly.",
	finding.Do("Look in the trace for modules that are not the kernel's own, marked (OE), and try without them."))

var tracedInDriver = catalog.Variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "the kernel printed a stack trace from inside an RDMA driver",
	Why:      "The lines above it say whether that was a crash, a warning or a CPU that is stuck.",
	Causes:   []finding.Cause{catalog.DriverBug, catalog.EarlierCommand, mixedModules},
})

var crashedNearDriver = catalog.Variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "the kernel crashed with an RDMA driver on its stack",
	Why:      "The fault was in other code, which the driver called or interrupted. So the driver may be innocent.",
	Causes:   []finding.Cause{catalog.DriverBug, mixedModules},
})

var hungInDriver = catalog.Variant(driverCrashed, finding.Kind{
	Severity: finding.Warning,
	Title:    "a task hangs inside an RDMA driver",
	Why:      "It cannot be killed, and others queue up behind the locks that it holds.",
	Causes:   []finding.Cause{catalog.EarlierCommand, catalog.DriverBug, mixedModules},
})

func setTraceReason(o catalog.TraceReason) func(catalog.Match, *catalog.Evidence) {
	return func(_ catalog.Match, e *catalog.Evidence) { e.NextTrace = o }
}

// rdmaSource is the path of a driver's file, in the kernel's tree or a vendor's.
const rdmaSource = `\S*drivers/(?:infiniband|net/(?:ethernet/mellanox/)?mlx[45])/`

// Traces are the kernel's stack traces, where those name an RDMA driver.
var Traces = catalog.Layer{
	Name: "kernel traces", Project: "Linux", Class: catalog.UpperLayer, Topic: logs.Traces,
	Keywords: []string{
		"Call Trace:", "Call trace:", "NULL pointer deref", "unable to handle", "Unable to handle kernel", "general protection fault",
		"blocked for more than",
	},
	Entries: []catalog.Entry{
		{
			Outcome: driverCrashed, PrefixOptional: true,
			Pattern: `kernel BUG at ` + rdmaSource,
			Source:  "lib/bug.c",
			Example: "kernel BUG at drivers/net/ethernet/mellanox/mlx4/catas.c:193!",
		},
		{
			Outcome: driverWarned, PrefixOptional: true,
			Pattern: `^WARNING: (?:CPU: \d+ PID: \d+ )?(?:at )?` + rdmaSource,
			Source:  "kernel/panic.c",
			Example: "WARNING: CPU: 3 PID: 912 at drivers/infiniband/core/verbs.c:347 ib_dealloc_pd_user+0x6c/0x90 [ib_core]",
		},
		{
			Outcome: tracedInDriver, PrefixOptional: true,
			Pattern: `^(?:R?IP:|pc :|NIP) .*\w\+0x\w+/0x\w+ \[` + rdmaName + `\]`,
			Source:  "arch/x86/kernel/dumpstack.c",
			Example: "RIP: 0010:mlx5_eq_async_int+0x9c/0x2f0 [mlx5_core]",
			Classify: func(m catalog.Match) *catalog.Outcome {
				if m.NextTrace == catalog.CrashTrace {
					return driverCrashed
				}
				return tracedInDriver
			},
		},
		{
			Role: catalog.Context, PrefixOptional: true, Learn: setTraceReason(catalog.CrashTrace),
			Pattern: `^BUG: (?:kernel NULL pointer|unable to handle)|^Unable to handle kernel|^(?:Oops: )?general protection fault`,
			Source:  "arch/x86/mm/fault.c",
			Example: "BUG: kernel NULL pointer dereference, address: 0000000000000010",
		},
		{
			Role: catalog.Context, PrefixOptional: true, Learn: setTraceReason(catalog.HangTrace),
			Pattern: `^INFO: task .*blocked for more than`,
			Source:  "kernel/hung_task.c",
			Example: "INFO: task ibstat:4242 blocked for more than 120 seconds.",
		},
		{
			Role: catalog.Context, PrefixOptional: true, Learn: func(_ catalog.Match, e *catalog.Evidence) { e.NextTrace, e.Trace = catalog.OtherTrace, e.NextTrace },
			Pattern: `(?i)^Call Trace:`,
			Source:  "arch/x86/kernel/dumpstack.c",
			Example: "Call Trace:",
		},
		{
			Outcome: hungInDriver, PrefixOptional: true, StackFrame: true, // one marked "?" is a leftover on the stack
			Pattern: `^(?:\[<\w+>\] )?[\w.]+\+0x\w+/0x\w+ \[` + rdmaName + `\b`,
			Source:  "arch/x86/kernel/dumpstack.c",
			Example: "INFO: task ibstat:4242 blocked for more than 120 seconds.\nCall Trace:\ncmd_exec+0x4a1/0x9b0 [mlx5_core]",
			Classify: func(m catalog.Match) *catalog.Outcome {
				return map[catalog.TraceReason]*catalog.Outcome{catalog.CrashTrace: crashedNearDriver, catalog.HangTrace: hungInDriver}[m.Trace]
			},
		},
	},
}
