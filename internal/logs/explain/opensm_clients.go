package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// openSMTraps are what nodes report unasked. OpenSM logs every one as an error.
var openSMTraps = []entry{
	{
		outcome: subnetMisconfigured, source: "opensm/osm_trap_rcv.c", unmistakable: true, decisive: true,
		pattern: `Generic Notice type:\w+ num:256 |Notice "Bad M_Key"`,
		example: "log_trap_info: Received Generic Notice type:2 num:256 (Bad M_Key) Producer:1 (Channel Adapter) from LID:7 TID:0x00000000000000a2",
		title:   "a port turned down a management packet for its key",
		why:     "If the sender is the subnet manager, it cannot configure that port.",
		decode:  says("trap 256: the port has a management key (M_Key), and was sent another"),
		causes:  because(unknownKey),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_trap_rcv.c", unmistakable: true,
		pattern: `Generic Notice type:\w+ num:(25[789]) `,
		example: "log_trap_info: Received Generic Notice type:2 num:257 (Bad P_Key) Producer:1 (Channel Adapter) from LID:7 TID:0x00000000000000a2",
		title:   "a port dropped a packet for its partition key or queue key",
		why:     "Sender and receiver are not in one partition, or both are only limited members of it.",
		causes:  because(outsidePartition),
	},
	{
		role: aside, source: "opensm/osm_trap_rcv.c",
		pattern: `_Key:0x\w+ on SL:`, example: "log_trap_info: Bad P_Key:0x8001 on SL:0 from LID1:3 QP1:0x48 to LID2:7 QP2:0x48",
	},
	{
		role: trigger, outcome: fabricLinkErrors, source: "opensm/osm_trap_rcv.c", unmistakable: true,
		pattern: `Generic Notice type:\w+ num:(129|130|131) .*from LID:(\w+(?: Port \d+)?)`,
		example: "log_trap_info: Received Generic Notice type:1 num:129 (Local Link integrity threshold reached) Producer:2 (Switch) from LID:10 Port 5 TID:0x00000000000000a2",
		why:     "The port reports this itself when errors come faster than its limit, so the fault is a present one.",
		decode: func(m match) string {
			return map[string]string{
				"129": "trap 129: too many damaged packets arrived", "130": "trap 130: the far end sent more than it had credit for",
				"131": "trap 131: the far end's flow control packets stopped arriving",
			}[m.groups[1]]
		},
		causes: because(noisyLink, hungNode),
	},
	{
		role: trigger, outcome: fabricLinkErrors, source: "opensm/osm_trap_rcv.c",
		pattern: `Received trap \d+ times consecutively|noisy physical port`,
		example: "trap_rcv_process_request: ERR 3804: Received trap 11 times consecutively",
		title:   "a node sends the same trap over and over",
		why:     "The trap before this line names it. Each change of a link's state makes the subnet manager sweep the whole fabric.",
		causes:  because(flappingSwitchPort, nodeFirmware),
	},
	{
		role: harmless, outcome: harmlessMessage, source: "opensm/osm_trap_rcv.c", unmistakable: true,
		pattern: `Generic Notice type:\w+ num:128 `,
		example: "log_trap_info: Received Generic Notice type:1 num:128 (Link state change) Producer:2 (Switch) from LID:10 TID:0x00000000000000a2",
		title:   "a switch reported that one of its links went up or down",
		why:     "Every reboot and every replugged cable does this, which is harmless. Many from one LID while nothing reboots are a flapping link: ibqueryerrors shows its LinkDownedCounter rise.",
	},
	{
		role: aside, source: "opensm/osm_trap_rcv.c",
		pattern: `Generic Notice type:\w+ num:(?:6[4-9]|14[45]) `,
		example: "log_trap_info: Received Generic Notice type:4 num:144 (CapabilityMask, NodeDescription, Link [Width|Speed] Enabled, SM priority changed) Producer:1",
	},
	{
		outcome: fabricLinkErrors, source: "opensm/osm_perfmgr.c",
		pattern: `(?:` + physicalCounters + `) : \d+ : node (.* port \d+)`,
		example: `perfmgr_log_errors: ERR 5431: SymbolErrorCounter : 12 : node "leaf1" (NodeGUID: 0x2c90200000050) : port 5`,
		why:     "OpenSM's performance manager logs only what has risen since its last look.",
		decode:  describeCounters, causes: because(noisyLink),
	},
	{
		role: harmless, outcome: harmlessMessage, source: "opensm/osm_perfmgr.c",
		pattern: `\w+ : \d+ : node "|Detected an out of band`,
		example: `perfmgr_log_errors: ERR 5433: LinkDownedCounter : 1 : node "leaf1" (NodeGUID: 0x2c90200000050) : port 5`,
		why:     "Reboots, congestion and tools that clear counters cause these. They are harmless unless one port keeps coming up.",
		decode:  describeCounters,
	},
}

