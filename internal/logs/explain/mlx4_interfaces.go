package explain

// mlx4Interfaces are the messages of mlx4_en and mlx4_ib, and of the tables that they fill.
var mlx4Interfaces = []entry{
	{
		outcome: transmitStalled,
		pattern: `Tx timeout called|TX timeout (?:detected )?on queue`,
		source:  inMlx4 + "en_netdev.c",
		example: "mlx4_en: enp3s0: TX timeout on queue: 3, QP: 0x20b, CQ: 0x8a, Cons: 0xffffffff, Prod: 0x1f",
	},
	{
		outcome: operationFailed,
		pattern: `invalid mac burned`,
		source:  inMlx4 + "en_netdev.c",
		example: "mlx4_en: 0000:03:00.0: Port 1: Port: 1, invalid mac burned: 00:00:00:00:00:00, quitting",
		title:   "the card has no valid MAC address",
		why:     "The Ethernet interface is not created.",
		causes:  because(blankAddresses),
	},
	{
		role:    aside,
		pattern: `Assigned random MAC|Falling back to legacy EQ|No RSS hash capabilities exposed|falling back to (?:A0|B0)|Failed query avail[ai]ble VPPs`,
		source:  inMlx4 + "en_netdev.c",
		example: "mlx4_en: 0000:03:00.0: Port 1: Assigned random MAC address 02:00:5e:00:53:01",
	},
	{
		outcome: resourcesExhausted,
		pattern: `mcg table is full|No AMGM entries left|Rule exceeds the dmfs`,
		source:  inMlx4 + "mcg.c",
		example: "mcg table is full. Fail to register network rule",
		title:   "the card's table of multicast groups and steering rules is full",
		causes:  because(outOfResources, smallTables),
	},
	{
		outcome: resourcesExhausted,
		pattern: `Failed to allocate enough rx buffers|buffers allocated reducing ring size|Failed to allocate (?:NIC resources|\w+ (?:ring )?(?:structure|buffer))|` +
			`Resource allocation failed|Failed allocating (?:hwq resources|\w+_info ring|bounce buffer)|Device struct alloc failed$|mailbox allocation failed|Failed to allocate (?:mailbox|memory)`,
		source:  inMlx4 + "en_netdev.c",
		example: "mlx4_en: enp3s0: Failed to allocate NIC resources",
		title:   "the driver could not get the memory for an interface's queues",
		causes:  because(lowMemory, manyQueues),
	},
	{
		outcome: operationFailed,
		pattern: `Oversized header or SG list|Non-linear headers|Tx consumer passed producer`,
		source:  inMlx4 + "en_tx.c",
		example: "mlx4_en: enp3s0: Oversized header or SG list",
		title:   "the driver dropped a packet that it could not hand to the card",
		causes:  because(driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `DMA mapping error|Failed dma mapping page`,
		source:  inMlx4 + "en_tx.c",
		example: "mlx4_en: enp3s0: DMA mapping error",
		title:   cannotMap, causes: because(noMappings),
	},
	{
		outcome: operationFailed,
		pattern: `(?i)fail(?:ed)? (?:to )?(?:re)?(?:start|initializ|activat|configur|sett?|gett?|reserv|allocat|assign|prepar|pass)\w* .*\b(?:port|rings?|CQ|qps?|qpn|EQ|rss|IRQ|MTU)\b|` +
			`Netdev registration failed|Cannot open - device down|Failed to bring QP to state`,
		source:  inMlx4 + "en_ethtool.c",
		example: "mlx4_en: enp3s0: Failed starting port",
		title:   "the driver could not set a port up",
		why:     "The interface stays down, or keeps its old settings.",
		causes:  because(earlierCommand, manyQueues, driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `(?i)fail(?:ed)? .*(?:promisc|multicast|unicast|broadcast|\bmac\b|vlan|steering|network rule|rule (?:to|from) qp)|Error (?:at|de)taching flow|multicast attach op failed`,
		source:  inMlx4 + "en_netdev.c",
		example: "mlx4_en: enp3s0: Fail to attach multicast address",
		title:   "the driver could not change an address filter or a steering rule",
		why:     "The traffic that it was meant for may not arrive.",
		causes:  because(earlierCommand, unsupportedFeature, smallTables),
	},
	{
		outcome: operationFailed,
		pattern: `(?i)fail(?:ed)? .*(?:WoL|PTYS|pause params|moderation|bond)|BlueFlame is not supported|Not supported link mode|Unsupported ethtool command|` +
			`exceeds the maximum supported|_pending \(\d+\) < min|bond for multifunction|multifunction unbond|Failed to change port map|Bad (?:ETS BW sum|priority in UP)|when XDP prog is attached|is invalid IBTA mtu|port level mtu is only`,
		source:  inMlx4 + "en_ethtool.c",
		example: "mlx4_en: enp3s0: Not supported link mode(s) requested, check supported link modes.",
		title:   settingRefused, why: settingKept,
		causes: because(unsupportedFeature, oldFirmware),
	},
	{
		outcome: operationFailed,
		pattern: `path MTU \(\d+\) is invalid|sgid_index \(\d+\) too large|Cannot use reserved QKEY|MR has MWs bound to it|Invalid (?:flow type|network rule id|priority value)`,
		source:  inMlx4IB + "qp.c",
		example: "<mlx4_ib> __mlx4_ib_modify_qp: path MTU (0) is invalid",
		title:   requestRefused, why: requestFails,
		causes: because(programBug),
	},
}
