package mlx

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// A Command is a request from the driver to the firmware.
type Command struct{ Name, Purpose string }

func (c Command) String() string { return fmt.Sprintf("%s (%s)", c.Name, c.Purpose) }

// Opcodes follows include/linux/mlx4/cmd.h.
var Opcodes = sync.OnceValue(func() map[int]Command {
	return map[int]Command{
		0x01:  {"SYS_EN", "enable the device"},
		0x02:  {"SYS_DIS", "disable the device"},
		0x03:  {"QUERY_DEV_CAP", "read the HCA's limits"},
		0x04:  {"QUERY_FW", "read the firmware's version and memory requirements"},
		0x05:  {"QUERY_DDR", "describe the HCA's own memory"},
		0x06:  {"QUERY_ADAPTER", "read the board id"},
		0x07:  {"INIT_HCA", "initialise the HCA"},
		0x08:  {"CLOSE_HCA", "shut the HCA down"},
		0x09:  {"INIT_PORT", "bring a port up"},
		0x0a:  {"CLOSE_PORT", "take a port down"},
		0x0b:  {"QUERY_HCA", "read the HCA's settings"},
		0x0c:  {"SET_PORT", "configure a port"},
		0x0d:  {"SW2HW_MPT", "register a memory region"},
		0x0e:  {"QUERY_MPT", "read a memory region's entry"},
		0x0f:  {"HW2SW_MPT", "release a memory region"},
		0x10:  {"READ_MTT", "read the address translation table"},
		0x11:  {"WRITE_MTT", "write the address translation table"},
		0x12:  {"MAP_EQ", "route events to an event queue"},
		0x13:  {"SW2HW_EQ", "pass an event queue to the firmware"},
		0x14:  {"HW2SW_EQ", "reclaim an event queue"},
		0x15:  {"QUERY_EQ", "read an event queue's state"},
		0x16:  {"SW2HW_CQ", "create a completion queue"},
		0x17:  {"HW2SW_CQ", "destroy a completion queue"},
		0x18:  {"QUERY_CQ", "read a completion queue's state"},
		0x19:  {"RST2INIT_QP", "initialise a queue pair"},
		0x1a:  {"INIT2RTR_QP", "make a queue pair ready to receive"},
		0x1b:  {"RTR2RTS_QP", "make a queue pair ready to send"},
		0x1c:  {"RTS2RTS_QP", "change a running queue pair"},
		0x1d:  {"SQERR2RTS_QP", "resume a queue pair after a send error"},
		0x1e:  {"2ERR_QP", "put a queue pair in the error state"},
		0x1f:  {"RTS2SQD_QP", "drain a queue pair's send queue"},
		0x20:  {"SQD2RTS_QP", "resume a drained queue pair"},
		0x21:  {"2RST_QP", "reset a queue pair"},
		0x22:  {"QUERY_QP", "read a queue pair's state"},
		0x23:  {"CONF_SPECIAL_QP", "set up the management queue pairs"},
		0x24:  {"MAD_IFC", "pass a MAD to the firmware"},
		0x25:  {"READ_MCG", "read a multicast group"},
		0x26:  {"WRITE_MCG", "write a multicast group"},
		0x27:  {"MGID_HASH", "hash a multicast address"},
		0x2a:  {"QUERY_DEBUG_MSG", "read the firmware's debug messages"},
		0x2b:  {"SET_DEBUG_MSG", "configure the firmware's debug messages"},
		0x2c:  {"MODIFY_CQ", "resize or moderate a completion queue"},
		0x2d:  {"INIT2INIT_QP", "change an initialised queue pair"},
		0x2e:  {"ACCESS_MEM", "copy a VF's memory, also known as ACCESS_DDR"},
		0x2f:  {"SYNC_TPT", "flush cached address translations"},
		0x30:  {"DIAG_RPRT", "read diagnostic counters"},
		0x31:  {"NOP", "do nothing, to test the interrupt"},
		0x32:  {"SUSPEND_QP", "suspend a queue pair"},
		0x33:  {"UNSUSPEND_QP", "resume a suspended queue pair"},
		0x34:  {"MOD_STAT_CFG", "change the static configuration"},
		0x35:  {"SW2HW_SRQ", "create a shared receive queue"},
		0x36:  {"HW2SW_SRQ", "destroy a shared receive queue"},
		0x37:  {"QUERY_SRQ", "read a shared receive queue's state"},
		0x38:  {"SQD2SQD_QP", "change a drained queue pair"},
		0x3a:  {"CONFIG_DEV", "read or change device-wide settings"},
		0x3b:  {"ACCESS_REG", "read or write a management register"},
		0x40:  {"ARM_SRQ", "set a shared receive queue's limit"},
		0x43:  {"QUERY_PORT", "read a port's state and capabilities"},
		0x47:  {"SET_VLAN_FLTR", "set the VLAN filter"},
		0x48:  {"SET_MCAST_FLTR", "set the multicast filter"},
		0x49:  {"DUMP_ETH_STATS", "read Ethernet statistics"},
		0x4d:  {"SENSE_PORT", "detect InfiniBand or Ethernet on a port"},
		0x50:  {"HW_HEALTH_CHECK", "check the hardware"},
		0x52:  {"SET_VEP", "configure a virtual Ethernet port"},
		0x54:  {"QUERY_IF_STAT", "read an interface's counters"},
		0x55:  {"SET_IF_STAT", "configure an interface's counters"},
		0x56:  {"QUERY_FUNC", "read a PCI function's resources"},
		0x57:  {"ARM_COMM_CHANNEL", "listen for VFs' requests"},
		0x58:  {"GEN_EQE", "send an event to a VF"},
		0x59:  {"GET_OP_REQ", "fetch a request from the firmware"},
		0x5a:  {"SET_NODE", "set the node description"},
		0x5b:  {"INFORM_FLR_DONE", "report that a function's reset is complete"},
		0x5c:  {"VIRT_PORT_MAP", "map virtual ports to physical ones"},
		0x61:  {"UPDATE_QP", "update a queue pair in place"},
		0x64:  {"FLOW_STEERING_IB_UC_QP_RANGE", "set the queue pairs that flow steering covers"},
		0x65:  {"QP_FLOW_STEERING_ATTACH", "add a flow steering rule"},
		0x66:  {"QP_FLOW_STEERING_DETACH", "remove a flow steering rule"},
		0x68:  {"CONGESTION_CTRL_OPCODE", "read or change congestion control"},
		0x80:  {"ALLOCATE_VPP", "share virtual ports among priorities"},
		0x81:  {"SET_VPORT_QOS", "set a virtual port's rate and priority"},
		0x203: {"MAD_DEMUX", "configure the filter on MADs"},
		0xf00: {"ALLOC_RES", "allocate a resource for a function"},
		0xf01: {"FREE_RES", "free a function's resource"},
		0xf05: {"MCAST_ATTACH", "join a multicast group"},
		0xf06: {"UCAST_ATTACH", "attach a unicast address"},
		0xf08: {"PROMISC", "set promiscuous mode"},
		0xf0a: {"QUERY_FUNC_CAP", "read a function's quotas"},
		0xf0b: {"QP_ATTACH", "attach a queue pair to an address"},
		0xff6: {"RUN_FW", "start the firmware"},
		0xff7: {"DISABLE_LAM", "disable the HCA's own memory"},
		0xff8: {"ENABLE_LAM", "enable the HCA's own memory"},
		0xff9: {"UNMAP_ICM", "reclaim context memory"},
		0xffa: {"MAP_ICM", "give the HCA host memory for its contexts"},
		0xffb: {"UNMAP_ICM_AUX", "reclaim auxiliary context memory"},
		0xffc: {"MAP_ICM_AUX", "give the HCA auxiliary context memory"},
		0xffd: {"SET_ICM_SIZE", "state the size of context memory"},
		0xffe: {"UNMAP_FA", "reclaim the firmware's host memory"},
		0xfff: {"MAP_FA", "give the firmware host memory to run in"},
	}
})

