package ingest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A notice is an engine's own message about how some hosts ended.
type notice struct {
	hosts string // a range
	tasks string // srun's, as in 0-3,7
	text  string
}

// notices follow CLI/Clush.py of ClusterShell, dsh.c and pipecmd.c of pdsh,
// srun/launch.c of Slurm, and OpenSSH, whose lines have no label in a shell's loop.
var notices = [...]struct {
	start   string
	pattern lazy.Regexp
}{
	{"clush: ", lazy.Compile(`^clush: (?P<hosts>\S+)(?: \(\d+\))?: (?P<text>exited with exit code \d+|command timeout)$`)},
	{"Keyboard interrupt (", lazy.Compile(`^Keyboard interrupt \((?P<hosts>\S+) (?P<text>did not complete)\)`)},
	{"pdsh@", lazy.Compile(`^pdsh@\S*: (?P<hosts>\S+): (?P<text>.+)`)},
	{"srun: error: ", lazy.Compile(`^srun: error: (?P<hosts>\S+): tasks? (?P<tasks>[\d,-]+): (?P<text>.+)`)},
	{"ssh: ", lazy.Compile(`^(?P<text>ssh: (?:connect to host|Could not resolve hostname) (?P<hosts>\S+?)(?: port \d+)?: .+)`)},
}

func parseNotice(line []byte) (notice, bool) {
	line = bytes.TrimSpace(line)
	for _, kind := range notices {
		if !bytes.HasPrefix(line, []byte(kind.start)) {
			continue
		}
		pattern := kind.pattern()
		if match := pattern.FindSubmatchIndex(line); match != nil {
			group := func(name string) string { return string(pattern.Expand(nil, []byte(name), line, match)) }
			return notice{group("$hosts"), group("$tasks"), words.Excerpt(group("$text"))}, true
		}
	}
	return notice{}, false
}

// isCheckExitCode reports whether an engine's message only passes on ibdoctor's own exit code.
func isCheckExitCode(text string) bool {
	_, code, _ := strings.Cut(text, "with exit code ")
	return code == "1" || code == "2" || code == "3"
}

// routineMessage matches what ssh, a shell and Slurm print in a successful run.
var routineMessage = lazy.Compile(`^(Warning: Permanently added |Pseudo-terminal will not be allocated|\S*sh: warning: setlocale: |` +
	`(srun|salloc): (job \d+ (queued and waiting for|has been allocated) resources|(Pending|Granted|Relinquishing) job allocation))`)

var errorPhrases = []string{
	"not found", "no such", "denied", "error", "fail", "cannot", "could not", "refused", "required", "timed out", "no route",
	"segmentation fault",
}

// looksLikeError distinguishes errors from banners and warnings.
func looksLikeError(line string) bool {
	line = strings.ToLower(line)
	has := func(phrase string) bool { return strings.Contains(line, phrase) }
	return slices.ContainsFunc(errorPhrases, has) && !has("warning")
}

// moreRelevant prefers an error, and otherwise the later line, since banners come first.
func moreRelevant[T string | []byte](earlier string, line T) string {
	if excerpt := words.Excerpt(line); excerpt != "" && (looksLikeError(excerpt) || !looksLikeError(earlier)) {
		return excerpt
	}
	return earlier
}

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
