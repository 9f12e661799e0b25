package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func allRun(version string) change {
	return func(r *report.Host) {
		for i := range r.Adapters {
			r.Adapters[i].Firmware = version
		}
	}
}

// partly gives the reports of n1 to n<all>, of which the first few have a fault, and the range of those.
func partly(t *testing.T, few, all int, fault ...change) (input, faulty string) {
	t.Helper()
	faulty = hostlist.Fold(expand(t, fmt.Sprintf("n[1-%d]", few))).Hosts
	input = clush(t, faulty, fault...)
	if few < all {
		input += clush(t, fmt.Sprintf("n[%d-%d]", few+1, all))
	}
	return input, faulty
}

func TestOlderFirmwareIsWarnedHoweverManyHaveIt(t *testing.T) {
	for _, all := range []int{2, 3, 4, 32} {
		for few := 1; few < all; few++ {
			input, behind := partly(t, few, all, allRun("20.35.1012"))
			wantFindings(t, diagnosed(t, input, ""), "warning odd-firmware "+behind)
		}
	}
}

func TestNoHostIsComparedWithOlderFirmware(t *testing.T) {
	input := clush(t, "n[1-3]", allRun("20.35.1012")) + clush(t, "n[4-31]") + clush(t, "n32", allRun("20.43.2026"))
	r := diagnosed(t, input+clush(t, "login", allRun("20.43.2026"))+clush(t, "oss[1-4]", allRun("20.43.2026")), "")
	wantFindings(t, r, "warning odd-firmware n[1-31]")
	for _, c := range r.Findings[0].Cases {
		if !strings.HasSuffix(c.Seen[0], "has 20.43.2026") {
			t.Errorf("%s is not compared with the newest: %s", c.Hosts, c.Seen)
		}
	}
	wantFindings(t, diagnosed(t, clush(t, "n[1-9]")+clush(t, "login", allRun("20.43.2026")), ""), "note odd-firmware n[1-9]")
}

var worseValues = map[string]change{"odd-active-ports": portDown, "odd-rate": slowLink, "odd-pcie": narrowPCIe, "odd-card-missing": cards(1)}

func TestAFaultThatManyShareDoesNotBecomeNormal(t *testing.T) {
	spreads := [][2]int{{1, 2}, {1, 3}, {2, 3}, {2, 4}, {6, 8}, {333, 1000}, {990, 1000}}
	for few := 1; few <= 30; few++ {
		spreads = append(spreads, [2]int{few, 32})
	}
	for id, fault := range worseValues {
		for _, spread := range spreads {
			input, faulty := partly(t, spread[0], spread[1], fault)
			wantFindings(t, diagnosed(t, input, ""), "warning "+id+" "+faulty)
		}
		unnumbered := clush(t, "ash,elm,fir", fault) + clush(t, "oak,yew")
		wantFindings(t, diagnosed(t, unnumbered, ""), "warning "+id+" ash,elm,fir")
	}
}

func TestAFewHostsThatHaveMoreRaiseNoAlarm(t *testing.T) {
	for id, less := range worseValues {
		inputs := []string{
			clush(t, "gpu[1-8]") + clush(t, "cpu[1-8]", less),
			clush(t, "mds[1-3]") + clush(t, "login[1-2]", less),
			clush(t, "n[1-20]", less) + clush(t, "head,login", less) + clush(t, "nfs,gateway,router"),
		}
		for _, spread := range [][2]int{{3, 4}, {31, 32}, {999, 1000}, {991, 1000}} {
			input, _ := partly(t, spread[0], spread[1], less)
			inputs = append(inputs, input)
		}
		for i, input := range inputs {
			r := diagnosed(t, input, "")
			if r.Status != verdict.OK {
				t.Errorf("%s, fleet %d: %s", id, i, r.Summary)
			}
		}
	}
}

func TestAPortThatWasInUseNeedsNoBetterHost(t *testing.T) {
	keepsLID := lastPort(func(p *report.Port) { p.LID = new(ib.LID(868)) })
	for _, few := range []int{1, 16, 31, 32} {
		input, faulty := partly(t, few, 32, portDown, keepsLID)
		wantFindings(t, diagnosed(t, input, ""), "warning odd-active-ports "+faulty)
	}
	neverUsed := lastPort(func(p *report.Port) { p.LID = new(ib.LID(0xffff)) })
	wantFindings(t, diagnosed(t, clush(t, "n[1-32]", portDown, neverUsed), ""))
}

func TestOnlyThePortsThatSimilarHostsUseAreNamed(t *testing.T) {
	firstDown := func(r *report.Host) { r.Adapters[0].Ports[0].State = "Down" }
	r := diagnosed(t, clush(t, "n[1-4]", cards(3), portDown)+clush(t, "n5", cards(3), portDown, firstDown), "")
	f := r.Findings[0]
	if f.Severity != finding.Warning || !slices.Equal(f.Cases[0].Subjects, []string{"mlx5_0:1"}) {
		t.Errorf("got %+v", f)
	}
}