// ChannelCommands are what a VF sends to its PF (mlx4.h). The driver logs them in the same format as firmware opcodes.
var ChannelCommands = map[int]Command{
	0:   {"RESET", "ask the PF to reset this VF"},
	1:   {"VHCR0", "give the PF the command buffer's address"},
	2:   {"VHCR1", "give the PF the command buffer's address"},
	3:   {"VHCR2", "give the PF the command buffer's address"},
	4:   {"VHCR_EN", "ask the PF to accept commands"},
	5:   {"VHCR_POST", "a VF passes a command to its PF"},
	254: {"FLR", "reset this VF"},
}

// A Status is the firmware's response to a command, and the errno that the driver converts it to.
type Status struct {
	Name, Meaning string
	Errno         syscall.Errno
}

func (s Status) String() string {
	return fmt.Sprintf("%s (%s), which the driver reports as %s", s.Name, s.Meaning, catalog.ErrnoName(s.Errno))
}

// Statuses follows CMD_STAT_* and mlx4_status_to_errno in mlx4/cmd.c.
var Statuses = map[int]Status{
	0x01: {"INTERNAL_ERR", "internal error", syscall.EIO},
	0x02: {"BAD_OP", "command not supported", syscall.EPERM},
	0x03: {"BAD_PARAM", "bad parameter", syscall.EINVAL},
	0x04: {"BAD_SYS_STATE", "the HCA is not enabled, or in the wrong state", syscall.ENXIO},
	0x05: {"BAD_RESOURCE", "a reserved or unallocated resource", syscall.EBADF},
	0x06: {"RESOURCE_BUSY", "the resource is busy", syscall.EBUSY},
	0x08: {"EXCEED_LIM", "beyond the HCA's limits", syscall.ENOMEM},
	0x09: {"BAD_RES_STATE", "the resource has the wrong state or owner", syscall.EBADF},
	0x0a: {"BAD_INDEX", "an index is out of range", syscall.EBADF},
	0x0b: {"BAD_NVMEM", "the firmware image is corrupt", syscall.EFAULT},
	0x0c: {"ICM_ERROR", "context memory is missing or too small", syscall.ENFILE},
	0x10: {"BAD_QP_STATE", "the queue pair is in another state", syscall.EINVAL},
	0x20: {"BAD_SEG_PARAM", "a bad segment address or size", syscall.EFAULT},
	0x21: {"REG_BOUND", "memory windows are still bound to the region", syscall.EBUSY},
	0x22: {"LAM_NOT_PRE", "the HCA has no memory of its own", syscall.EAGAIN},
	0x30: {"BAD_PKT", "a bad MAD", syscall.EINVAL},
	0x40: {"BAD_SIZE", "a size that does not fit", syscall.ENOMEM},
	0x50: {"MULTI_FUNC_REQ", "this needs a multi-function device", syscall.EACCES},
}

