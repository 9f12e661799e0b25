package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// diagnosedAt takes the text of a configuration.
func diagnosedAt(t *testing.T, config, input string) *fleet.Result {
	t.Helper()
	settings := policy.Default()
	err := settings.Read(strings.NewReader(config), policy.Settings(), func(string) bool { return false })
	if err != nil {
		t.Fatal(err)
	}
	f, err := readAt(settings, input, nil)
	if err != nil {
		t.Fatal(err)
	}
	return f.Diagnose()
}

func wantIgnored(t *testing.T, r *fleet.Result, want ...string) {
	t.Helper()
	var got []string
	for _, f := range r.Ignored {
		got = append(got, fmt.Sprint(f.ID, " ", f.Subject))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func notChecked(open finding.NotChecked) change {
	return func(r *report.Host) { r.NotChecked = append(r.NotChecked, open) }
}

func withStatus(status verdict.Status) change { return func(r *report.Host) { r.Status = status } }

func ignores(id finding.ID, severity finding.Severity, subject string) change {
	return func(r *report.Host) {
		r.Ignored = append(r.Ignored, report.Mention{ID: id, Severity: severity, Subject: subject})
	}
}

func TestIgnoreNamesHostsDevicesPortsAddressesAndPSIDs(t *testing.T) {
	degraded := finds("link-degraded", finding.Warning, finding.Host, "mlx5_1:1")
	const both, neither, first = "ok n[1-8],n9.site", "warning n8,n9.site; ok n[1-7]", "warning n9.site; ok n[1-8]"
	for id, fault := range map[string]change{"link-degraded": degraded, "odd-rate": slowLink, "odd-active-ports": portDown} {
		input := clush(t, "n[1-7]") + clush(t, "n8,n9.site", fault)
		for where, want := range map[string]string{
			"": both, "@mlx5_1": both, "@mlx5_1:1": both, "@mlx5_1/1": both, "@0000:20:00.0": both, "@20:00.0": both, "@MT_0000000223": both, "@n[8-9]": both,
			"@n8": first, "@N8.site": first, "@n8/mlx5_1:1": first, "@n[1-8]/20:00.0": first,
			"@mlx5_0": neither, "@mlx5_1:2": neither, "@18:00.0": neither, "@MT_0000000224": neither, "@n7": neither, "@n8/mlx5_0": neither, "@n9.other": neither,
		} {
			t.Run(id+where, func(t *testing.T) {
				r := diagnosedAt(t, "ignore = "+id+where, input)
				wantHosts(t, r, want)
				wantIgnored(t, r, map[string][]string{both: {id + " n8,n9.site"}, first: {id + " n8"}}[want]...)
				if !strings.HasPrefix(want, string(r.Status)) {
					t.Errorf("the fleet is %s", r.Status)
				}
			})
		}
	}
}

func TestIgnoringOneFaultHidesNoOther(t *testing.T) {
	usual := clush(t, "n[1-8]")
	own := func(id finding.ID, severity finding.Severity, subjects ...string) change {
		return finds(id, severity, finding.Host, subjects...)
	}
	for name, c := range map[string]struct {
		config, input string
		want          []string
	}{
		"an alarm is not raised again": {"ignore link-degraded", clush(t, "n9", slowLink, own("link-degraded", finding.Warning, "mlx5_1:1")), nil},
		"nor is a note":                {"ignore port-unused@n9", clush(t, "n9", portDown, own("port-unused", finding.Note, "mlx5_1:1")), nil},
		"nor a missing HCA":            {"ignore card-missing", clush(t, "n9", cards(1), own("card-missing", finding.Critical, "mlx5_1")), nil},
		"nor older firmware":           {"", clush(t, "n9", olderFirmware, ignores("firmware-unexpected", finding.Warning, "mlx5_1")), nil},
		"a note of fleet's own":        {"ignore host-repeated", clush(t, "n8"), nil},
		"another port": {
			"ignore link-degraded@mlx5_0", clush(t, "n9", own("link-degraded", finding.Warning, "mlx5_0:1", "mlx5_1:1")), []string{"warning link-degraded n9"},
		},
		"another port that is down": {
			"ignore port-unused@mlx5_2", clush(t, "m[1-4]", cards(3)) + clush(t, "m5", cards(3), portDown, own("port-unused", finding.Note, "mlx5_1:1", "mlx5_2:1"),
				func(r *report.Host) { r.Adapters[1].Ports[0].State = "Down" }),
			[]string{"warning odd-active-ports m5", "note port-unused m5"},
		},
		"a missing HCA by its address": {
			"ignore odd-card-missing@20:00.0", clush(t, "n9", without(1)) + clush(t, "n10", without(0)), []string{"warning odd-card-missing n10"},
		},
		"another fault of the port": {
			"ignore link-flapping", clush(t, "n9", slowLink, own("link-flapping", finding.Warning, "mlx5_1:1")), []string{"warning odd-rate n9"},
		},
		"another fault than the host ignores": {
			"", clush(t, "n9", slowLink, ignores("link-errors-counted", finding.Note, "mlx5_1:1")), []string{"warning odd-rate n9"},
		},
		"another report of the host": {
			"ignore link-down", clush(t, "n9", own("link-flapping", finding.Warning, "mlx5_0:1")) + clush(t, "n9", linkDown),
			[]string{"warning link-flapping n9", "note host-repeated n9"},
		},
	} {
		t.Run(name, func(t *testing.T) { wantFindings(t, diagnosedAt(t, c.config, usual+c.input), c.want...) })
	}
}

func TestWhatAHostIgnoresIsListed(t *testing.T) {
	r := diagnosed(t, clush(t, "n[1-2]", ignores("link-degraded", finding.Warning, "mlx5_1:1")), "")
	wantIgnored(t, r, "link-degraded n[1-2]")
	if diff := cmp.Diff([]finding.ID{"link-degraded"}, r.Hosts[0].Ignored); diff != "" {
		t.Error(diff)
	}
}

func TestAHostIsOKOnlyIfItsEssentialChecksWereMade(t *testing.T) {
	noRoot := notChecked(finding.NotChecked{ID: finding.CheckSM, Reason: "no root"})
	unread := notChecked(finding.NotChecked{ID: finding.CheckPorts, Reason: "unreadable", Essential: true})
	for name, c := range map[string]struct {
		config  string
		changes []change
		want    string
	}{
		"a side check":             {"require far-end", []change{noRoot}, "ok"},
		"a required one":           {"require subnet-manager", []change{noRoot}, "unknown SM [required] not checked: no root"},
		"critical comes first":     {"require subnet-manager", []change{noRoot, linkDown}, "critical"},
		"the essential reason":     {"", []change{noRoot, unread, withStatus(verdict.Unknown)}, "unknown ports not checked: unreadable"},
		"ok against its own gap":   {"", []change{unread}, "unknown ports not checked: unreadable"},
		"a gap behind an ignored":  {"ignore link-down", []change{unread, linkDown}, "unknown ports not checked: unreadable"},
		"no Active port":           {"", []change{cards(1), portDown}, "unknown ports not checked: the report shows no Active port"},
		"no adapter":               {"", []change{cards(0)}, "unknown ports not checked: the report shows no Active port"},
		"no list of adapters":      {"", []change{func(r *report.Host) { r.Adapters = nil }}, "unknown ports not checked: the report shows no Active port"},
		"no link, as is accepted":  {"ignore link-down", []change{cards(1), portDown, linkDown}, "ok"},
		"accepted on the host":     {"", []change{cards(1), portDown, ignores("link-down", finding.Critical, "mlx5_0:1")}, "ok"},
		"an ignored fault hid all": {"ignore link-down", []change{cards(0), linkDown}, "unknown ports not checked: there was nothing to check"},
		"critical, with no reason": {"ignore link-down", []change{withStatus(verdict.Critical)}, "critical the report says critical, but gives no reason"},
		"the first release, booting": {
			"", []change{notChecked(finding.NotChecked{ID: finding.CheckPorts, Reason: "it may still be coming up, so soon after boot"})},
			"unknown ports not checked: it may still be coming up, so soon after boot",
		},
	} {
		h := diagnosedAt(t, c.config, clush(t, "n1", c.changes...)).Hosts[0]
		got := strings.TrimSpace(string(h.Status) + " " + h.Reason)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
