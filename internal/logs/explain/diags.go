package explain

import (
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

var (
	needsRoot = cause("The tool was not run as root: /dev/infiniband/umad* is root's alone.",
		finding.Do("Run it again with sudo."))
	noUmad = cause("The module ib_umad, through which these tools reach the fabric, is not loaded.",
		loadModule("ib_umad"))
	notInfiniBand = cause("The port is Ethernet, or a virtual function's, or is not the Active one.",
		finding.Run("Name an Active InfiniBand port with -C and -P.", "ibdoctor"))
	staleAddress = cause("No node has that address now: it is down, or has been given another LID.",
		finding.Run("Look for it here.", "sudo iblinkinfo"))
)

// diags is infiniband-diags, with libibmad, libibumad and libibnetdisc beneath it.
var diags = layer{
	name: "infiniband-diags", project: "rdma-core", kind: tool,
	speaker:   `ibwarn: |ibpanic: |iberror: |query_smp\.c:\d+; |ibnetdisc\.c:\d+; `,
	complaint: `.`,
	prefix:    "ibwarn: [4242] ",
	entries: []entry{
		{
			role: aside, source: "libibumad/umad.c", // what -d adds, where all goes well
			pattern: `\bumad_\w+: (?:umad[ _]|max \d|return \d|ca[ _]|port \S+$|open(?:ing|ed) |releasing |closed fd |mad received |fd \d+(?:$| [amtu]| registered))`,
			example: "umad_open_port: opened /dev/infiniband/umad0 fd 3 portid 0",
		},
		{
			outcome: deviceUnusable, source: "libibumad/umad.c",
			pattern: `is ib_umad module loaded|can't init UMAD library`,
			example: "get_abi_version: can't read ABI version from /sys/class/infiniband_mad/abi_version (No such file or directory): is ib_umad module loaded?",
			title:   cannotManage, why: needsUmad, causes: because(noUmad, noDeviceHere),
		},
		{
			outcome: deviceUnusable, source: "libibmad/rpc.c",
			pattern: `(?i)can't open (?:SMI |GSI )?U?MAD port (?:\(.*\) )?\((\(null\)|[\w.-]*):|Failed to open '(\S*)' port|Failed to open port|Failed to open \S+ port \d`,
			example: "mad_rpc_open_port: can't open UMAD port ((null):0)",
			title:   cannotManage, why: needsUmad,
			decode: func(m match) string {
				if m.groups[1] == "(null)" {
					return "(null) means that no adapter was named, and the line does not give the reason"
				}
				return ""
			},
			causes: func(m match) []finding.Cause {
				if name := m.groups[1] + m.groups[2]; name != "" && name != "(null)" {
					return []finding.Cause{needsRoot, wrongDeviceName, noUmad, notInfiniBand}
				}
				return []finding.Cause{needsRoot, noUmad, noDeviceHere, notInfiniBand}
			},
		},
		{
			outcome: deviceUnusable, source: "libibmad/rpc.c",
			pattern: `client_register for mgmt|Failed to register SMI|can't serve class|can't register ping class`,
			example: "mad_rpc_open_port: client_register for mgmt 1 failed",
			title:   cannotManage, why: "Only a physical InfiniBand port sends subnet management packets, and only one program can serve each class.",
			causes: because(notInfiniBand, cause("Another copy of this server is running.", finding.Run("Look for it.", "sudo fuser -v /dev/infiniband/umad*"))),
		},
		{
			outcome: deviceUnusable, source: "infiniband-diags/ibstat.c",
			pattern: `stat of IB device '\S+' failed`, example: "ibpanic: [4242] main: stat of IB device 'mlx5_0' failed: Invalid argument",
			title: "ibstat could not read a device's attributes",
			why:   "It gives up on the whole device at the first file in sysfs that it cannot read.",
			causes: func(m match) []finding.Cause {
				if errnoWorded(m.body) == syscall.EINVAL {
					return []finding.Cause{unreadableRate, cardWasReset}
				}
				return []finding.Cause{lacksAttribute, cardWasReset, wrongDeviceName}
			},
		},
		{
			outcome: deviceUnusable, source: "infiniband-diags/ibstat.c",
			pattern: `IB device can't be found`, example: "ibpanic: [4242] main: 'mlx5_9' IB device can't be found: Success",
			causes: because(wrongDeviceName, noDeviceHere),
		},
		{
			outcome: deviceUnusable, source: "infiniband-diags/scripts/ibstatus", unmistakable: true,
			pattern: `sys files not found \(/sys/class/infiniband/\*|^Fatal error: No devices|can't list IB device names`,
			example: "Fatal error: device '*': sys files not found (/sys/class/infiniband/*/ports)",
			title:   "the host has no InfiniBand device", why: "The directory /sys/class/infiniband is empty or missing.",
			causes: because(cause("The card's driver or its InfiniBand half (mlx4_ib, mlx5_ib) is not loaded, or failed to start.",
				finding.Run("This says which.", "sudo ibdoctor")), oldFirmware, notVPI),
		},
		{
			outcome: deviceUnusable, source: "infiniband-diags/scripts/ibstatus", unmistakable: true,
			pattern: `sys files not found \(/sys/class/infiniband/`,
			example: "Fatal error: device 'mlx5_9': sys files not found (/sys/class/infiniband/mlx5_9/ports)",
			causes:  because(wrongDeviceName),
		},
		{
			outcome: nodeSilent, source: "libibnetdisc/query_smp.c",
			pattern: `umad \(DR path [^)]*; ` + directedRoute + `Attr 0x([0-9a-f]{1,4}):\d+\) bad status (\d{1,3})`,
			example: "src/query_smp.c:195; umad (DR path slid 0; dlid 0; 0,1,7,3 Attr 0x11:0) bad status 110; Connection timed out",
			decode: func(m match) string {
				return strings.Join([]string{describeRoute(1)(m), describeAttribute(m.hex(4)), "the status is " + nameErrno(syscall.Errno(m.decimal(5)))}, "; ")
			},
			causes: because(hungNodeOnPath, badHop, unknownKey),
		},
		{
			outcome: queryRefused, source: "libibnetdisc/query_smp.c",
			pattern: `\bmad \(.*Attr 0x([0-9a-f]{1,4}):\d+\) bad status 0x([0-9a-f]{1,4})`,
			example: "src/query_smp.c:199; mad (DR path slid 0; dlid 0; 0,1,7 Attr 0xff90:1) bad status 0xc",
			decode:  func(m match) string { return describeAttribute(m.hex(1)) + "; " + describeMADStatus(m.hex(2)) },
		},
		{
			outcome: queryRefused, source: "libibmad/rpc.c",
			pattern: `MAD completed with error status 0x([0-9a-f]{1,4})`, example: "mad_rpc: MAD completed with error status 0x1c; dport (Lid 7)",
			decode: func(m match) string { return describeMADStatus(m.hex(1)) },
		},
		{
			outcome: nodeSilent, source: "libibmad/rpc.c", decisive: true,
			pattern: `_do_madrpc failed; dport \(DR path [^)]*; 0,?\)|umad \(DR path [^)]*; 0 Attr|Failed to resolve self|can't resolve self port`,
			example: "mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0)",
			title:   "this host's own port did not answer a management packet",
			why:     "The packet never left the card, so the fabric plays no part.",
			causes:  because(notInfiniBand, unknownKey, cardWasReset),
		},
		{
			outcome: nodeSilent, source: "libibmad/rpc.c",
			pattern: `_do_madrpc failed; dport \(DR path [^)]*; ` + directedRoute, example: "mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,7)",
			decode: describeRoute(1), causes: because(hungNodeOnPath, badHop, unknownKey),
		},
		{
			outcome: nodeSilent, source: "libibmad/rpc.c",
			pattern: `_do_madrpc failed; dport \(Lid (\d+)|query failed on .* Lid (\d+)`, example: "mad_rpc: _do_madrpc failed; dport (Lid 7)",
			causes: because(staleAddress, noManager, badHop, unknownKey),
		},
		{
			outcome: nodeSilent, source: "infiniband-diags/sminfo.c", unmistakable: true, decisive: true,
			pattern: `failed: query$|Query SA failed: Connection timed out|can't resolve sm port|cannot resolve SM destination`,
			example: "sminfo: iberror: failed: query",
			title:   "the subnet manager did not answer", why: "Without one no port becomes Active, and no new connection finds its path.",
			causes: because(noManager, portInactive, unknownKey),
		},
		{
			outcome: queryRefused, source: "libibmad/sa.c",
			pattern: `sa call \w+ failed|can't resolve (?:destination|source) port`, example: "ib_path_query_via: sa call path_query failed",
			title: "the subnet manager gave no path to that address", why: "It knows only the ports that are up and in a partition with this one.",
			causes: because(staleAddress, noPathRecord),
		},
		{
			outcome: nodeSilent, source: "libibmad/rpc.c",
			pattern: `recv failed: Connection timed out|timeout after \d+ retries|query failed|failed: (?:smp query|classportinfo query|perfquery|perfextquery|discover failed)|` +
				`can't reach|can't find a route|Failed to get route`,
			example: "_do_madrpc: recv failed: Connection timed out",
		},
		{
			outcome: deviceUnusable, source: "libibmad/rpc.c",
			pattern: `send failed; `, example: "_do_madrpc: send failed; Invalid argument",
			title: cannotManage, why: "The kernel refused to send the packet.", causes: because(notInfiniBand, portInactive),
		},
	},
}

const (
	cannotManage = "a diagnostic tool could not use the port for management packets"
	needsUmad    = "These tools send them through /dev/infiniband/umad*. Traffic does not depend on that, so the fabric may be fine."
)

var unreadableRate = cause("A port has no cable, so its rate file cannot be read, which an old libibumad takes for fatal.",
	finding.Run("If this shows the device, update rdma-core.", "ibdoctor ibstat"))

var lacksAttribute = cause("The device is an Ethernet one or a virtual function, and lacks a file that ibstat expects.",
	finding.Run("If this shows the other devices as sound, name the one you want to ibstat, or update rdma-core.", "ibdoctor"))

var ibqueryerrors = layer{
	name: "ibqueryerrors", project: "rdma-core", kind: tool,
	entries: []entry{
		{
			outcome: fabricLinkErrors, source: "infiniband-diags/ibqueryerrors.c", unmistakable: true,
			pattern: `GUID 0x([0-9a-f]+ port \w+): .*\[(?:` + physicalCounters + `) == .*`,
			example: "GUID 0x2c90300000021 port 1: [SymbolErrorCounter == 77] [LinkDownedCounter == 2]",
			decode:  describeCounters,
		},
		{
			outcome: fabricLinkErrors, source: "infiniband-diags/scripts/ibcheckerrs.in", unmistakable: true,
			pattern: `warn: counter (?:` + physicalCounters + `) = \d+ .*(lid \d+ port \d+)`, example: "#warn: counter SymbolErrorCounter = 65535 (threshold 10) lid 7 port 3",
			decode: describeCounters,
		},
		{
			role: harmless, outcome: harmlessMessage, source: "infiniband-diags/ibqueryerrors.c", unmistakable: true,
			pattern: `GUID 0x[0-9a-f]+ port \w+: \[.*`, example: "GUID 0x2c90200000050 port ALL: [PortXmitWait == 5120]",
			title:  "these ports have counts, but none that points to a cable",
			why:    "Reboots and congestion leave such counts on every fabric. They are harmless unless they grow while nothing reboots.",
			decode: describeCounters,
		},
	},
}

// ibdiagnet is the vendor's and has no public source, so its errors are shown but not explained.
var ibdiagnet = layer{name: "ibdiagnet", kind: tool, speaker: `^-E- (?:[Ll]ink\b|lid=|Node\b|SM\b|.*/P\d)`, complaint: `.`}

// ibstat is what people paste beside a log. Of its states only this one is never that of a spare port.
var ibstat = layer{
	name: "ibstat", project: "rdma-core", kind: tool,
	entries: []entry{{
		outcome: deviceUnusable, source: "infiniband-diags/ibstat.c", unmistakable: true,
		pattern: `^State: Initializing$`, example: "State: Initializing",
		title: "a port has a link, but no subnet manager has set it up", why: "It carries no traffic until one does. ibdoctor --from FILE judges all that ibstat printed.",
		causes: because(noManager),
	}},
}
