package mlx4

import (
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// interfaces are the messages of mlx4_en and mlx4_ib, and of the tables that they fill.
var interfaces = []catalog.Entry{
	{
		Outcome: catalog.TransmitStalled, Source: mlx.InMlx4 + "en_netdev.c",
		Pattern: `Tx timeout called|TX timeout (?:detected )?on queue`,
		Example: "mlx4_en: enp3s0: TX timeout on queue: 3, QP: 0x20b, CQ: 0x8a, Cons: 0xffffffff, Prod: 0x1f",
	},
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx4 + "en_netdev.c",
		Pattern: `invalid mac burned`,
		Example: "mlx4_en: 0000:03:00.0: Port 1: Port: 1, invalid mac burned: 00:00:00:00:00:00, quitting",
		Title:   "the HCA has no valid MAC address",
		Why:     "The Ethernet interface is not created.",
		Causes:  catalog.Because(blankAddresses),
	},
	catalog.Ignored(mlx.InMlx4+"en_netdev.c",
		`Assigned random MAC|Falling back to legacy EQ|No RSS hash capabilities exposed|falling back to (?:A0|B0)|Failed query avail[ai]ble VPPs`,
		"mlx4_en: 0000:03:00.0: Port 1: Assigned random MAC address 02:00:5e:00:53:01"),
	{
		Outcome: catalog.ResourcesExhausted, Source: mlx.InMlx4 + "mcg.c",
		Pattern: `mcg table is full|No AMGM entries left|Rule exceeds the dmfs`,
		Example: "mcg table is full. Fail to register network rule",
		Title:   "the HCA's table of multicast groups and steering rules is full",
		Causes:  catalog.Because(catalog.OutOfResources, catalog.SmallTables),
	},
	{
		Outcome: catalog.ResourcesExhausted, Source: mlx.InMlx4 + "en_netdev.c",
		Pattern: `Failed to allocate enough rx buffers|buffers allocated reducing ring size|Failed to allocate (?:NIC resources|\w+ (?:ring )?(?:structure|buffer))|` +
			`Resource allocation failed|Failed allocating (?:hwq resources|\w+_info ring|bounce buffer)|Device struct alloc failed$|mailbox allocation failed|Failed to allocate (?:mailbox|memory)`,
		Example: "mlx4_en: enp3s0: Failed to allocate NIC resources",
		Title:   "the driver could not get the memory for an interface's queues",
		Causes:  catalog.Because(catalog.LowMemory, catalog.ManyQueues),
	},
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx4 + "en_tx.c",
		Pattern: `Oversized header or SG list|Non-linear headers|Tx consumer passed producer`,
		Example: "mlx4_en: enp3s0: Oversized header or SG list",
		Title:   "the driver dropped a packet that it could not pass to the HCA",
		Causes:  catalog.Because(catalog.DriverBug),
	},
	mlx.DMAMapFailed.For(mlx.InMlx4+"en_tx.c", `DMA mapping error|Failed dma mapping page`,
		"mlx4_en: enp3s0: DMA mapping error"),
	mlx.PortSetUpFailed.For(mlx.InMlx4+"en_ethtool.c",
		`(?i)fail(?:ed)? (?:to )?(?:re)?(?:start|initializ|activat|configur|sett?|gett?|reserv|allocat|assign|prepar|pass)\w* .*\b(?:port|rings?|CQ|qps?|qpn|EQ|rss|IRQ|MTU)\b|`+
			`Netdev registration failed|Cannot open - device down|Failed to bring QP to state`,
		"mlx4_en: enp3s0: Failed starting port"),
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx4 + "en_netdev.c",
		Pattern: `(?i)fail(?:ed)? .*(?:promisc|multicast|unicast|broadcast|\bmac\b|vlan|steering|network rule|rule (?:to|from) qp)|Error (?:at|de)taching flow|multicast attach op failed`,
		Example: "mlx4_en: enp3s0: Fail to attach multicast address",
		Title:   "the driver could not change an address filter or a steering rule",
		Why:     "The traffic that it applies to may not arrive.",
		Causes:  catalog.Because(catalog.EarlierCommand, catalog.UnsupportedFeature, catalog.SmallTables),
	},
	mlx.SettingRejected.For(mlx.InMlx4+"en_ethtool.c",
		`(?i)fail(?:ed)? .*(?:WoL|PTYS|pause params|moderation|bond)|BlueFlame is not supported|Not supported link mode|Unsupported ethtool command|`+
			`exceeds the maximum supported|_pending \(\d+\) < min|bond for multifunction|multifunction unbond|Failed to change port map|Bad (?:ETS BW sum|priority in UP)|when XDP prog is attached|is invalid IBTA mtu|port level mtu is only`,
		"mlx4_en: enp3s0: Not supported link mode(s) requested, check supported link modes."),
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx4IB + "qp.c",
		Pattern: `path MTU \(\d+\) is invalid|sgid_index \(\d+\) too large|Cannot use reserved QKEY|MR has MWs bound to it|Invalid (?:flow type|network rule id|priority value)`,
		Example: "<mlx4_ib> __mlx4_ib_modify_qp: path MTU (0) is invalid",
		Title:   catalog.RejectedTitle, Why: catalog.RejectedWhy, Causes: catalog.Because(catalog.ProgramBug),
	},
}
