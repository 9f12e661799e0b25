package mlx5

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

const (
	// sentCommand captures a command's name and opcode.
	sentCommand = `(\w+)\(` + catalog.HexNumber + `\)`
	// response captures a status and a syndrome.
	response = `[^,]*?\(` + catalog.HexNumber + `\), syndrome \(?` + catalog.HexNumber

	noSyndromeTable = "only the vendor can decode the syndrome"
)

// commands are the messages of cmd.c.
var commands = []catalog.Entry{
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, Source: mlx.InMlx5 + "cmd.c", PrefixOptional: true,
		Pattern: `(\w+)\(0x(805)\) op_mod\(0x1\) failed, status [^,]*?\(0x([23])\), syndrome \(` + catalog.HexNumber,
		Example: "mlx5_cmd_out_err:835:(pid 7741): ACCESS_REG(0x805) op_mod(0x1) failed, status bad operation(0x2), syndrome (0x1a2b3c), err(-22)",
		Why: "A program tried to read a register that this function or firmware does not support. It is usually a monitoring agent that polls counters or sensors. " +
			"Traffic does not depend on it. To stop the messages, exclude the device from polling, or update the firmware.",
		Decode: decodeFailure,
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, Source: mlx.InMlx5 + "main.c", PrefixOptional: true,
		Pattern: `(\w+)\(0x(10a)\) op_mod\(0x0\) failed, status ` + response,
		Example: "mlx5_cmd_out_err:810:(pid 731): QUERY_ISSI(0x10a) op_mod(0x0) failed, status bad operation(0x2), syndrome (0x1a2b3c), err(-22)",
		Why:     "Early firmware does not support this query, and the driver continues with the first version of the interface.",
		Decode:  decodeFailure,
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandFailed, Source: mlx.InMlx5 + "cmd.c", PrefixOptional: true,
		Pattern: sentCommand + ` op_mod\(0x\w+\) failed, status ` + response,
		Example: "mlx5_cmd_out_err:803:(pid 1097): CREATE_MKEY(0x200) op_mod(0x0) failed, status limits exceeded(0x8), syndrome (0x1a2b3c), err(-12)",
		Decode:  decodeFailure,
		Causes: func(m catalog.Match) []finding.Cause {
			return commandCauses(commandOf(m.Groups[1], m.Hex(2)), m.Hex(3), m)
		},
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandFailed, Source: mlx.InMlx5 + "cmd.c", PrefixOptional: true,
		Pattern: `command failed, status ` + response,
		Example: "command failed, status bad parameter(0x3), syndrome 0x1a2b3c",
		Decode: func(m catalog.Match) string {
			return fmt.Sprintf("the firmware returned %s; %s", mlx.StatusIn(statuses, m.Hex(1)), noSyndromeTable)
		},
		Causes: func(m catalog.Match) []finding.Cause { return commandCauses(mlx.Command{}, m.Hex(1), m) },
	},
	{
		Outcome: catalog.OperationFailed, Source: mlx.InMlx5 + "cmd.c",
		Pattern: sentCommand + `(?: Async,)? recovered after timeout|Recovered \d+ EQEs on cmd_eq`,
		Example: "wait_func_handle_exec_timeout:1104:(pid 912): cmd[0]: ACCESS_REG(0x805) recovered after timeout",
		Title:   "the firmware completed a command, but its interrupt did not arrive",
		Why:     "The driver found the completion by polling, after waiting up to a minute.",
		Causes:  catalog.Because(catalog.DelayedInterrupts, catalog.FirmwareBug),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandTimeout, Source: mlx.InMlx5 + "cmd.c", Keyword: "leak of a command",
		PrefixOptional: true, Learn: catalog.MarkStalled,
		Pattern: sentCommand + `(?: Async,)? timeout\. Will cause a leak|` + sentCommand + ` No done completion`,
		Example: "wait_func:991:(pid 121): 2RST_QP(0x50a) timeout. Will cause a leak of a command resource",
		Decode: func(m catalog.Match) string {
			return fmt.Sprintf("that is %s: the firmware did not respond", timedOut(m))
		},
		Causes: func(m catalog.Match) []finding.Cause {
			if name := timedOut(m).Name; name == "ENABLE_HCA" || name == "QUERY_ISSI" { // the first that are sent
				return []finding.Cause{catalog.BlockedDMA, catalog.NeedsPowerCycle, catalog.BadPCIeSetting}
			}
			return []finding.Cause{catalog.FirmwareBug, catalog.BadSlot, catalog.DelayedInterrupts}
		},
	},
	{
		Outcome: catalog.CommandTimeout, Source: mlx.InMlx5 + "cmd.c", Learn: catalog.MarkStalled,
		Pattern: `canceled on out of queue timeout|timed out while waiting for a slot|timeout while waiting for command semaphore|` +
			`failed to allocate command entry|All CMD slots are stalled`,
		Example: "wait_func:1136:(pid 121): QUERY_VPORT_COUNTER(0x770) canceled on out of queue timeout.",
		Decode:  catalog.Means("all command slots are in use by earlier commands that got no response"),
	},
	{
		Outcome: catalog.CommandTimeout, Source: mlx.InMlx5 + "cmd.c",
		Pattern: `Command completion arrived after timeout`,
		Example: "mlx5_cmd_comp_handler:1667:(pid 0): Command completion arrived after timeout (entry idx = 0).",
		Decode:  catalog.Means("the firmware did respond, but after the timeout"),
	},
}

