// Package storage holds the messages of file systems and block devices that use RDMA.
package storage

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// Block is NVMe over fabrics, iSER and SRP. A flush only follows another error, or a disconnect.
var Block = catalog.Layer{
	Name: "storage over RDMA", Project: "Linux", Class: catalog.UpperLayer, Topic: logs.Storage,
	Keywords: []string{"rpcrdma", "svcrdma", "xprtrdma", "nvme_rdma", "nvmet_rdma", "iser:", "isert", "for CQE", "Connect rejected"},
	Prefix:   `\bnvmet?_rdma: |\biser: |\bisert: |\bib_srpt?:? |\brpcrdma: |\bsvcrdma: |\bxprtrdma: `,
	Entries: []catalog.Entry{
		{
			Role: catalog.Consequence, Outcome: catalog.CompletionError, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			PrefixOptional: true,
			Pattern:        `status WR flushed \((5)\)`,
			Example:        "scsi host7: ib_srp: failed RECV status WR flushed (5) for CQE 000000005b1a2c3d",
			Decode:         catalog.DescribeStatus(1), Causes: catalog.CausesOfStatus(1),
		},
		{
			Role: catalog.Opens, Outcome: catalog.CompletionError, Source: "drivers/nvme/host/rdma.c", PrefixOptional: true,
			Pattern: `for CQE \S+ failed with status [A-Za-z ]+\((\d{1,2})\)`,
			Example: "nvme nvme1: SEND for CQE 0x000000005b1a2c3d failed with status transport retry counter exceeded (12)",
			Decode:  catalog.DescribeStatus(1), Causes: catalog.CausesOfStatus(1),
		},
		catalog.FailedCompletion.For("drivers/infiniband/ulp/iser/iser_verbs.c",
			`fail(?:ure:|ed \w+ status) [A-Za-z ]+\((\d{1,2})\) (?:vend_err|for CQE)`,
			"iser: iser_err_comp: command failure: local protection error (4) vend_err 0x52"),
		{
			Outcome: catalog.OperationFailed, Source: "drivers/infiniband/ulp/isert/ib_isert.c",
			Pattern: `rdma_create_qp failed|failed to create_qp`,
			Example: "isert: isert_create_qp: rdma_create_qp failed for cma_id -12",
			Title:   "a storage target could not create a queue pair for a connection", Why: "The initiator's login fails.",
			Causes: catalog.Because(catalog.Cause("Its settings request a larger queue than this HCA allows.",
				finding.Run("Reduce its queue size or its scatter-gather table (sg_tablesize) to fit these limits.",
					"ibv_devinfo -v | grep -E 'max_qp_wr|max_sge'")), catalog.LowMemory),
		},
		catalog.Harmless("drivers/infiniband/ulp/srpt/ib_srpt.c", `^MAD (?:agent )?registration failed`,
			"ib_srpt MAD registration failed for mlx5_2-1.",
			"The SRP target module is often loaded by default, and cannot register its MAD agent on a VF. That matters only if this port should serve SRP."),
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			Pattern: `Got failed path rec|Path resolution failed|Path record query failed`,
			Example: "scsi host7: ib_srp: Got failed path rec status -110",
			Causes:  catalog.Because(catalog.PeerUnreachable, catalog.NoPathRecord),
		},
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/infiniband/ulp/srp/ib_srp.c",
			Pattern: `REJ received|SRP LOGIN .*REJECTED`, Example: "scsi host7: ib_srp: REJ received",
			Causes: catalog.Because(catalog.PeerRefuses, catalog.NotListening),
		},
		{
			Outcome: catalog.ConnectFailed, Source: "drivers/nvme/host/rdma.c", PrefixOptional: true,
			Pattern: `nvme\d+: Connect rejected: status (\d{1,2})|nvme\d+: rdma connection establishment failed`,
			Example: "nvme nvme1: Connect rejected: status 8 (invalid service ID).",
			Decode:  func(m catalog.Match) string { return catalog.DescribeRejection(m.Decimal(1)) },
			Causes: func(m catalog.Match) []finding.Cause {
				if m.Groups[1] == "" {
					return []finding.Cause{catalog.PeerUnreachable, catalog.NotListening, catalog.HCARejected}
				}
				return catalog.CausesOfRejection(m.Decimal(1))
			},
		},
	},
}

// GPFS has no entries. It exists so that the errors of GPFS are at least shown.
var GPFS = catalog.Layer{Name: "GPFS", Class: catalog.Tool, Prefix: `\[E\] VERBS `, Errors: `.`}

const (
	o2iblnd = "lnet/klnds/o2iblnd/o2iblnd_cb.c"
	nid     = `(?P<subject>(?P<PEER_NID>[0-9a-f.:]+@o2ib\d*))`
)

var (
	serverDown = catalog.Cause("The peer is down, rebooting or hung.",
		finding.Run("If other hosts log the same address, that peer is at fault. Run ibdoctor on it.", "sudo lctl ping PEER_NID"))
	ownLinkDown = catalog.Cause("This host's own link, or its IPoIB interface, went down.",
		finding.Run("If this host logs many addresses at once, it is at fault itself.", "sudo ibdoctor"))
	mismatchedLNet = catalog.Cause("The two ends have different settings of ko2iblnd, such as peer_credits or map_on_demand.",
		finding.Run("Compare this on both hosts.", "grep . /sys/module/ko2iblnd/parameters/*"))
)

