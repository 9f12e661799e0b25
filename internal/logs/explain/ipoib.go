package explain

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const inIPoIB = "drivers/infiniband/ulp/ipoib/"

var joinFailed = register(finding.Kind{
	ID: "multicast-join-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "IP over InfiniBand (IPoIB) could not join a multicast group",
	Why:    "Without its broadcast group the interface has no carrier, and ARP fails. Any other group matters only to the programs that use it.",
	Causes: []finding.Cause{groupMismatch, silentManager},
})

var (
	groupMismatch = cause("The group's rate or MTU is more than this port, or a link on its way, can do.",
		finding.Run("Compare the group's with the port's. OpenSM takes them from partitions.conf, and logs why it refused.", "sudo saquery MCMR"))
	wrongPartition = cause("The port is not in the partition, or the partition has no IPoIB group.",
		finding.Run("Look for the interface's P_Key here, and for the flag ipoib in partitions.conf.", "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*"))
	noPartitionKey = cause("The port has no valid partition key (P_Key) at index 0, as on a virtual function that has been given none.",
		finding.Run("0x0000 or 0x8000 here is none. Have the subnet manager or the hypervisor assign one.", "cat /sys/class/infiniband/*/ports/*/pkeys/0"))
	noGroupsLeft = cause("The subnet has run out of multicast groups, as IPv6 can cause on many hosts.",
		finding.Run("Count them. OpenSM's consolidate_ipv6_snm_req makes do with fewer.", "sudo saquery -g | grep -c MGID"))
	silentManager = cause("The subnet manager is down, overloaded or in the middle of a failover.",
		finding.Run("See whether it answers.", "sudo ibdoctor sm"))
	unequalModes = cause("Hosts of one subnet differ in their IPoIB mode or MTU, or a route sends larger packets than the path takes.",
		finding.Run("Compare these on both hosts.", "grep . /sys/class/net/ib*/mode /sys/class/net/ib*/mtu"))
	stalledFabric = cause("The fabric gives the port no credits to send: a link is congested or failing, or the routing has a loop.",
		finding.Run("Look for PortXmitWait and PortXmitDiscards that grow, here and on the switches.", "sudo ibqueryerrors"))
)

var ipoibStalled = withCauses(transmitStalled, stalledFabric, starvedInterrupts, driverBug)

