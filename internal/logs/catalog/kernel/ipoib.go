package kernel

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

const inIPoIB = "drivers/infiniband/ulp/ipoib/"

var joinFailed = catalog.Register(finding.Kind{
	ID: "multicast-join-failed", Severity: finding.Warning,
	Title:  "IP over InfiniBand (IPoIB) could not join a multicast group",
	Why:    "Without its broadcast group the interface has no carrier, and ARP fails. Any other group matters only to the programs that use it.",
	Causes: []finding.Cause{groupMismatch, unresponsiveSM},
})

var (
	groupMismatch = catalog.Cause("The group's rate or MTU is more than this port, or a link on its way, can do.",
		finding.Run("Compare the group's with the port's. OpenSM takes them from partitions.conf, and logs why it refused.", "sudo saquery MCMR"))
	wrongPartition = catalog.Cause("The port is not in the partition, or the partition has no IPoIB group.",
		finding.Run("Look for the interface's P_Key here, and for the flag ipoib in partitions.conf.", "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*"))
	noPKey = catalog.Cause("The port has no valid partition key (P_Key) at index 0, as on a virtual function that has been given none.",
		finding.Run("0x0000 or 0x8000 here is none. Have the subnet manager or the hypervisor assign one.", "cat /sys/class/infiniband/*/ports/*/pkeys/0"))
	noGroupsLeft = catalog.Cause("The subnet has run out of multicast groups, as IPv6 can cause on many hosts.",
		finding.Run("Count them. OpenSM's consolidate_ipv6_snm_req makes do with fewer.", "sudo saquery -g | grep -c MGID"))
	unresponsiveSM = catalog.Cause("The subnet manager is down, overloaded or in the middle of a failover.",
		finding.Run("See whether it answers.", "sudo ibdoctor sm"))
	mismatchedModes = catalog.Cause("Hosts of one subnet differ in their IPoIB mode or MTU, or a route sends larger packets than the path takes.",
		finding.Run("Compare these on both hosts.", "grep . /sys/class/net/ib*/mode /sys/class/net/ib*/mtu"))
)

