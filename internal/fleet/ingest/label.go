package ingest

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/input"
)

// A label is what an engine puts before each line of a host's output: the host's
// name, a range of hosts with equal output, or the number of a Slurm task.
// Any other text that starts with a word and a colon has the same form.
type label string

func cutLabel(line []byte) (label, []byte) {
	l, rest := input.CutLabel(line)
	return label(l), rest
}

// isTask reports whether the label numbers a Slurm task, as "7" does, and "P1  7" in a heterogeneous job.
func (l label) isTask() bool {
	return l != "" && strings.Trim(string(l), "0123456789") == "" || strings.ContainsAny(string(l), " \t")
}

// taskName returns "task7" or "P1-task7".
func (l label) taskName() string {
	if fields := strings.Fields(string(l)); len(fields) > 1 {
		return fields[0] + "-task" + fields[1]
	}
	return "task" + string(l)
}

func (l label) isRange() bool { return strings.ContainsAny(string(l), "[,") }

// programs start their own messages with a word and a colon.
var programs = []string{
	"ibdoctor", "clush", "pdsh", "dshbak", "srun", "salloc", "slurmstepd", "ssh", "sudo", "env", "timeout", "nohup",
	"sh", "bash", "-bash", "zsh", "csh", "tcsh", "ksh", "dash", "error", "warning", "fatal", "usage",
}

func (l label) isProgram() bool {
	name, _, _ := strings.Cut(string(l), "@")
	return slices.Contains(programs, strings.ToLower(name)) || strings.HasPrefix(name, "/")
}

// isNumbered distinguishes node7 from the first word of a sentence, and from a time of day.
func (l label) isNumbered() bool {
	return strings.ContainsAny(string(l), "0123456789") && !strings.Contains(string(l), ":")
}

// isPlainWord distinguishes a host such as login from the Password and Warning of a prompt or a banner.
func (l label) isPlainWord() bool {
	return strings.ToLower(string(l)) == string(l) && !strings.ContainsAny(string(l), ":_")
}
