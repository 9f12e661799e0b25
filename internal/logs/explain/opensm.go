package explain

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

var managerCannotRun = register(finding.Kind{
	ID: "sm-cannot-run", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "OpenSM could not take its port",
	Why:    "Unless another subnet manager is running, no port that comes up will become Active.",
	Causes: []finding.Cause{secondManager, wrongPortGUID, noUmad, notInfiniBand},
})

var subnetMisconfigured = register(finding.Kind{
	ID: "subnet-misconfigured", Severity: finding.Warning, Affects: finding.Subnet,
	Title:  "OpenSM could not finish configuring the subnet",
	Why:    "It sweeps again and again until it can. Meanwhile new ports may stay in Initializing.",
	Causes: []finding.Cause{hungNode, badHop, unknownKey},
})

var (
	wrongPortGUID = cause("Its configuration names a port that this host does not have, as after a change of card.",
		finding.Run("Compare guid in opensm.conf, or its -g, with these.", "ibstat -p"))
)

// openSM logs a level and a function's name, and for an error most often a code. People quote it from the code on.
var openSM = layer{
	name: "OpenSM", project: "OpenSM", kind: tool,
	speaker:   `(?:^|\] )0x[0-9A-Fa-f]{2} -> |(?i)opensm(?:\.service)?(?:\[\d+\])?: |\bERR `,
	complaint: `(?:^|\] )0x[08]1 -> \D|\bERR [0-9A-F]{4}:`,
	prefix:    "0x01 -> ",
	entries:   slices.Concat(openSMStartUp, openSMSweep, openSMTraps, openSMRequests),
}

var openSMStartUp = []entry{
	{
		outcome: managerCannotRun, source: "opensm/main.c", unmistakable: true,
		pattern: `No local ports detected|5415: Error opening UMAD|umad_get_cas_names failed`, example: "No local ports detected!",
		causes: because(noUmad, noDeviceHere, notInfiniBand),
	},
	{
		outcome: managerCannotRun, source: "libvendor/osm_vendor_ibumad.c",
		pattern: `Unable to find requested CA guid`, example: "osm_vendor_open_port: ERR 5422: Unable to find requested CA guid 0x2c90300000021",
		causes: because(wrongPortGUID, noDeviceHere),
	},
	{
		outcome: managerCannotRun, source: "libvendor/osm_vendor_ibumad.c",
		pattern: `umad_open_port\(\) failed|is not an IB node type|Cannot resolve issm path`, example: "osm_vendor_open_port: ERR 542C: umad_open_port() failed",
		causes: because(needsRoot, noUmad, notInfiniBand),
	},
	{
		outcome: managerCannotRun, source: "libvendor/osm_vendor_ibumad.c",
		pattern: `Unable to register class|setting IS_SM capmask`, example: "osm_vendor_bind: ERR 5426: Unable to register class 129 version 1",
		causes: because(secondManager, notInfiniBand, securityPolicy, driverBug),
	},
	{
		outcome: managerCannotRun, source: "opensm/osm_sm.c", unmistakable: true,
		pattern: `Error from osm_opensm_bind|another instance of OpenSM|MAD Controller bind failed|Vendor specific bind failed|5424: Unable to open port`,
		example: "osm_sm_bind: ERR 2E10: SM MAD Controller bind failed (IB_ERROR)",
	},
	{
		outcome: managerCannotRun, source: "opensm/osm_vl15intf.c",
		pattern: `MAD send failed|\b5430: Send p_madw|recv error on`, example: "vl15_send_mad: ERR 3E03: MAD send failed (IB_UNKNOWN_ERROR)",
		title: "OpenSM can no longer send or receive on its port", causes: because(cardWasReset, notInfiniBand),
	},
	{
		role: aside, source: "opensm/osm_sa_mad_ctrl.c",
		pattern: `No previous bind|since we are exiting|clear_madw: `, example: "osm_sa_mad_ctrl_unbind: ERR 1A11: No previous bind",
	},
	{
		role: trigger, outcome: managerCannotRun, source: "opensm/osm_state_mgr.c", unmistakable: true,
		pattern: `SM port is down`, example: "0x80 -> SM port is down",
		title: "the link of OpenSM's own port is down",
		causes: because(cause("The cable is out or bad, or the far end is off.", finding.Run("Run this on OpenSM's host.", "ibdoctor")),
			cause("OpenSM took an uncabled port of a card that has several.", finding.Run("Give it the cabled port's GUID with -g, or for every start as guid in opensm.conf.", "ibstat"))),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_db_files.c",
		pattern: `Failed to (?:open|create|rename) the db|persistent database|cannot (?:create|open) file`,
		example: "osm_db_store: ERR 6107: Failed to open the db file:/var/cache/opensm/guid2lid.tmp for writing: err:No space left on device",
		title:   "OpenSM could not read or write one of its files",
		why:     "Without its cache it may give ports new LIDs at its next start, which breaks every open connection.",
		causes: because(cause("The disk is full or read-only, or the directory is missing.",
			finding.Run("Look at it.", "df -h /var/cache/opensm /var/log"))),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_prtn_config.c",
		pattern: `PARSE ERROR|Partition configuration in error|cannot parse|cannot find or setup routing engine`,
		example: "PARSE ERROR: line 3: bad PortGUID",
		title:   "OpenSM could not understand one of its configuration files",
		why:     "It goes on with its defaults, so partitions or routes are not what was intended.",
		causes: because(cause("A mistake at that place in the file.", finding.Run("Correct it, and have OpenSM reread its configuration. Every edit there then takes effect, "+
			"which interrupts the traffic of any port that loses a partition.", "sudo pkill -HUP -x opensm"))),
	},
}