var IPoIB = catalog.Layer{
	Name: "IPoIB", Project: "Linux", Class: catalog.UpperLayer, Topic: logs.RDMA,
	Keywords: []string{
		"ib#:", "ib#.", "ib# ", "ib#)", "ib1#", "ibp#", "ibP#", "ibs#", "ibo#", "ibd#", "ipoib", "IPoIB", "ib_ipoib",
		// An IPoIB interface can have any name, so its messages are also found by their text.
		"multicast join failed", "attach QP to multicast", "attach to multicast", "multicast packet drops", "enabling connected mode",
		"transmit timeout: latency", "queue stopped #", "vend_err", "too long to send", "post_send failed", "P_Key 0x",
		"sends not completed", "receives not completed", "RX drain", "event with wrid", "failed to modify QP", "failed to send cm req",
		"failed to create tx", "failed to send RTU", "failed to send REP", "ib_address_create", "Rejecting connection: mtu",
		"know my dev_id",
	},
	Prefix:        `^(?:(?:mlx5_core \S+ )?(?P<subject>ib[a-zP]?\d[\w.]*)|ib_ipoib|ipoib|IPoIB):|^(?P<body>)(?:ipoib_\w+|ib\d+ (?:failed|got))\b`,
	ExamplePrefix: "ib0: ",
	Preserve:      `\bff1[0-9a-f]:[46]01b:[0-9a-f]{4}:(?:(?:0{1,4}:){3}ffff:ffff\b)?`, // a group's P_Key, and whether it is the broadcast group
	Entries: []catalog.Entry{
		{
			Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, PrefixOptional: true,
			Pattern: `will cause multicast packet drops`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "enabling connected mode will cause multicast packet drops",
			Why:     "The driver says this whenever connected mode or a large MTU is set. Only multicast packets larger than the group's MTU are dropped.",
		},
		{
			Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, PrefixOptional: true,
			Pattern: `wants to know my dev_id`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: `"NetworkManager" wants to know my dev_id. Should it look at dev_port instead? See Documentation/ABI/testing/sysfs-class-net for more info`,
			Why:     "A program read an old file in sysfs. No action is needed.",
		},
		{
			Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, PrefixOptional: true,
			Pattern: `sendonly multicast join failed for \S+ status -(22)`,
			Source:  inIPoIB + "ipoib_multicast.c",
			Example: "sendonly multicast join failed for ff12:401b:ffff:0000:0000:0000:0000:0016, status -22",
			Why:     "The host sent to a multicast group that nobody has joined. No action is needed.",
		},
		{
			Outcome: joinFailed, PrefixOptional: true,
			Pattern: `failed to attach to multicast group|couldn't attach QP to multicast group`,
			Source:  inIPoIB + "ipoib_verbs.c",
			Example: "failed to attach to multicast group, ret = -22",
			Learn:   func(_ catalog.Match, e *catalog.Evidence) { e.AttachFailed = true },
			Decode:  catalog.Means("the subnet manager agreed, and this host's own card or driver refused"),
			Causes:  catalog.Because(catalog.DriverBug, catalog.OutOfResources, catalog.OldFirmware),
		},
		{
			Outcome: joinFailed, PrefixOptional: true,
			Pattern: `multicast join failed for (?:([0-9a-f:]{20,}),? )?.*status ` + catalog.ErrnoNumber,
			Source:  inIPoIB + "ipoib_multicast.c",
			Example: "multicast join failed for ff12:401b:ffff:0000:0000:0000:ffff:ffff, status -22",
			Decode:  decodeJoin,
			Causes: func(m catalog.Match) []finding.Cause {
				switch {
				case syscall.Errno(m.Decimal(2)) != syscall.EINVAL:
					return []finding.Cause{unresponsiveSM, catalog.LossyPath}
				case lacksPartition(m.Groups[1]):
					return []finding.Cause{noPKey, wrongPartition}
				case isBroadcast(m.Groups[1]):
					return []finding.Cause{groupMismatch, wrongPartition}
				}
				return []finding.Cause{noGroupsLeft, groupMismatch, wrongPartition}
			},
		},
		{
			Outcome: catalog.OperationFailed,
			Pattern: `ib_sa_(?:join_multicast|path_rec_get) failed|PathRec status|queue length limit \d+\. Packet drop`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "ib_sa_path_rec_get failed: -11",
			Title:   "IP over InfiniBand (IPoIB) could not ask the subnet manager for a path or a group",
			Why:     "Packets to peers that the host has not yet spoken to are dropped.",
			Causes:  catalog.Because(unresponsiveSM),
		},
		{
			Outcome: catalog.IPoIBStalled, PrefixOptional: true,
			Pattern: `transmit timeout: (?:latency|recovery will)|NETDEV WATCHDOG: (?P<subject>ib[a-zP]?\d[\w.]*)\b`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "transmit timeout: latency 1999 msecs",
			Decode:  catalog.Means("the send queue of IP over InfiniBand (IPoIB) is stopped"),
		},
		{
			Outcome: catalog.IPoIBStalled, PrefixOptional: true, Decisive: true,
			Pattern: `queue stopped \d, tx_head (?P<head>\d{1,10}), tx_tail (?P<tail>\d{1,10})`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "queue stopped 1, tx_head 5120, tx_tail 4992, global_tx_head 5120, global_tx_tail 4992",
			Decode: func(m catalog.Match) string {
				if waiting := uint32(m.Decimal(1) - m.Decimal(2)); waiting > 0 {
					return fmt.Sprintf("the card has not completed %d datagrams", waiting)
				}
				return "no datagram awaits its completion: a connected-mode peer holds the send queue, or the driver has miscounted"
			},
			Causes: func(m catalog.Match) []finding.Cause {
				if m.Groups[1] == m.Groups[2] {
					return []finding.Cause{catalog.PeerEnded, catalog.DriverBug, catalog.StalledFabric}
				}
				return []finding.Cause{catalog.StalledFabric, catalog.DelayedInterrupts, catalog.DriverBug}
			},
		},
		{
			Outcome: catalog.IPoIBStalled,
			Pattern: `timing out; (?:\d+ sends|will leak)|RX drain timing out|not completed for QP|recovering from a tx_timeout`,
			Source:  inIPoIB + "ipoib_ib.c",
			Example: "timing out; 12 sends 0 receives not completed",
			Decode:  catalog.Means("the card did not return all requests when a queue was shut down"),
			Causes:  catalog.Because(catalog.StalledFabric, catalog.FirmwareBug, catalog.DriverBug),
		},
		{
			Outcome: catalog.CompletionError, PrefixOptional: true,
			Pattern: `failed (?:cm )?(?:send|recv) event \(status=(\d{1,3})`,
			Source:  inIPoIB + "ipoib_cm.c",
			Example: "ipoib_cm_handle_tx_wc: failed cm send event (status=12, wrid=31 vend_err 0x81)",
			Title:   "IP over InfiniBand (IPoIB) could not deliver a packet",
			Why:     "The packet is lost. In connected mode the driver drops its connection to that peer, and makes a new one.",
			Decode:  catalog.DescribeStatus(1),
			Causes: func(m catalog.Match) []finding.Cause {
				return slices.DeleteFunc(slices.Clone(catalog.WCStatus(m.Decimal(1)).Causes), func(c finding.Cause) bool {
					return c == catalog.WrongRoCEPath || c == catalog.BlockedPeerDMA
				})
			},
		},
		{
			Outcome: catalog.OperationFailed,
			Pattern: `too long to send, dropping|Rejecting connection: mtu|MTU must be smaller than mcast_mtu`,
			Source:  inIPoIB + "ipoib_cm.c",
			Example: "packet len 4092 (> 2048) too long to send, dropping",
			Title:   "IP over InfiniBand (IPoIB) dropped a packet that is larger than its path allows",
			Why:     "Small packets pass, so ping works while transfers hang.",
			Causes:  catalog.Because(mismatchedModes, groupMismatch),
		},
		{
			Outcome: catalog.OperationFailed,
			Pattern: `Connected Mode (?:not supported|failed)`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "Setting Connected Mode failed, not supported by this device",
			Title:   "IP over InfiniBand (IPoIB) cannot use connected mode here",
			Why:     "The accelerated IPoIB of ConnectX-4 and later has only datagram mode, and its MTU is at most 4092.",
			Causes: catalog.Because(catalog.Cause("The interface's configuration asks for connected mode.",
				finding.Do("Set datagram mode there, with an MTU of 4092 or less, which interrupts its IP traffic for a moment. To keep that, put it in the interface's configuration."))),
		},
		{
			Outcome: catalog.OperationFailed,
			Pattern: `P_Key 0x\w+ is (?:not found|Invalid)|pkey 0x\w+ not found|PKEY not assigned`,
			Source:  inIPoIB + "ipoib_ib.c",
			Example: "P_Key 0x8001 is not found",
			Title:   "the port does not have the partition key of an IPoIB interface",
			Why:     "The interface stays down until the subnet manager assigns the key.",
			Causes:  catalog.Because(wrongPartition, unresponsiveSM),
		},
		{
			Outcome: catalog.ResourcesExhausted,
			Pattern: `(?i)failed to allocate (?:receive buffer|\w+ ring|CM \S+ ring|tx qp)|unable to allocate memory|allocation of \d+ bytes failed|skb could not be linearized`,
			Source:  inIPoIB + "ipoib_cm.c",
			Example: "failed to allocate receive buffer 12",
			Title:   "IP over InfiniBand (IPoIB) could not get memory for its buffers",
			Causes:  catalog.Because(catalog.LowMemory),
		},
		{
			Outcome: catalog.BadParameter,
			Pattern: `q_size is out of bounds|_pending .*(?:out of bounds|power of two)|non-functional '\w+' module parameter`,
			Source:  inIPoIB + "ipoib_main.c",
			Example: "ib_ipoib: ipoib_sendq_size is out of bounds [2-8192], setting to default 512",
		},
		{
			Outcome: catalog.OperationFailed,
			Pattern: `(?i)fail(?:ed)?(?:\(-?\d+\))? (?:to )?(?:modify|create|init|send|query|listen|post|open|alloc)|post_?(?:send| srq| recv|_receive\w*)\w* failed|` +
				`completion event with wrid|ib_address_create failed|unable to move qp|receive failed for buf|^ipoib_\w+ returned -|request notify on send CQ failed`,
			Source:  inIPoIB + "ipoib_cm.c",
			Example: "failed to modify QP to RTR: -22",
			Title:   "a queue of IP over InfiniBand (IPoIB) could not be set up or used",
			Why:     "The interface, or its connection to one peer, carries nothing until the driver tries again.",
			Causes:  catalog.Because(catalog.EarlierCommand, catalog.LowMemory, catalog.DriverBug),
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
func decodeJoin(m catalog.Match) string {
	meaning := map[syscall.Errno]string{
		syscall.EINVAL:    "here that means that the subnet manager refused the join",
		syscall.ETIMEDOUT: "here that means that the subnet manager did not answer",
		syscall.EAGAIN:    "here that means that the port knows of no subnet manager yet",
		syscall.EIO:       "here that means that the request could not be sent",
		syscall.ENETRESET: "here that means that the port or its subnet manager changed meanwhile",
	}[syscall.Errno(m.Decimal(2))]
	if m.AttachFailed {
		meaning = ""
	}
	if isBroadcast(m.Groups[1]) {
		return "this is the partition's broadcast group; " + catalog.DescribeErrno(m.Decimal(2)) + "; " + meaning
	}
	return catalog.DescribeErrno(m.Decimal(2)) + "; " + meaning
}
