package explain

import "github.com/ibdoctor/ibdoctor/internal/finding"

// mlx5Features sorts the many warnings of the optional features by the function
// that prints them. That tells which feature has failed, and no more.
var mlx5Features = []entry{
	{
		outcome: operationFailed, judge: ifError,
		pattern: `mlx5i_\w+:\d+:\(pid|IPoIB enhanced offloads`,
		source:  inMlx5 + "ipoib/ipoib.c",
		example: "mlx5i_init_tx:312:(pid 94): create underlay QP failed, -22",
		title:   "the driver could not set up an accelerated IPoIB interface",
		causes:  because(earlierCommand, oldFirmware, driverBug),
	},
	{
		outcome: operationFailed, judge: ifError,
		pattern: `_lag\w*:\d+:\(pid|_bond\w*:\d+:\(pid|_mpesw\w*:\d+:\(pid|Failed to (?:create|modify|activate|deactivate) (?:\w+ )?LAG`,
		source:  inMlx5 + "lag/lag.c",
		example: "mlx5_create_lag:590:(pid 94): Failed to create LAG (-22)",
		title:   "the card could not bond its ports in hardware",
		why:     "RDMA does not follow the bond, or the bond works without offload.",
		causes:  because(unbondablePorts, oldFirmware),
	},
	{
		outcome: operationFailed, judge: ifError,
		pattern: `^E-Switch: |esw_\w+:\d+:\(pid|eswitch\w*:\d+:\(pid|_rep_\w+:\d+:\(pid|mlx5_sf_\w+:\d+:\(pid`,
		source:  inMlx5 + "esw/legacy.c",
		example: "E-Switch: Failed to create FDB Table err -22",
		title:   "the card's embedded switch could not be set up as asked",
		why:     "It connects virtual functions and subfunctions to the port. Those that needed the change may have no traffic.",
		causes:  because(unsupportedFeature, oldFirmware, driverBug),
	},
	{
		outcome: operationFailed, judge: ifError,
		pattern: `ipsec\w*:\d+:\(pid|macsec\w*:\d+:\(pid|tls\w*:\d+:\(pid|crypto\w*:\d+:\(pid|fpga\w*:\d+:\(pid|^FPGA: |MACsec offload: |fail(?i:.* ipsec )|Fail to add .*IPsec|fpga device start failed`,
		source:  inMlx5 + "fpga/cmd.c",
		example: "mlx5_fpga_sbu_caps:138:(pid 94): Error reading FPGA SBU caps 64 bytes at address 0x100: -22",
		title:   "the card's encryption offload, or its FPGA, failed",
		why:     "The card does not take over IPsec, MACsec or TLS as asked. RDMA without them is not affected.",
		causes:  because(unsupportedFeature, oldFirmware, driverBug),
	},
	{
		outcome: operationFailed, judge: ifError,
		pattern: `\bdr_\w+:\d+:\(pid|mlx5dr_\w+:\d+:\(pid|hws_\w+:\d+:\(pid|_tc_\w+:\d+:\(pid|flow\w*:\d+:\(pid|_fs_\w+:\d+:\(pid|rule\w*:\d+:\(pid|` +
			`arfs_\w+:\d+:\(pid|_chains_\w+:\d+:\(pid|_fte\w*:\d+:\(pid|ailed .*(?:steering|flow (?:table|group)|rule|offload|ttc table|arfs table|encap|decap)|rule failed`,
		source:  inMlx5 + "steering/dr_rule.c",
		example: "dr_rule_create_rule:1330:(pid 94): Failed creating rule",
		title:   "the driver could not change a steering rule",
		why:     "The traffic that it was meant for is handled in software, or does not arrive.",
		causes:  because(unsupportedFeature, outOfResources, driverBug),
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `(?i)can't offload|Cannot offload|can't duplicate (?:encap|output)|Matching on \w+ options`,
		source:  inMlx5 + "en_tc.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: can't offload re-write of ip proto 47",
		why:     "The card cannot take over this rule, as it often tells Open vSwitch. The kernel handles that traffic instead.",
	},
	{
		outcome: operationFailed,
		pattern: `Failed to enable RoCE|Failed to add RoCE|Failed to (?:get|create) RDMA RX|GID table exhausted|Unable to reserve \d+ more GIDs`,
		source:  inMlx5 + "rdma.c",
		example: "mlx5_rdma_enable_roce:164:(pid 94): Failed to enable RoCE: -22",
		title:   "the driver could not turn RoCE on",
		why:     "The Ethernet interface works, and RDMA over it does not.",
		causes:  because(earlierCommand, unsupportedFeature),
	},
	{
		outcome: operationFailed,
		pattern: `failed to query (?:running|pending) (?:version|image)|fw query failed|mcqs: can't`,
		source:  inMlx5 + "fw.c",
		example: "mlx5_fw_version_query:868:(pid 94): failed to query running version, err -22",
		title:   "the driver could not read the versions of the firmware on the flash",
		why:     "Only devlink's report of them needs that.",
		causes:  because(oldFirmware),
	},
	{
		outcome: operationFailed, judge: ifError,
		pattern: `FWTracer: |rsc_dump\w*:\d+:\(pid|crdump\w*:\d+:\(pid|hwmon\w* failed|Failed to (?:init|reload) FW tracer|Failed to create \w+ (?:fatal )?reporter|ptp_clock_register failed`,
		source:  inMlx5 + "diag/fw_tracer.c",
		example: "mlx5_fw_tracer_init:1060:(pid 94): FWTracer: Failed to allocate PD -22",
		title:   "one of the card's diagnostic aids could not be set up",
		why:     "The card carries traffic without its tracer, dumps, sensors and clock.",
		causes:  because(earlierCommand, oldFirmware),
	},
	{
		outcome: operationFailed,
		pattern: `mlx5e_\w+ (?:init )?failed|create \w+(?: \w+)* failed, -|register_netdev failed|open drop rq failed|profile init failed|Failed to move [rs]q 0x|` +
			`Not creating net device|initialization failed, -|mlx5e_(?:rss|rx_res|create_\w+|open)\w*:\d+:\(pid \d+\): .*[Ff]ailed|` +
			`netif_set_real_num_\w+ failed|Failed to \w+ representor netdev`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5e_probe:5840:(pid 94): mlx5e_nic_profile init failed, -12",
		title:   "the driver could not set a port up",
		why:     "The interface stays down, or keeps its old settings.",
		causes:  because(earlierCommand, manyQueues, driverBug),
	},
	{
		outcome: operationFailed,
		pattern: `able feature \w+ failed|MTU ?\(?\d+\)?.* (?:too big|not allowed)|Bad MTU|XDP is not allowed|can't set (?:XDP|LRO)|Rate limiting is not supported|` +
			`TX rate \d+, is not in range|can't turn hw_tc_offload off|can't change number of channels|mlx5e_(?:ethtool|set|speed)_\w+: |` +
			`mlx5e_(?:dcbnl|ets)_\w+, |Failed to validate ETS|private flag '.*' failed|set_pflag_\w+: |Can't set (?:CQE|legacy RQ)|Failed configuring rate|Cannot activate MQPRIO`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: can't set XDP while HW-GRO/LRO is on, disable them first",
		title:   settingRefused, why: settingKept,
		causes: because(unsupportedFeature, oldFirmware),
	},
	{
		role:    aside, // the driver keeps its features consistent
		pattern: `^Disabling [\w -]+, not supported|^Dropping .*(?:offload|feature)|is incompatible with (?:AF_)?XDP`,
		source:  inMlx5 + "en_main.c",
		example: "mlx5_core 0000:3b:00.0 ens1f0: Disabling LRO, not supported in legacy RQ",
	},
}

// ifError spares the warnings that only say what a card lacks.
func ifError(m match) *finding.Kind {
	if soundsLikeError(m.body) {
		return operationFailed
	}
	return unrecognisedRemark
}
