package explain

import (
	"fmt"
	"maps"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const inMthca = "drivers/infiniband/hw/mthca/"

// mthca drives InfiniHost, whose commands ConnectX kept. Most of its words are in anyDriver.
var mthca = layer{
	name: "mthca", project: "Linux", kind: cardDriver,
	speaker: `\bib_mthca:? ?(?:` + pciAddress + `)?:`,
	prefix:  "ib_mthca 0000:04:00.0: ",
	entries: []entry{
		{
			role: trigger, outcome: adapterReset, learn: isResetting,
			pattern: `Catastrophic error detected: (.*)`,
			source:  inMthca + "mthca_catas.c",
			example: "Catastrophic error detected: internal parity error",
			causes: func(m match) []finding.Cause {
				switch m.groups[1] {
				case "uplink bus error":
					return []finding.Cause{badSlot, faultyCard}
				case "DDR data error", "internal parity error":
					return []finding.Cause{faultyCard, overheating}
				}
				return nil
			},
		},
		{
			role:    aside, // only the vendor can decode the buffer
			pattern: `buf\[[0-9a-f]{2}\]: |Catastrophic error buffer at`,
			source:  inMthca + "mthca_catas.c",
			example: "buf[01]: 00000000",
		},
		{
			role: trigger, outcome: commandFailed,
			pattern: `Command ([0-9a-f]{2,3}) completed with status ([0-9a-f]{2})`,
			source:  inMthca + "mthca_cmd.c",
			example: "Command 13 completed with status 03",
			decode: func(m match) string {
				return fmt.Sprintf("that is %s; the firmware answered %s", mthcaOpcode(m.hex(1)), mthcaStatus(m.hex(2)))
			},
		},
		{
			outcome: commandFailed,
			pattern: `^(?:` + commandName + `|modify QP \d+->\d+) (?:for \w+ EQ \d+ )?returned status (?:0x)?([0-9a-f]{2})`,
			source:  inMthca + "mthca_mr.c",
			example: "SW2HW_MPT returned status 0x0a",
			judge:   fatalIfAborting,
			decode: func(m match) string {
				answer := "the firmware answered " + mthcaStatus(m.hex(2)).String()
				if m.groups[1] == "" {
					return answer
				}
				return fmt.Sprintf("that is %s; %s", mlx4Named(m.groups[1]), answer)
			},
			causes: func(m match) []finding.Cause {
				return commandCauses(mlx4Named(m.groups[1]), mthcaStatus(m.hex(2)).errno, m)
			},
		},
		{
			outcome: commandTimeout,
			pattern: `^` + commandName + ` (?:command )?(?:failed|returned) \(?-16\b`,
			source:  inMthca + "mthca_mr.c",
			example: "HW2SW_MPT failed (-16)",
			judge: func(m match) *finding.Kind {
				if fatalIfAborting(m) == ProbeFailed {
					return ProbeFailed
				}
				return commandTimeout
			},
			decode: func(m match) string {
				return fmt.Sprintf("that is %s; this driver also says busy when the firmware has not answered at all", mlx4Named(m.groups[1]))
			},
			causes: because(needsPowerCycle, lostInterrupts, firmwareBug),
		},
		{
			outcome: firmwareDated,
			pattern: `HCA FW version \S+ is old|try updating your HCA FW`,
			source:  inMthca + "mthca_main.c",
			example: "HCA FW version 4.7.400 is old (4.8.200 is current).",
		},
		{
			outcome: ProbeFailed,
			pattern: `SYS_EN DDR error`,
			source:  inMthca + "mthca_cmd.c",
			example: "SYS_EN DDR error: syn=4, sock=0, sladdr=0, SPD source=DIMM",
			decode:  says("the memory on the card did not start"),
			causes:  because(faultyCard, wrongFirmware),
		},
		{
			outcome: operationFailed,
			pattern: `Q [0-9a-f]{6} full`,
			source:  inMthca + "mthca_qp.c",
			example: "SQ 000404 full (128 head, 0 tail, 128 max, 0 nreq)",
			title:   "a send queue or a receive queue is full", why: requestFails,
			causes: because(cause("Its owner keeps more work requests outstanding than the queue has room for.",
				finding.Do("Lower the queue depth that the program or the storage driver uses, or make the queue longer.")), stalledFabric),
		},
		{
			outcome: operationFailed,
			pattern: `too many gathers|opcode invalid|modify QP \d+->\d+ returned|did not pass in MR attrs`,
			source:  inMthca + "mthca_qp.c",
			example: "too many gathers",
			title:   requestRefused, why: requestFails,
			causes: because(programBug, beyondLimits),
		},
	},
}

// mthcaNames are the commands of mthca_cmd.c that mlx4 has renamed.
var mthcaNames = map[string]int{
	"QUERY_DEV_LIM": 0x03, "INIT_IB": 0x09, "CLOSE_IB": 0x0a, "SET_IB": 0x0c, "READ_MGM": 0x25, "WRITE_MGM": 0x26, "RESIZE_CQ": 0x2c,
}

func mthcaOpcode(opcode int) command {
	for name, renamed := range mthcaNames {
		if renamed == opcode {
			return mlx4Named(name)
		}
	}
	return mlx4Opcode(opcode)
}

// mthcaStatus follows MTHCA_CMD_STAT_* and mthca_status_to_errno, where they differ from mlx4's.
func mthcaStatus(code int) status {
	table := maps.Clone(mlx4Statuses)
	table[0x07] = status{"DDR_MEM_ERR", "an error in the card's own memory", syscall.ENOMEM}
	table[0x30] = status{"BAD_PKT", table[0x30].meaning, syscall.EBADMSG}
	delete(table, 0x0c)
	delete(table, 0x50)
	s := statusIn(table, code)
	if _, known := table[code]; !known {
		s.errno = syscall.EINVAL
	}
	return s
}