var (
	flappingSwitchPort = cause("A link flaps: a bad cable or module, or a host that keeps rebooting.",
		finding.Run("Run this twice, and see whose LinkDownedCounter grows.", "sudo ibqueryerrors --report-port"))
	outsidePartition = cause("A port is missing from a partition, or has only limited membership.",
		finding.Run("Compare this on both hosts with partitions.conf.", "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*"))
)

// openSMRequests are hosts' requests that it refused.
var openSMRequests = []entry{
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_sa_mcmember_record.c",
		pattern: `\b1B1[01]: .*(?:ffff:ffff|00000000ffffffff)\b|\b1B1B: `,
		example: "mcmr_rcv_join_mgrp: ERR 1B11: Port 0x0002c90300000021 (cn1) failed to join non-existing multicast group with MGID ff12:401b:8001::ffff:ffff, insufficient components specified for implicit create (comp_mask 0x10083)",
		title:   "a host asked for an IPoIB broadcast group that does not exist",
		why:     "Without it that interface has no carrier, though its port is Active.",
		causes:  because(cause("The partition lacks the ipoib flag, or is not defined.", finding.Do("Look up the MGID's third field, the P_Key, in partitions.conf."))),
	},
	{
		role: harmless, outcome: harmlessMessage, source: "opensm/osm_sa_mcmember_record.c",
		pattern: `\b1B1[01]: `,
		example: "mcmr_rcv_join_mgrp: ERR 1B11: Port 0x0002c90300000021 (cn1) failed to join non-existing multicast group with MGID ff12:601b:ffff::16, insufficient components specified for implicit create (comp_mask 0x10083)",
		why:     "A host sent to a multicast group that has no listener, as each does when its interface comes up. That is harmless.",
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_sa_mcmember_record.c",
		pattern: `\b1B1[23AC]: |\b1B26: |\b1B3[0-6]: `,
		example: "mcmr_rcv_join_mgrp: ERR 1B12: validate_more_comp_fields, validate_port_caps, or JoinState = 0 failed for MGID: ff12:401b:ffff::ffff:ffff port 0x0002c90300000021 (cn1), sending IB_SA_MAD_STATUS_REQ_INVALID",
		title:   "the subnet manager refused to let a port join a multicast group",
		why:     "That host's IPoIB interface has no carrier until it joins, though its port is Active.",
		causes: because(
			cause("The port's link is slower than the group's rate, as when it trained at 1x, or its MTU is smaller.",
				finding.Run("Compare the groups with that host's link. Repair the link, or lower rate or mtu in partitions.conf. "+
					"A group that exists keeps its values until OpenSM restarts, which interrupts IPoIB while the hosts join again.", "sudo saquery -g")),
			outsidePartition),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_sa_path_record.c",
		pattern: `Port is not in partition|do not share (?:specified )?PKey|do not have any shared PKeys`,
		example: "pr_rcv_get_path_parms: ERR 1F1B: Ports src 0x0002c90300000021 (cn1 port 1) and dst 0x0002c90300000031 (cn2 port 1) do not have any shared PKeys",
		title:   "a host asked for a path or a group outside its partitions",
		why:     "The subnet manager refuses, so that connection cannot be made.",
		causes:  because(outsidePartition),
	},
	{
		role: trigger, outcome: subnetMisconfigured, source: "opensm/osm_sa_path_record.c",
		pattern: `find routing (?:from|to) LID|Dead end (?:on )?path|Can't find remote phys port|Error routing MLID|Unable to create spanning tree`,
		example: "pr_rcv_get_path_parms: ERR 1F07: Dead end path on switch leaf1 (GUID: 0x0002c90200000050) to LID 7",
		title:   "the subnet manager has no route between two ports",
		why:     "That is passing if a link has just gone down, since the next sweep routes around it.",
		causes: because(flappingSwitchPort, cause("The routing engine leaves this pair out, as updn and ftree do for nodes on spines.",
			finding.Do("Trace the pair with ibtracert. If it always fails, move the node to a leaf, or set connect_roots in opensm.conf, which changes routes at the next sweep."))),
	},
	{
		role: harmless, outcome: harmlessMessage, source: "opensm/osm_sa_mcmember_record.c",
		pattern: `Received an invalid delete request|Failed to UnSubscribe to non existing`,
		example: "mcmr_rcv_leave_mgrp: ERR 1B25: Received an invalid delete request for MGID: ff12:601b:ffff::2 for PortGID: fe80::2:c903:0:21",
		why:     "A host left a group or a subscription that the subnet manager had forgotten, as after its restart. That is harmless.",
	},
}
