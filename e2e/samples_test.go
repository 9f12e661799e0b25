package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

const realImage = "firmware/fw-ConnectX3Pro-rel-2_42_5000-MCX312B-XCC_Ax-FlexBoot-3.4.752.bin"

// The index has the kernel's spelling. One host has a physical state 4 that it calls ACTIVE.
var (
	kernelStates   = map[string]string{"Down": "1: DOWN", "Initializing": "2: INIT", "Active": "4: ACTIVE"}
	kernelPhysical = map[string]string{"Polling": "2: Polling", "PortConfigurationTraining": "4: ACTIVE", "LinkUp": "5: LinkUp"}
)

// inventory formats a report as samples/hosts/index.tsv does.
func inventory(d document) string {
	var devices []string
	for _, a := range d.Adapters {
		if a.PCI == "" {
			a.PCI = "-"
		}
		line := fmt.Sprintf("%s pci=%s psid=%s fw=%s", a.Name, a.PCI, a.PSID, a.Firmware)
		for _, p := range a.Ports {
			line += fmt.Sprintf(" port%d=[%s, %s, %g Gb/sec (%dX %s), %s]",
				p.Number, kernelStates[p.State], kernelPhysical[p.PhysicalState], p.RateGbps, p.Lanes, p.Speed, p.LinkLayer)
		}
		if len(a.Ports) == 0 {
			line = a.Name + " (dangling link)"
		}
		if a.Name != "" {
			devices = append(devices, line)
		}
	}
	if len(devices) == 0 {
		return "no RDMA devices"
	}
	return strings.Join(devices, "; ")
}

func TestRealHosts(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	faulty := map[string]int{"a100-cx6-stuck-init-gcm.tar.gz": 2, "cx4-pci-only-hwloc.tar.gz": 3, "h100-cx7-gpud.tar.gz": 1}
	for _, row := range samples.Table(t, "hosts/index.tsv") {
		name, expected := row[0], row[8]
		path := samples.Path(t, "hosts/"+name)
		if got := inventory(run(t, binary, "--json", "--from", path).want(faulty[name]).document()); got != expected {
			t.Errorf("%s:\n got %s\nwant %s", name, got, expected)
		}
		shown := onTerminal(t, "", "--from", path)
		if name == "a100-cx6-good-gcm.tar.gz" && strings.Count(shown, "not checked:") != 1 {
			t.Errorf("%s: want one line for all that the copy lacks:\n%s", name, shown)
		}
		lines := slices.Collect(strings.Lines(strings.ReplaceAll(shown, "\r", "")))
		for _, line := range lines[:len(lines)-1] { // the last stays whole for tail
			if len(line) > 80+1 && len(strings.Fields(line)) > 1 { // a setting stays whole, to be pasted
				t.Errorf("%s: over 80 columns: %s", name, line)
			}
		}
	}
}

func TestRealHostsHaveTheRightAlarms(t *testing.T) {
	t.Parallel()
	subjects := func(host, id string) (list []string) {
		for _, f := range run(t, binary, "--json", "--from", samples.Path(t, "hosts/"+host+".tar.gz")).document().Findings {
			if f.ID == id || f.Severity != "note" {
				list = append(list, f.Subject)
			}
		}
		return list
	}
	if stuck := subjects("a100-cx6-stuck-init-gcm", "no-subnet-manager"); !slices.Equal(stuck, []string{"mlx5_6:1", "mlx5_8:1"}) {
		t.Errorf("stuck in Initializing: %v", stuck)
	}
	if saturated := subjects("h100-cx7-gpud", "counter-saturated"); len(saturated) != 8 {
		t.Errorf("saturated: %v", saturated)
	}
}

func sampleText(t *testing.T, pattern string) (texts map[string]string) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(samples.Path(t, "text"), pattern))
	if len(paths) == 0 {
		t.Fatalf("no sample matches %s", pattern)
	}
	texts = map[string]string{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(content)
	}
	return texts
}

