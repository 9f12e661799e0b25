package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const inCore = "drivers/infiniband/core/"

var (
	leakedAgents = cause("One program has opened the management device again and again without closing it.",
		finding.Run("See who holds it.", "sudo fuser -v /dev/infiniband/umad*"))
	secondManager = cause("Another program on this port, such as a second OpenSM, already handles these requests.",
		finding.Run("See who holds the management devices.", "sudo fuser -v /dev/infiniband/umad* /dev/infiniband/issm*"))
	manyAddresses = cause("The port's interfaces have more IP addresses and VLANs than its GID table has room for.",
		finding.Run("Count the addresses; temporary IPv6 ones add up.", "ip address"))
	inheritedFile = cause("The program opened the device, and then changed its user or handed the file to another process.",
		finding.Do("Have it open the device after that, or update its libibverbs and librdmacm."))
)

// ibCore is the kernel's InfiniBand core, with ib_umad, ib_uverbs and the connection managers.
var ibCore = layer{
	name: "ib_core", project: "Linux", kind: cardUser,
	speaker: `^(?:infiniband (?P<subject>[\w.-]+)|(?:mlx[45]_core \S+ )?(?P<subject>mlx[45]_\d+|mthca\d+)|ib_(?:core|mad|cm|umad|uverbs)|` +
		`user_mad|user_verbs|rdma_ucm|rdma_cm|RDMA CMA?|infiniband_mad \w+|iw_cm|restrack|roce_gid_mgmt|ib_cache_gid):|` +
		`^(?P<body>)(?:_*ib_umem_\w+|iwpm_\w+|rdma_rw_\w+|cm_destroy_\w+|ib_query_\w+)\b`,
	prefix: "infiniband mlx5_0: ",
	entries: []entry{
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `did not enable P_Key index support|user_mad\.(?:rst|txt) has info on the new ABI`,
			source:  inCore + "user_mad.c",
			example: "user_mad: process smpquery did not enable P_Key index support.",
			why:     "A program uses the older of two layouts for management datagrams, which still works. No action is needed.",
		},
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `q_psn overflow, masking to 24 bits|speed is unknown, defaulting to|_timeout(?:_ms)? \d+ > \d+, decreasing|RDMA CM addr change for ndev`,
			source:  inCore + "verbs.c",
			example: "_ib_modify_qp rq_psn overflow, masking to 24 bits",
			why:     "The kernel corrected a value by itself. No action is needed.",
		},
		{
			outcome: resourcesExhausted, unmistakable: true,
			pattern: `Max Agents \(\d+\) reached|All OUI slots in use`,
			source:  inCore + "user_mad.c",
			example: "ib_umad_reg_agent: Max Agents (32) reached",
			title:   "a program has registered all the management agents that one file allows",
			causes:  because(leakedAgents),
		},
		{
			outcome: resourcesExhausted,
			pattern: `no mlock permission|requested to lock\(\d+\) while limit is|failed to get user pages`,
			source:  inCore + "umem.c",
			example: "ib_umem_get: requested to lock(4096) while limit is(16)",
			title:   "a program could not lock the memory that it wants to register",
			causes:  because(littleLockedMemory, lowMemory),
		},
		{
			outcome: operationFailed,
			pattern: `GID entry ref leak|object allocated by .* is not freed|cm_id=\w+ timed out`,
			source:  inCore + "cache.c",
			example: "GID entry ref leak for index 2 ref=1",
			title:   "a kernel module has not let go of an RDMA object",
			why:     "Removing the device or unloading its driver may hang.",
			causes:  because(driverBug),
		},
		{
			outcome: operationFailed,
			pattern: `SM doesn't support Send Only Full Member|failed to send ClassPortInfo query`,
			source:  inCore + "cma.c",
			example: "RDMA CM: mlx5_0 port 1 failed to send ClassPortInfo query, ret: -11",
			title:   "the subnet manager did not offer what a multicast join needs",
			causes:  because(silentManager),
		},
		{
			outcome: operationFailed,
			pattern: `Method \d+ already in use`,
			source:  inCore + "mad.c",
			example: "ib_mad: Method 1 already in use",
			title:   "two programs want to receive the same management requests",
			why:     "Only one can, so the second fails to start.",
			causes:  because(secondManager),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `changed security contexts after opening file descriptor`,
			source:  inCore + "uverbs_main.c",
			example: "uverbs_write: process 4410 (ib_send_bw) changed security contexts after opening file descriptor, this is not allowed.",
			title:   requestRefused, why: requestFails,
			causes: because(inheritedFile),
		},
		{
			outcome: resourcesExhausted, unmistakable: true,
			pattern: `unable to add gid \S+ error=-28`,
			source:  inCore + "cache.c",
			example: "__ib_cache_gid_add: unable to add gid fe80:0000:0000:0000:0200:5eff:fe00:5301 error=-28",
			title:   "the port's table of GIDs is full",
			why:     "RoCE cannot use an IP address that has no GID.",
			causes:  because(manyAddresses),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `unable to add gid|GID add failed port`,
			source:  inCore + "cache.c",
			example: "add_roce_gid GID add failed port=1 index=3",
			title:   "an address could not be added to the port's table of GIDs",
			why:     "RoCE cannot use an IP address that has no GID.",
			causes:  because(earlierCommand, unsupportedFeature),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `Couldn't find index for default PKey|Couldn't retrieve pkey for incoming request|got different BTH P_Key`,
			source:  inCore + "sa_query.c",
			example: "Couldn't find index for default PKey",
			title:   "the port's partition keys are not what its traffic needs",
			why:     "Requests to the subnet manager use the default partition, and both ends of a connection must share one.",
			causes:  because(wrongPartition),
		},
		{
			outcome: operationFailed,
			pattern: `(?:ib_query_port|ib_query_pkey|query_gid|ib_query_gid|ib_query_device)(?: port)?(?: \d+)? failed|Couldn't query the device attributes`,
			source:  inCore + "cache.c",
			example: "ib_query_port failed (-5)",
			title:   "the kernel could not read a port's state from the card",
			why:     "The firmware answers such questions, so it may have stopped.",
			causes:  because(earlierCommand, firmwareBug),
		},
		{
			outcome: operationFailed,
			pattern: `Couldn't open port \d+ for agents`,
			source:  inCore + "mad.c",
			example: "Couldn't open port 1 for agents",
			title:   "the kernel could not register the port's management agents",
			why:     "The port then cannot answer the subnet manager, and never becomes Active.",
			causes:  because(securityPolicy, earlierCommand, driverBug),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `avc: +denied +\{ manage_subnet \}(?:.* device=(?P<subject>\w+))?|avc: +denied .*tclass=infiniband_pkey`,
			source:  "security/selinux/include/classmap.h",
			example: `avc: denied { manage_subnet } for pid=912 comm="opensm" device=mlx5_0 port_num=1 tclass=infiniband_endport permissive=0`,
			title:   "SELinux denied access to a port or a partition",
			why:     "Unless it is permissive, the driver or the program then cannot use it.",
			causes:  because(securityPolicy),
			judge: func(m match) *finding.Kind {
				if strings.Contains(m.body, "permissive=1") {
					return nil
				}
				return operationFailed
			},
		},
		{
			outcome: operationFailed,
			pattern: `Couldn't (?:create ib_mad|get ib_mad|open port|start port|change QP\d state|post receive WRs|set up InfiniBand P_Key|register device with|create per-port)|` +
				`Fatal error \(\d+\) on MAD QP`,
			source:  inCore + "mad.c",
			example: "Couldn't create ib_mad QP1",
			title:   noDevice, why: noDeviceMeans,
			causes: because(earlierCommand, oldFirmware, driverBug),
		},
		{
			outcome: operationFailed,
			pattern: `failed to initialize device: |couldn't register ipoib port|ipoib_intf_alloc failed|failed to (?:create (?:receive CQ|send CQ|QP)|allocate (?:PD|SRQ|TX ring))|` +
				`ipoib_transport_dev_init failed|failed to init HW resource`,
			source:  inIPoIB + "ipoib_main.c",
			example: "mlx5_0: failed to initialize device: ib0 port 1 (ret = -12)",
			title:   "the interface for IP over InfiniBand (IPoIB) could not be created",
			why:     "RDMA programs that need no IP address still work.",
			causes:  because(earlierCommand, lowMemory, driverBug),
		},
		{
			outcome: operationFailed,
			pattern: `ib_modify_qp to RTS|ib_post_(?:send_mad error|send failed|recv failed)|ib_create_(?:ah_from_wc|send_mad) error|Unable to find port agent`,
			source:  inCore + "agent.c",
			example: "ib_post_send_mad error",
			title:   "the kernel could not send a management datagram",
			why:     "If that goes on, the subnet manager gets no answers from this port, and drops it.",
			causes:  because(earlierCommand, lowMemory),
		},
		{
			outcome: operationFailed,
			pattern: `duplicate IP address detected`,
			source:  inIPoIB + "ipoib_main.c",
			example: "duplicate IP address detected",
			title:   "two IPoIB interfaces of one port have the same IP address",
			why:     "The kernel cannot tell for which of them an incoming RDMA connection is meant.",
			causes: because(cause("Child interfaces of one partition, as in containers, were given the same address.",
				finding.Run("Look for it in each network namespace.", "ip address"))),
		},
		{
			outcome: operationFailed, unmistakable: true,
			pattern: `^Couldn't (?:create|allocate) new SM AH|^Couldn't query port$`,
			source:  inCore + "sa_query.c",
			example: "Couldn't create new SM AH",
			title:   "the kernel could not note where the port's subnet manager is",
			why:     "Until it can, path queries and multicast joins fail, and IPoIB with them.",
			causes:  because(earlierCommand, silentManager),
		},
		{
			outcome: moduleRefused, unmistakable: true,
			pattern: `^Couldn't init (?:IB |SA$|RoCE GID)|Couldn't create InfiniBand device class|Couldn't register ib_(?:sa|mad) client|couldn't create class infiniband_`,
			source:  inCore + "device.c",
			example: "Couldn't create InfiniBand device class",
			causes:  because(mixedStacks, lowMemory),
		},
		{
			outcome: operationFailed,
			pattern: `Invalid directed route|MAD received with unsupported base version|invalid (?:QPN \d+ specified|registration flags)|create flow failed`,
			source:  inCore + "mad.c",
			example: "Invalid directed route",
			title:   "the kernel rejected a malformed management request",
			why:     requestFails,
			causes:  because(programBug),
		},
	},
}

// unprefixed are errors that the kernel's RDMA code prints with no name before
// them. Their first words claim them, so that they are at least shown.
var unprefixed = layer{
	name: "kernel RDMA code", kind: cardUser,
	speaker: `^(?P<body>)(?:Unable to map QPN|Requested port buffer is too large|buffer_size\[\d+\]=|CQ completion CQ: |sgid_index \(\d+\) too large|` +
		`SG count too large|failed to map PI sg|create flow failed, flow|Couldn't initialize multicast handling|failed\(-\d+\) modify QP|` +
		`Got signature completion error|resize CQ failed|Invalid (?:LRH|GRH|BTH)\.|HWS: |mlx5: (?:flow steering|Cannot generate)|\S+ \d+: ipoib_intf_alloc)`,
	complaint: `.`,
}
