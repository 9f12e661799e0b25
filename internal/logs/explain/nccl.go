package explain

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// PyTorch repeats NCCL's last warning without its prefix, so most entries do without.
var nccl = layer{
	name: "NCCL", project: "NCCL", kind: job,
	speaker:   `NCCL (?:WARN|INFO) `,
	complaint: `NCCL WARN`,
	prefix:    "NCCL WARN ",
	entries: slices.Concat(ncclTransfers,
		asyncEvents(`NET/IB ?: .*async .*event[^:]*: `, netIB, "NET/IB : mlx5_0:1 Got async event : "), ncclSetUp, ncclElsewhere),
}

const (
	netIB = "src/transport/net_ib.cc"
	// ncclStatus has had three wordings.
	ncclStatus = `Got completion (?:from peer (?P<subject>[^\s<%]+)\S* )?with (?:error |status=(?:\w+\()?)`
)

var ncclTransfers = []entry{
	{
		role: aftermath, outcome: completionError, source: netIB, unmistakable: true,
		pattern: ncclStatus + `(5)\b.*vendor[ _]err`, example: "NET/IB : Got completion with error 5, opcode 0, len 0, vendor err 249",
		decode: describeStatus(2), causes: causesOfStatus(2),
	},
	{
		role: trigger, outcome: completionError, source: netIB, unmistakable: true,
		pattern: ncclStatus + `(\d{1,2})\b.*vendor[ _]err[ =](\d{1,3})(?P<rest>.*)`,
		example: "NET/IB: Got completion from peer 192.0.2.7<40123> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) vendor_err=129 hca mlx5_0",
		decode:  func(m match) string { return describeStatus(2)(m) + "; " + describeVendorSyndrome(m.decimal(3)) },
		causes: func(m match) []finding.Cause { // NCCL prints GIDs only on RoCE
			return rankByLink(wcStatus(m.decimal(2)).causes, strings.Contains(m.groups[4], "localGid"), false)
		},
	},
	{
		role: aftermath, outcome: inconclusive, source: "src/misc/socket.cc", unmistakable: true,
		pattern: `Connection closed by remote peer|socketProgress\w*: Call to recv from|Net : Call to recv failed|communicator encountered a fatal error`,
		example: "socketProgress: Connection closed by remote peer cn2<40123>",
	},
}

var ncclSetUp = []entry{
	{
		outcome: deviceUnusable, source: "src/misc/ibvwrap.cc", unmistakable: true,
		pattern: `NET/IB : Unable to (?:open|query) device|Call to ibv_open_device` + failedCall, example: "Call to ibv_open_device failed",
		title: "NCCL sees the RDMA device, but cannot open it", why: "It goes on without that device, and with none it falls back to TCP, which is several times slower.",
		causes: causesOfOpening,
	},
	{
		role: aside, source: "src/misc/ibvwrap.cc",
		pattern: `, retrying`, example: "NCCL INFO Call to ibv_modify_qp failed with 110 Connection timed out, on dev mlx5_0:1, retrying 1/35 after 100 msec of sleep",
	},
	{
		role: trigger, outcome: connectFailed, source: "src/misc/ibvwrap.cc", unmistakable: true,
		pattern: `Call to ibv_(modify_qp)` + failedCall, example: "Call to ibv_modify_qp failed with error Connection timed out",
		why: addressRefused, decode: describeCall, causes: causesOfCall,
	},
	{
		role: trigger, outcome: verbsCallFailed, source: "src/misc/ibvwrap.cc", unmistakable: true,
		pattern: `Call to ibv_(\w+)` + failedCall, example: "Call to ibv_reg_mr failed with error Cannot allocate memory",
		decode: describeCall, causes: causesOfCall,
	},
	{
		role: trigger, outcome: connectFailed, source: netIB, unmistakable: true,
		pattern: `NICs of only one link type`,
		example: "NET/IB : Remote RoCE device is incompatible with the local [0]mlx5_0:1/IB. Try selecting NICs of only one link type using NCCL_IB_HCA",
		why:     addressRefused, causes: because(mixedLinkLayers),
	},
	{
		role: aftermath, survivable: true, outcome: rdmaNotUsed, source: netIB,
		pattern: `NET/IB : No device found|Failed to open libibverbs`, example: "NCCL INFO NET/IB : No device found.",
		causes: causesOfSockets,
	},
	{
		outcome: socketsChosen, source: "src/init.cc",
		pattern: `^Using network Socket`, example: "NCCL INFO Using network Socket",
		title: "NCCL uses TCP between hosts", why: "That is harmless on one host. Across several it is much slower than RDMA.",
		decode: says("so NCCL falls back to TCP between hosts"),
		causes: causesOfSockets,
	},
	{
		role: aside, source: "src/init.cc", learn: func(_ match, e *evidence) { e.ncclNetwork = true },
		pattern: `^Using network \w`, example: "NCCL INFO Using network IB",
	},
	{
		role: aside, source: "src/init.cc", learn: func(m match, e *evidence) { e.jobHosts = max(e.jobHosts, m.decimal(1)) },
		pattern: ` nNodes (\d{1,6}) localRanks`, example: "NCCL INFO comm 0x55d0 rank 0 nRanks 16 nNodes 2 localRanks 8 localRank 0 MNNVL 0",
	},
	{
		role: aside, source: "src/misc/param.cc", learn: func(_ match, e *evidence) { e.ncclTurnedOff = true },
		pattern: `^NCCL_IB_DISABLE set by environment to [1-9]`, example: "NCCL INFO NCCL_IB_DISABLE set by environment to 1.",
	},
	{
		outcome: harmlessMessage, source: netIB,
		pattern: `GID table changed`, example: "NET/IB : mlx5_0:1 GID table changed",
		why: "An IP address of the port came or went. That is harmless unless errors follow it.",
	},
}

