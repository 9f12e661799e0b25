package explain

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

// mlx4Commands are the messages of mlx4/cmd.c, and of its callers when a command fails.
var mlx4Commands = []entry{
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `command 0x(c) failed: fw status ?= ?0x(40)\b`,
		source:  inMlx4 + "cmd.c",
		example: "command 0xc failed: fw status = 0x40",
		decode:  decodeFailure, unmistakable: true,
		why: "ConnectX-2 refuses a 4K MTU with 8 virtual lanes, and the driver retries with fewer. No action is needed.",
	},
	{
		role: harmless, outcome: harmlessMessage,
		pattern: `command 0x(5a) failed: fw status ?= ?` + hexNumber,
		source:  inMlx4 + "cmd.c",
		example: "command 0x5a failed: fw status = 0x2",
		decode:  decodeFailure, unmistakable: true,
		why: "The command is optional, and the driver ignores its failure. No action is needed.",
	},
	{
		role: trigger, outcome: commandFailed, unmistakable: true,
		pattern: `command ` + hexNumber + ` failed: fw status ?= ?` + hexNumber,
		source:  inMlx4 + "cmd.c",
		example: "command 0x13 failed: fw status = 0x1",
		decode:  decodeFailure,
		causes: func(m match) []finding.Cause {
			return commandCauses(sentCommand(m), mlx4Status(m.hex(2)).errno, m)
		},
	},
	{
		role: trigger, outcome: commandTimeout,
		pattern: `[Cc]ommunication channel command ` + hexNumber + `(?: \(op=` + hexNumber + `\))? timed out`,
		source:  inMlx4 + "cmd.c",
		example: "communication channel command 0x5 (op=0x24) timed out",
		decode: func(m match) string {
			if m.groups[2] == "" {
				return fmt.Sprintf("that is %s: the host did not answer", mlx4ChannelCommand(m.hex(1)))
			}
			return fmt.Sprintf("that is %s carrying %s: the host did not answer", mlx4ChannelCommand(m.hex(1)).name, mlx4Opcode(m.hex(2)))
		},
		causes: because(silentHost),
		learn:  isVirtual,
	},
	{
		role: trigger, outcome: commandTimeout, unmistakable: true,
		pattern: `command ` + hexNumber + ` timed out`,
		source:  inMlx4 + "cmd.c",
		example: "command 0x49 timed out (go bit not cleared)",
		decode:  decodeOpcode("the firmware never answered"),
		causes: func(m match) []finding.Cause {
			switch sent := mlx4Opcode(m.hex(1)); {
			case sent.name == "NOP":
				return []finding.Cause{lostInterrupts}
			case needsDMA(sent):
				return []finding.Cause{badPCIeSetting, blockedDMA, needsPowerCycle}
			case sent.name == "CONF_SPECIAL_QP" && m.probeFailed: // among the first to wait for an interrupt
				return []finding.Cause{lostInterrupts, needsPowerCycle, driverBug}
			}
			return nil
		},
	},
	{
		outcome: commandFailed,
		pattern: `Could not post command ` + hexNumber + `: ret=` + errnoNumber,
		source:  inMlx4 + "cmd.c",
		example: "Could not post command 0x2f: ret=-5, in_param=0x0, in_mod=0x0, op_mod=0x0",
		decode: func(m match) string {
			return decodeOpcode("it never reached the firmware")(m) + "; " + decodeErrno(2)(m)
		},
	},
	{
		role: trigger, outcome: commandTimeout,
		pattern: `cmd_pending failed|cannot post the command`,
		source:  inMlx4 + "cmd.c",
		example: "mlx4_cmd_post:cmd_pending failed",
		decode:  says("the firmware has still not finished the command before"),
	},
	{
		role: trigger, outcome: commandTimeout, learn: isVirtual,
		pattern: `[Cc]ommunication channel (?:is not idle|timed out|is offline)|comm channel is down`,
		source:  inMlx4 + "cmd.c",
		example: "Communication channel is not idle - my toggle is 1 (cmd:0x5)",
		decode:  says("the host has stopped taking this virtual function's commands"),
		causes:  because(silentHost),
	},
	{
		role: trigger, outcome: commandFailed,
		pattern: `vhcr command:? ?` + hexNumber + ` slave: ?(\d+) (?:in_param .*)?failed with error: ?(-?\d{1,4})(?:, status (-?\d{1,4}))?`,
		source:  inMlx4 + "cmd.c",
		example: "vhcr command:0xf00 slave:3 failed with error:0, status -122",
		decode:  decodeGuestFailure,
		causes:  because(olderHost, outOfResources),
	},
	{
		role: trigger, outcome: commandFailed,
		pattern: `failed execution of VHCR_POST command ?opcode ` + hexNumber,
		source:  inMlx4 + "cmd.c",
		example: "failed execution of VHCR_POST command opcode 0x31",
		decode:  decodeOpcode("the host did not carry it out for this virtual function"),
		causes: func(m match) []finding.Cause {
			if mlx4Opcode(m.hex(1)).name == "NOP" {
				return []finding.Cause{lostInterrupts, silentHost}
			}
			return []finding.Cause{silentHost, olderHost}
		},
		learn: isVirtual,
	},
}