// Lustre is of class Job because every client logs the same about a failed server, so its lines are merged across hosts.
var Lustre = catalog.Layer{
	Name: "Lustre", Project: "Lustre", Class: catalog.Job, Topic: logs.Storage,
	Keywords:      []string{"LNet", "o2ib", "@tcp) was", "@tcp#) was", "ko2iblnd", "kiblnd"},
	Prefix:        `\bLNet(?:Error)?: |\bLustre(?:Error)?: |\(o2iblnd\w*\.c:`,
	Errors:        `LNetError: .*o2ib`,
	ExamplePrefix: "LNetError: ",
	Entries: []catalog.Entry{
		catalog.Ignored("lnet/libcfs/tracefile.c", `Skipped \d+ previous similar`,
			"(o2iblnd_cb.c:3174:kiblnd_check_conns()) Skipped 24 previous similar messages"),
		{
			Role: catalog.Consequence, Outcome: storageTimeout, Source: "lnet/lnet/lib-msg.c",
			Pattern: `@o2ib\d* added to recovery queue`, Example: "ni 192.0.2.1@o2ib added to recovery queue. Health = 900",
			Decode: catalog.Means("a send failed, so LNet lowers the health value of that interface, and pings it until it responds"),
		},
		{
			Outcome: storageTimeout, Source: o2iblnd,
			Pattern: `Timed out (?:tx for|RDMA with|for RDMA connect request with) ` + nid,
			Example: "Timed out RDMA with 192.0.2.7@o2ib (12): c: 0, oc: 0, rc: 8",
		},
		{
			Role: catalog.Consequence, Outcome: storageTimeout, Source: o2iblnd,
			Pattern: `Timed out tx: `, Example: "(o2iblnd_cb.c:3351:kiblnd_check_txs_locked()) Timed out tx: active_txs, 3 seconds",
		},
		{
			Outcome: catalog.CompletionError, Source: o2iblnd,
			Pattern: `(?:Rx from|Tx ->) ` + nid + `.* failed:? (\d{1,2})$|RDMA (?:\(tx: \w+\) )?failed: (\d{1,2})$|FastReg failed: (\d{1,2})$`,
			Example: "Tx -> 192.0.2.7@o2ib cookie 0x1a2b sending 1 waiting 0: failed 12",
			Decode:  func(m catalog.Match) string { return "the status is " + lustreStatus(m).String() },
			Causes:  func(m catalog.Match) []finding.Cause { return lustreStatus(m).Causes },
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: nid + ` rejected: no listener`, Example: "192.0.2.7@o2ib rejected: no listener at 987",
			Title: "a Lustre peer is up, but LNet is not running on it",
			Why:   "The peer's HCA responded, so the fabric carries traffic between the two.",
			Causes: catalog.Because(catalog.Cause("Lustre is stopped or still starting there, or is on another interface.",
				finding.Run("Run this on the peer.", "sudo lctl list_nids"))),
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: nid + ` rejected: reason (\d{1,2})`, Example: "192.0.2.7@o2ib rejected: reason 10, size 148",
			Decode: func(m catalog.Match) string { return catalog.DescribeRejection(m.Decimal(3)) },
			Causes: func(m catalog.Match) []finding.Cause { return catalog.CausesOfRejection(m.Decimal(3)) },
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: `Can't accept .*bad dst nid`,
			Example: "Can't accept conn from 192.0.2.7@o2ib on 192.0.2.1@o2ib1 (ib0:1:192.0.2.1): bad dst nid 192.0.2.1@o2ib",
			Title:   "a Lustre peer requested an address that this host does not have",
			Why:     "The request arrived, so the fabric carries traffic between the two.",
			Causes: catalog.Because(catalog.Cause("The two hosts use different LNet network names, or two interfaces on one IP subnet respond to ARP for each other.",
				finding.Run("Compare this on both hosts. On a host with two interfaces, set net.ipv4.conf.all.arp_ignore=1 in a file in /etc/sysctl.d.",
					"sudo lctl list_nids"))),
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: nid + ` rejected: |Can't accept .*@o2ib|@o2ib\d* has incompatible|RDMA has too many fragments|RDMA too fragmented`,
			Example: "192.0.2.7@o2ib rejected: consumer defined fatal error",
			Title:   "two Lustre peers reached each other, but failed to negotiate a connection",
			Why:     "The request arrived, so the fabric carries traffic between the two.",
			Causes:  catalog.Because(mismatchedLNet, catalog.PeerRefuses),
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: `@o2ib\d*: (ADDR|ROUTE|UNREACHABLE|CONNECT)(?: ERROR)? (-?\d+)`, Example: "192.0.2.7@o2ib: ADDR ERROR -110",
			Decode: func(m catalog.Match) string {
				return catalog.DescribeConnectEvent(lustreEvent(m), 0) + "; " + catalog.FindErrno("status "+m.Groups[2])
			},
			Causes: func(m catalog.Match) []finding.Cause { return catalog.CausesOfConnectEvent(lustreEvent(m), 0) },
		},
		{
			Outcome: catalog.ConnectFailed, Source: o2iblnd,
			Pattern: `Deleting messages for ` + nid + `|Can't resolve (?:addr|address|route) for \S+@o2ib`,
			Example: "Deleting messages for 192.0.2.7@o2ib: connection failed",
		},
		{
			Role: catalog.Opens, Outcome: catalog.DeviceUnusable, Source: "lnet/lnet/api-ni.c",
			Pattern: `Can't load LND o2ib`, Example: "Can't load LND o2ib, module ko2iblnd, rc=256",
			Title: "Lustre's InfiniBand module did not load", Why: "Without ko2iblnd no file system on an o2ib network can be mounted.",
			Causes: catalog.Because(catalog.Cause("The module was built against a different RDMA stack from the one that is installed.",
				finding.Run("If this names symbols, rebuild Lustre against the installed stack.", "sudo dmesg | grep ko2iblnd"))),
		},
		{
			Outcome: catalog.DeviceUnusable, Source: "lnet/lnet/api-ni.c",
			Pattern: `starting up LNI o2ib|query IPoIB interface|Failed to bind \S+ to device`,
			Example: "105-4: Error -100 starting up LNI o2ib",
			Title:   "LNet could not start on its InfiniBand interface",
			Why:     "It needs an IPoIB interface that is up and has an address.",
			Causes: catalog.Because(catalog.Cause("The interface is down, has no address yet, or has another name.",
				finding.Run("Compare this with LNet's configuration. At boot, start LNet after the network.", "ip -br address")),
				catalog.PortInactive),
		},
		{
			Role: catalog.Opens, Outcome: catalog.VerbsCallFailed, Source: "lnet/klnds/o2iblnd/o2iblnd.c",
			Pattern: `Can't create QP: |Failed to create CQ with`,
			Example: "(o2iblnd.c:869:kiblnd_create_conn()) Can't create QP: -12, send_wr: 16191, recv_wr: 254",
			Causes: catalog.Because(catalog.Cause("peer_credits and map_on_demand request a deeper queue than this HCA supports.",
				mismatchedLNet.Test), catalog.HCAExhausted),
		},
		{
			Role: catalog.Opens, Outcome: catalog.LinkLostInJob, Source: o2iblnd,
			Pattern: `Fatal device error for NI`, Example: "Fatal device error for NI 192.0.2.1@o2ib",
		},
		{
			Outcome: otherNetwork, Source: "lnet/klnds",
			Pattern: `\(socklnd\w*\.c:.*(?i:error|fail|timeout|timed out|can't)|\((?:kfi|gni|efa)lnd\w*\.c:.*(?i:error|fail|timeout|timed out|can't)|` +
				`starting up LNI (?:tcp|kfi|gni|efa)|@tcp\d*\) was lost`,
			Example: "105-4: Error -100 starting up LNI tcp",
		},
		{
			Role: catalog.Consequence, Outcome: storageTimeout, Source: "lustre/ptlrpc/client.c",
			Pattern: `@o2ib\d*\) was lost|@o2ib\d* failed: rc = -(?:107|110|113)\b|Request .*(?:timed out|network error).*@o2ib`,
			Example: "Lustre: scratch-OST0003-osc-ffff8800: Connection to scratch-OST0003 (at 192.0.2.7@o2ib) was lost; in progress operations using this service will wait for recovery to complete",
			Why:     "Lustre also logs this for an overloaded or restarted server. Without an error from LNet, it does not show whether the fabric is at fault.",
			Causes: catalog.Because(serverDown,
				catalog.Cause("The server is overloaded, or has evicted this client.", finding.Do("Read its log for the same minute.")),
				catalog.LossyPath),
		},
	},
}

