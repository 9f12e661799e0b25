package mlx4

import (
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// sriov has the SR-IOV messages of the host and its guests. The driver calls the PF master, and a VF slave.
var sriov = []catalog.Entry{
	// These are logged when the driver of a guest or of the host starts.
	catalog.Ignored(mlx.InMlx4+"cmd.c",
		`Received reset from slave|Enabling SR-IOV with|Disabling SR-IOV|Running in master mode|Skipping virtual function|`+
			`will take effect (?:only after|on next)`,
		"Received reset from slave:1"),
	catalog.Harmless(mlx.InMlx4+"main.c", `Deferring probe|recovering from previously mis-behaved VM|out of sync\. read toggle`,
		"PF is not ready - Deferring probe",
		"A VF and its PF were briefly out of sync, and the driver retries automatically. This matters only if the VF never starts."),
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "main.c", Learn: catalog.MarkVF,
		Pattern: `PF is not responsive|Failed to initialize slave|Couldn't sync toggles`,
		Example: "PF is not responsive, skipping initialization",
		Causes:  catalog.Because(catalog.PFFailed, catalog.OlderPFDriver),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "main.c", Learn: catalog.MarkVF,
		Pattern: `slave driver version is not supported|Unknown hca global capabilities|Unknown pf context|Failed to obtain slave caps|` +
			`The host supports neither eth nor rdma|is enforced on this (?:ib )?port|Force mac is enabled|QUERY_FUNC_CAP \w+ command failed`,
		Example: "Unknown hca global capabilities",
		Decode:  catalog.Means("the guest's driver does not support the capabilities that the PF reports"),
		Causes:  catalog.Because(catalog.OlderPFDriver, catalog.PFFailed),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `UAR size:\d+ != kernel PAGE_SIZE|uar page size is larger than system page size`,
		Example: "UAR size:4096 != kernel PAGE_SIZE of 65536",
		Decode:  catalog.Means("the page size that the PF reports differs from this kernel's"),
		Causes:  catalog.Because(catalog.OlderPFDriver, catalog.PFFailed),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `Failed to enable (?:SR-IOV|sriov)`,
		Example: "Failed to enable SR-IOV, continuing without SR-IOV (err = -12)",
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `Requested more VF's|FW does not support more than 64|> available vfs|SR-IOV was already enabled|Invalid SRIOV state|Trying to configure VFs on port 2`,
		Example: "requested vfs (16) > available vfs (8). Continuing without SR_IOV",
		Causes:  catalog.Because(catalog.SRIOVOffInFirmware, catalog.WrongParameter),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "main.c",
		Pattern: `Removing PF when there are active VF|Will not disable SR-IOV|slave: \d+ is still active|will cause reset on operating Virtual Functions`,
		Example: "Removing PF when there are active VF's !!",
		Title:   "the host's driver was unloaded while guests still used the HCA",
		Causes:  catalog.Because(activeGuests),
	},
	{
		Role: catalog.Opens, Outcome: catalog.ResourcesExhausted, Source: mlx.InMlx4 + "resource_tracker.c",
		Pattern: `VF \d+ port \d+ res (\w+): (?:quota exceeded|free pool empty)|No (?:vlan|mac) resou?rces slave`,
		Example: "VF 2 port 0 res RES_MTT: quota exceeded, count 512 alloc 74565338 quota 74565368",
		Title:   "a VF has used up its quota of the HCA's resources",
		Causes:  catalog.Because(smallQuota, catalog.SmallTables),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `Bad access mem params|Failed (?:reading|writing) (?:vhcr|inbox|outbox)|Failed processing vhcr`,
		Example: "mlx4_master_process_vhcr: Failed reading vhcr ret: 0xfffffffb",
		Title:   "the PF could not access a VF's memory",
		Why:     "A guest writes its commands to its own memory, and the HCA copies them to the host. The VF cannot work without that.",
		Causes:  catalog.Because(catalog.BlockedDMA, crashedGuest),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `is out of sync, cmd=|Incorrect (?:toggle|token)|Turn on internal error to force reset|Bad comm cmd|in the middle of FLR|Slave is going down|` +
			`Failed to (?:generate (?:event|command completion eqe)|notify FW on FLR)|No free EQE on slave|Could not move all \w+ |Failed to close slave function|` +
			`Failed to arm comm channel|Got command event with bitmask|on-master function received|for non master device|event for inactive slave`,
		Example: "slave:1 is out of sync, cmd=0x5, last command=0x0, reset is needed",
		Title:   "a VF and its PF are out of sync",
		Causes:  catalog.Because(crashedGuest, catalog.OlderPFDriver),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `[Uu]nprivileged slave|denying (?:SET_PORT|Global Pause|sm port)|failed protection checks|Steering rule (?:with qpn \w+ )?rejected|for slave \d+ rejected|` +
			`Unknown command:0x\w+ accepted from slave|rejecting unsolicited mad|dropping unsupported egress mad|SMI access disallowed`,
		Example: "Unprivileged slave 3 is trying to execute a Subnet MGMT MAD, class 0x81, method 0x1, view=Network for attr 0x11. Rejecting",
		Title:   "the PF rejected a privileged request from a VF",
		Causes:  catalog.Because(catalog.PrivilegedRequest),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4IB + "alias_GUID.c", Keyword: "declined by SM", PrefixOptional: true,
		Pattern: `was declined by SM|init_alias_guid_service: Failed|Failed init alias guid|Failed in get GUID INFO`,
		Example: "<mlx4_ib> aliasguid_query_handler: aliasguid_query_handler:Record num 1 in  block_num: 0 was declined by SM",
		Title:   "a VF did not get its GUID from the SM",
		Causes:  catalog.Because(refusedGUID),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4IB + "mad.c",
		Pattern: `Couldn't (?:create|change|arm) (?:tunnel|special) |Failed (?:reposting (?:tunnel|SQP) buf|allocating qp0 tunnel|initializing mcg para|to create \S+ WQ for port)|` +
			`mlx4_ib_post_pv_buf error|can't multiplex bad sqp|failed matching (?:grh|slave_id)|Failed to id_map_alloc|egress mad has non-null|is bigger than allowed|` +
			`on a MAD QP on port|In (?:demux|multiplex), port|mlx4_gen_pkey_eqe failed`,
		Example: "mlx4_core 0000:03:00.0: mlx4_ib: failed matching grh",
		Title:   "the PF could not forward a MAD for a VF",
		Why:     "A guest's connections and multicast joins go through the host, so they fail or time out.",
		Causes:  catalog.Because(refusedGUID, catalog.EarlierCommand, catalog.DriverBug),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `VST (?:QinQ mode|priority)|failed to set rate|Cannot change VF state|spoofchk|No avail[ai]ble VPP|Vport \d+ QoS values|Bad (?:vf|slave) number|` +
			`Minimum BW share not supported|HA mode (?:unsupported|is not supported)`,
		Example: "vf 2 does not support VST QinQ mode",
		Title:   "a setting for a VF was rejected",
		Causes:  catalog.Because(catalog.UnsupportedFeature, catalog.OldFirmware),
	},
}

var (
	smallQuota = catalog.Cause("The HCA's resources are divided among all VFs, and this guest needs more than its quota.",
		finding.Do("Give the guest fewer CPUs, or enable fewer VFs. "+catalog.FewerVFsInterrupt))
	crashedGuest = catalog.Cause("The guest crashed, or was stopped without unloading its driver.",
		finding.Do("Read that guest's log. If the messages stop after it restarts, no action is needed."))
	activeGuests = catalog.Cause("VFs were still assigned or in use.",
		finding.Do("Stop the guests before the driver. If the HCA does not start again, reboot."))
	refusedGUID = catalog.Cause("The SM does not assign alias GUIDs, or this GUID is already in use.",
		finding.Do("Look for the rejection in OpenSM's log, and check admin_guids under /sys/class/infiniband/*/iov."))
)
