package fleet_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/ingest"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const rule = "---------------"

func indented(line string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(line), "", "  ")
	return out.String()
}

func labelled(label, text string) string { return label + strings.ReplaceAll(text, "\n", "\n"+label) }

func broken(line string, length int) string {
	var pieces []string
	for piece := range slices.Chunk([]byte(line), length) {
		pieces = append(pieces, string(piece))
	}
	return strings.Join(pieces, "\n")
}

// mixed takes a line from each text in turn.
func mixed(a, b string) (text string) {
	for a != "" {
		line, rest, _ := strings.Cut(a, "\n")
		text, a, b = text+line+"\n", b, rest
	}
	return text + b + "\n"
}

func asUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// inputForms are the forms in which the reports of a healthy n1 and a critical n2 may come.
func inputForms() map[string]string {
	a, b := reportOf("n1", cards(16)), reportOf("n2", cards(16), linkDown)
	plain := lines("n1: "+a, "n2: "+b)
	inPieces := func(label, line string) string { return labelled(label, broken(line, 1024)) }
	return map[string]string{
		"clush":            plain + "clush: n2: exited with exit code 2\n",
		"clush in colour":  lines("\x1b[94mn1: \x1b[0m"+a, "\x1b[94mn2: \x1b[0m"+b),
		"clush -b":         lines("n2: Warning: Permanently added 'n2'", rule, "n1", rule, "Welcome", "Support: x1", a, rule, "n2", rule, b),
		"clush -b, ruled":  lines(rule, "n1", rule, a, "bye", rule, "n2", rule, "eth0: up", b),
		"dshbak":           lines(rule+"-", "n1", rule+"-", indented(a), rule+"-", "n2", rule+"-", b),
		"pdsh":             plain + "pdsh@head: n2: ssh exited with exit code 2\n",
		"pdsh, spliced":    lines("n2: "+b, ("n1: " + a)[:4096]+"pdsh@head: n2: ssh exited with exit code 2", "n2: logout", ("n1: " + a)[4096:]),
		"pdsh, unended":    "n1: " + a + "n2: " + b + "pdsh@head: n2: ssh exited with exit code 2\n",
		"pdsh, run on":     lines("n1: "+a, "n1: goodbyen2: "+b),
		"pdsh into dshbak": lines(rule+"-", "pdsh@head", rule+"-", "n2: ssh exited with exit code 2", rule+"-", "n1", rule+"-", a, rule+"-", "n2", rule+"-", b),
		"from a logger":    lines("n1: Dec 25 ibdoctor: "+a, "n2: "+b),
		"pdsh, with noise": lines(("n1: " + a)[:4096]+"n2: Authorized use only", ("n1: " + a)[4096:], "n2: "+b),
		"srun":             "srun: job 7 queued and waiting for resources\n" + mixed(inPieces(" 9: ", a), inPieces("10: ", b)) + "srun: error: n2: task 10: Exited with exit code 2\n",
		"srun, hetjob":     mixed(inPieces("P0  0: ", a), inPieces("P1  0: ", b)),
		"srun, with noise": mixed(inPieces("0: ", a), "0: cpu-bind=MASK - n1, task  0") + inPieces("1: ", b),
		"lines":            lines(a, "", b),
		"no line ends":     a + b,
		"array":            indented("[" + a + "," + b + "]"),
		"indented":         lines(indented(a), indented(b)),
		"indented, mixed":  mixed(labelled("n1: ", indented(a)), labelled("n2: ", indented(b))),
		"indented, noise":  mixed(labelled("n1: ", indented(a)), "n1: \nn1: \nn1: a warning") + "n2: " + b,
		"from a web page":  strings.ReplaceAll(lines(indented(a), indented(b)), "  ", "\u00a0\u00a0"),
		"wrapped":          lines(broken("n1: "+a, 80), broken("n2: "+b, 80)),
		"banners":          lines("[root@head ~]# clush -a ibdoctor check --json", "Password: ", "n1:  /\\_{", "n1: Last login: today", `n2: {"motd": 1}`) + plain,
		"banners, bare":    lines("$ cat *", "Note: maintenance on Friday", "bash: warning: setlocale: cannot change locale", a, "logout: bye", b),
		"CRLF and a BOM":   "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16":           asUTF16(plain),
		"unknown keys":     strings.ReplaceAll(plain, `"status"`, `"cleared":[{"schema":9}],"status"`),
		"a long line":      strings.ReplaceAll(plain, `"status"`, `"more":"`+strings.Repeat("n3: ", 128<<10)+`","status"`),
	}
}

func TestEveryInputFormGivesTheSameHosts(t *testing.T) {
	for name, input := range inputForms() {
		t.Run(name, func(t *testing.T) {
			r := diagnosed(t, input, "")
			wantHosts(t, r, "critical n2; ok n1")
			wantFindings(t, r, "critical link-down n2")
			if open := r.NotChecked[len(r.NotChecked)-1]; open.ID != "silent-hosts" {
				t.Errorf("not checked: %+v", open)
			}
		})
	}
}

