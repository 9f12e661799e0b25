package explain

import (
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

var firmwareToolFailed = register(finding.Kind{
	ID: "firmware-tool-failed", Severity: finding.Warning, Affects: finding.Host,
	Title:  "a firmware tool could not open the card",
	Why:    "It stopped before it wrote anything, so the firmware is as it was.",
	Causes: []finding.Cause{wrongToolAddress, toolNeedsRoot, lockedDown},
})

var (
	wrongToolAddress = cause("No card is at that address or name. Those under /dev/mst exist only after mst start.",
		finding.Run("Give the tool the PCI address of a physical function.", "lspci -D -d 15b3:"))
	toolNeedsRoot = cause("The tool was not run as root.", finding.Do("Run it again with sudo."))
	lockedDown    = cause("Secure Boot has locked the kernel down, which bars programs from PCI configuration space.",
		finding.Run("Unless this shows [none], turn Secure Boot off, or load mstflint's own signed module.", "cat /sys/kernel/security/lockdown"))
	notTheOwner = cause("This is a virtual function, a guest or a restricted host, which may not manage the card.",
		finding.Do("Run the tool on the hypervisor, or on the DPU's own cores."))
	pendingFirmware = cause("New firmware is on the flash, and the card still runs the old.",
		finding.Do("Power-cycle the host, since a warm reboot may not be enough. Or use mstfwreset, which interrupts all traffic on the card, and at level 4 reboots the host."))
	toolTooNew = cause("The card is too old for this tool: newer releases drop old generations, and mstconfig starts at ConnectX-3.",
		finding.Run("See which generation it is, and try an older release of the tool.", "lspci -nn -d 15b3:"))
	toolTooOld = cause("The tool is older than the card or its flash chip.", finding.Do("Try the latest release of mstflint."))
	badImage   = cause("The file is cut off, still packed, or no firmware image.", finding.Run("This says what it is.", "ibdoctor fw-info IMAGE"))
	otherBoard = cause("The image is for another board or model.", finding.Run("Compare them, and get the image for the card's own PSID.", "ibdoctor fw-check IMAGE"))
)

const imageRefused = "The tool refused the image, so the card still has its old firmware."

// flint speaks for mstflint, mstconfig, mstfwreset and mlxfwmanager, and for the vendor's builds of them.
var flint = layer{
	name: "mstflint", project: "mstflint", kind: tool,
	speaker: `-E- |\bFail : |^Status: `,
	// Other programs mark errors alike.
	complaint: `(?i)-E- .*(?:device|image|flash|firmware|\bFW\b|burn|MFE_|\bME_|mst|mlx|PSID|GUID|config|register|param)|Fail : `,
	prefix:    "-E- ",
	entries: []entry{
		{
			role: trigger, outcome: firmwareToolFailed, source: "flint/err_msgs.h",
			pattern: `PSID (?:\w+ )?mismatch`, example: "PSID mismatch. The PSID on flash (HP_1090120019) differs from the PSID in the given image (MT_1090120019).",
			title: "the firmware image is for another board than this card",
			why:   "A PSID names a board's exact model, and an image for another can leave it dead. " + imageRefused,
			causes: because(cause("The card is an OEM's version of the board, or the image is. Only PSIDs that start with MT_ are the maker's own.",
				finding.Do("Get the image from the vendor whose PSID is on the flash. To cross-flash with --allow_psid_change, first save the old image and the GUIDs.")), otherBoard),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxfwops/lib/fsctrl_ops.cpp",
			pattern: `Changing PSID is unsupported`, example: "Burning FS3 image failed: Changing PSID is unsupported under controlled FW.",
			title: "the card's firmware will not take an image with another PSID", why: imageRefused,
			causes: because(otherBoard, cause("A cross-flash is meant, which the running firmware does not carry out.",
				finding.Run("Unless this shows secure-fw, save the old image and burn with --no_fw_ctrl.", queryFirmware))),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxfwops/lib/fw_ops.cpp",
			pattern: `Device/Image mismatch|cannot be programmed to device|given device requires an|Component is not applicable`,
			example: "Burning FS3 image failed: Device/Image mismatch: FW image file cannot be programmed to device ConnectX-4, it is intended for: ConnectX-4LX only",
			title:   "the firmware image is for another chip than this card's", why: imageRefused, causes: because(otherBoard),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "fw_comps_mgr/fw_comps_mgr.cpp",
			pattern: `component is not signed|Rejected authentication|Digest in the signature|key is not applicable`,
			example: "Burning FS4 image failed: The component is not signed",
			title:   "the card accepts only firmware that its vendor has signed", why: imageRefused,
			causes: because(cause("The image is unsigned, changed, or signed for another vendor's cards.",
				finding.Run("Look at Security Attributes, and get the vendor's image for this PSID.", queryFirmware)), badImage),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "fw_comps_mgr/fw_comps_mgr.cpp",
			pattern: `already updated on flash`, example: "Burning FS4 image failed: The firmware image was already updated on flash, pending reset.",
			title: "the card takes no further image until it has started the last one", why: imageRefused, causes: because(pendingFirmware),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxfwops/lib/fw_ops.cpp",
			pattern: `FwInit has failed`, example: "Cannot open Device: 03:00.0. FwInit has failed!",
			title:  "a firmware tool reached the card, but could not read the state of its firmware",
			causes: because(pendingFirmware, toolTooOld, notTheOwner),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `MFE_SEM_LOCKED|(?i)(?:obtain|lock) flash semaphore|semaphore locked`, example: "Cannot open Device: 03:00.0. Can not obtain Flash semaphore.",
			title: "another program holds the card's flash",
			causes: because(cause("Another firmware tool is running.", finding.Run("Wait for it: it may be burning.", "pgrep -a 'flint|mlxup|mlxburn|(mlx|mst)(fw|config)'")),
				cause("One was killed, and left the lock behind.", finding.Run("Only if none is running, free it. Then this interrupts nothing, but during a burn it can corrupt the flash.", "sudo mstflint -d PCI_ADDRESS --clear_semaphore"))),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `MFE_(?:HW_ACCESS|DIRECT_FW_ACCESS)_DISABLED|Direct flash access is not supported|for direct flash access`,
			example: "Cannot open Device: 03:00.0. MFE_DIRECT_FW_ACCESS_DISABLED",
			title:   "the card does not allow direct access to its flash",
			causes: because(cause("Its firmware is secured, or a key has been set on it.",
				finding.Do("Burn a signed image without -ocr and --no_fw_ctrl, or unlock it with mstflint hw_access enable.")), notTheOwner),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `MFE_(?:ERASE|WRITE|VERIFY)_(?:ERROR|TIMEOUT)|Flash (?:write|erase) failed|Failed to update FW boot address`,
			example: "Burning FS2 image failed: Flash write failed: MFE_WRITE_TIMEOUT",
			title:   "a burn failed while it was writing the flash",
			why:     "A failsafe burn leaves the old image in place. After one with -nofs the card may not start again.",
			causes: because(cause("The write was disturbed, or the flash is protected or worn.",
				finding.Run("Verify it before any reboot, and burn again if that fails.", "sudo mstflint -d PCI_ADDRESS verify")), toolTooOld),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `MFE_(?:NO_FLASH_DETECTED|UNSUPPORTED_FLASH|CFI_FAILED|FLASH_NOT_EXIST)`, example: "Cannot open Device: 03:00.0. MFE_NO_FLASH_DETECTED",
			title: "a firmware tool does not find or know the card's flash chip",
			causes: because(toolTooOld, cause("The flash-recovery jumper is still shorted, or the flash has failed.",
				finding.Do("Open the jumper once the host has booted, and try again."))),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxconfig/mlxcfg_commander.cpp",
			pattern: `(?i)unsupported device|MFE_OLD_DEVICE_TYPE|MFE_UNSUPPORTED_DEVICE|Failed to identify the device|is not supported by this tool`,
			example: "Unsupported device",
			title:   "a firmware tool does not support this card", causes: because(toolTooNew, toolTooOld, notTheOwner),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxconfig/mlxcfg_generic_commander.cpp",
			pattern: `Device doesn't support (\w+) parameter|Unknown Parameter|Failed to find Param`, example: "The Device doesn't support LINK_TYPE_P1 parameter",
			title: "the card has no such setting", why: "The settings differ by board and by firmware. One that speaks a single protocol has no LINK_TYPE.",
			causes: because(cause("This board lacks the feature, or the name is misspelt.", finding.Run("This lists what it has.", "sudo mstconfig -d PCI_ADDRESS query")),
				oldFirmware, toolTooOld),
		},
		{
			outcome: firmwareToolFailed, source: "flint/err_msgs.h",
			pattern: `image verification failed|No valid (?:FS\d )?image found|Bad CRC|Cannot open Image`,
			example: "FW image verification failed: No valid image found. AN HCA DEVICE CAN NOT BOOT FROM THIS IMAGE.",
			title:   "a firmware tool found no sound image", why: "If it was reading the card and not a file, the card will not start from its flash.",
			causes: because(badImage, damagedFlash, toolTooOld),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `corrupted device id|MFE_CMDIF_|MFE_ICMD_|ICMD_NOT_READY|ME_ICMD_|ME_CMDIF_|ME_REG_ACCESS_`, example: "Cannot open Device: 03:00.0. MFE_CMDIF_TIMEOUT_ERR",
			title: "the card's firmware did not carry out a firmware tool's command", causes: because(needsPowerCycle, notTheOwner, oldFirmware),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "small_utils/mstfwreset.py",
			pattern: `not supported in the current state of this device|Failed to send Register MFRL`,
			example: "Synchronization by driver is not supported in the current state of this device",
			title:   "the card cannot be reset that way while it runs", why: "New firmware or settings stay pending, and the card goes on as it was.",
			causes: because(cause("Its firmware, mode or slot does not allow that level of reset.",
				finding.Run("Pick one that this lists as supported, or power-cycle the host. Level 3 interrupts all traffic on the card, and level 4 reboots the host.", "sudo mstfwreset -d PCI_ADDRESS query")), notTheOwner),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mflash/mflash.c",
			pattern: `Register access|Register not supported|Failed to send Register|failed: Bad parameter`, example: "Burning FS4 image failed: Register access bad parameter",
			title: "the card's firmware refused a firmware tool's request", why: "The card works, and is as it was.",
			causes: because(pendingFirmware, notTheOwner, oldFirmware, toolTooOld),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "mlxconfig/mlxcfg_ui.cpp",
			pattern: `Failed to query device (?:current|default) configuration`, example: "Failed to query device current configuration",
			title: "the card's firmware did not give its settings", why: "The card works, and is as it was.",
			causes: because(oldFirmware, pendingFirmware, notTheOwner),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "flint/subcommands.cpp",
			pattern: `Failsafe burn failed|use non failsafe burn|Cannot extract device data sections`, example: "Failsafe burn failed: FW image in the flash is non failsafe.",
			title: "the image cannot be burnt in the failsafe way", why: imageRefused,
			causes: because(cause("The flash is blank or damaged, or is laid out otherwise than the image.",
				finding.Run("Check that the image is this board's and note the GUIDs, before any burn with --nofs. That leaves no image to fall back on, and with --ignore_dev_data it erases the GUIDs.", "ibdoctor fw-check IMAGE"))),
		},
		{
			role: trigger, outcome: firmwareToolFailed, source: "flint/err_msgs.h",
			pattern: `Cannot open Device:(?: (?P<PCI_ADDRESS>[0-9a-f:]{5,10}\.[0-7]))?|Failed to open (?:the )?device|Failed to open /dev/mst|No devices found or specified|Failed to get devices`,
			example: "Cannot open Device: 03:00.0. No such file or directory. MFE_CR_ERROR",
			decode: func(m match) string {
				if strings.Contains(m.body, "MFE_CR_ERROR") {
					return "MFE_CR_ERROR: the card's configuration registers (CR-space) could not be read"
				}
				return ""
			},
			causes: func(m match) []finding.Cause {
				switch errnoWorded(m.body) {
				case syscall.ENOENT, syscall.ENODEV:
					return []finding.Cause{wrongToolAddress}
				case syscall.EACCES, syscall.EPERM:
					return []finding.Cause{toolNeedsRoot, lockedDown}
				case syscall.EOPNOTSUPP:
					return []finding.Cause{notTheOwner, lockedDown, toolTooOld}
				default:
					return []finding.Cause{wrongToolAddress, toolNeedsRoot, lockedDown, notTheOwner}
				}
			},
		},
	},
}