// Opcode looks up a firmware command of mlx4.
func Opcode(opcode int) Command { return CommandIn(Opcodes(), opcode) }

// CommandIn looks up a command in a table.
func CommandIn(table map[int]Command, opcode int) Command {
	if c, ok := table[opcode]; ok {
		return c
	}
	return Command{fmt.Sprintf("0x%x", opcode), "an unknown opcode"}
}

// StatusIn looks up a status in a driver's table.
func StatusIn(table map[int]Status, code int) Status {
	if s, ok := table[code]; ok {
		return s
	}
	return Status{fmt.Sprintf("0x%x", code), "an unknown status", syscall.EIO}
}

// UnknownPurpose describes a command that is in no table.
const UnknownPurpose = "a firmware command"

// CommandNamed finds a command by the name that some messages give.
func CommandNamed(name string) Command {
	if opcode, ok := MthcaNames[name]; ok {
		return Command{name, Opcodes()[opcode].Purpose}
	}
	for _, c := range Opcodes() {
		if c.Name == name {
			return c
		}
	}
	return Command{name, UnknownPurpose}
}

// MthcaNames are the commands of mthca_cmd.c that mlx4 has renamed.
var MthcaNames = map[string]int{
	"QUERY_DEV_LIM": 0x03, "INIT_IB": 0x09, "CLOSE_IB": 0x0a, "SET_IB": 0x0c, "READ_MGM": 0x25, "WRITE_MGM": 0x26, "RESIZE_CQ": 0x2c,
}

func commandNames() []string {
	names := slices.Collect(maps.Keys(MthcaNames))
	for _, c := range Opcodes() {
		names = append(names, c.Name)
	}
	return names
}

// NeedsDMA reports whether a command is one of the first that make the HCA access host memory.
func NeedsDMA(c Command) bool {
	return slices.Contains([]string{"QUERY_FW", "MAP_FA", "RUN_FW", "MAP_ICM", "MAP_ICM_AUX", "INIT_HCA", "ACCESS_MEM"}, c.Name)
}

