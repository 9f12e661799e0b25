package mlx5

import (
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

const (

	// origin is the function, line and process that begin each of its warnings and errors.
	origin = `\w+:(?:\d+:)?\(pid \d+\)`
)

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
	noLiveReset = catalog.Cause("This platform, or another function or host on the card, does not allow a reset while it runs.",
		finding.Do("Power-cycle the host instead."))
	wrongPeerAddress = catalog.Cause("A program gave a queue pair an address that the port cannot use: a wrong GID index, LID or MTU.",
		finding.Run("Compare its settings with the port's.", "ibv_devinfo -v"))
	unbondablePorts = catalog.Cause("The ports cannot be bonded in this state: they have virtual functions in use, differ in their modes, or the bond's mode is not one of 1, 2 and 4.",
		finding.Do("Make the bond before any virtual function is bound."))
	corruptBlock = catalog.Cause("The data was corrupted in the storage or in a host's memory. The link has checksums of its own.",
		finding.Do("Read the storage target's log, and both hosts' memory errors."))
)

var slowFirmwareInit = catalog.Register(finding.Kind{
	ID: "firmware-slow-start", Severity: finding.Warning,
	Title:  "the firmware kept the driver waiting at its start",
	Why:    "The driver gives up after about two minutes. Until the firmware is ready, the card has no ports.",
	Causes: []finding.Cause{catalog.DPUNotBooted, catalog.NeedsPowerCycle, catalog.OldFirmware},
})

func phrases() []string {
	list := slices.AppendSeq([]string{"pci_enable_sriov"}, maps.Values(opcodes))
	for _, e := range moduleErrors {
		list = append(list, e.words)
	}
	return list
}

