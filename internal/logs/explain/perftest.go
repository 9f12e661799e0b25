package explain

import (
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// perftest's lines have no prefix. The examples of libibverbs, such as ibv_rc_pingpong, share most of them.
var perftest = layer{
	name: "perftest", project: "perftest", kind: job,
	entries: []entry{
		{
			role: trigger, outcome: completionError, source: "src/perftest_resources.h", unmistakable: true,
			pattern: `Failed status[ -](?:[A-Za-z ]+ \()?(\d{1,2})\)?(?:: wr_id \d+ syndrom 0x([0-9a-f]{1,4})| for wr_id)`,
			example: "Failed status 12: wr_id 0 syndrom 0x81",
			decode:  func(m match) string { return describeStatus(1)(m) + "; " + describeVendorSyndrome(m.hex(2)) },
			causes: func(m match) []finding.Cause {
				if wcStatus(m.decimal(1)).name == "RETRY_EXC_ERR" { // a test fails at its first packet, and under no load
					return []finding.Cause{mixedLinkLayers, wrongRoCEPath, lossyPath, peerEnded}
				}
				return causesOfStatus(1)(m)
			},
		},
		{
			outcome: deviceUnusable, source: "src/perftest_parameters.c", unmistakable: true,
			pattern: `Port number \d+ state is (?:Down|Init|Armed)`, example: "Port number 1 state is Down",
			title: "the test's port is not Active",
			causes: because(portInactive, cause("With no -d, the test takes the first device, which need not be the cabled one.",
				finding.Run("Name an Active one with -d and -i.", "ibdoctor"))),
		},
		{
			outcome: deviceUnusable, source: "src/perftest_resources.c", unmistakable: true,
			pattern: `IB device \S+ (?:not|wasn't) found|Unable to find the Infiniband/RoCE device`, example: "IB device mlx5_9 not found",
			causes: because(wrongDeviceName, noDeviceHere, noProvider),
		},
		{
			outcome: verbsCallFailed, source: "src/perftest_resources.c", unmistakable: true,
			pattern: `Couldn't (?:allocate|register) MR(?: with error=(\d+))?`, example: "Couldn't allocate MR with error=14",
			decode: func(m match) string {
				if m.decimal(1) == 0 {
					return "memory could not be registered with the card"
				}
				return "memory could not be registered with the card: " + nameErrno(syscall.Errno(m.decimal(1)))
			},
			causes: func(m match) []finding.Cause {
				return verbNamed("reg_mr").causesOf(syscall.Errno(m.decimal(1)).Error())
			},
		},
		{
			outcome: verbsCallFailed, source: "src/perftest_resources.c", unmistakable: true,
			pattern: `Couldn't create (?:CQ|QP|SRQ)|Unable to create QP`, example: "Couldn't create CQ",
		},
		{
			outcome: connectFailed, source: "src/perftest_resources.c", unmistakable: true,
			pattern: `Failed to modify QP (?:\d+ )?to RT[RS]|Unable to Connect the HCA's`, example: "Failed to modify QP 281 to RTR",
			why:    addressRefused,
			causes: because(namesPeer[0]...),
		},
		{
			outcome: connectFailed, source: "src/perftest_communication.c", unmistakable: true,
			pattern: `times ADDR_ERROR|Unexpected CM event bl blka (\d{1,2})`, example: "Unexpected CM event bl blka 8",
			decode: func(m match) string { return describeConnectEvent(connectEventNumbered(m)) },
			causes: func(m match) []finding.Cause { return causesOfConnectEvent(connectEventNumbered(m)) },
		},
		{
			role: trigger, outcome: completionError, source: "librdmacm/examples/rping.c, in rdma-core", unmistakable: true,
			pattern: `cq completion failed status (\d{1,2})`, example: "cq completion failed status 12",
			decode: describeStatus(1), causes: causesOfStatus(1),
		},
		{
			role: aftermath, outcome: launchFailed, source: "src/perftest_communication.c", unmistakable: true,
			pattern: `^Couldn't connect to \S+:18515|Unable to open file descriptor for socket connection|Unable to init the socket connection`,
			example: "Couldn't connect to cn2:18515",
			title:   "the test's two sides could not meet over TCP",
			why:     "They exchange addresses over an ordinary socket first, so RDMA has not been tried yet.",
			causes: because(cause("The server side is not running: it ends after each test.",
				finding.Do("Start it first, with the same options and no address.")), blockedTCP),
		},
		{
			role: aftermath, outcome: inconclusive, source: "src/perftest_communication.c", unmistakable: true,
			pattern: `Couldn't read remote address|Failed to exchange data between server and clients`,
			example: "ethernet_read_keys: Couldn't read remote address",
			title:   "the test's other side stopped first",
			causes: because(peerEnded, cause("The two sides have different options or versions of perftest.",
				finding.Do("Run the same version with the same options on both."))),
		},
	},
}

// connectEventNumbered follows enum rdma_cm_event_type. With no number, the event is the failure to resolve an address.
func connectEventNumbered(m match) match {
	event := map[int]string{0: "ADDR_ERROR", 1: "ADDR_ERROR", 3: "ROUTE_ERROR", 6: "CONNECT_ERROR", 7: "UNREACHABLE", 8: "REJECTED"}[m.decimal(1)]
	return match{groups: []string{"", event, ""}}
}
