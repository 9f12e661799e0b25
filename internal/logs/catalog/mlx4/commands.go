package mlx4

import (
	"fmt"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/mlx"
)

// commands are the messages of mlx4/cmd.c, and of its callers when a command fails.
var commands = []catalog.Entry{
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, Source: mlx.InMlx4 + "cmd.c", PrefixOptional: true,
		Pattern: `command 0x(c) failed: fw status ?= ?0x(40)\b`,
		Example: "command 0xc failed: fw status = 0x40",
		Why:     "ConnectX-2 rejects a 4K MTU with 8 virtual lanes, and the driver retries with fewer. No action is needed.",
		Decode:  decodeFailure,
	},
	{
		Role: catalog.Standalone, Outcome: catalog.HarmlessMessage, Source: mlx.InMlx4 + "cmd.c", PrefixOptional: true,
		Pattern: `command 0x(5a) failed: fw status ?= ?` + catalog.HexNumber,
		Example: "command 0x5a failed: fw status = 0x2",
		Why:     "The command is optional, and the driver ignores its failure. No action is needed.",
		Decode:  decodeFailure,
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandFailed, Source: mlx.InMlx4 + "cmd.c", Keyword: "fw status", PrefixOptional: true,
		Pattern: `command ` + catalog.HexNumber + ` failed: fw status ?= ?` + catalog.HexNumber,
		Example: "command 0x13 failed: fw status = 0x1",
		Decode:  decodeFailure,
		Causes: func(m catalog.Match) []finding.Cause {
			return mlx.CommandCauses(sentCommand(m), mlx.StatusIn(mlx.Statuses, m.Hex(2)).Errno, m)
		},
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandTimeout, Source: mlx.InMlx4 + "cmd.c", Learn: catalog.MarkVF,
		Pattern: `[Cc]ommunication channel command ` + catalog.HexNumber + `(?: \(op=` + catalog.HexNumber + `\))? timed out`,
		Example: "communication channel command 0x5 (op=0x24) timed out",
		Decode: func(m catalog.Match) string {
			sent := mlx.CommandIn(mlx.ChannelCommands, m.Hex(1))
			if m.Groups[2] == "" {
				return fmt.Sprintf("that is %s: the PF did not respond", sent)
			}
			return fmt.Sprintf("that is %s carrying %s: the PF did not respond", sent.Name, mlx.Opcode(m.Hex(2)))
		},
		Causes: catalog.Because(catalog.PFFailed),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandTimeout, Source: mlx.InMlx4 + "cmd.c", Keyword: "go bit", PrefixOptional: true,
		Pattern: `command ` + catalog.HexNumber + ` timed out`,
		Example: "command 0x49 timed out (go bit not cleared)",
		Decode:  decodeOpcode("the firmware did not respond"),
		Causes: func(m catalog.Match) []finding.Cause {
			switch sent := mlx.Opcode(m.Hex(1)); {
			case sent.Name == "NOP":
				return []finding.Cause{catalog.LostInterrupts}
			case mlx.NeedsDMA(sent):
				return []finding.Cause{catalog.BadPCIeSetting, catalog.BlockedDMA, catalog.NeedsPowerCycle}
			case sent.Name == "CONF_SPECIAL_QP" && m.ProbeFailed: // among the first to wait for an interrupt
				return []finding.Cause{catalog.LostInterrupts, catalog.NeedsPowerCycle, catalog.DriverBug}
			}
			return nil
		},
	},
	{
		Outcome: catalog.CommandFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `Could not post command ` + catalog.HexNumber + `: ret=` + catalog.ErrnoNumber,
		Example: "Could not post command 0x2f: ret=-5, in_param=0x0, in_mod=0x0, op_mod=0x0",
		Decode: func(m catalog.Match) string {
			return decodeOpcode("it never reached the firmware")(m) + "; " + catalog.DescribeErrno(m.Decimal(2))
		},
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandTimeout, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `cmd_pending failed|cannot post the command`,
		Example: "mlx4_cmd_post:cmd_pending failed",
		Decode:  catalog.Means("the firmware has not finished the previous command"),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandTimeout, Source: mlx.InMlx4 + "cmd.c", Learn: catalog.MarkVF,
		Pattern: `[Cc]ommunication channel (?:is not idle|timed out|is offline)|comm channel is down`,
		Example: "Communication channel is not idle - my toggle is 1 (cmd:0x5)",
		Decode:  catalog.Means("the PF has stopped accepting this VF's commands"),
		Causes:  catalog.Because(catalog.PFFailed),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandFailed, Source: mlx.InMlx4 + "cmd.c",
		Pattern: `vhcr command:? ?` + catalog.HexNumber + ` slave: ?(\d+) (?:in_param .*)?failed with error: ?(-?\d{1,4})(?:, status (-?\d{1,4}))?`,
		Example: "vhcr command:0xf00 slave:3 failed with error:0, status -122",
		Decode:  decodeGuestFailure, Causes: catalog.Because(catalog.OlderPFDriver, catalog.OutOfResources),
	},
	{
		Role: catalog.Opens, Outcome: catalog.CommandFailed, Source: mlx.InMlx4 + "cmd.c", Learn: catalog.MarkVF,
		Pattern: `failed execution of VHCR_POST command ?opcode ` + catalog.HexNumber,
		Example: "failed execution of VHCR_POST command opcode 0x31",
		Decode:  decodeOpcode("the PF did not execute it for this VF"),
		Causes: catalog.If(func(m catalog.Match) bool { return mlx.Opcode(m.Hex(1)).Name == "NOP" },
			[]finding.Cause{catalog.LostInterrupts, catalog.PFFailed},
			[]finding.Cause{catalog.PFFailed, catalog.OlderPFDriver}),
	},
}

// sentCommand names the opcode in group 1.
func sentCommand(m catalog.Match) mlx.Command {
	if c, ok := mlx.ChannelCommands[m.Hex(1)]; ok && m.VF {
		return c
	}
	const queryDDR = 0x5
	if m.Hex(1) == queryDDR { // no driver sends it, so this must be a VF's log
		c := mlx.ChannelCommands[queryDDR]
		c.Purpose += ", though as a firmware opcode the number is QUERY_DDR"
		return c
	}
	return mlx.Opcode(m.Hex(1))
}

func decodeFailure(m catalog.Match) string {
	status := mlx.StatusIn(mlx.Statuses, m.Hex(2))
	if m.Resetting && status.Name == "INTERNAL_ERR" {
		return fmt.Sprintf("that is %s; during a reset the driver itself fails every command with %s, EIO", sentCommand(m), status.Name)
	}
	return fmt.Sprintf("that is %s; the firmware returned %s", sentCommand(m), status)
}

func decodeOpcode(what string) func(catalog.Match) string {
	return func(m catalog.Match) string { return fmt.Sprintf("that is %s: %s", mlx.Opcode(m.Hex(1)), what) }
}

// decodeGuestFailure reads a message in which "status" is an errno, not a firmware status.
func decodeGuestFailure(m catalog.Match) string {
	clauses := []string{decodeOpcode("the PF rejected it for function " + m.Groups[2])(m)}
	for _, group := range []int{3, 4} {
		if n := m.Decimal(group); n < 0 {
			clauses = append(clauses, catalog.DescribeErrno(-n))
		}
	}
	return strings.Join(clauses, "; ")
}