func TestRealIbstatAndIbstatus(t *testing.T) {
	t.Parallel()
	port := regexp.MustCompile(`(?is)(?:CA|device) '(\w+)'.*?state:\s+(?:\d: )?(\w+).*?state:\s+(?:\d: )?(\w+).*?rate:\s+(\d+).*?link.layer:\s+(\w+)`)
	for path, text := range sampleText(t, "ibstat*") {
		var want, got []string
		for _, g := range port.FindAllStringSubmatch(text, -1) {
			want = append(want, strings.ToLower(strings.Join(g[1:], " ")))
		}
		r := run(t, binary, "--json", "--from", path)
		switch {
		case strings.Contains(path, "ibpanic"):
			r.wantAlarms(3, "device-unusable")
		case strings.Contains(path, "some.down") && strings.HasSuffix(path, ".1.txt"):
			r.wantAlarms(1, "rail-down", "rail-down")
		default:
			r.wantAlarms(0)
		}
		for _, a := range r.document().Adapters {
			for _, p := range a.Ports {
				got = append(got, strings.ToLower(fmt.Sprint(a.Name, " ", p.State, " ", p.PhysicalState, " ", p.RateGbps, " ", p.LinkLayer)))
			}
		}
		slices.Sort(got)
		if len(got) < 8 || !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s:\n got %q\nwant %q", path, got, want)
		}
	}
}

func TestRealLspci(t *testing.T) {
	t.Parallel()
	for path, text := range sampleText(t, "lspci-[vx]*") {
		r := run(t, binary, "pci", "--json", "--from", path)
		r.wantAlarms(0)
		run(t, binary, "--json", "--from", path).wantAlarms(3) // it shows no port
		slots := r.document().PCI
		if want := len(regexp.MustCompile(`(?m)^[0-9a-f].*: Mellanox`).FindAllString(text, -1)); len(slots) != want {
			t.Errorf("%s: %d adapters, want %d", path, len(slots), want)
		}
		for _, slot := range slots {
			for _, step := range slot.Path {
				block := regexp.MustCompile(`(?ms)^(0000:)?` + step.PCI[5:] + ` .*?LnkSta:.*?$`).FindString(text)
				links := fmt.Sprintf(`(?s)LnkCap:.*Speed %gGT/s, Width x%d\b.*LnkSta:\sSpeed %gGT/s[^,]*, Width x%d\b`,
					step.Capable.GTs, step.Capable.Width, step.Link.GTs, step.Link.Width)
				if len(slot.Path) < 2 || !regexp.MustCompile(links).MatchString(block) {
					t.Errorf("%s: %+v is not what lspci says", path, step)
				}
			}
		}
	}
}

// One sample is lspci's reading of another's configuration space and product data.
func TestRealConfigurationSpaceReadsAsInLspci(t *testing.T) {
	t.Parallel()
	fromBytes := run(t, binary, "pci", "--from", samples.Path(t, "hosts/cx3-qdr-full-pci-pcp.tar.gz"))
	fromText := run(t, binary, "pci", "--from", samples.Path(t, "text/lspci-vvv-xxxx-cx3-qdr-full-pci-pcp.txt"))
	for _, r := range []result{fromBytes, fromText} {
		r.want(0, "Part number: 7046442", "NUMA node: 0", "up to 512 bytes",
			"0000:00:02.0 8 GT/s x8 8 GT/s x16 256 of 256 on none", "0000:13:00.0 8 GT/s x8 8 GT/s x8 256 of 512 - none")
	}
}

func TestRealHostsShowWhatIbstatDid(t *testing.T) {
	t.Parallel()
	for name, more := range map[string][]string{
		"cx3-qdr-full-pci-pcp": {"PSID: ORC1090120019", "Part number: 7046442", "PCIe link: 8 GT/s x8", "Interface: ib1"},
		"cx3-fdr-hwloc":        {"PSID: DEL0A30000019", "Interface: ib0"},
	} {
		ibstat, err := os.ReadFile(samples.Path(t, "hosts/"+name+".ibstat.txt"))
		if err != nil {
			t.Fatal(err)
		}
		run(t, binary, "status", "mlx4_0", "--from", samples.Path(t, "hosts/"+name+".tar.gz")).want(0, more...).showsAllOf(string(ibstat))
	}
}

func TestRealImageAgainstRealHosts(t *testing.T) {
	t.Parallel()
	check := func(host string) result {
		return run(t, binary, "fw-check", samples.Path(t, realImage), "--from", samples.Path(t, "hosts/"+host+".tar.gz"))
	}
	check("cx3-qdr-full-pci-pcp").want(2, "do not flash", "MT_1200111023", "ORC1090120019")
	check("a100-cx6-good-gcm").want(3, `"board_id", which is not a PSID`)
	check("cx4-pci-only-hwloc").want(2, "for another chip")
}

func TestRealMlx4ProbeFailure(t *testing.T) {
	t.Parallel()
	run(t, binary, "explain", samples.Path(t, "logs/mlx4-01.log")).
		want(2, "SW2HW_EQ", "internal error", "EIO", "1. A bug in drivers", "never proved", "msi_x=0", "mstflint -d 0000:03:00.0 query")
}
