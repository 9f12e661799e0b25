package explain

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// mlx5Startup are the messages of a probe, and of the memory and interrupts that it sets up.
var mlx5Startup = []entry{
	{
		role:    restart,
		pattern: `^firmware version: (?P<major>\d{1,5})?`,
		source:  inMlx5 + "main.c",
		example: "firmware version: 16.35.2000",
		learn: func(m match, e *evidence) {
			const blueField2, blueField3 = 24, 32
			e.dpu = m.decimal(1) == blueField2 || m.decimal(1) == blueField3
		},
	},
	{
		role: aside, // healthy hosts log these, some as warnings: the driver does without
		pattern: `Failed to get valid vendor specific ID|log_max_qp value in current profile|Query ISSI is not supported|PTM is not supported|` +
			`PCIe slot (?:advertised sufficient power|power capability was not advertised)|Shutdown was called|` +
			`FWTracer: (?:Ownership|Events were lost)|firmware level support is missing|failed request module on|is not supported by firmware|` +
			`fw query isn't supported|SET_HCA_CAP ODP not supported|CQ mod[ei]ration is not supported|Self loop back prevention|MLX5E: |Missing \w+ capability|dump_command:|invalid device_frequency_khz|` +
			`interface is (?:up|down), NOP|device is being removed|Assigned random MAC|E-Switch: (?:Total vports|cleanup|Enable|Disable|Unload|Supported tc)`,
		source:  inMlx5 + "lib/pci_vsc.c",
		example: "mlx5_pci_vsc_init:66:(pid 94): Failed to get valid vendor specific ID",
	},
	{
		outcome: ProbeFailed,
		pattern: `Driver cmdif rev\(\d+\) differs from firmware's|driver does not support command interface version|firmware reports too many outstanding commands`,
		source:  inMlx5 + "cmd.c",
		example: "mlx5_cmd_enable:2293:(pid 94): Driver cmdif rev(5) differs from firmware's(65535)",
		decode:  says("the card's registers do not hold the version of the command interface that the driver speaks"),
		causes:  because(needsPowerCycle, badSlot, wrongFirmware),
	},
	{
		outcome: slowStart,
		pattern: `Waiting for FW [\w-]+, timeout abort in`,
		source:  inMlx5 + "main.c",
		example: "wait_fw_init:206:(pid 94): Waiting for FW initialization, timeout abort in 100s (0x87010000)",
	},
	{
		outcome: ProbeFailed, unmistakable: true,
		pattern: `Firmware over \d+ MS in (pre-)?initializing state`,
		source:  inMlx5 + "main.c",
		example: "mlx5_function_setup:1104:(pid 94): Firmware over 120000 MS in pre-initializing state, aborting",
		decode:  says("the firmware never finished starting"),
		causes: func(m match) []finding.Cause {
			if m.dpu {
				return []finding.Cause{silentDPU, needsPowerCycle, oldFirmware, damagedFlash}
			}
			return []finding.Cause{needsPowerCycle, oldFirmware, damagedFlash, silentDPU}
		},
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed initializing (?:command interface|cmdif)|invalid command queue address`,
		source:  inMlx5 + "main.c",
		example: "mlx5_function_enable:1164:(pid 94): Failed initializing command interface, aborting",
		decode:  says("the driver could not set up the queue, in DMA memory, through which it commands the firmware"),
		causes:  because(blockedDMA, needsPowerCycle, driverBug),
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed allocating uar`,
		source:  inMlx5 + "main.c",
		example: "mlx5_load:1311:(pid 94): Failed allocating uar, aborting",
		decode:  says("the driver did not get a user access region, the page of doorbells in the card's BAR"),
		causes:  because(smallBAR, driverBug),
	},
	{
		outcome: ProbeFailed,
		pattern: `Failed to alloc IRQs|failed to initialize irq table|enable msix failed|Failed to (?:create|alloc) completion EQs`,
		source:  inMlx5 + "main.c",
		example: "mlx5_load:1321:(pid 94): Failed to alloc IRQs",
		causes:  because(fewVectors, driverBug),
	},
	{
		outcome: resourcesExhausted,
		pattern: `Failed to request irq|Didn't find a matching IRQ|maximum number of vectors is allocated|NO online CPUs in req_mask`,
		source:  inMlx5 + "pci_irq.c",
		example: "mlx5_irq_alloc:293:(pid 94): Failed to request irq. err = -28",
		title:   "the driver could not get an interrupt",
		causes:  because(fewVectors, driverBug),
	},
	{
		outcome: ProbeFailed,
		pattern: `failed to allocate (?:boot|init) pages`,
		source:  inMlx5 + "main.c",
		example: "mlx5_function_enable:1195:(pid 94): failed to allocate boot pages",
		decode:  says("the firmware did not get the host memory that it runs in"),
		causes:  because(blockedDMA, lowMemory, needsPowerCycle),
	},
	{
		outcome: resourcesExhausted,
		pattern: `give_pages:|alloc_system_page:|: give fail -|Failed giving \d+ pages|Giving only \d+ pages|Page allocation failure notification|failed to allocate pages request`,
		source:  inMlx5 + "pagealloc.c",
		example: "give_pages:407:(pid 94): func_id 0x0, npages 4096, err -12",
		title:   "the firmware asked for more host memory, and did not get it",
		why:     "The card keeps its queues' state in host memory. Without more, new queues and memory regions fail.",
		causes:  because(lowMemory, noMappings, firmwareBug),
	},
	{
		outcome: operationFailed,
		pattern: `failed reclaiming pages|FW did not return all pages|imeout reclaiming .*pages|aborting while there are \d+ pending pages|reclaim_pages err|` +
			`: reclaim fail -|Skipping wait for vf pages|tear_down_hca failed|teardown with (?:force|fast) mode failed`,
		source:  inMlx5 + "pagealloc.c",
		example: "mlx5_reclaim_root_pages:705:(pid 94): FW did not return all pages. giving up...",
		title:   "the firmware did not let go cleanly when a function was shut down",
		why:     "Some host memory stays lost until the next boot, and the function may not start again.",
		causes:  because(earlierCommand, firmwareBug),
	},
	{
		outcome: ProbeFailed,
		pattern: `mlx5_(?:load_one|init_one|pci_init|mdev_init|health_init) failed with error code ` + errnoNumber,
		source:  inMlx5 + "main.c",
		example: "probe_one:1778:(pid 94): mlx5_init_one failed with error code -22",
		causes:  probeCauses,
	},
	{
		outcome: ProbeFailed,
		pattern: `(?:enable|init|query) hca failed|(?:set|handle)_hca_c\w+ failed|Failed to create (?:async )?EQs|ailed to (?:set|query) (?i:issi)|sw objs init failed|` +
			`query board id failed|Failed to (?:init|alloc) flow steering|Failed to init (?:rate limiting|l2 table|sriov|eswitch|fpga device|SF |embedded CPU|vhca)|` +
			`failed to initialize (?:eq|events|fw reset|cq table)|Failed to set hca defaults|sriov init failed|sf table create failed|failed to read dtor`,
		source:  inMlx5 + "main.c",
		example: "mlx5_function_open:1262:(pid 94): init hca failed",
	},
	{
		outcome: operationFailed,
		pattern: `failed to (?:create|enable) \w+ EQ -`,
		source:  inMlx5 + "eq.c",
		example: "setup_async_eq:631:(pid 94): failed to create async EQ -22",
		title:   "the driver could not set up an event queue",
		causes:  because(fewVectors, driverBug),
	},
	{
		outcome: sriovFailed,
		pattern: `(?:pci|device)_enable_sriov failed|failed to enable (?:eswitch SRIOV|VF \d|SRIOV on device)|Unable to enable pci sriov|can't turn sriov on|` +
			`failed to (?:set MSI-X vector counts|restore|disable) VF`,
		source:  inMlx5 + "sriov.c",
		example: "mlx5_sriov_enable:195:(pid 1097): pci_enable_sriov failed : -12",
		causes: func(m match) []finding.Cause {
			if strings.Contains(m.body, "pci_enable_sriov") { // the kernel refused, not the card
				return []finding.Cause{sriovOffInBIOS, sriovOffInFirmware}
			}
			return []finding.Cause{sriovOffInFirmware, driverBug, oldFirmware}
		},
	},
}