var ipoib = layer{
	name: "IPoIB", project: "Linux", kind: cardUser,
	speaker: `^(?:(?:mlx5_core \S+ )?(?P<subject>ib[a-zP]?\d[\w.]*)|ib_ipoib|ipoib|IPoIB):|^(?P<body>)(?:ipoib_\w+|ib\d+ (?:failed|got))\b`,
	prefix:  "ib0: ",
	entries: []entry{
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `will cause multicast packet drops`,
			source:  inIPoIB + "ipoib_main.c",
			example: "enabling connected mode will cause multicast packet drops",
			why:     "The driver says this whenever connected mode or a large MTU is set. Only multicast packets larger than the group's MTU are dropped.",
		},
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `wants to know my dev_id`,
			source:  inIPoIB + "ipoib_main.c",
			example: `"NetworkManager" wants to know my dev_id. Should it look at dev_port instead? See Documentation/ABI/testing/sysfs-class-net for more info`,
			why:     "A program read an old file in sysfs. No action is needed.",
		},
		{
			role: harmless, outcome: harmlessMessage, unmistakable: true,
			pattern: `sendonly multicast join failed for \S+ status -(22)`,
			source:  inIPoIB + "ipoib_multicast.c",
			example: "sendonly multicast join failed for ff12:401b:ffff:0000:0000:0000:0000:0016, status -22",
			why:     "The host sent to a multicast group that nobody has joined. No action is needed.",
		},
		{
			outcome: joinFailed, unmistakable: true,
			pattern: `failed to attach to multicast group|couldn't attach QP to multicast group`,
			source:  inIPoIB + "ipoib_verbs.c",
			example: "failed to attach to multicast group, ret = -22",
			learn:   func(_ match, e *evidence) { e.attachFailed = true },
			decode:  says("the subnet manager agreed, and this host's own card or driver refused"),
			causes:  because(driverBug, outOfResources, oldFirmware),
		},
		{
			outcome: joinFailed, unmistakable: true,
			pattern: `multicast join failed for (?:([0-9a-f:]{20,}),? )?.*status ` + errnoNumber,
			source:  inIPoIB + "ipoib_multicast.c",
			example: "multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22",
			decode:  decodeJoin,
			causes: func(m match) []finding.Cause {
				switch {
				case syscall.Errno(m.decimal(2)) != syscall.EINVAL:
					return []finding.Cause{silentManager, lossyPath}
				case lacksPartition(m.groups[1]):
					return []finding.Cause{noPartitionKey, wrongPartition}
				case isBroadcast(m.groups[1]):
					return []finding.Cause{groupMismatch, wrongPartition}
				}
				return []finding.Cause{noGroupsLeft, groupMismatch, wrongPartition}
			},
		},
		{
			outcome: operationFailed,
			pattern: `ib_sa_(?:join_multicast|path_rec_get) failed|PathRec status|queue length limit \d+\. Packet drop`,
			source:  inIPoIB + "ipoib_main.c",
			example: "ib_sa_path_rec_get failed: -11",
			title:   "IP over InfiniBand (IPoIB) could not ask the subnet manager for a path or a group",
			why:     "Packets to peers that the host has not yet spoken to are dropped.",
			causes:  because(silentManager),
		},
		{
			outcome: ipoibStalled, unmistakable: true,
			pattern: `transmit timeout: (?:latency|recovery will)|NETDEV WATCHDOG: (?P<subject>ib[a-zP]?\d[\w.]*)\b`,
			source:  inIPoIB + "ipoib_main.c",
			example: "transmit timeout: latency 1999 msecs",
			decode:  says("the send queue of IP over InfiniBand (IPoIB) is stopped"),
		},
		{
			outcome: ipoibStalled, unmistakable: true, decisive: true,
			pattern: `queue stopped \d, tx_head (?P<head>\d{1,10}), tx_tail (?P<tail>\d{1,10})`,
			source:  inIPoIB + "ipoib_main.c",
			example: "queue stopped 1, tx_head 5120, tx_tail 4992, global_tx_head 5120, global_tx_tail 4992",
			decode: func(m match) string {
				if waiting := uint32(m.decimal(1) - m.decimal(2)); waiting > 0 {
					return fmt.Sprintf("the card has not completed %d datagrams", waiting)
				}
				return "no datagram awaits its completion: a connected-mode peer holds the send queue, or the driver has miscounted"
			},
			causes: func(m match) []finding.Cause {
				if m.groups[1] == m.groups[2] {
					return []finding.Cause{peerEnded, driverBug, stalledFabric}
				}
				return []finding.Cause{stalledFabric, starvedInterrupts, driverBug}
			},
		},
		{
			outcome: ipoibStalled,
			pattern: `timing out; (?:\d+ sends|will leak)|RX drain timing out|not completed for QP|recovering from a tx_timeout`,
			source:  inIPoIB + "ipoib_ib.c",
			example: "timing out; 12 sends 0 receives not completed",
			decode:  says("the card did not return all requests when a queue was shut down"),
			causes:  because(stalledFabric, firmwareBug, driverBug),
		},
		{
			outcome: completionError, unmistakable: true,
			pattern: `failed (?:cm )?(?:send|recv) event \(status=(\d{1,3})`,
			source:  inIPoIB + "ipoib_cm.c",
			example: "ipoib_cm_handle_tx_wc: failed cm send event (status=12, wrid=31 vend_err 0x81)",
			title:   "IP over InfiniBand (IPoIB) could not deliver a packet",
			why:     "The packet is lost. In connected mode the driver drops its connection to that peer, and makes a new one.",
			decode:  func(m match) string { return "that is " + wcStatus(m.decimal(1)).String() },
			causes: func(m match) []finding.Cause {
				return slices.DeleteFunc(slices.Clone(wcStatus(m.decimal(1)).causes), func(c finding.Cause) bool {
					return c == wrongRoCEPath || c == blockedPeerDMA
				})
			},
		},
		{
			outcome: operationFailed,
			pattern: `too long to send, dropping|Rejecting connection: mtu|MTU must be smaller than mcast_mtu`,
			source:  inIPoIB + "ipoib_cm.c",
			example: "packet len 4092 (> 2048) too long to send, dropping",
			title:   "IP over InfiniBand (IPoIB) dropped a packet that is larger than its path allows",
			why:     "Small packets pass, so ping works while transfers hang.",
			causes:  because(unequalModes, groupMismatch),
		},
		{
			outcome: operationFailed,
			pattern: `Connected Mode (?:not supported|failed)`,
			source:  inIPoIB + "ipoib_main.c",
			example: "Setting Connected Mode failed, not supported by this device",
			title:   "IP over InfiniBand (IPoIB) cannot use connected mode here",
			why:     "The accelerated IPoIB of ConnectX-4 and later has only datagram mode, and its MTU is at most 4092.",
			causes: because(cause("The interface's configuration asks for connected mode.",
				finding.Do("Set datagram mode there, with an MTU of 4092 or less, which interrupts its IP traffic for a moment. To keep that, put it in the interface's configuration."))),
		},
		{
			outcome: operationFailed,
			pattern: `P_Key 0x\w+ is (?:not found|Invalid)|pkey 0x\w+ not found|PKEY not assigned`,
			source:  inIPoIB + "ipoib_ib.c",
			example: "P_Key 0x8001 is not found",
			title:   "the port does not have the partition key of an IPoIB interface",
			why:     "The interface stays down until the subnet manager assigns the key.",
			causes:  because(wrongPartition, silentManager),
		},
		{
			outcome: resourcesExhausted,
			pattern: `(?i)failed to allocate (?:receive buffer|\w+ ring|CM \S+ ring|tx qp)|unable to allocate memory|allocation of \d+ bytes failed|skb could not be linearized`,
			source:  inIPoIB + "ipoib_cm.c",
			example: "failed to allocate receive buffer 12",
			title:   "IP over InfiniBand (IPoIB) could not get memory for its buffers",
			causes:  because(lowMemory),
		},
		{
			outcome: badParameter,
			pattern: `q_size is out of bounds|_pending .*(?:out of bounds|power of two)|non-functional '\w+' module parameter`,
			source:  inIPoIB + "ipoib_main.c",
			example: "ib_ipoib: ipoib_sendq_size is out of bounds [2-8192], setting to default 512",
		},
		{
			outcome: operationFailed,
			pattern: `(?i)fail(?:ed)?(?:\(-?\d+\))? (?:to )?(?:modify|create|init|send|query|listen|post|open|alloc)|post_?(?:send| srq| recv|_receive\w*)\w* failed|` +
				`completion event with wrid|ib_address_create failed|unable to move qp|receive failed for buf|^ipoib_\w+ returned -|request notify on send CQ failed`,
			source:  inIPoIB + "ipoib_cm.c",
			example: "failed to modify QP to RTR: -22",
			title:   "a queue of IP over InfiniBand (IPoIB) could not be set up or used",
			why:     "The interface, or its connection to one peer, carries nothing until the driver tries again.",
			causes:  because(earlierCommand, lowMemory, driverBug),
		},
	},
}

// lacksPartition reads the P_Key in a group's address, whose top bit only marks full membership.
func lacksPartition(group string) bool {
	words := strings.Split(group, ":")
	return len(words) > 2 && (words[2] == "8000" || words[2] == "0000")
}

func isBroadcast(group string) bool {
	return strings.HasPrefix(group, "ff12:401b:") && strings.HasSuffix(group, ":ffff:ffff")
}

// decodeJoin gives the errno the meaning that core/sa_query.c and multicast.c give it.
func decodeJoin(m match) string {
	meaning := map[syscall.Errno]string{
		syscall.EINVAL:    "here that means that the subnet manager refused the join",
		syscall.ETIMEDOUT: "here that means that the subnet manager did not answer",
		syscall.EAGAIN:    "here that means that the port knows of no subnet manager yet",
		syscall.EIO:       "here that means that the request could not be sent",
		syscall.ENETRESET: "here that means that the port or its subnet manager changed meanwhile",
	}[syscall.Errno(m.decimal(2))]
	if m.attachFailed {
		meaning = ""
	}
	if isBroadcast(m.groups[1]) {
		return "this is the partition's broadcast group; " + decodeErrno(2)(m) + "; " + meaning
	}
	return decodeErrno(2)(m) + "; " + meaning
}