var openSMSweep = []entry{
	{
		role: trigger, outcome: nodeSilent, source: "libvendor/osm_vendor_ibumad.c",
		pattern: `\b5410: Send completed with error|\b1A06: MAD completed in error`,
		example: "log_send_error: ERR 5410: Send completed with error (IB_TIMEOUT) -- dropping Class 0x3, Method 0x6, Attr 0x2, TID 0x1713, LID 7",
		title:   "a node did not answer a packet that the subnet manager sent to its LID",
		why:     "These are most often reports to a program that subscribed to them and has gone. They matter if one LID keeps coming up.",
		causes:  because(staleAddress, hungNode, badHop),
	},
	{
		role: trigger, outcome: nodeSilent, source: "libvendor/osm_vendor_ibumad.c",
		pattern: `(?i)send completed with error(?:.*Attr 0x(?P<attribute>[0-9A-F]{1,4}))?`,
		example: "log_send_error: ERR 5411: DR SMP Send completed with error (IB_TIMEOUT) -- dropping Method 0x1, Attr 0x11, TID 0x1713",
		title:   managerUnanswered, decode: func(m match) string { return describeAttribute(m.hex(1)) },
	},
	{
		role: detail, source: "libopensm/osm_helper.c",
		pattern: `Initial path(?: =|:) ` + directedRoute,
		example: "ERR 5411: DR SMP Send completed with error (IB_TIMEOUT) -- dropping\nReceived SMP on a 2 hop path: Initial path = 0,1,5, Return path = 0,0,0",
		decode:  describeRoute(1), causes: because(hungNodeOnPath, badHop, unknownKey),
	},
	{
		outcome: nodeSilent, source: "opensm/osm_sm_mad_ctrl.c",
		pattern: `MAD completed in error|Set method failed for attribute|Timeout while getting attribute|Unknown remote side for node|Unknown node description`,
		example: "sm_mad_ctrl_send_err_cb: ERR 3113: MAD completed in error (IB_TIMEOUT): SubnGet(NodeInfo), attr_mod 0x0, TID 0x1713",
		title:   managerUnanswered,
	},
	{
		role: trigger, outcome: queryRefused, source: "opensm/osm_sm_mad_ctrl.c",
		pattern: `\b3111: .*(?i:status) = 0x([0-9A-F]{1,4})`,
		example: "sm_mad_ctrl_rcv_callback: ERR 3111: Received MAD with error status = 0x1C SubnGetResp(PortInfo), attr_mod 0x3, TID 0x1713",
		title:   "a node refused what the subnet manager asked of it", decode: func(m match) string { return describeMADStatus(m.hex(1)) },
		causes: because(unsupportedQuery, nodeFirmware),
	},
	{
		outcome: queryRefused, source: "opensm/osm_port_info_rcv.c",
		pattern: `Received error status for SetResp`, example: "pi_rcv_process_set: ERR 0F10: Received error status for SetResp()",
		title:  "a port refused the settings that the subnet manager gave it",
		causes: because(cause("Its link changed state in mid-sweep, as a flapping one does.", badHop.Test), nodeFirmware),
	},
	{
		outcome: subnetMisconfigured, source: "opensm/osm_state_mgr.c",
		pattern: `(?i)errors during initialization`, example: "0x80 -> Errors during initialization",
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_node_info_rcv.c",
		pattern: `Found duplicated node|duplicated guids|Duplicate (?:Port |alias port )?GUID|Got Zero (?:Node|Port) GUID`,
		example: "report_duplicated_guid: ERR 0D01: Found duplicated node GUID.",
		title:   "two nodes have the same GUID, or one has none",
		why:     "The subnet manager tells nodes apart by GUID, so it cannot route to both, and may stop.",
		causes: because(
			cause("A card was burnt with a blank GUID or with another card's.", finding.Run("Compare the nodes at the two paths in the log.", "sudo smpquery -D nodeinfo DR_PATH")),
			cause("A cable was moved during a sweep, or loops back into its own port.", finding.Do("If so, the error ends with the next sweep, or when that cable is out."))),
	},
	{
		role: detail, source: "opensm/osm_node_info_rcv.c",
		pattern: `is reachable from remote node|Path Dump of .* Path = ((?P<DR_PATH>[\d,]+))`,
		example: "ERR 0D01: Found duplicated node GUID.\nNode 0x20 port 1 is reachable from remote node 0x50 port 2 and remote node 0x50 port 3.",
	},
	{
		role: aside, source: "libopensm/osm_helper.c",
		pattern: `SMP dump|Partition configuration \S+ is not accessible|PortInfo dump|^\*\*\*\*`, example: "SMP dump:",
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_ucast_mgr.c",
		pattern: `cannot build (?:lid matrices|fwd tables)|No routing engine able|fat-tree\b|FatTree|\bAB0[9A-F]: |\bAA0[AB]: |No valid roots|Root switch GUID|Lane requirements`,
		example: "ucast_mgr_route: ftree: cannot build lid matrices",
		title:   "the routing engine does not fit the fabric's topology",
		why:     "OpenSM falls back to the next engine, at last to minhop. Traffic flows, but is balanced worse and may deadlock.",
		causes: because(
			cause("A link between switches is down or miscabled, or a host hangs on a spine.", finding.Run("Compare this with the cabling plan.", "sudo iblinkinfo --switches-only")),
			cause("The engine needs to be told the spines, or its list of them is out of date.", finding.Run("Compare root_guid_file with these.", "sudo ibswitches"))),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_sminfo_rcv.c",
		pattern: `non-matching sm_key|doesn't match our local|authentication failure|Non-Zero MAD SM_Key`,
		example: "0x80 -> Found remote SM (mgmt2 mlx5_0) with non-matching sm_key",
		title:   "another subnet manager, or a client, has a different key",
		why:     "Managers with different keys ignore each other, so both may act as master.",
		causes: because(cause("A second subnet manager, often one in a switch, runs with its own sm_key or sa_key.",
			finding.Run("Find it; it may be OpenSM, UFM or a switch's. Stop it, or give it the same keys and a lower priority than the master's. "+
				"If it is acting as master, the handover may change routes and partitions.", "sudo ibdoctor sm"))),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_lid_mgr.c",
		pattern: `RAN OUT OF LIDS|get_new_mlid failed|Pkey table is full|Not enough pkey entries`,
		example: "lid_mgr_find_free_lid_range: ERR 0307: OPENSM RAN OUT OF LIDS!!!",
		title:   "the subnet has run out of LIDs, multicast groups or partition slots",
		why:     "What did not fit gets no address or membership, and cannot communicate.",
		causes: because(cause("The configuration asks for more than the smallest switch or port can hold: a high lmc, a group for each IPv6 address, or many partitions.",
			finding.Do("Set consolidate_ipv6_snm_req, take ports out of partitions that they do not need, or lower lmc. A new lmc needs a restart of OpenSM and changes LIDs, which interrupts running jobs."))),
	},
}

const managerUnanswered = "a node did not answer the subnet manager"
