package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// libibverbs also takes the calls that any program reports by name, so it comes after the libraries above it.
var libibverbs = layer{
	name: "libibverbs", project: "rdma-core", kind: job,
	speaker:   `libibverbs: |librdmacm: |\bCMA: `,
	complaint: `Warning|Fatal|couldn't|unable`,
	prefix:    "libibverbs: ",
	entries: []entry{
		{
			outcome: deviceUnusable, source: "libibverbs/dynamic_driver.c",
			pattern: `no userspace device-specific driver found|couldn't open config directory`,
			example: "Warning: no userspace device-specific driver found for /sys/class/infiniband_verbs/uverbs0",
			title:   "libibverbs has no userspace driver for the card",
			causes:  because(noProvider),
		},
		{
			outcome: deviceUnusable, source: "libibverbs/dynamic_driver.c",
			pattern: `couldn't load driver '(?:\S*lib)?(?:mlx[45]|mthca)`,
			example: "Warning: couldn't load driver 'libmlx5-rdmav34.so': cannot open shared object file: No such file or directory",
			title:   "libibverbs could not load its userspace driver for the card",
			causes:  because(noProvider, mixedLibraries),
		},
		{
			role: harmless, outcome: harmlessMessage, source: "libibverbs/dynamic_driver.c",
			pattern: `couldn't load driver`,
			example: "Warning: couldn't load driver 'libvmw_pvrdma-rdmav34.so': cannot open shared object file: No such file or directory",
			why:     "A file in /etc/libibverbs.d names the library of another vendor's card. That is harmless unless this host has such a card.",
		},
		{
			outcome: deviceUnusable, source: "libibverbs/init.c",
			pattern: `does not support the kernel ABI|kernel ABI version`,
			example: "Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1) for device /sys/class/infiniband/mlx5_0",
			title:   "the RDMA libraries do not fit the kernel's modules",
			causes:  because(mixedLibraries),
		},
		{
			outcome: verbsCallFailed, source: "libibverbs/init.c",
			pattern: `RLIMIT_MEMLOCK is \d+ bytes`, example: "Warning: RLIMIT_MEMLOCK is 32768 bytes.",
			title:  "the locked-memory limit is too low for RDMA",
			causes: because(lockedMemory),
		},
		{
			outcome: deviceUnusable, source: "librdmacm/cma.c", unmistakable: true,
			pattern: `unable to open /dev/infiniband/rdma_cm|rdma_create_event_channel(?:\(\))? failed|couldn't read (?:rdma_cm )?ABI version`,
			example: "librdmacm: Fatal: unable to open /dev/infiniband/rdma_cm",
			title:   "a program could not reach the kernel's connection manager",
			causes: because(cause("The module rdma_ucm is not loaded.",
				loadModule("rdma_ucm")), hiddenDevice, noDeviceHere),
		},
		{
			outcome: deviceUnusable, source: "libibverbs/examples/devinfo.c", unmistakable: true,
			pattern: `Failed to get IB devices list`, example: "Failed to get IB devices list: Function not implemented",
			causes: because(cause("The module ib_uverbs, through which programs reach the card, is not loaded.",
				loadModule("ib_uverbs")), hiddenDevice, noDeviceHere),
		},
		{
			outcome: deviceUnusable, source: "libibverbs/examples/devinfo.c", unmistakable: true,
			pattern: `No IB devices? found|(?i:n)o RDMA devices (?:found|were detected)|unable to get RDMA device list|Did not detect devices`,
			example: "No IB devices found",
		},
		{
			outcome: deviceUnusable, source: "libibverbs/examples/rc_pingpong.c", unmistakable: true,
			pattern: `Couldn't get context for|unable to open RDMA device|ibv_open_device` + failedCall,
			example: "Couldn't get context for mlx5_0",
			title:   cannotOpen, causes: causesOfOpening,
		},
		{
			role: trigger, outcome: connectFailed, source: "librdmacm/examples/rping.c", unmistakable: true,
			pattern: `RDMA_CM_EVENT_(ADDR_ERROR|ROUTE_ERROR|UNREACHABLE|REJECTED|CONNECT_ERROR)\b(?:\D{1,32}?(-?\d{1,4})\b)?`,
			example: "cma event RDMA_CM_EVENT_REJECTED, error 8",
			decode:  describeConnectEvent, causes: causesOfConnectEvent,
		},
		{
			outcome: connectFailed, source: "librdmacm/examples/rping.c", unmistakable: true,
			pattern: `\brdma_(?:resolve_addr|bind_addr)(?:\(.*\))?(?: failed|: No such device|: Cannot assign)`,
			example: "rdma_resolve_addr: No such device",
			causes:  because(notAnRDMAAddress, peerUnreachable),
		},
		{
			role: trigger, outcome: completionError, source: "providers/mlx5/cq.c", unmistakable: true,
			pattern: `mlx5: \S+ got completion with error:(?P<dump>.*)`,
			example: "mlx5: cn1: got completion with error: 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 " +
				"00000000 00000000 00000000 00000000 00000000 00008813 08000123 000001d2",
			decode: func(m match) string {
				if c, ok := decodeCQE(m.groups[1]); ok {
					return "the dump's syndrome is " + c.String()
				}
				return ""
			},
			causes: func(m match) []finding.Cause {
				c, _ := decodeCQE(m.groups[1])
				return c.causes
			},
		},
		{
			outcome: verbsCallFailed, source: "libibverbs/verbs.c", unmistakable: true,
			pattern: `\bibv_(?P<call>\w+)` + failedCall + `|\bmlx5dv_(?P<call>\w+)` + failedCall,
			example: "ibv_reg_mr() failed: Cannot allocate memory",
			decode:  describeCall, causes: causesOfCall,
		},
	},
}

const cannotOpen = "a program sees the RDMA device, but cannot open it"
