// Package e2e runs the built program against things that this project did not
// write: a real OpenSM, a real kernel, the real tools and real hosts.
//
// scripts/test provides the first three, and names them in $IBDOCTOR_RIGS.
package e2e

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// binaryVariable passes the program on to a test that runs itself inside a lab.
const binaryVariable = "IBDOCTOR_BINARY"

var binary = os.Getenv(binaryVariable)

func TestMain(m *testing.M) {
	if binary == "" {
		dir, err := os.MkdirTemp("", "ibdoctor-e2e-")
		if err != nil {
			log.Fatal(err)
		}
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "ibdoctor")
		build := exec.Command("go", "build", "-o", binary, "..")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			log.Panicf("%v\n%s", err, out)
		}
	}
	m.Run()
}

func needRig(t *testing.T, name string) {
	t.Helper()
	if !slices.Contains(strings.Fields(os.Getenv("IBDOCTOR_RIGS")), name) {
		t.Skipf("needs the %s rig, which scripts/test provides", name)
	}
}

// eventually polls until a condition holds. Its deadline only ends a test that has failed.
func eventually(t *testing.T, condition string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", condition)
		}
	}
}

// A result is what a command printed, on either stream, and how it ended.
type result struct {
	t       *testing.T
	command string
	output  string
	code    int
}

func run(t *testing.T, name string, args ...string) result {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Env = append(os.Environ(), binaryVariable+"="+binary)
	out, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return result{t, command.String(), string(out), command.ProcessState.ExitCode()}
}

// want checks the exit code, and that each phrase is there, however it was wrapped.
func (r result) want(code int, phrases ...string) result {
	r.t.Helper()
	unwrapped := strings.Join(strings.Fields(r.output), " ")
	missing := slices.DeleteFunc(slices.Clone(phrases), func(p string) bool { return strings.Contains(unwrapped, p) })
	if r.code != code || len(missing) > 0 {
		r.t.Errorf("%s: exit %d, want %d; missing %q in:\n%s", r.command, r.code, code, missing, r.output)
	}
	return r
}

// showsExampleOf checks that each line of a page's example was printed, but for its numbers.
func showsExampleOf(t *testing.T, page, printed string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("../docs", page))
	_, example, found := strings.Cut(string(content), "```text\n")
	if err != nil || !found {
		t.Fatalf("%s has no example: %v", page, err)
	}
	example, _, _ = strings.Cut(example, "\n```")
	numbers := regexp.MustCompile(`\d[\d.m]*`)
	for line := range strings.SplitSeq(numbers.ReplaceAllString(example, "N"), "\n") {
		if !strings.HasPrefix(line, "$ ") && !strings.Contains(numbers.ReplaceAllString(printed, "N"), strings.TrimSpace(line)) { // a pipe is not wrapped
			t.Errorf("%s shows %q, which is not in:\n%s", page, line, printed)
		}
	}
}

// A document is the JSON as an outside reader sees it, not as the program's own types do.
type document struct {
	Findings []struct{ ID, Severity, Subject, Affects string }
	Adapters []struct {
		Name, PCI, PSID, Firmware string
		Ports                     []struct {
			Number, Lanes int
			State, Speed  string
			PhysicalState string  `json:"physical_state"`
			LinkLayer     string  `json:"link_layer"`
			RateGbps      float64 `json:"rate_gbps"`
		}
	}
	PCI []struct {
		PCI  string
		Path []struct {
			PCI           string
			Link, Capable link
		}
	}
	Subnets []struct {
		Ports         []string
		Administrator string
		Managers      []struct {
			LID, Priority            int
			GUID, State, Description string
		}
		Search struct{ Switches, Adapters int }
	}
	Images []struct {
		Format, PSID, Version, Date string
		DeviceID                    int    `json:"device_id"`
		PartNumber                  string `json:"part_number"`
		NodeGUID                    string `json:"node_guid"`
		OriginalPSID                string `json:"original_psid"`
		Security                    []string
	}
	Next []string
}

type link struct {
	GTs   float64 `json:"speed_gts"`
	Width int
}

func (r result) document() (d document) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.output), &d); err != nil {
		r.t.Fatalf("%s: %v in:\n%s", r.command, err, r.output)
	}
	return d
}

// wantAlarms checks the exit code, and the ids of all findings but the notes.
func (r result) wantAlarms(code int, ids ...string) result {
	r.t.Helper()
	var got []string
	for _, f := range r.want(code).document().Findings {
		if f.Severity != "note" {
			got = append(got, f.ID)
		}
	}
	if !slices.Equal(got, ids) {
		r.t.Errorf("%s: got %q, want %q", r.command, got, ids)
	}
	return r
}

// sameVerdictAs checks that two runs have the same findings, word for word, and left the same unchecked.
func (r result) sameVerdictAs(other result) {
	r.t.Helper()
	var verdicts [2]struct {
		Findings   json.RawMessage
		NotChecked json.RawMessage `json:"not_checked"`
	}
	err := errors.Join(json.Unmarshal([]byte(r.output), &verdicts[0]), json.Unmarshal([]byte(other.output), &verdicts[1]))
	if err != nil || r.code != other.code || !reflect.DeepEqual(verdicts[0], verdicts[1]) {
		r.t.Errorf("%v\n%s:\n%s\n%s:\n%s", err, r.command, r.output, other.command, other.output)
	}
}

// showsAllOf checks that each "label: value" of ibstat's output is there, in order.
func (r result) showsAllOf(ibstat string) {
	r.t.Helper()
	adapter, ports, _ := strings.Cut(ibstat, "Port 1:")
	ours := strings.Join(strings.Fields(r.output), " ") + " "
	if ports == "" {
		r.t.Fatalf("ibstat shows no port:\n%s", ibstat)
	}
	for line := range strings.Lines(adapter + "Port 1:" + ports) {
		field := strings.Join(strings.Fields(line), " ") + " "
		_, rest, found := strings.Cut(ours, field)
		if !found && strings.Contains(field, ":") {
			r.t.Errorf("%s: no %q in:\n%s", r.command, field, r.output)
		}
		if found && strings.HasPrefix(field, "Port ") {
			ours = rest
		}
	}
}