func timedOut(m catalog.Match) mlx.Command {
	if m.Groups[1] == "" {
		return commandOf(m.Groups[3], m.Hex(4))
	}
	return commandOf(m.Groups[1], m.Hex(2))
}

func decodeFailure(m catalog.Match) string {
	const driverSyndrome = 0xbadd00de // MLX5_DRIVER_SYND
	sent := commandOf(m.Groups[1], m.Hex(2))
	if uint32(m.Hex(4)) == driverSyndrome {
		return fmt.Sprintf("that is %s; the driver itself failed the command, because the HCA is in an error state", sent)
	}
	return fmt.Sprintf("that is %s; the firmware returned %s; %s", sent, mlx.StatusIn(statuses, m.Hex(3)), noSyndromeTable)
}

func commandCauses(failed mlx.Command, code int, m catalog.Match) []finding.Cause {
	status := mlx.StatusIn(statuses, code)
	exhausted := status.Name == "LIM_ERR" || status.Name == "NO_RES_ERR"
	refused := status.Name == "BAD_OP_ERR" || status.Name == "BAD_PARAM_ERR"
	switch {
	case exhausted && m.ProbeFailed:
		return []finding.Cause{catalog.TablesTooLarge, catalog.DriverBug, catalog.OldFirmware}
	case exhausted && failed.Name == "ALLOC_UAR":
		return []finding.Cause{catalog.OutOfResources, catalog.SmallBAR}
	case exhausted:
		return []finding.Cause{catalog.OutOfResources, catalog.LowMemory, catalog.FirmwareBug}
	case refused && (m.ProbeFailed || strings.HasSuffix(failed.Name, "_HCA_CAP")):
		return []finding.Cause{catalog.DriverBug, catalog.OldFirmware}
	case status.Name == "BAD_OP_ERR":
		return []finding.Cause{catalog.OldFirmware, catalog.UnsupportedFeature, catalog.DriverBug}
	case refused && failed.Name == "INIT2RTR_QP":
		return []finding.Cause{wrongPeerAddress, catalog.UnsupportedFeature, catalog.OldFirmware}
	case refused:
		return []finding.Cause{catalog.UnsupportedFeature, catalog.OldFirmware, catalog.DriverBug}
	case status.Errno == syscall.EINVAL: // of a resource or its state
		return []finding.Cause{catalog.DriverBug, catalog.FirmwareBug}
	case status.Name == "BAD_SYS_STATE_ERR":
		return []finding.Cause{catalog.NeedsPowerCycle, catalog.FirmwareBug}
	}
	return nil
}
