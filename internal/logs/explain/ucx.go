package explain

import (
	"fmt"
	"slices"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

var ucx = layer{
	name: "UCX", project: "UCX", kind: job,
	speaker:   `\bUCX (?:ERROR|WARN|FATAL|DIAG)\b|\bib_mlx5_log\.c:\d+|\b(?:ud_ep|rc_verbs\w*|cma_ep|ib_device)\.c:\d+ (?:Fatal:)?`,
	complaint: `UCX (?:ERROR|FATAL)|Fatal: `,
	prefix:    "UCX ERROR ",
	entries:   slices.Concat(ucxTransfers, asyncEvents(`IB Async event on \S+ `, "src/uct/ib/base/ib_device.c", "IB Async event on mlx5_0: "), ucxSetUp),
}

const mlx5Log = "src/uct/ib/mlx5/ib_mlx5_log.c"

var ucxTransfers = []entry{
	{
		role: aside, source: "src/ucs/debug/log.c", unmistakable: true, // failures that it expects, and goes on from
		pattern: `\bUCX (?:DEBUG|TRACE)\b`, example: "UCX DEBUG ibv_reg_mr(address=0x7f00, length=4096, access=0xf) failed: Bad address",
	},
	{
		role: aftermath, outcome: completionError, source: mlx5Log, unmistakable: true,
		pattern: `\(synd 0x(5) vend 0x(?P<vendor>[0-9a-f]{1,2})`, example: "WR flushed because QP in error state on mlx5_0:1/IB (synd 0x5 vend 0xf9 hw_synd 0/0)",
		decode: describeSyndromes, causes: because(earlierError),
	},
	{
		role: trigger, outcome: completionError, source: mlx5Log, unmistakable: true,
		pattern: `(?:/(IB|RoCE) )?\(synd 0x([0-9a-f]{1,2}) vend 0x([0-9a-f]{1,2})`,
		example: "Transport retry count exceeded on mlx5_0:1/IB (synd 0x15 vend 0x81 hw_synd 0/0)",
		decode:  func(m match) string { return describeSyndromes(match{groups: m.groups[1:]}) },
		causes: func(m match) []finding.Cause {
			return rankByLink(cqeSyndrome(m.hex(2)).causes, m.groups[1] == "RoCE", m.groups[1] == "IB")
		},
	},
	{
		role: detail, source: mlx5Log,
		pattern: `QP 0x\w+ wqe\[\d+\]:(?:.*\b[dr]lid[ =](?P<lid>[1-9]\d*))?`,
		example: "Remote access error on mlx5_0:1/IB (synd 0x13 vend 0x88 hw_synd 0/0)\nib_mlx5_log.c:177 RC QP 0x1c2 wqe[7]: RDMA_READ s-- [rqpn 0x1c9 dlid=12 sl=0]",
		decode: func(m match) string {
			if m.groups[1] == "" {
				return ""
			}
			return fmt.Sprintf("the peer has LID %s, and smpquery nodedesc %[1]s names it", m.groups[1])
		},
	},
	{
		role: trigger, outcome: completionError, source: "src/uct/ib/rc/verbs/rc_verbs_iface.c",
		pattern: `ompletion with error(?: on [^:]*)?: (?P<status>.*)`, example: "send completion with error: transport retry counter exceeded [qpn 0x1c2 wrid 0x7 vendor_err 0x81]",
		decode: func(m match) string { return "that is " + statusWorded(m.groups[1]).String() },
		causes: func(m match) []finding.Cause { return statusWorded(m.groups[1]).causes },
	},
	{
		role: aftermath, outcome: inconclusive, source: "src/uct/ib/ud/base/ud_ep.c",
		pattern: `unhandled timeout error|Endpoint timeout|Connection reset by (?:remote )?peer`,
		example: "ud_ep.c:297 Fatal: UD endpoint 0x55d0 to <no debug data>: unhandled timeout error",
		causes:  because(peerEnded, lossyPath, slowReceiver, wrongRoCEPath),
	},
	signalled(`Caught signal (\d{1,2}) \(\w[^:)]*: `, "src/ucs/debug/debug.c", "Caught signal 11 (Segmentation fault: address not mapped to object at address (nil))"),
}

// describeSyndromes reads a match whose groups are the card's syndrome and the vendor's, in hex.
func describeSyndromes(m match) string {
	return fmt.Sprintf("syndrome 0x%x is %s; %s", m.hex(1), cqeSyndrome(m.hex(1)), describeVendorSyndrome(m.hex(2)))
}

// rankByLink moves what only RoCE can suffer to the front or out, if the link layer is known.
func rankByLink(causes []finding.Cause, isRoCE, isInfiniBand bool) []finding.Cause {
	others := slices.DeleteFunc(slices.Clone(causes), func(c finding.Cause) bool { return c == wrongRoCEPath })
	switch {
	case len(others) == len(causes):
	case isRoCE:
		return slices.Insert(others, 0, wrongRoCEPath)
	case isInfiniBand:
		return others
	}
	return causes
}

var ucxSetUp = []entry{
	{
		role: trigger, outcome: verbsCallFailed, source: "src/uct/ib/base/ib_log.c", unmistakable: true,
		pattern: `Please set max locked memory`,
		example: "ibv_reg_mr(address=0x7f00, length=37748736, access=0xf) failed: Cannot allocate memory : Please set max locked memory (ulimit -l) to 'unlimited' (current: 64 kbytes)",
		title:   "the locked-memory limit is too low for RDMA", causes: because(lockedMemory),
	},
	{
		role: trigger, outcome: deviceUnusable, source: "src/uct/ib/base/ib_md.c",
		pattern: `_open_device` + failedCall, example: "ibv_open_device(mlx5_0) failed: Permission denied", title: cannotOpen, causes: causesOfOpening,
	},
	{
		role: trigger, outcome: connectFailed, source: "src/uct/ib/base/ib_device.c",
		pattern: `ibv_create_ah\(.* failed|error modifying QP to RT|mlx5dv_devx_obj_modify\(.*\) failed`,
		example: "ibv_create_ah(dlid=49152 sl=0 port=1 src_path_bits=0 dgid=::ffff:192.0.2.7 sgid_index=3 traffic_class=0) for UD mlx5 connect on mlx5_0 failed: Connection timed out",
		why:     addressRefused, causes: because(mixedLinkLayers, wrongRoCEPath),
	},
	{
		outcome: verbsCallFailed, source: "src/uct/ib/base/ib_md.c",
		pattern: `\bibv_(?P<call>\w+)` + failedCall, example: "ibv_reg_mr(address=0x7f00, length=2097152, access=0xf) failed: Bad address",
		decode: describeCall, causes: causesOfCall,
	},
	{
		outcome: verbsCallFailed, source: "src/uct/ib/mlx5/dv/ib_mlx5dv_md.c",
		pattern: `\bmlx5dv_(?P<call>\w+)(?:\(.*\))?(?: on \S+)? failed(?P<reason>.*)`, example: "mlx5dv_devx_obj_create(QP) failed on mlx5_0, syndrome 0x2c4154: Remote I/O error",
		decode: describeCall, causes: causesOfCall,
	},
	{
		outcome: verbsCallFailed, source: "src/uct/ib/base/ib_iface.c",
		pattern: `failed to create (?:\w+ QP|qp)(?P<reason>.*)`, example: "iface=0x55d0: failed to create UD QP TX wr:256 sge:6 inl:64 resp:0 RX wr:4096 sge:1 resp:0 failed: Cannot allocate memory",
		causes: func(m match) []finding.Cause { return verbNamed("create_qp").causesOf(m.groups[1]) },
	},
	{
		outcome: verbsCallFailed, source: "src/ucp/core/ucp_mm.c",
		pattern: `failed to register address \S+ (?:\((\w+)|mem_type bit)?`, example: "failed to register address 0x7f00 (cuda) length 2097152 on md[4]=mlx5_0: Input/output error",
		causes: func(m match) []finding.Cause {
			if m.groups[1] == "cuda" {
				return pinsMemory[syscall.EFAULT]
			}
			return pinsMemory[0]
		},
	},
	{
		outcome: deviceUnusable, source: "src/ucp/core/ucp_context.c",
		pattern: `\bdevices? '.*' (?:is|are) not available`, example: "UCX WARN network device 'mlx5_0:1' is not available, please use one or more of: 'eth0'(tcp)",
		title: "UCX cannot use a device that UCX_NET_DEVICES names", causes: because(wrongDeviceName, portInactive, hiddenDevice, noProvider),
	},
	{
		outcome: deviceUnusable, source: "src/ucp/core/ucp_context.c",
		pattern: `\btransports? .*'(?:rc|dc|ud|ib)\w*'.* not available|no usable transports/devices`,
		example: "UCX WARN transport 'rc' is not available, please use one or more of: mm, posix, self, shm, sm, sysv, tcp",
		title:   "UCX lacks the RDMA transport that UCX_TLS names",
		causes: because(noDeviceHere, hiddenDevice, cause("This UCX was built without verbs, or its InfiniBand module is a package of its own (ucx-ib).",
			finding.Run("See whether it lists rc or dc on a host that has an Active port.", "ucx_info -d | grep Transport")), noProvider),
	},
	{
		outcome: connectFailed, source: "src/ucp/wireup/select.c",
		pattern: `no [a-z ]+ transport to `, example: "no active messages transport to <no debug data>: self/memory - Destination is unreachable",
		title: "two of the job's processes have no transport in common", why: "UCX lists each that it tried, with the reason, before any packet is sent.",
		causes: because(noTransport, mixedLinkLayers, portInactive),
	},
	{
		role: aftermath, outcome: launchFailed, source: "src/ucs/sys/sock.c",
		pattern: `\bconnect\(fd=.* failed`, example: "connect(fd=41, dest_addr=172.17.0.1:40123) failed: Connection refused",
		title: noTCP, why: overSockets, causes: because(blockedTCP, peerEnded),
	},
	{
		role: trigger, outcome: deviceUnusable, source: "src/uct/ib/base/ib_iface.c",
		pattern: `no valid pkey to use`, example: "there is no valid pkey to use on mlx5_0:1/IB", causes: because(outsidePartition),
	},
	{
		role: trigger, outcome: sharedMemoryFailed, source: "src/uct/sm/scopy/cma/cma_ep.c",
		pattern: `process_vm_\w+\(.*Operation not permitted|open\(file_name=/proc/.*Permission denied`,
		example: "process_vm_readv(pid=4242 {0x7f00,8192}-->{0x7f10,8192}) returned -1: Operation not permitted", causes: because(noPtrace),
	},
	{
		role: aftermath, outcome: inconclusive, source: "src/uct/sm/scopy/cma/cma_ep.c",
		pattern: `process_vm_\w+\(.*No such process`, example: "process_vm_readv(pid=4242 {0x7f00,8192}-->{0x7f10,8192}) returned -1: No such process",
		title: "another process on the same host had already ended", causes: because(peerEnded),
	},
	{
		outcome: sharedMemoryFailed, source: "src/uct/sm/mm/posix/mm_posix.c",
		pattern: `Please check that /dev/shm|shm_open\(.*failed|shmget\(.*failed|shmat\(.*failed|bytes with mm for|open\(file_name=.*failed`,
		example: "Not enough memory to write total of 4292720 bytes. Please check that /dev/shm or the directory you specified has more available memory.",
	},
}

const addressRefused = "The card refused the peer's address, before any packet was sent to it."