// startup are the messages of a probe, and of the memory and interrupts that it sets up.
var startup = []catalog.Entry{
	{
		Role:    catalog.Restart,
		Pattern: `^firmware version: (?P<major>\d{1,5})?`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "firmware version: 16.35.2000",
		Learn: func(m catalog.Match, e *catalog.Evidence) {
			const blueField2, blueField3 = 24, 32
			e.DPU = m.Decimal(1) == blueField2 || m.Decimal(1) == blueField3
		},
	},
	{
		Role: catalog.Context, // healthy hosts log these, some as warnings: the driver does without
		Pattern: `Failed to get valid vendor specific ID|log_max_qp value in current profile|Query ISSI is not supported|PTM is not supported|` +
			`PCIe slot (?:advertised sufficient power|power capability was not advertised)|Shutdown was called|` +
			`FWTracer: (?:Ownership|Events were lost)|firmware level support is missing|failed request module on|is not supported by firmware|` +
			`fw query isn't supported|SET_HCA_CAP ODP not supported|CQ mod[ei]ration is not supported|Self loop back prevention|MLX5E: |Missing \w+ capability|dump_command:|invalid device_frequency_khz|` +
			`interface is (?:up|down), NOP|device is being removed|Assigned random MAC|E-Switch: (?:Total vports|cleanup|Enable|Disable|Unload|Supported tc)`,
		Source:  mlx.InMlx5 + "lib/pci_vsc.c",
		Example: "mlx5_pci_vsc_init:66:(pid 94): Failed to get valid vendor specific ID",
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Driver cmdif rev\(\d+\) differs from firmware's|driver does not support command interface version|firmware reports too many outstanding commands`,
		Source:  mlx.InMlx5 + "cmd.c",
		Example: "mlx5_cmd_enable:2293:(pid 94): Driver cmdif rev(5) differs from firmware's(65535)",
		Decode:  catalog.Means("the card's registers do not hold the version of the command interface that the driver speaks"),
		Causes:  catalog.Because(catalog.NeedsPowerCycle, catalog.BadSlot, catalog.WrongFirmware),
	},
	{
		Outcome: slowFirmwareInit,
		Pattern: `Waiting for FW [\w-]+, timeout abort in`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "wait_fw_init:206:(pid 94): Waiting for FW initialization, timeout abort in 100s (0x87010000)",
	},
	{
		Outcome: catalog.ProbeFailed, PrefixOptional: true,
		Pattern: `Firmware over \d+ MS in (pre-)?initializing state`,
		Source:  mlx.InMlx5 + "main.c",
		Keyword: "initializing state",
		Example: "mlx5_function_setup:1104:(pid 94): Firmware over 120000 MS in pre-initializing state, aborting",
		Decode:  catalog.Means("the firmware never finished starting"),
		Causes: func(m catalog.Match) []finding.Cause {
			if m.DPU {
				return []finding.Cause{catalog.DPUNotBooted, catalog.NeedsPowerCycle, catalog.OldFirmware, catalog.DamagedFlash}
			}
			return []finding.Cause{catalog.NeedsPowerCycle, catalog.OldFirmware, catalog.DamagedFlash, catalog.DPUNotBooted}
		},
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed initializing (?:command interface|cmdif)|invalid command queue address`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "mlx5_function_enable:1164:(pid 94): Failed initializing command interface, aborting",
		Decode:  catalog.Means("the driver could not set up the queue, in DMA memory, through which it commands the firmware"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.NeedsPowerCycle, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed allocating uar`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "mlx5_load:1311:(pid 94): Failed allocating uar, aborting",
		Decode:  catalog.Means("the driver did not get a user access region, the page of doorbells in the card's BAR"),
		Causes:  catalog.Because(catalog.SmallBAR, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `Failed to alloc IRQs|failed to initialize irq table|enable msix failed|Failed to (?:create|alloc) completion EQs`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "mlx5_load:1321:(pid 94): Failed to alloc IRQs",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.ResourcesExhausted,
		Pattern: `Failed to request irq|Didn't find a matching IRQ|maximum number of vectors is allocated|NO online CPUs in req_mask`,
		Source:  mlx.InMlx5 + "pci_irq.c",
		Example: "mlx5_irq_alloc:293:(pid 94): Failed to request irq. err = -28",
		Title:   "the driver could not get an interrupt",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `failed to allocate (?:boot|init) pages`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "mlx5_function_enable:1195:(pid 94): failed to allocate boot pages",
		Decode:  catalog.Means("the firmware did not get the host memory that it runs in"),
		Causes:  catalog.Because(catalog.BlockedDMA, catalog.LowMemory, catalog.NeedsPowerCycle),
	},
	{
		Outcome: catalog.ResourcesExhausted,
		Pattern: `give_pages:|alloc_system_page:|: give fail -|Failed giving \d+ pages|Giving only \d+ pages|Page allocation failure notification|failed to allocate pages request`,
		Source:  mlx.InMlx5 + "pagealloc.c",
		Example: "give_pages:407:(pid 94): func_id 0x0, npages 4096, err -12",
		Title:   "the firmware asked for more host memory, and did not get it",
		Why:     "The card keeps its queues' state in host memory. Without more, new queues and memory regions fail.",
		Causes:  catalog.Because(catalog.LowMemory, catalog.NoDMAAddresses, catalog.FirmwareBug),
	},
	{
		Outcome: catalog.OperationFailed,
		Pattern: `failed reclaiming pages|FW did not return all pages|imeout reclaiming .*pages|aborting while there are \d+ pending pages|reclaim_pages err|` +
			`: reclaim fail -|Skipping wait for vf pages|tear_down_hca failed|teardown with (?:force|fast) mode failed`,
		Source:  mlx.InMlx5 + "pagealloc.c",
		Example: "mlx5_reclaim_root_pages:705:(pid 94): FW did not return all pages. giving up...",
		Title:   "the firmware did not let go cleanly when a function was shut down",
		Why:     "Some host memory stays lost until the next boot, and the function may not start again.",
		Causes:  catalog.Because(catalog.EarlierCommand, catalog.FirmwareBug),
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `mlx5_(?:load_one|init_one|pci_init|mdev_init|health_init) failed with error code ` + catalog.ErrnoNumber,
		Source:  mlx.InMlx5 + "main.c",
		Example: "probe_one:1778:(pid 94): mlx5_init_one failed with error code -22",
		Causes:  mlx.ProbeCauses,
	},
	{
		Outcome: catalog.ProbeFailed,
		Pattern: `(?:enable|init|query) hca failed|(?:set|handle)_hca_c\w+ failed|Failed to create (?:async )?EQs|ailed to (?:set|query) (?i:issi)|sw objs init failed|` +
			`query board id failed|Failed to (?:init|alloc) flow steering|Failed to init (?:rate limiting|l2 table|sriov|eswitch|fpga device|SF |embedded CPU|vhca)|` +
			`failed to initialize (?:eq|events|fw reset|cq table)|Failed to set hca defaults|sriov init failed|sf table create failed|failed to read dtor`,
		Source:  mlx.InMlx5 + "main.c",
		Example: "mlx5_function_open:1262:(pid 94): init hca failed",
	},
	{
		Outcome: catalog.OperationFailed,
		Pattern: `failed to (?:create|enable) \w+ EQ -`,
		Source:  mlx.InMlx5 + "eq.c",
		Example: "setup_async_eq:631:(pid 94): failed to create async EQ -22",
		Title:   "the driver could not set up an event queue",
		Causes:  catalog.Because(catalog.FewVectors, catalog.DriverBug),
	},
	{
		Outcome: catalog.SRIOVFailed,
		Pattern: `(?:pci|device)_enable_sriov failed|failed to enable (?:eswitch SRIOV|VF \d|SRIOV on device)|Unable to enable pci sriov|can't turn sriov on|` +
			`failed to (?:set MSI-X vector counts|restore|disable) VF`,
		Source:  mlx.InMlx5 + "sriov.c",
		Example: "mlx5_sriov_enable:195:(pid 1097): pci_enable_sriov failed : -12",
		Causes: func(m catalog.Match) []finding.Cause {
			if strings.Contains(m.Body, "pci_enable_sriov") { // the kernel refused, not the card
				return []finding.Cause{catalog.SRIOVOffInBIOS, catalog.SRIOVOffInFirmware}
			}
			return []finding.Cause{catalog.SRIOVOffInFirmware, catalog.DriverBug, catalog.OldFirmware}
		},
	},
}
