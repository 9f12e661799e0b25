package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

const (
	o2iblnd = "lnet/klnds/o2iblnd/o2iblnd_cb.c"
	nid     = `(?P<subject>(?P<PEER_NID>[0-9a-f.:]+@o2ib\d*))`
)

var (
	serverDown = cause("The peer is down, rebooting or hung.",
		finding.Run("If other hosts log the same address, it is that peer. Run ibdoctor on it.", "sudo lctl ping PEER_NID"))
	ownLinkDown = cause("This host's own link, or its IPoIB interface, went down.",
		finding.Run("If it logs many addresses at once, it is this host.", "sudo ibdoctor"))
	unequalLNet = cause("The two ends have different settings of ko2iblnd, such as peer_credits or map_on_demand.",
		finding.Run("Compare this on both.", "grep . /sys/module/ko2iblnd/parameters/*"))
)

// Every client logs the same of a server that has gone, so Lustre's lines fold across hosts as a job's do.
var lustre = layer{
	name: "Lustre", project: "Lustre", kind: job,
	speaker:   `\bLNet(?:Error)?: |\bLustre(?:Error)?: |\(o2iblnd\w*\.c:`,
	complaint: `LNetError: .*o2ib`,
	prefix:    "LNetError: ",
	entries: []entry{
		{
			role: aside, source: "lnet/libcfs/tracefile.c",
			pattern: `Skipped \d+ previous similar`, example: "(o2iblnd_cb.c:3174:kiblnd_check_conns()) Skipped 24 previous similar messages",
		},
		{
			role: aftermath, outcome: storageTimeout, source: "lnet/lnet/lib-msg.c",
			pattern: `@o2ib\d* added to recovery queue`, example: "ni 192.0.2.1@o2ib added to recovery queue. Health = 900",
			decode: says("a send failed, so LNet trusts that interface less, and pings it until it answers"),
		},
		{
			outcome: storageTimeout, source: o2iblnd,
			pattern: `Timed out (?:tx for|RDMA with|for RDMA connect request with) ` + nid, example: "Timed out RDMA with 192.0.2.7@o2ib (12): c: 0, oc: 0, rc: 8",
		},
		{
			role: aftermath, outcome: storageTimeout, source: o2iblnd,
			pattern: `Timed out tx: `, example: "(o2iblnd_cb.c:3351:kiblnd_check_txs_locked()) Timed out tx: active_txs, 3 seconds",
		},
		{
			outcome: completionError, source: o2iblnd,
			pattern: `(?:Rx from|Tx ->) ` + nid + `.* failed:? (\d{1,2})$|RDMA (?:\(tx: \w+\) )?failed: (\d{1,2})$|FastReg failed: (\d{1,2})$`,
			example: "Tx -> 192.0.2.7@o2ib cookie 0x1a2b sending 1 waiting 0: failed 12",
			decode:  func(m match) string { return describeStatus(0)(lustreStatus(m)) },
			causes:  func(m match) []finding.Cause { return causesOfStatus(0)(lustreStatus(m)) },
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: nid + ` rejected: no listener`, example: "192.0.2.7@o2ib rejected: no listener at 987",
			title: "a Lustre peer is up, but LNet is not running on it", why: "Its card answered, so the fabric carries traffic between the two.",
			causes: because(cause("Lustre is stopped or still starting there, or is on another interface.", finding.Run("Run this on the peer.", "sudo lctl list_nids"))),
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: nid + ` rejected: reason (\d{1,2})`, example: "192.0.2.7@o2ib rejected: reason 10, size 148",
			decode: func(m match) string { return describeRejection(m.decimal(3)) },
			causes: func(m match) []finding.Cause { return causesOfRejection(m.decimal(3)) },
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: `Can't accept .*bad dst nid`, example: "Can't accept conn from 192.0.2.7@o2ib on 192.0.2.1@o2ib1 (ib0:1:192.0.2.1): bad dst nid 192.0.2.1@o2ib",
			title: "a Lustre peer asked for an address that this host does not have", why: "The request arrived, so the fabric carries traffic between the two.",
			causes: because(cause("The two name the network differently, or two interfaces on one IP subnet answer ARP for each other.",
				finding.Run("Compare this on both, and where there are two, set net.ipv4.conf.all.arp_ignore=1 in a file in /etc/sysctl.d.", "sudo lctl list_nids"))),
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: nid + ` rejected: |Can't accept .*@o2ib|@o2ib\d* has incompatible|RDMA has too many fragments|RDMA too fragmented`,
			example: "192.0.2.7@o2ib rejected: consumer defined fatal error",
			title:   "two Lustre peers reached each other, but could not agree", why: "The request arrived, so the fabric carries traffic between the two.",
			causes: because(unequalLNet, peerRefuses),
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: `@o2ib\d*: (ADDR|ROUTE|UNREACHABLE|CONNECT)(?: ERROR)? (-?\d+)`, example: "192.0.2.7@o2ib: ADDR ERROR -110",
			decode: func(m match) string {
				return describeConnectEvent(lustreEvent(m)) + "; " + findErrno("status "+m.groups[2])
			},
			causes: func(m match) []finding.Cause { return causesOfConnectEvent(lustreEvent(m)) },
		},
		{
			outcome: connectFailed, source: o2iblnd,
			pattern: `Deleting messages for ` + nid + `|Can't resolve (?:addr|address|route) for \S+@o2ib`, example: "Deleting messages for 192.0.2.7@o2ib: connection failed",
		},
		{
			role: trigger, outcome: deviceUnusable, source: "lnet/lnet/api-ni.c",
			pattern: `Can't load LND o2ib`, example: "Can't load LND o2ib, module ko2iblnd, rc=256",
			title: "Lustre's InfiniBand module did not load", why: "Without ko2iblnd no file system on an o2ib network can be mounted.",
			causes: because(cause("It was built against another RDMA stack than the one that is installed.",
				finding.Run("If this names symbols, rebuild Lustre against the installed stack.", "sudo dmesg | grep ko2iblnd"))),
		},
		{
			outcome: deviceUnusable, source: "lnet/lnet/api-ni.c",
			pattern: `starting up LNI o2ib|query IPoIB interface|Failed to bind \S+ to device`, example: "105-4: Error -100 starting up LNI o2ib",
			title: "LNet could not start on its InfiniBand interface", why: "It needs an IPoIB interface that is up and has an address.",
			causes: because(cause("The interface is down, has no address yet, or has another name.",
				finding.Run("Compare this with LNet's configuration. At boot, start LNet after the network.", "ip -br address")), portInactive),
		},
		{
			role: trigger, outcome: verbsCallFailed, source: "lnet/klnds/o2iblnd/o2iblnd.c",
			pattern: `Can't create QP: |Failed to create CQ with`, example: "(o2iblnd.c:869:kiblnd_create_conn()) Can't create QP: -12, send_wr: 16191, recv_wr: 254",
			causes: because(cause("peer_credits and map_on_demand ask for a longer queue than this card can make.", unequalLNet.Test), cardExhausted),
		},
		{
			role: trigger, outcome: portEvent, source: o2iblnd,
			pattern: `Fatal device error for NI`, example: "Fatal device error for NI 192.0.2.1@o2ib",
		},
		{
			outcome: otherNetwork, source: "lnet/klnds",
			pattern: `\(socklnd\w*\.c:.*(?i:error|fail|timeout|timed out|can't)|\((?:kfi|gni|efa)lnd\w*\.c:.*(?i:error|fail|timeout|timed out|can't)|` +
				`starting up LNI (?:tcp|kfi|gni|efa)|@tcp\d*\) was lost`,
			example: "105-4: Error -100 starting up LNI tcp",
		},
		{
			role: aftermath, outcome: storageTimeout, source: "lustre/ptlrpc/client.c",
			pattern: `@o2ib\d*\) was lost|@o2ib\d* failed: rc = -(?:107|110|113)\b|Request .*(?:timed out|network error).*@o2ib`,
			example: "Lustre: scratch-OST0003-osc-ffff8800: Connection to scratch-OST0003 (at 192.0.2.7@o2ib) was lost; in progress operations using this service will wait for recovery to complete",
			why:     "Lustre says this of an overloaded or restarted server too. Without an error from LNet, this neither blames the fabric nor clears it.",
			causes:  because(serverDown, cause("The server is overloaded, or has evicted this client.", finding.Do("Read its log for the same minute.")), lossyPath),
		},
	},
}

var otherNetwork = elsewhere("other-network-error", "Lustre met an error on another network",
	"This LNet runs over TCP, Slingshot, Aries or EFA, not over o2ib. So it is not InfiniBand, unless those TCP addresses are IPoIB's.",
	cause("That network, its interface or its services are down, or the peer is.", finding.Run("See which networks are up.", "sudo lnetctl net show")))

var storageTimeout = register(finding.Kind{
	ID: "storage-timeout", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a storage peer did not answer over InfiniBand",
	Why:    "The connection is dropped and tried again, and access to its files stalls meanwhile. The address in the message is the peer's.",
	Causes: []finding.Cause{serverDown, ownLinkDown, lossyPath, noPathRecord},
})

func lustreStatus(m match) match {
	return match{groups: []string{m.groups[3] + m.groups[4] + m.groups[5]}}
}

func lustreEvent(m match) match {
	event := m.groups[1]
	if event != "UNREACHABLE" {
		event += "_ERROR"
	}
	return match{groups: []string{"", event, ""}}
}