func TestAFailedHostIsUnknownWithTheReason(t *testing.T) {
	own := reportOf("n2")
	for input, want := range map[string]string{
		"clush: n2: command timeout":                                                       "no report; command timeout",
		"clush: n2: exited with exit code 2":                                               "no report; exited with exit code 2",
		"Keyboard interrupt (n2 did not complete).":                                        "did not complete",
		"pdsh@head: n2: command timeout":                                                   "no report; command timeout",
		"n2: critical  mlx5_0:1: the link is down":                                         "output: critical mlx5_0:1",
		"n2: \x01\x02\xff\x1b[2J":                                                          "no report; output:",
		"ssh: connect to host n2 port 22: No route to host":                                "connect to host HOST port 22",
		"n2: ssh: Could not resolve hostname n2: Name or service not known":                "hostname HOST: Name",
		"n2: hello\nn2: bash: ibdoctor: command not found\nn2: bye":                        "output: bash: ibdoctor: command not found",
		"1: slurmstepd: error: execve()\nsrun: error: n2: task 1: Exited with exit code 2": "exit code 2; output: slurmstepd: error",
		"---------------\nn2\n---------------\nsh: 1: ibdoctor: not found":                 "output: sh: 1: ibdoctor: not found",
		"n2: " + own[:200]:  "truncated",
		own[:200]:           "truncated",
		indented(own)[:200]: "truncated",
		"n2: " + strings.Replace(own, `"schema":1`, `"schema":2`, 1):                             "use a newer ibdoctor",
		"n2: " + strings.Replace(own, `"check"`, `"sm"`, 1):                                      `from the command "sm"`,
		"n2: " + strings.Replace(own, `"ok"`, `"fine"`, 1):                                       "no valid schema, status",
		"n2: " + strings.Replace(own, `"findings":[]`, `"findings":7`, 1):                        "damaged",
		"n2: " + strings.Replace(own, `"ok"`, `"unknown"`, 1):                                    "the report says unknown",
		`n2: {"schema":1,"status":"unknown","not_checked":[{"id":"input","reason":"no sysfs"}]}`: "unknown: no sysfs",
		`n2: {"schema":1,"status":"unknown","not_checked":[{"id":"pcie"},{"id":"ports"}]}`:       "not checked: pcie, ports",
		`n2: {"ibdoctor_snapshot": 99}`:                                                          "snapshot has format 99",
		`n2: {"schema":1,"x":` + strings.Repeat("[", 1<<20) + "}":                                "over the size limit",
		`n2: {"schema":1,"adapters":[` + strings.Repeat("0,", 1<<20) + "]}":                      "over the size limit",
		`n2: {"schema":1,"x":"` + strings.Repeat("x", 8<<20) + `"}`:                              "over the size limit",
	} {
		t.Run(want, func(t *testing.T) {
			r := diagnosed(t, lines("n1: "+reportOf("n1"), input, "n3: "+reportOf("n3")), "")
			wantHosts(t, r, "unknown n2; ok n[1,3]")
			if got := r.Hosts[1].Reason; !strings.Contains(got, want) || r.Status != verdict.Unknown {
				t.Errorf("the fleet is %s, and the reason is %q", r.Status, got)
			}
		})
	}
}

func TestOneHostsGarbageLosesNoOther(t *testing.T) {
	cut, next := reportOf("n1")[:100], reportOf("n2")
	for _, input := range []string{
		lines("n1: "+strings.Repeat("\x01\x02", 4000), "n2: "+next),
		lines("n1: " + cut + "n2: " + reportOf("vm")),
		lines("n1: " + cut + "10.0.0.2: " + next),
		lines(cut, next),
		lines(cut + next),
		lines(`{"schema":1,"host":"n1","findings":[` + next),
		lines(cut, indented(next)),
		lines(`{`, `  "schema": 1,`, `  "host": "n1",`, indented(next)),
	} {
		wantHosts(t, diagnosed(t, input, ""), "unknown n1; ok n2")
	}
}

func TestATruncatedReportHidesNoOtherHost(t *testing.T) {
	wantHosts(t, diagnosed(t, lines(`n1: {"schema":1,"comm`, `n2: cannot parse "key": 1`), ""), "unknown n[1-2]")
}

func TestOutputOfARangeAppliesToEachHost(t *testing.T) {
	r := diagnosed(t, lines(
		"n[1-2]: "+reportOf("vm"), "---------------", "n[3-4],m (3)", "---------------", reportOf("vm", linkDown),
		"clush: n[3-4],m (3): exited with exit code 2", "clush: n[5-6] (2): command timeout",
		"srun: error: n[7-8]: tasks 0-1: Killed"), "")
	wantHosts(t, r, "critical m,n[3-4]; unknown n[5-6],task[0-1]; ok n[1-2]")
}

func TestAFailureThatNamesNoHostIsNotOK(t *testing.T) {
	input := lines(reportOf("n1"), "bash: ibdoctor: command not found")
	if r := diagnosed(t, input, ""); r.Status != verdict.Unknown {
		t.Errorf("the fleet is %s", r.Status)
	}
	wantHosts(t, diagnosed(t, input, "n[1-2]"), "unknown n2; ok n1")

}

