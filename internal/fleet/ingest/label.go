package ingest

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A label is what an engine puts before each line of a host's output: the host's
// name, a range of hosts that said the same, or the number of a Slurm task.
// Other text that starts with a word and a colon looks just like it.
type label string

// cutLabel returns an empty label if there is none. It takes away one space
// and no more, since srun may break a line before a space.
func cutLabel(line []byte) (label, []byte) {
	word, rest := cutWord(line)
	component := ""
	if len(word) > 1 && word[0] == 'P' && isNumber(string(word[1:])) { // of a heterogeneous job: "P1  7: "
		component = string(word) + " "
		word, rest = cutWord(rest)
	}
	name, labelled := bytes.CutSuffix(word, []byte(":"))
	if !labelled || len(name) == 0 || len(rest) > 0 && rest[0] != ' ' || component != "" && !isNumber(string(name)) {
		return "", line
	}
	return label(component + string(name)), rest[min(len(rest), 1):]
}

func cutWord(line []byte) (word, rest []byte) {
	line = bytes.TrimLeft(line, " \t")
	end := bytes.IndexFunc(line, func(c rune) bool { return !hostlist.IsNameRune(c) && c != '[' && c != ']' && c != ',' })
	if end < 0 {
		end = len(line)
	}
	return line[:end], line[end:]
}

func isNumber(text string) bool {
	return text != "" && words.IsDigit(text[0]) && hostlist.RunEnd(text) == len(text)
}

// task names the Slurm task that the label numbers.
func (l label) task() (name string, ok bool) {
	if component, number, heterogeneous := strings.Cut(string(l), " "); heterogeneous {
		return component + "-task" + number, true
	}
	return "task" + string(l), isNumber(string(l))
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

// isNumbered tells node7 from the first word of a sentence, and from a time of day.
func (l label) isNumbered() bool {
	return strings.ContainsAny(string(l), "0123456789") && !strings.Contains(string(l), ":")
}

// isPlainWord tells login from the Password and Warning of a prompt or a banner.
func (l label) isPlainWord() bool {
	return strings.ToLower(string(l)) == string(l) && !strings.ContainsAny(string(l), ":_")
}

const clushRule, dshbakRule = "---------------", "----------------"

var heading = lazy.Compile(`^(\S+)(?: \(\d+\))?$`)

// A header finds the three lines with which clush -b and dshbak start the output of a range of hosts.
type header struct {
	ruled bool  // the last line was the rule above
	hosts label // the last line, if it followed that rule
}

// read returns the hosts once the header is whole.
func (h *header) read(line []byte) (hosts label, isRule bool) {
	line = bytes.TrimSpace(line)
	switch isRule = string(line) == clushRule || string(line) == dshbakRule; {
	case isRule:
		hosts, *h = h.hosts, header{ruled: h.hosts == ""}
	case h.ruled && heading().Match(line):
		*h = header{hosts: label(heading().FindSubmatch(line)[1])}
	default:
		*h = header{}
	}
	return hosts, isRule
}