// CommandCauses ranks the causes of a failed command by its errno, which is all that some drivers log.
func CommandCauses(failed Command, errno syscall.Errno, m catalog.Match) []finding.Cause {
	switch {
	case errno == syscall.EIO && failed.Name == "SW2HW_EQ":
		return eventQueueCauses(m.Evidence)
	case errno == syscall.EIO && failed.Name == "VHCR_POST":
		return []finding.Cause{catalog.PFFailed}
	case errno == syscall.EIO && NeedsDMA(failed):
		return []finding.Cause{catalog.BlockedDMA, catalog.BadPCIeSetting, catalog.WrongFirmware}
	case errno == syscall.EACCES:
		return []finding.Cause{catalog.SRIOVOffInFirmware, catalog.OldFirmware}
	case (errno == syscall.EPERM || errno == syscall.EINVAL) && m.VF:
		return []finding.Cause{catalog.OlderPFDriver, catalog.OldFirmware, catalog.DriverBug}
	case errno == syscall.EPERM, errno == syscall.EINVAL:
		return []finding.Cause{catalog.OldFirmware, catalog.DriverBug}
	case (errno == syscall.ENOMEM || errno == syscall.ENFILE) && m.ProbeFailed:
		return []finding.Cause{catalog.TablesTooLarge, catalog.LargeParameters, catalog.OldFirmware}
	case errno == syscall.ENOMEM, errno == syscall.ENFILE:
		return []finding.Cause{catalog.OutOfResources, catalog.SmallTables}
	case errno == syscall.EFAULT:
		return []finding.Cause{catalog.DamagedFlash, catalog.DriverBug}
	}
	return nil
}

// eventQueueCauses ranks the reasons for SW2HW_EQ to fail with an internal error.
//
// Until Linux commit fa0681d21297 of September 2009, the driver made an event
// queue for each possible CPU and one more, and mapped memory for only 32. That
// is the one cause ever confirmed; a wrong image has only been suspected.
func eventQueueCauses(e catalog.Evidence) []finding.Cause {
	const fatalCPUs, yearOfFix = 32, 2009
	cpus, counted := e.PossibleCPUs.Get()
	year, dated := e.DriverYear.Get()

	suspectedImage := catalog.WrongFirmware
	suspectedImage.Text = "The firmware is for another board. This has been suspected, but never proved, to cause this failure."
	if counted && cpus < fatalCPUs || dated && year > yearOfFix {
		return []finding.Cause{catalog.BlockedDMA, suspectedImage, catalog.DriverBug}
	}

	text := "A bug in drivers from before September 2009: with 32 or more possible CPUs they map too little context memory (ICM)."
	test := finding.Run("Fewer than 32 CPUs in /sys/devices/system/cpu/possible rule this out. "+
		"Otherwise reload the driver, which interrupts all traffic on its HCAs. If the HCA starts with a single interrupt, this is the cause: "+
		"update the kernel, and until then keep the option in /etc/modprobe.d.",
		"sudo modprobe -r mlx4_en mlx4_ib mlx4_core && sudo modprobe mlx4_core msi_x=0")
	if counted {
		text += fmt.Sprintf(" This host has %d.", cpus)
	}
	if dated {
		text += fmt.Sprintf(" This driver is dated %d.", year)
	} else {
		text += " The log does not show the driver's age."
	}
	return []finding.Cause{catalog.Cause(text, test), suspectedImage, catalog.BlockedDMA}
}

// ProbeCauses ranks causes by the errno in group 1. They apply if no earlier message is more specific.
func ProbeCauses(m catalog.Match) []finding.Cause {
	switch syscall.Errno(m.Decimal(1)) {
	case syscall.ENOMEM:
		return []finding.Cause{catalog.TablesTooLarge, catalog.BlockedDMA, catalog.DriverBug}
	case syscall.ENOSPC:
		return []finding.Cause{catalog.FewVectors, catalog.DriverBug}
	case syscall.ETIMEDOUT, syscall.EBUSY, syscall.EAGAIN:
		return []finding.Cause{catalog.NeedsPowerCycle, catalog.BlockedDMA, catalog.OldFirmware}
	case syscall.EINVAL, syscall.ENOENT, syscall.EOPNOTSUPP:
		return []finding.Cause{catalog.DriverBug, catalog.OldFirmware, catalog.NeedsPowerCycle}
	default:
		return nil
	}
}