// sentCommand names the opcode in group 1.
func sentCommand(m match) command {
	if c, ok := mlx4ChannelCommands[m.hex(1)]; ok && m.virtual {
		return c
	}
	const queryDDR = 0x5
	if m.hex(1) == queryDDR { // which no driver sends, so this is a guest's log that does not say so
		c := mlx4ChannelCommands[queryDDR]
		c.purpose += ", though as a firmware opcode the number is QUERY_DDR"
		return c
	}
	return mlx4Opcode(m.hex(1))
}

func decodeFailure(m match) string {
	answer := mlx4Status(m.hex(2))
	if m.resetting && answer.name == "INTERNAL_ERR" {
		return fmt.Sprintf("that is %s; during a reset the driver itself fails every command with %s, EIO", sentCommand(m), answer.name)
	}
	return fmt.Sprintf("that is %s; the firmware answered %s", sentCommand(m), answer)
}

func decodeOpcode(what string) func(match) string {
	return func(m match) string { return fmt.Sprintf("that is %s: %s", mlx4Opcode(m.hex(1)), what) }
}

// decodeGuestFailure reads a message in which "status" is an errno, not a firmware status.
func decodeGuestFailure(m match) string {
	clauses := []string{decodeOpcode("the host refused it to function " + m.groups[2])(m)}
	for _, group := range []int{3, 4} {
		if n := m.decimal(group); n < 0 {
			clauses = append(clauses, fmt.Sprintf("%d is %s", n, nameErrno(syscall.Errno(-n))))
		}
	}
	return strings.Join(clauses, "; ")
}

// needsDMA is true of the commands at which the card first touches host memory.
func needsDMA(c command) bool {
	return slices.Contains([]string{"QUERY_FW", "MAP_FA", "RUN_FW", "MAP_ICM", "MAP_ICM_AUX", "INIT_HCA", "ACCESS_MEM"}, c.name)
}

// commandCauses goes by the errno, which is all that some drivers log.
func commandCauses(failed command, errno syscall.Errno, m match) []finding.Cause {
	switch {
	case errno == syscall.EIO && failed.name == "SW2HW_EQ":
		return eventQueueCauses(m.evidence)
	case errno == syscall.EIO && failed.name == "VHCR_POST":
		return []finding.Cause{silentHost}
	case errno == syscall.EIO && needsDMA(failed):
		return []finding.Cause{blockedDMA, badPCIeSetting, wrongFirmware}
	case errno == syscall.EACCES:
		return []finding.Cause{sriovOffInFirmware, oldFirmware}
	case (errno == syscall.EPERM || errno == syscall.EINVAL) && m.virtual:
		return []finding.Cause{olderHost, oldFirmware, driverBug}
	case errno == syscall.EPERM, errno == syscall.EINVAL:
		return []finding.Cause{oldFirmware, driverBug}
	case (errno == syscall.ENOMEM || errno == syscall.ENFILE) && m.probeFailed:
		return []finding.Cause{tooLarge, largeParameters, oldFirmware}
	case errno == syscall.ENOMEM, errno == syscall.ENFILE:
		return []finding.Cause{outOfResources, smallTables}
	case errno == syscall.EFAULT:
		return []finding.Cause{damagedFlash, driverBug}
	}
	return nil
}

// eventQueueCauses ranks the reasons for SW2HW_EQ to fail with an internal error.
//
// Until Linux commit fa0681d21297 of September 2009, the driver made an event
// queue for each possible CPU and one more, and mapped memory for only 32. That
// is the one cause ever confirmed; a wrong image has only been suspected.
func eventQueueCauses(e evidence) []finding.Cause {
	const fatalCPUs, yearOfFix = 32, 2009
	cpus, counted := e.possibleCPUs.Get()
	year, dated := e.driverYear.Get()

	suspectedImage := wrongFirmware
	suspectedImage.Text = "Firmware built for another board. This has been suspected, but never proved, to fail here."
	if counted && cpus < fatalCPUs || dated && year > yearOfFix {
		return []finding.Cause{blockedDMA, suspectedImage, driverBug}
	}

	text := "A bug in drivers from before September 2009: with 32 or more possible CPUs they map too little context memory (ICM)."
	test := finding.Run("Fewer than 32 CPUs in /sys/devices/system/cpu/possible rule it out. "+
		"Otherwise reload the driver, which interrupts all traffic on its cards. If the card starts with a single interrupt, this is it: "+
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
	return []finding.Cause{cause(text, test), suspectedImage, blockedDMA}
}
