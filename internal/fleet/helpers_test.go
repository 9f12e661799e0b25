package fleet_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/ingest"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A change modifies a healthy host's report.
type change func(*report.Host)

// reportOf is the line that check --json prints on a host with two single-port HCAs, each on its own rail.
func reportOf(name string, changes ...change) string {
	r := &report.Host{Envelope: report.New("check", name, verdict.Verdict{Status: verdict.OK})}
	for _, c := range append([]change{cards(2)}, changes...) {
		c(r)
	}
	line, _ := json.Marshal(r)
	return string(line)
}

func cards(count int) change {
	return func(r *report.Host) {
		r.Adapters = []report.Adapter{}
		for i := range count {
			r.Adapters = append(r.Adapters, report.Adapter{
				Name: fmt.Sprint("mlx5_", i), PCI: hw.PCIAddress(fmt.Sprintf("0000:%02x:00.0", 0x18+8*i)),
				Model: "ConnectX-6", Driver: "mlx5_core", PSID: "MT_0000000223", Firmware: "20.39.1002",
				NodeGUID: new(ib.GUID(crc32.ChecksumIEEE([]byte(r.Host)))<<8 + ib.GUID(i+1)), PCIe: &hw.PCIeLink{GTs: 16, Width: 16},
				Ports: []report.Port{{
					Number: 1, State: "Active", LinkLayer: ib.InfiniBand, RateGbps: new(200.0), SMLID: new(ib.LID(1)), SMGUID: new(ib.GUID(0x100 + i)),
				}},
			})
		}
	}
}

func lastCard(edit func(*report.Adapter)) change {
	return func(r *report.Host) { edit(&r.Adapters[len(r.Adapters)-1]) }
}

func lastPort(edit func(*report.Port)) change {
	return lastCard(func(a *report.Adapter) { edit(&a.Ports[0]) })
}

func finds(id finding.ID, severity finding.Severity, affects finding.Reach, subjects ...string) change {
	return func(r *report.Host) {
		for _, subject := range subjects {
			r.Findings = append(r.Findings, finding.Finding{
				ID: id, Severity: severity, Affects: affects, Subject: finding.Named(subject), Title: string(id), Seen: []string{`it says: “{"no": [` + `\`},
				Fix: []finding.Step{finding.Run("Look.", "ibdoctor status "+subject)},
			})
		}
		r.Status = map[finding.Severity]verdict.Status{finding.Note: r.Status, finding.Warning: verdict.Warning, finding.Critical: verdict.Critical}[severity]
	}
}

var linkDown = finds("link-down", finding.Critical, finding.Host, "mlx5_0:1")

// clush prints the reports of a range of hosts.
func clush(t *testing.T, hosts string, changes ...change) (output string) {
	t.Helper()
	for _, name := range expand(t, hosts) {
		output += name + ": " + reportOf(name, changes...) + "\n"
	}
	return output
}

func expand(t *testing.T, hosts string) []string {
	t.Helper()
	if hosts == "" {
		return nil
	}
	names, err := hostlist.Expand(hosts)
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func read(input string, expected []string) (*fleet.Fleet, error) {
	return readAt(policy.Policy{}, input, expected)
}

func readAt(settings policy.Policy, input string, expected []string) (*fleet.Fleet, error) {
	r := ingest.NewReader()
	err := r.Read(strings.NewReader(input))
	r.Close()
	if err != nil {
		return nil, err
	}
	return r.Fleet(expected, settings)
}

func diagnosed(t *testing.T, input, expected string) *fleet.Result {
	t.Helper()
	f, err := read(input, expand(t, expected))
	if err != nil {
		t.Fatal(err)
	}
	return f.Diagnose()
}

// wantHosts takes each status with its range, worst first, as in "critical n1; ok n[2-3]".
func wantHosts(t *testing.T, r *fleet.Result, want string) {
	t.Helper()
	var got []string
	for _, status := range slices.Backward([]verdict.Status{verdict.OK, verdict.Warning, verdict.Unknown, verdict.Critical}) {
		var names []string
		for _, h := range r.Hosts {
			if h.Status == status {
				names = append(names, h.Host)
			}
		}
		if set := hostlist.Fold(names); set.Count != len(names) {
			t.Errorf("a name appears twice in %q", names)
		} else if names != nil {
			got = append(got, string(status)+" "+set.Hosts)
		}
	}
	if diff := cmp.Diff(want, strings.Join(got, "; ")); diff != "" {
		t.Errorf("%s%+v", diff, r.NotChecked)
	}
}

func wantFindings(t *testing.T, r *fleet.Result, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Findings {
		got = append(got, fmt.Sprint(f.Severity, " ", f.ID, " ", f.Subject))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func lines(all ...string) string { return strings.Join(all, "\n") + "\n" }
