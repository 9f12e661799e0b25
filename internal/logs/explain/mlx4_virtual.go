package explain

// mlx4Virtual are the messages of SR-IOV, from the host and from its guests.
// The driver calls the physical function master, and a virtual one slave.
var mlx4Virtual = []entry{
	{
		role: aside, // a guest's driver starts, or the host's
		pattern: `Received reset from slave|Enabling SR-IOV with|Disabling SR-IOV|Running in master mode|Skipping virtual function|` +
			`will take effect (?:only after|on next)`,
		source:  inMlx4 + "cmd.c",
		example: "Received reset from slave:1",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `Deferring probe|recovering from previously mis-behaved VM|out of sync\. read toggle`,
		source:  inMlx4 + "main.c",
		example: "PF is not ready - Deferring probe",
		why:     "A virtual function and its host were briefly out of step, and the driver tries again by itself. It matters only if the function never starts.",
	},
	{
		outcome: ProbeFailed, learn: isVirtual,
		pattern: `PF is not responsive|Failed to initialize slave|Couldn't sync toggles`,
		source:  inMlx4 + "main.c",
		example: "PF is not responsive, skipping initialization",
		causes:  because(silentHost, olderHost),
	},
	{
		outcome: ProbeFailed, learn: isVirtual,
		pattern: `slave driver version is not supported|Unknown hca global capabilities|Unknown pf context|Failed to obtain slave caps|` +
			`The host supports neither eth nor rdma|is enforced on this (?:ib )?port|Force mac is enabled|QUERY_FUNC_CAP \w+ command failed`,
		source:  inMlx4 + "main.c",
		example: "Unknown hca global capabilities",
		decode:  says("the guest's driver cannot work with what the host offers"),
		causes:  because(olderHost, silentHost),
	},
	{
		outcome: ProbeFailed,
		pattern: `UAR size:\d+ != kernel PAGE_SIZE|uar page size is larger than system page size`,
		source:  inMlx4 + "main.c",
		example: "UAR size:4096 != kernel PAGE_SIZE of 65536",
		decode:  says("the page size that the host reports for the card is not this kernel's"),
		causes:  because(olderHost, silentHost),
	},
	{
		outcome: sriovFailed,
		pattern: `Failed to enable (?:SR-IOV|sriov)`,
		source:  inMlx4 + "main.c",
		example: "Failed to enable SR-IOV, continuing without SR-IOV (err = -12)",
	},
	{
		outcome: sriovFailed,
		pattern: `Requested more VF's|FW does not support more than 64|> available vfs|SR-IOV was already enabled|Invalid SRIOV state|Trying to configure VFs on port 2`,
		source:  inMlx4 + "main.c",
		example: "requested vfs (16) > available vfs (8). Continuing without SR_IOV",
		causes:  because(sriovOffInFirmware, wrongParameter),
	},
	{
		outcome: sriovFailed,
		pattern: `Removing PF when there are active VF|Will not disable SR-IOV|slave: \d+ is still active|will cause reset on operating Virtual Functions`,
		source:  inMlx4 + "main.c",
		example: "Removing PF when there are active VF's !!",
		title:   "the host's driver was unloaded while guests still used the card",
		causes:  because(activeGuests),
	},
	{
		role: trigger, outcome: resourcesExhausted,
		pattern: `VF \d+ port \d+ res (\w+): (?:quota exceeded|free pool empty)|No (?:vlan|mac) resou?rces slave`,
		source:  inMlx4 + "resource_tracker.c",
		example: "VF 2 port 0 res RES_MTT: quota exceeded, count 512 alloc 74565338 quota 74565368",
		title:   "a virtual function has used up its share of the card",
		causes:  because(smallQuota, smallTables),
	},
	{
		outcome: sriovFailed,
		pattern: `Bad access mem params|Failed (?:reading|writing) (?:vhcr|inbox|outbox)|Failed processing vhcr`,
		source:  inMlx4 + "cmd.c",
		example: "mlx4_master_process_vhcr: Failed reading vhcr ret: 0xfffffffb",
		title:   "the host could not reach a virtual function's memory",
		why:     "A guest leaves its commands in its own memory, and the card copies them to the host. Without that the function cannot work.",
		causes:  because(blockedDMA, crashedGuest),
	},
	{
		outcome: sriovFailed,
		pattern: `is out of sync, cmd=|Incorrect (?:toggle|token)|Turn on internal error to force reset|Bad comm cmd|in the middle of FLR|Slave is going down|` +
			`Failed to (?:generate (?:event|command completion eqe)|notify FW on FLR)|No free EQE on slave|Could not move all \w+ |Failed to close slave function|` +
			`Failed to arm comm channel|Got command event with bitmask|on-master function received|for non master device|event for inactive slave`,
		source:  inMlx4 + "cmd.c",
		example: "slave:1 is out of sync, cmd=0x5, last command=0x0, reset is needed",
		title:   "a virtual function and its host are out of step",
		causes:  because(crashedGuest, olderHost),
	},
	{
		outcome: sriovFailed,
		pattern: `[Uu]nprivileged slave|denying (?:SET_PORT|Global Pause|sm port)|failed protection checks|Steering rule (?:with qpn \w+ )?rejected|for slave \d+ rejected|` +
			`Unknown command:0x\w+ accepted from slave|rejecting unsolicited mad|dropping unsupported egress mad|SMI access disallowed`,
		source:  inMlx4 + "cmd.c",
		example: "Unprivileged slave 3 is trying to execute a Subnet MGMT MAD, class 0x81, method 0x1, view=Network for attr 0x11. Rejecting",
		title:   "the host refused a virtual function something that only the host may do",
		causes:  because(guestOversteps),
	},
	{
		outcome: sriovFailed,
		pattern: `was declined by SM|init_alias_guid_service: Failed|Failed init alias guid|Failed in get GUID INFO`, unmistakable: true,
		source:  inMlx4IB + "alias_GUID.c",
		example: "<mlx4_ib> aliasguid_query_handler: aliasguid_query_handler:Record num 1 in  block_num: 0 was declined by SM",
		title:   "a virtual function did not get its GUID from the subnet manager",
		causes:  because(refusedGUID),
	},
	{
		outcome: sriovFailed,
		pattern: `Couldn't (?:create|change|arm) (?:tunnel|special) |Failed (?:reposting (?:tunnel|SQP) buf|allocating qp0 tunnel|initializing mcg para|to create \S+ WQ for port)|` +
			`mlx4_ib_post_pv_buf error|can't multiplex bad sqp|failed matching (?:grh|slave_id)|Failed to id_map_alloc|egress mad has non-null|is bigger than allowed|` +
			`on a MAD QP on port|In (?:demux|multiplex), port|mlx4_gen_pkey_eqe failed`,
		source:  inMlx4IB + "mad.c",
		example: "mlx4_core 0000:03:00.0: mlx4_ib: failed matching grh",
		title:   "the host could not pass a management datagram on for a virtual function",
		why:     "A guest's connections and multicast joins go through the host, so they fail or time out.",
		causes:  because(refusedGUID, earlierCommand, driverBug),
	},
	{
		outcome: sriovFailed,
		pattern: `VST (?:QinQ mode|priority)|failed to set rate|Cannot change VF state|spoofchk|No avail[ai]ble VPP|Vport \d+ QoS values|Bad (?:vf|slave) number|` +
			`Minimum BW share not supported|HA mode (?:unsupported|is not supported)`,
		source:  inMlx4 + "cmd.c",
		example: "vf 2 does not support VST QinQ mode",
		title:   "a setting for a virtual function was refused",
		causes:  because(unsupportedFeature, oldFirmware),
	},
}
