// Package mlx5 holds the messages of the driver for Connect-IB, and for ConnectX-4 and later.
package mlx5

import (
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// origin is the function, line and process that begin each of the driver's warnings and errors.
const origin = `\w+:(?:\d+:)?\(pid \d+\)`

// Layer has the messages of mlx5_core and mlx5_ib.
var Layer = catalog.Layer{
	Name: "mlx5", Project: "Linux", Class: catalog.Driver, Topic: logs.RDMA,
	Keywords: []string{
		"mlx5", "(pid #", "syndrome", "Port module event", "Cable error", "dump_cqe", "cqe_dump", "error cqe", "MLX5 Error CQE",
	},
	Prefix: `\bmlx5_(?:core|ib)(?:\.sf)?(?::? ` + catalog.PCIAddress + `(?: [\w.-]+| \(unnamed net_device\))?| (?P<subject>[\w.-]+)(?: [\w.-]+)?)?(?: \(un\w+\))?:|` +
		`infiniband (?P<subject>[\w.-]+): (?P<body>)` + origin + `|\b(?P<subject>mlx5_\w*\d):(?P<body>)` + origin + `|(?P<body>)\b` + origin,
	ExamplePrefix: "mlx5_core 0000:3b:00.0: ",
	Phrases:       phrases,
	Entries:       slices.Concat(health, commands, startup, modules, queues),
}

// Fallback is tried after the other drivers' layers, since its patterns are broad.
var Fallback = Layer.WithEntries(features)

var (
	noLiveReset = catalog.Cause("The platform, or another function or host that shares the HCA, does not allow a live reset.",
		finding.Do("Power-cycle the host instead."))
	wrongPeerAddress = catalog.Cause("A program gave a queue pair an address that the port cannot use: a wrong GID index, LID or MTU.",
		finding.Run("Compare its settings with the port's.", "ibv_devinfo -v"))
	unbondablePorts = catalog.Cause("The ports cannot be bonded: they have VFs in use, their modes differ, or the bond mode is not 1, 2 or 4.",
		finding.Do("Create the bond before any VF is bound."))
	corruptBlock = catalog.Cause("The data was corrupted in the storage or in a host's memory. The link is protected by its own CRCs.",
		finding.Do("Read the storage target's log, and check both hosts for memory errors."))
)

var slowFirmwareInit = catalog.Register(finding.Kind{
	ID: "firmware-slow-start", Severity: finding.Warning,
	Title:  "the firmware was slow to initialise",
	Why:    "The driver gives up after about two minutes. Until the firmware is ready, the HCA has no ports.",
	Causes: []finding.Cause{catalog.DPUNotBooted, catalog.NeedsPowerCycle, catalog.OldFirmware},
})

func phrases() []string {
	list := slices.AppendSeq([]string{"pci_enable_sriov"}, maps.Values(opcodes()))
	for _, e := range moduleErrors {
		list = append(list, e.words)
	}
	return list
}

// startup has the messages of a probe, and of the memory and interrupts that it sets up.
var startup = []catalog.Entry{
	{
		Role: catalog.Restart, Source: mlx.InMlx5 + "main.c",
		Pattern: `^firmware version: (?P<major>\d{1,5})?`,
		Example: "firmware version: 16.35.2000",
		Learn: func(m catalog.Match, e *catalog.Evidence) {
			const blueField2, blueField3 = 24, 32
			e.DPU = m.Decimal(1) == blueField2 || m.Decimal(1) == blueField3
		},
	},
	// Healthy hosts log these, some as warnings.
	catalog.Ignored(mlx.InMlx5+"lib/pci_vsc.c",
		`Failed to get valid vendor specific ID|log_max_qp value in current profile|Query ISSI is not supported|PTM is not supported|`+
			`PCIe slot (?:advertised sufficient power|power capability was not advertised)|Shutdown was called|`+
			`FWTracer: (?:Ownership|Events were lost)|firmware level support is missing|failed request module on|is not supported by firmware|`+
			`fw query isn't supported|SET_HCA_CAP ODP not supported|CQ mod[ei]ration is not supported|Self loop back prevention|MLX5E: |Missing \w+ capability|dump_command:|invalid device_frequency_khz|`+
			`interface is (?:up|down), NOP|device is being removed|Assigned random MAC|E-Switch: (?:Total vports|cleanup|Enable|Disable|Unload|Supported tc)`,
		"mlx5_pci_vsc_init:66:(pid 94): Failed to get valid vendor specific ID"),
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "cmd.c",
		Pattern: `Driver cmdif rev\(\d+\) differs from firmware's|driver does not support command interface version|firmware reports too many outstanding commands`,
		Example: "mlx5_cmd_enable:2293:(pid 94): Driver cmdif rev(5) differs from firmware's(65535)",
		Decode:  catalog.Means("the HCA's registers do not show the command interface version that the driver supports"),
		Causes:  catalog.Because(catalog.NeedsPowerCycle, catalog.BadSlot, catalog.WrongFirmware),
	},
	{
		Outcome: slowFirmwareInit, Source: mlx.InMlx5 + "main.c",
		Pattern: `Waiting for FW [\w-]+, timeout abort in`,
		Example: "wait_fw_init:206:(pid 94): Waiting for FW initialization, timeout abort in 100s (0x87010000)",
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c", Keyword: "initializing state", PrefixOptional: true,
		Pattern: `Firmware over \d+ MS in (pre-)?initializing state`,
		Example: "mlx5_function_setup:1104:(pid 94): Firmware over 120000 MS in pre-initializing state, aborting",
		Decode:  catalog.Means("the firmware never finished starting"),
		Causes: catalog.If(func(m catalog.Match) bool { return m.DPU },
			[]finding.Cause{catalog.DPUNotBooted, catalog.NeedsPowerCycle, catalog.OldFirmware, catalog.DamagedFlash},
			[]finding.Cause{catalog.NeedsPowerCycle, catalog.OldFirmware, catalog.DamagedFlash, catalog.DPUNotBooted}),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `Failed initializing (?:command interface|cmdif)|invalid command queue address`,
		Example: "mlx5_function_enable:1164:(pid 94): Failed initializing command interface, aborting",
		Decode:  catalog.Means("the driver could not set up the firmware command queue in DMA memory"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.NeedsPowerCycle, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `Failed allocating uar`,
		Example: "mlx5_load:1311:(pid 94): Failed allocating uar, aborting",
		Decode:  catalog.Means("the driver did not get a user access region (UAR), a doorbell page in the HCA's BAR"),
		Causes:  catalog.Because(catalog.SmallBAR, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `Failed to alloc IRQs|failed to initialize irq table|enable msix failed|Failed to (?:create|alloc) completion EQs`,
		Example: "mlx5_load:1321:(pid 94): Failed to alloc IRQs",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.ResourcesExhausted, Source: mlx.InMlx5 + "pci_irq.c",
		Pattern: `Failed to request irq|Didn't find a matching IRQ|maximum number of vectors is allocated|NO online CPUs in req_mask`,
		Example: "mlx5_irq_alloc:293:(pid 94): Failed to request irq. err = -28",
		Title:   "the driver could not get an interrupt",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `failed to allocate (?:boot|init) pages`,
		Example: "mlx5_function_enable:1195:(pid 94): failed to allocate boot pages",
		Decode:  catalog.Means("the firmware did not get the host memory that it runs in"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.LowMemory, catalog.NeedsPowerCycle),
	},
	{
		Outcome: catalog.ResourcesExhausted, Source: mlx.InMlx5 + "pagealloc.c",
		Pattern: `give_pages:|alloc_system_page:|: give fail -|Failed giving \d+ pages|Giving only \d+ pages|Page allocation failure notification|failed to allocate pages request`,
		Example: "give_pages:407:(pid 94): func_id 0x0, npages 4096, err -12",
		Title:   "the firmware requested more host memory, but did not get it",
		Why:     "The HCA keeps its queues' state in host memory. Without more, new queues and memory regions fail.",
		Causes:  catalog.Because(catalog.LowMemory, catalog.NoDMAAddresses, catalog.FirmwareBug),
	},
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx5 + "pagealloc.c",
		Pattern: `failed reclaiming pages|FW did not return all pages|imeout reclaiming .*pages|aborting while there are \d+ pending pages|reclaim_pages err|` +
			`: reclaim fail -|Skipping wait for vf pages|tear_down_hca failed|teardown with (?:force|fast) mode failed`,
		Example: "mlx5_reclaim_root_pages:705:(pid 94): FW did not return all pages. giving up...",
		Title:   "the firmware did not release its resources when a function was shut down",
		Why:     "Some host memory is leaked until the next boot, and the function may not start again.",
		Causes:  catalog.Because(catalog.EarlierCommand, catalog.FirmwareBug),
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `mlx5_(?:load_one|init_one|pci_init|mdev_init|health_init) failed with error code ` + catalog.ErrnoNumber,
		Example: "probe_one:1778:(pid 94): mlx5_init_one failed with error code -22",
		Causes:  mlx.ProbeCauses,
	},
	{
		Outcome: catalog.ProbeFailed, Source: mlx.InMlx5 + "main.c",
		Pattern: `(?:enable|init|query) hca failed|(?:set|handle)_hca_c\w+ failed|Failed to create (?:async )?EQs|ailed to (?:set|query) (?i:issi)|sw objs init failed|` +
			`query board id failed|Failed to (?:init|alloc) flow steering|Failed to init (?:rate limiting|l2 table|sriov|eswitch|fpga device|SF |embedded CPU|vhca)|` +
			`failed to initialize (?:eq|events|fw reset|cq table)|Failed to set hca defaults|sriov init failed|sf table create failed|failed to read dtor`,
		Example: "mlx5_function_open:1262:(pid 94): init hca failed",
	},
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx5 + "eq.c",
		Pattern: `failed to (?:create|enable) \w+ EQ -`,
		Example: "setup_async_eq:631:(pid 94): failed to create async EQ -22",
		Title:   "the driver could not set up an event queue",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.SRIOVFailed, Source: mlx.InMlx5 + "sriov.c",
		Pattern: `(?:pci|device)_enable_sriov failed|failed to enable (?:eswitch SRIOV|VF \d|SRIOV on device)|Unable to enable pci sriov|can't turn sriov on|` +
			`failed to (?:set MSI-X vector counts|restore|disable) VF`,
		Example: "mlx5_sriov_enable:195:(pid 1097): pci_enable_sriov failed : -12",
		// If pci_enable_sriov failed, the kernel rejected the request and the HCA did not.
		Causes: catalog.IfContains("pci_enable_sriov",
			[]finding.Cause{catalog.SRIOVOffInBIOS, catalog.SRIOVOffInFirmware},
			[]finding.Cause{catalog.SRIOVOffInFirmware, catalog.DriverBug, catalog.OldFirmware}),
	},
}
