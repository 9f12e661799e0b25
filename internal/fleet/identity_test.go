package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/ingest"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
)

func withHostName(name string) change { return func(r *report.Host) { r.Host = name } }

func TestEveryHostKeepsItsOwnResult(t *testing.T) {
	as := func(machine, name string, changes ...change) string {
		return reportOf(machine, append(changes, withHostName(name))...)
	}
	for name, c := range map[string]struct {
		input, expected, hosts string
		notes                  []string
	}{
		"the label counts most":   {input: lines("n1: "+as("a", "vm"), "n2: "+as("a", "vm")), hosts: "ok n[1-2]"},
		"a label with no number":  {input: lines("alpha: "+reportOf("alpha"), "beta: no"), hosts: "unknown beta; ok alpha"},
		"a capital and a failure": {input: lines("alpha: "+reportOf("alpha"), "Charlie: Segmentation fault", "nohup: ignoring input"), hosts: "unknown Charlie; ok alpha"},
		"tasks that failed":       {input: lines("0: "+reportOf("n1"), "1: bash: ibdoctor: command not found"), expected: "n[1-2]", hosts: "unknown n2; ok n1"},
		"all fail":                {input: lines("alpha: sh: ibdoctor: not found", "n2: no"), hosts: "unknown alpha,n2"},
		"expected by short names": {input: lines(reportOf("N1.site"), reportOf("n2.site")), expected: "n[1-3]", hosts: "unknown n3; ok n[1-2]"},
		"expected by full names":  {input: lines("n1: " + reportOf("n1")), expected: "n1.site", hosts: "ok n1.site"},
		"reached by address":      {input: lines("10.0.0.1: "+reportOf("n1"), "10.0.0.2: "+reportOf("n2")), expected: "n[1-2]", hosts: "ok n[1-2]"},
		"addresses have no domain": {
			input: lines("10.0.0.1: " + as("a", "vm")), expected: "10", hosts: "unknown 10; ok 10.0.0.1", notes: []string{"host-unexpected 10.0.0.1"},
		},
		"one name for all cannot answer for a host": {
			input: lines("a1: "+as("a", "n1"), "a2: "+as("a", "n1")), expected: "n1", hosts: "unknown n1; ok a[1-2]", notes: []string{"host-unexpected a[1-2]"},
		},
		"two domains": {
			input: lines(as("a", "n1.east"), as("a", "n1.west")), expected: "n1", hosts: "ok n1,n1.west", notes: []string{"host-unexpected n1.west"},
		},
		"another domain": {
			input: lines(reportOf("n1.east")), expected: "n1.west", hosts: "unknown n1.west; ok n1.east", notes: []string{"host-unexpected n1.east"},
		},
		"localhosts": {
			input: lines(as("a", "localhost"), as("b", "localhost")), hosts: "ok localhost#[1-2]", notes: []string{"host-name-shared localhost#[1-2]"},
		},
		"nameless, with no cards": {
			input: lines(as("a", "", cards(0)), as("b", "", cards(0))), hosts: "unknown unnamed#[1-2]", notes: []string{"host-name-shared unnamed#[1-2]"},
		},
		"clones": {
			input: lines(as("a", "n1"), as("b", "n1"), as("c", "n1#1")), hosts: "ok n1#[1-3]", notes: []string{"host-name-shared n1#[2-3]"},
		},
		"localhosts under srun": {
			input: lines("0: "+as("a", "localhost"), "1: "+as("b", "localhost"), "srun: error: n9: task 1: Exited with exit code 1"), hosts: "ok n9,task0",
		},
		"two tasks on a node": {input: lines("0: "+reportOf("n1"), "1: "+reportOf("n1")), hosts: "ok n1", notes: []string{"host-repeated n1"}},
		"srun's short name":   {input: lines(reportOf("n1.site"), "srun: error: n1: task 0: Exited with exit code 1"), hosts: "ok n1.site"},
		"a name is one host":  {input: lines(reportOf("n[1-3],x \x1b")), hosts: "ok n_1-3__x__"},
	} {
		t.Run(name, func(t *testing.T) {
			r := diagnosed(t, c.input, c.expected)
			wantHosts(t, r, c.hosts)
			for i := range c.notes {
				c.notes[i] = "note " + c.notes[i]
			}
			wantFindings(t, r, c.notes...)
		})
	}
}

func TestTheWorstOfSeveralReportsCounts(t *testing.T) {
	good, bad := clush(t, "n1"), clush(t, "n1", linkDown)
	for _, input := range []string{good + bad, bad + good} {
		wantFindings(t, diagnosed(t, input, ""), "critical link-down n1", "note host-repeated n1")
	}
}

func directory(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func diagnosedPath(t *testing.T, path string) *fleet.Result {
	t.Helper()
	r := ingest.NewReader()
	if err := r.ReadPath(path); err != nil {
		t.Fatal(err)
	}
	r.Close()
	f, err := r.Fleet(nil, policy.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	return f.Diagnose()
}

func TestFilesNameTheirHosts(t *testing.T) {
	vm := reportOf("vm")
	for want, files := range map[string]map[string]string{
		"unknown n[3-4]; ok n[1-2]": {"n1": vm, "n2": reportOf("other"), "n3": "", "n4": "mlx5_0: no\n", ".n5.swp": "x", ".git/HEAD": "x"},
		"unknown n2; ok n1":         {"n1.json": reportOf("n1.site"), "n2.json": "\x00\x01\x02"},
		"ok a[1-2],n7":              {"a1.json": vm, "a2.json": vm, "rack/monday.json": reportOf("n7")},
		"unknown n3; ok n[1-2]":     {"out.txt": clush(t, "n[1-2]"), "err.txt": "clush: n1: exited with exit code 1\nn2: hello\nclush: n3: command timeout\n"},
		"unknown n1":                {"monday.txt": clush(t, "n1"), "tuesday.txt": "clush: n1: command timeout\n"},
		"ok n1":                     {"n1.out": "sh: module: not found\n" + reportOf("n1"), "n1.err": ""},
		"ok n[1-3]": {
			"n1-mon.json": reportOf("n1"), "n1-tue.json": reportOf("n1"), "ib-n2.json": reportOf("n2"), "ib-n2.err": "", "n3/report.json": reportOf("n3"), "n3/rc": "0\n",
		},
		"unknown copy; ok n1": {"n1": vm, "copy/sys/class/infiniband/x": ""},
	} {
		t.Run(want, func(t *testing.T) {
			r := diagnosedPath(t, directory(t, files))
			wantHosts(t, r, want)
			if !strings.HasPrefix(want, string(r.Status)) {
				t.Errorf("the fleet is %s", r.Status)
			}
		})
	}
}

func TestAPipeInADirectoryIsNotWaitedFor(t *testing.T) {
	dir := directory(t, map[string]string{"n1": reportOf("n1")})
	if err := syscall.Mkfifo(filepath.Join(dir, "n2"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantHosts(t, diagnosedPath(t, dir), "unknown n2; ok n1")
}
