package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The ways to run a line of shell that names ibstat, ibstatus or sminfo.
const (
	theOriginals = "original"
	throughLinks = "link"
	asCommands   = "command"
)

// trialFunctions define the ways. Only standard output and the exit code are kept.
const trialFunctions = `
links=$(mktemp -d)
trap 'rm -r "$links"' EXIT
for tool in ibstat ibstatus sminfo; do ln -s "$ibdoctor" "$links/$tool"; done
by_original() { eval "$1"; }
by_link() { PATH=$links:$PATH; eval "$1"; }
by_command() {
	ibstat() { "$ibdoctor" ibstat "$@"; }
	ibstatus() { "$ibdoctor" ibstatus "$@"; }
	sminfo() { "$ibdoctor" sminfo "$@"; }
	eval "$1"
}
try() { ("by_$1" "$2") </dev/null 2>/dev/null; echo "--- exit $?"; }
`

var (
	trialEnd = regexp.MustCompile(`(?s)(.*?)--- exit (\d+)\n`)
	changing = regexp.MustCompile(`(activity count|\[pid) \d+`)
)

// A rig is a place where the originals and the drop-ins see the same host.
type rig struct {
	t       *testing.T
	shell   []string // takes a script as its last argument
	program string   // ibdoctor's path there
	ways    []string // in which the drop-ins are run
}

// here is this machine, or the lab that the test is in. With no terminal, no prompt waits for one.
func here(t *testing.T) rig {
	t.Helper()
	return rig{t, []string{"setsid", "--wait", "sh", "-c"}, binary, []string{throughLinks, asCommands}}
}

func inGuest(t *testing.T, options string) rig {
	t.Helper()
	needRig(t, "vm")
	script, err := exec.LookPath("ibstatus")
	if err != nil {
		t.Fatal(err)
	}
	shell := slices.Concat([]string{"../scripts/vm/ibvm"}, strings.Fields(options), []string{"--timeout", "300", "--add", binary, "--add", script, "--"})
	return rig{t, shell, "/opt/ibdoctor", []string{throughLinks}} // emulation is too slow for both
}

// A trial is what one line gave.
type trial struct{ theirs, ours result }

// trials holds them by line, and the last one of a line that was repeated.
type trials map[string]trial

// compare runs each line with the originals and the drop-ins, and wants the same of both.
// A line that starts with "$ " is run once, to prepare. One that starts with "! " must differ.
func (r rig) compare(lists ...string) trials {
	r.t.Helper()
	ways := append([]string{theOriginals}, r.ways...)
	var lines []string
	var script strings.Builder
	script.WriteString("ibdoctor=" + quote(r.program) + trialFunctions)
	for line := range strings.Lines(strings.Join(lists, "\n")) {
		line = strings.TrimSpace(line)
		if step, prepares := strings.CutPrefix(line, "$ "); prepares {
			fmt.Fprintf(&script, "{ %s; } >/dev/null || exit 125\n", step)
		} else if line != "" {
			lines = append(lines, line)
			for _, way := range ways {
				fmt.Fprintf(&script, "try %s %s\n", way, quote(strings.TrimPrefix(line, "! ")))
			}
		}
	}
	output := run(r.t, r.shell[0], append(r.shell[1:], script.String())...).want(0).output
	ends := trialEnd.FindAllStringSubmatch(changing.ReplaceAllString(output, "$1 N"), -1)
	if len(ends) != len(lines)*len(ways) {
		r.t.Fatalf("%d of %d runs ended:\n%s", len(ends), len(lines)*len(ways), output)
	}

	all := trials{}
	for i, end := range ends {
		line, mustDiffer := strings.CutPrefix(lines[i/len(ways)], "! ")
		way := ways[i%len(ways)]
		code, _ := strconv.Atoi(end[2])
		got, theirs := result{r.t, line + " (" + way + ")", end[1], code}, all[line].theirs
		if way == theOriginals {
			all[line] = trial{theirs: got}
			continue
		}
		all[line] = trial{theirs, got}
		if differs := got.output != theirs.output || got.code != theirs.code; differs != mustDiffer {
			r.t.Errorf("%s: exit %d, %q\nthe original: exit %d, %q", got.command, got.code, got.output, theirs.code, theirs.output)
		}
	}
	r.t.Logf("compared %d lines", len(lines))
	return all
}

// want checks what the drop-in gave, so that two failures cannot pass for an agreement.
func (all trials) want(t *testing.T, line string, code int, phrases ...string) {
	t.Helper()
	found, ok := all[line]
	if !ok {
		t.Fatalf("%s was not run", line)
	}
	found.ours.want(code, phrases...)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