var otherNetwork = catalog.Elsewhere("other-network-error", "Lustre had an error on another network",
	"This LNet runs over TCP, Slingshot, Aries or EFA, not over o2ib. It is not InfiniBand, unless the TCP addresses are on IPoIB.",
	catalog.Cause("That network, its interface, its services or the peer is down.",
		finding.Run("Check which networks are up.", "sudo lnetctl net show")))

var storageTimeout = catalog.Register(finding.Kind{
	ID: "storage-timeout", Severity: finding.Warning,
	Title:  "a storage peer did not respond over InfiniBand",
	Why:    "The connection is dropped and retried, and file access stalls meanwhile. The address in the message is the peer's.",
	Causes: []finding.Cause{serverDown, ownLinkDown, catalog.LossyPath, catalog.NoPathRecord},
})

// lustreStatus reads the completion status from whichever alternative matched.
func lustreStatus(m catalog.Match) catalog.Completion {
	return catalog.WCStatus(m.Decimal(3) + m.Decimal(4) + m.Decimal(5))
}

// lustreEvent returns the name of the RDMA CM event.
func lustreEvent(m catalog.Match) string {
	if m.Groups[1] == "UNREACHABLE" {
		return m.Groups[1]
	}
	return m.Groups[1] + "_ERROR"
}
