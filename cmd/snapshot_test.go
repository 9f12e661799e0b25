package cmd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/fixtures/samples"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
)

// runHere runs in this process, since there are thousands of runs.
func runHere(args ...string) (code int, output []byte) {
	var stdout bytes.Buffer
	inv := &invocation{stdout: &stdout, stderr: io.Discard}
	err := inv.run(args)
	if err != nil {
		return inv.fail(err), nil
	}
	return inv.exitCode, stdout.Bytes()
}

// judgement is a command's exit code, findings and open checks. Renamed devices may come in another order.
func judgement(t *testing.T, command, from string) []string {
	t.Helper()
	code, output := runHere(command, "--from", from, "--json")
	var report struct {
		Findings   []struct{ ID, Severity string }
		NotChecked []struct{ ID string } `json:"not_checked"`
	}
	err := json.Unmarshal(output, &report)
	if err != nil && output != nil {
		t.Fatal(err)
	}
	var open, found []string
	for _, check := range report.NotChecked {
		open = append(open, check.ID+" not checked")
	}
	for _, f := range report.Findings {
		found = append(found, f.ID+" "+f.Severity)
	}
	slices.Sort(open)
	slices.Sort(found)
	return slices.Concat([]string{fmt.Sprint("exit ", code)}, found, slices.Compact(open))
}

var (
	readersOfLogs  = []string{"status", "check", "explain"}
	readersOfHosts = append([]string{"sm", "pci", "counters"}, readersOfLogs...)
)

// wantSameWhenRedacted returns the redacted snapshot, or nothing if the input is none that --from takes.
func wantSameWhenRedacted(t *testing.T, commands []string, input ...string) []byte {
	t.Helper()
	code, content := runHere(append([]string{"snapshot", "-o", "-"}, input...)...)
	if code != 0 {
		return nil
	}
	whole := saved(t, string(content))
	code, content = runHere("snapshot", "--from", whole, "--redact", "-o", "-")
	if code != 0 {
		t.Fatalf("%q: --redact exits %d", input, code)
	}
	public := saved(t, string(content))
	for _, command := range commands {
		want, got := judgement(t, command, whole), judgement(t, command, public)
		if !slices.Equal(got, want) {
			t.Errorf("%s of %q gives %q, and when redacted %q", command, input, want, got)
		}
	}
	return content
}

func saved(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "saved")
	err := os.WriteFile(name, []byte(content), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	return name
}

func copyOfHost(t *testing.T, description string) string {
	t.Helper()
	dir := t.TempDir()
	err := fixtures.Write(dir, description)
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// siteNames renames a fixture's devices and interfaces as a site might.
var siteNames = strings.NewReplacer("mlx5_bond_0", "mlx5_bond_acme", "mlx5_0", "zeta_acme", "mlx5_1", "acme-1", "mlx5_2", "mlx5_acme",
	"hfi1_0", "hfi1_acme", "mlx4_0", "mlx4_acme", "ib0", "ib_acme", "eth0", "acme0", "eth1", "acme1", "bond0", "acme-2")

func TestRedactionKeepsTheDiagnosisOfFixtures(t *testing.T) {
	files, _ := filepath.Glob("../fixtures/hosts/*.host")
	kinds, _ := filepath.Glob("../internal/host/health/testdata/kinds/*.host")
	if len(files) == 0 || len(kinds) == 0 {
		t.Fatal("the fixtures have moved")
	}
	for _, file := range append(files, kinds...) {
		description := withIncludes(t, file)
		for _, text := range []string{description, siteNames.Replace(description)} {
			public := wantSameWhenRedacted(t, readersOfHosts, "--from", copyOfHost(t, text))
			if public == nil || bytes.Contains(public, []byte("acme")) {
				t.Errorf("%s gives %s", file, public)
			}
		}
	}
	for _, file := range []string{"snapshot/testdata/format1.json", "paste/testdata/host.txt", "paste/testdata/firmware.txt"} {
		if wantSameWhenRedacted(t, readersOfHosts, "--from", "../internal/host/"+file) == nil {
			t.Errorf("%s cannot be read", file)
		}
	}
}

func withIncludes(t *testing.T, file string) (description string) {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		name, isInclude := strings.CutPrefix(strings.TrimSpace(line), "include ")
		if isInclude {
			line = withIncludes(t, "../fixtures/hosts/"+name+".host") + "[.]\n"
		}
		description += line
	}
	return description
}

// hostForLogs has an HCA at the address that most examples name, and was booted just before them.
func hostForLogs(t *testing.T) string {
	t.Helper()
	_, content := runHere("snapshot", "-o", "-", "--from", copyOfHost(t, "include healthy\nproc/uptime = 200.0 100.0"))
	return saved(t, string(content))
}

func TestRedactionKeepsTheDiagnosisOfTheCatalog(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // thousands of runs leave little but garbage
	from := hostForLogs(t)
	for _, message := range explain.Messages() {
		log := saved(t, "[  100.000000] "+strings.ReplaceAll(message.Example, "\n", "\n[  100.000000] "))
		if wantSameWhenRedacted(t, readersOfLogs, "--from", from, "--log", log) == nil {
			t.Errorf("%q cannot be read", message.Example)
		}
	}
}

func TestRedactionKeepsAnUnknownFailure(t *testing.T) {
	from := hostForLogs(t)
	for _, message := range []string{"frobfs: the InfiniBand widget was refused", "frobfs: BUG: unable to handle a widget"} {
		snapshot := wantSameWhenRedacted(t, readersOfLogs, "--from", from, "--log", saved(t, "[  400.000000] "+message))
		if code, _ := runHere("explain", "--from", saved(t, string(snapshot))); code == 0 {
			t.Errorf("%q is ok when redacted", message)
		}
	}
}

func TestRedactionKeepsTheDiagnosisOfRealSamples(t *testing.T) {
	from := hostForLogs(t)
	for _, dir := range []string{"hosts", "text", "logs", "reports"} {
		files, _ := filepath.Glob(filepath.Join(samples.Path(t, dir), "*.[tl]*[tgz]"))
		read := 0
		for _, file := range files {
			if wantSameWhenRedacted(t, readersOfHosts, "--from", file) != nil {
				read++
			}
			if filepath.Ext(file) == ".log" && wantSameWhenRedacted(t, readersOfLogs, "--from", from, "--log", file) != nil {
				read++
			}
		}
		if read < len(files)/2 || read == 0 {
			t.Errorf("only %d of the %d files in %s could be read", read, len(files), dir)
		}
	}
}