func TestAPossibleTraceOfAFailedHostIsNotOK(t *testing.T) {
	good, other := reportOf("n1"), reportOf("n2", linkDown)
	for name, input := range map[string]string{
		"ssh":                 lines(good, "Connection closed by 10.0.0.2 port 22"),
		"a crash":             lines("Killed", good),
		"text":                lines(good, "critical  mlx5_0:1: the link is down"),
		"a banner":            lines("Welcome", good),
		"a report's end":      lines(other[len(other)/2:], good),
		"a report's start":    good + "\n{",
		"a label's start":     "n1: " + good + "\nn",
		"a capital":           lines("n1: "+good, "Beta: bye"),
		"clush, interrupted":  lines("n1: "+good, "Keyboard interrupt."),
		"pdsh, interrupted":   lines("n1: "+good, "pdsh@head: interrupt, aborting."),
		"srun, aborted":       lines("0: "+good, "srun: Job step aborted: Waiting up to 32 seconds for job step to finish."),
		"an array":            "[" + good + ",",
		"an indented array":   strings.TrimSuffix(indented("["+good+"]"), "]"),
		"a heading":           lines(rule, "n1", rule, good, rule, "n2"),
		"a later run's error": lines("n1: "+good, "clush: n1: command timeout"),
	} {
		if r := diagnosed(t, input, ""); r.Status != verdict.Unknown {
			t.Errorf("%s: the fleet is %s", name, r.Status)
		}
	}
	for _, input := range []string{
		"[" + good + "]", indented("[" + good + "]"),
		lines("Warning: Permanently added 'n1' (ED25519) to the list of known hosts.", good),
		lines("srun: job 7 queued and waiting for resources", "srun: job 7 has been allocated resources", "0: "+good),
		lines("n1: Welcome", "n1: "+good),
	} {
		if r := diagnosed(t, input, ""); r.Status != verdict.OK {
			t.Errorf("%.30q: the fleet is %s: %+v", input, r.Status, r.NotChecked)
		}
	}
	if r := diagnosed(t, lines("Welcome", good), "n1"); r.Status != verdict.OK {
		t.Errorf("with every host accounted for, the fleet is %s", r.Status)
	}
}

func TestInputWithNoHostIsRefused(t *testing.T) {
	for input, want := range map[string]string{
		"": "is empty", "\n\n": "is empty", "hello\n": `text such as "hello"`, `{"a":1}`: "no report",
		"clush: No node to run on.": "No node to run on", "\x7fELF\x02\x01\x01\x03": "binary data",
	} {
		if _, err := read(input, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", input, err, want)
		}
	}
	wantHosts(t, diagnosed(t, "", "n[1-2]"), "unknown n[1-2]")
}

func TestAReadErrorKeepsTheHostsAndIsNotOK(t *testing.T) {
	r := ingest.NewReader()
	err := r.Read(io.MultiReader(strings.NewReader(clush(t, "n[1-9]")), iotest.ErrReader(io.ErrUnexpectedEOF)))
	r.Close()
	for _, expected := range []string{"", "n[1-9]"} {
		f, fleetErr := r.Fleet(expand(t, expected), policy.Policy{})
		if err := errors.Join(err, fleetErr); err != nil {
			t.Fatal(err)
		}
		if result := f.Diagnose(); result.Status != verdict.Unknown || len(result.Hosts) != 9 {
			t.Errorf("the fleet is %s, with %d hosts", result.Status, len(result.Hosts))
		}
	}
}

func TestARangeOfLargeReportsMeetsALimit(t *testing.T) {
	open := strings.Repeat(`{"id":"x"},`, 1000) + "{}"
	if _, err := read(`n[1-9999]: {"schema":1,"status":"ok","not_checked":[`+open+"]}", nil); !strings.Contains(fmt.Sprint(err), "over 2000000 findings") {
		t.Errorf("got %v", err)
	}
}

// FuzzRead checks that whatever comes first, a host that reports afterwards keeps its result.
func FuzzRead(f *testing.F) {
	for _, input := range inputForms() {
		f.Add(input[:min(len(input), 12<<10)])
	}
	f.Add(`n1: {"ibdoctor_snapshot":1,"facts":{"devices":{"mlx5_0":{}}}}`)
	witness := "\nwitness: " + reportOf("witness", linkDown) + "\n"
	f.Fuzz(func(t *testing.T, input string) {
		hosts, err := read("first: line\n"+input+witness, nil)
		if strings.Contains(fmt.Sprint(err), "host names and reports; read fewer") {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		r := hosts.Diagnose()
		if !slices.ContainsFunc(r.Hosts, func(h fleet.Host) bool { return h.Status == verdict.Critical && strings.HasPrefix(h.Host, "witness") }) {
			t.Errorf("the witness is lost among %+v", r.Hosts)
		}
		for i, h := range r.Hosts {
			if h.Host == "" || i > 0 && h.Host == r.Hosts[i-1].Host || strings.Contains(h.Reason, "crashed on") {
				t.Errorf("host %d is %+v", i, h)
			}
		}
	})
}
