package explain

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
)

const (
	// mlx5Sent captures a command's name and opcode.
	mlx5Sent = `(\w+)\(` + hexNumber + `\)`
	// mlx5Answer captures a status and a syndrome.
	mlx5Answer = `[^,]*?\(` + hexNumber + `\), syndrome \(?` + hexNumber

	noSyndromeTable = "only the vendor can decode the syndrome"
)

// mlx5Commands are the messages of cmd.c.
var mlx5Commands = []entry{
	{
		role: harmless, outcome: harmlessMessage, unmistakable: true,
		pattern: `(\w+)\(0x(805)\) op_mod\(0x1\) failed, status [^,]*?\(0x([23])\), syndrome \(` + hexNumber,
		source:  inMlx5 + "cmd.c",
		example: "mlx5_cmd_out_err:835:(pid 7741): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2), syndrome (0x1a2b3c), err(-22)",
		why: "Something asked to read a register that this function or firmware does not offer, as a rule a monitoring agent that polls counters or sensors. " +
			"Traffic does not depend on it. To end the noise, leave the device out of the polling, or update the firmware.",
		decode: decodeMlx5Failure,
	},
	{
		role: harmless, outcome: harmlessMessage, unmistakable: true,
		pattern: `(\w+)\(0x(10a)\) op_mod\(0x0\) failed, status ` + mlx5Answer,
		source:  inMlx5 + "main.c",
		example: "mlx5_cmd_out_err:810:(pid 731): QUERY_ISSI(0x10a) op_mod(0x0) failed, status bad operation(0x2), syndrome (0x1a2b3c), err(-22)",
		why:     "Early firmware does not know this question, and the driver goes on with the first version of the interface.",
		decode:  decodeMlx5Failure,
	},
	{
		role: trigger, outcome: commandFailed, unmistakable: true,
		pattern: mlx5Sent + ` op_mod\(0x\w+\) failed, status ` + mlx5Answer,
		source:  inMlx5 + "cmd.c",
		example: "mlx5_cmd_out_err:803:(pid 1097): CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x1a2b3c), err(-12)",
		decode:  decodeMlx5Failure,
		causes: func(m match) []finding.Cause {
			return mlx5CommandCauses(mlx5Command(m.groups[1], m.hex(2)), m.hex(3), m)
		},
	},
	{
		role: trigger, outcome: commandFailed, unmistakable: true,
		pattern: `command failed, status ` + mlx5Answer,
		source:  inMlx5 + "cmd.c",
		example: "command failed, status bad parameter(0x3), syndrome 0x1a2b3c",
		decode: func(m match) string {
			return fmt.Sprintf("the firmware answered %s; %s", statusIn(mlx5Statuses, m.hex(1)), noSyndromeTable)
		},
		causes: func(m match) []finding.Cause { return mlx5CommandCauses(command{}, m.hex(1), m) },
	},
	{
		outcome: operationFailed,
		pattern: mlx5Sent + `(?: Async,)? recovered after timeout|Recovered \d+ EQEs on cmd_eq`,
		source:  inMlx5 + "cmd.c",
		example: "wait_func_handle_exec_timeout:1104:(pid 912): cmd[0]: ACCESS_REG(0x805) recovered after timeout",
		title:   "the firmware answered a command, but its interrupt never came",
		why:     "The driver found the answer by polling, after a wait of up to a minute.",
		causes:  because(starvedInterrupts, firmwareBug),
	},
	{
		role: trigger, outcome: commandTimeout, unmistakable: true, learn: isStalled,
		pattern: mlx5Sent + `(?: Async,)? timeout\. Will cause a leak|` + mlx5Sent + ` No done completion`,
		source:  inMlx5 + "cmd.c",
		example: "wait_func:991:(pid 121): 2RST_QP(0x50a) timeout. Will cause a leak of a command resource",
		decode:  func(m match) string { return fmt.Sprintf("that is %s: the firmware never answered", timedOut(m)) },
		causes: func(m match) []finding.Cause {
			if name := timedOut(m).name; name == "ENABLE_HCA" || name == "QUERY_ISSI" { // the first that are sent
				return []finding.Cause{blockedDMA, needsPowerCycle, badPCIeSetting}
			}
			return []finding.Cause{firmwareBug, badSlot, starvedInterrupts}
		},
	},
	{
		outcome: commandTimeout, learn: isStalled,
		pattern: `canceled on out of queue timeout|timed out while waiting for a slot|timeout while waiting for command semaphore|` +
			`failed to allocate command entry|All CMD slots are stalled`,
		source:  inMlx5 + "cmd.c",
		example: "wait_func:1136:(pid 121): QUERY_VPORT_COUNTER(0x770) canceled on out of queue timeout.",
		decode:  says("earlier commands that were never answered have taken every slot"),
	},
	{
		outcome: commandTimeout,
		pattern: `Command completion arrived after timeout`,
		source:  inMlx5 + "cmd.c",
		example: "mlx5_cmd_comp_handler:1667:(pid 0): Command completion arrived after timeout (entry idx = 0).",
		decode:  says("the firmware was slow, not dead"),
	},
}

func timedOut(m match) command {
	if m.groups[1] == "" {
		return mlx5Command(m.groups[3], m.hex(4))
	}
	return mlx5Command(m.groups[1], m.hex(2))
}

func decodeMlx5Failure(m match) string {
	const driversOwn = 0xbadd00de // MLX5_DRIVER_SYND
	sent := mlx5Command(m.groups[1], m.hex(2))
	if uint32(m.hex(4)) == driversOwn {
		return fmt.Sprintf("that is %s; the driver failed it itself, because the card is in an error state", sent)
	}
	return fmt.Sprintf("that is %s; the firmware answered %s; %s", sent, statusIn(mlx5Statuses, m.hex(3)), noSyndromeTable)
}

func mlx5CommandCauses(failed command, code int, m match) []finding.Cause {
	answer := statusIn(mlx5Statuses, code)
	exhausted := answer.name == "LIM_ERR" || answer.name == "NO_RES_ERR"
	refused := answer.name == "BAD_OP_ERR" || answer.name == "BAD_PARAM_ERR"
	switch {
	case exhausted && m.probeFailed:
		return []finding.Cause{tooLarge, driverBug, oldFirmware}
	case exhausted && failed.name == "ALLOC_UAR":
		return []finding.Cause{outOfResources, smallBAR}
	case exhausted:
		return []finding.Cause{outOfResources, lowMemory, firmwareBug}
	case refused && (m.probeFailed || strings.HasSuffix(failed.name, "_HCA_CAP")):
		return []finding.Cause{driverBug, oldFirmware}
	case answer.name == "BAD_OP_ERR":
		return []finding.Cause{oldFirmware, unsupportedFeature, driverBug}
	case refused && failed.name == "INIT2RTR_QP":
		return []finding.Cause{wrongPeerAddress, unsupportedFeature, oldFirmware}
	case refused:
		return []finding.Cause{unsupportedFeature, oldFirmware, driverBug}
	case answer.errno == syscall.EINVAL: // of a resource or its state
		return []finding.Cause{driverBug, firmwareBug}
	case answer.name == "BAD_SYS_STATE_ERR":
		return []finding.Cause{needsPowerCycle, firmwareBug}
	}
	return nil
}