func causesOfSockets(m match) []finding.Cause {
	switch {
	case m.ncclTurnedOff:
		return []finding.Cause{turnedOff}
	case strings.Contains(m.groups[0], "libibverbs"):
		return []finding.Cause{cause("libibverbs is not installed where the job runs.",
			finding.Do("Install it with its providers (rdma-core), inside the container if there is one."))}
	}
	return nil
}

var socketsChosen = atSeverity(finding.Note, rdmaNotUsed)

var ncclElsewhere = []entry{
	{
		role: trigger, outcome: sharedMemoryFailed, source: "src/misc/shmutils.cc", unmistakable: true,
		pattern: `Error while .* shared memory segment|Error: failed to (?:extend|create shared memory)|Call to (?:posix_fallocate|shm_open) failed`,
		example: "Error while creating shared memory segment /dev/shm/nccl-Ab3dE1 (size 9637888)",
	},
	{
		role: trigger, outcome: gpuFailed, source: "src/include/checks.h",
		pattern: `Cuda failure|Failed to CUDA `, example: "Cuda failure 'out of memory'",
	},
	{
		role: trigger, outcome: launchFailed, source: "src/init.cc", unmistakable: true,
		pattern: `Duplicate GPU detected`, example: "Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 3b000",
		title: "two ranks were given the same GPU", why: "NCCL needs one for each rank. That is not InfiniBand.",
		causes: because(cause("There are more ranks than GPUs on a host, or the program does not pick its GPU by local rank.",
			finding.Do("Compare the ranks on each host with CUDA_VISIBLE_DEVICES."))),
	},
	{
		role: aftermath, outcome: launchFailed, source: "src/misc/socket.cc", unmistakable: true,
		pattern: `(?i)socket(?:Start|Poll)?Connect\w*:? .*(?:failed|exceeded)|Call to connect (?:failed|timeout)|Net : Connect to \S+ failed|` +
			`Bootstrap : no socket interface|NET/Socket : no interface found|NET/IB : No IP interface`,
		example: "socketStartConnect: Connect to 192.0.2.7<40123> failed : Software caused connection abort",
		title:   "NCCL's processes could not connect over TCP",
		why:     "They meet over ordinary sockets before they use RDMA, so this is not InfiniBand unless that address is an IPoIB one.",
		causes: because(cause("NCCL chose an interface that the other hosts cannot reach, such as docker0, or a firewall is in the way.",
			finding.Do("Set NCCL_SOCKET_IFNAME to one on which the hosts can reach each other.")), peerEnded),
	},
}
