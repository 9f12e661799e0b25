package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

// wantFaults checks the exit code, and each alarm as "id subject", with hosts by their short names.
func (s sweep) wantFaults(code int, faults ...string) sweep {
	s.t.Helper()
	var got []string
	for _, f := range s.Findings {
		if f.Severity != "note" {
			got = append(got, f.ID+" "+strings.ReplaceAll(f.Subject, " mlx5_0", ""))
		}
	}
	if slices.Sort(got); s.code != code || !slices.Equal(got, slices.Sorted(slices.Values(faults))) {
		s.t.Errorf("%s: exit %d with %q, want %d with %q", s.command, s.code, got, code, faults)
	}
	return s
}

// alsoUnderLoss wants the same warnings, nodes and cables when one reply in fifty is lost.
func alsoUnderLoss(t *testing.T, faults []string, args ...string) sweep {
	t.Helper()
	s := sweepFabric(t, args...).wantFaults(1, faults...)
	lab(t, "set", "loss", "0.02")
	wantEqual(t, "under loss", s.shape(), sweepFabric(t, args...).wantFaults(1, faults...).shape())
	lab(t, "set", "loss", "0")
	return s
}

func wantAtMost16InFlight(t *testing.T) {
	t.Helper()
	if stats := lab(t, "stats").want(0, " sets 0 ").output; !regexp.MustCompile(`peak_outstanding (\d|1[0-6])\n`).MatchString(stats) {
		t.Errorf("more than 16 in flight:\n%s", stats)
	}
}

var at648Hosts = append([]string{"--fat-tree", "648"}, noSweeps...)

// degradedLinks reads the lab's own list of the links that it degraded.
func degradedLinks(t *testing.T, id string) (faults []string) {
	t.Helper()
	listing := run(t, "sh", "-c", `cat "$IBLAB_DIR/topology"`).output
	for _, m := range regexp.MustCompile(`# degraded: (\w+)\[(\d+)\] - (\w+)\[(\d+)\]`).FindAllStringSubmatch(listing, -1) {
		faults = append(faults, fmt.Sprintf("%s %s port %s - %s port %s", id, m[3], m[4], m[1], m[2]))
	}
	return faults
}

func TestLabFabricDegraded(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--degraded", "11"}, at648Hosts...), func() {
		s := alsoUnderLoss(t, degradedLinks(t, "cable-degraded"))
		run(t, binary, "fabric", "--json", "--from", s.save()).sameVerdictAs(s.result)
		if theirs := strings.Count(run(t, "iblinkinfo").output, "Could be"); theirs != 2*11 {
			t.Errorf("iblinkinfo has %d slow ends", theirs)
		}
		wantAtMost16InFlight(t)
	})
}

func TestLabFabricLimitedOnPurpose(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--degraded", "4", "--show-limits"}, func() {
		s := sweepFabric(t).wantFaults(0)
		if s.want(0, "host2 mlx5_0 port 1 (LID", ") has at most 1X HDR enabled"); strings.Count(s.output, `"cable-limited"`) != 4 {
			t.Errorf("not four limits: %v", s.Findings)
		}
	})
}

func TestLabFabricSilentNodes(t *testing.T) {
	t.Parallel()
	inLab(t, at648Hosts, func() {
		baseline := sweepFabric(t).wantFaults(0).save()
		silence := func(what string, check func()) {
			lab(t, "ctl", "Error "+what+" 100")
			check()
			lab(t, "ctl", "Error "+what+" 0")
		}
		silence(`"leaf3"`, func() {
			alsoUnderLoss(t, []string{"neighbour-silent leaf3"}).want(1, "spine1 port 3 (LID ", "spine18 port 3", "18 nodes behind it", "host37 ", "host54 ")
			sweepFabric(t, "--baseline", baseline, "--sample", "1s").wantFaults(1, "neighbour-silent leaf3")
		})
		silence(`"host77"`, func() { sweepFabric(t).wantFaults(1, "neighbour-silent host77") })
		silence(`"leaf7"[20]`, func() { sweepFabric(t).wantFaults(1, "cable-silent spine2 port 7 - leaf7 port 20") })
		// These two cut the route to the SA, which could name them.
		silence(`"leaf36"`, func() {
			sweepFabric(t).wantFaults(1, "neighbour-silent beyond spine1 port 36 and 17 more").want(1, "no master SM was found, but")
		})
		silence(`"spine1"`, func() {
			sweepFabric(t).wantFaults(1, "neighbour-silent beyond leaf1 port 19 and 35 more").want(1, "the route there or back")
		})
		silence(`"leaf1"`, func() { sweepFabric(t).wantFaults(3, "neighbour-silent beyond host1 port 1") })
		wantAtMost16InFlight(t)
	})
}

func TestLabFabricLossyCableAndFailingSwitch(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		whole := sweepFabric(t).shape()
		lab(t, "ctl", `Error "spine2"[1] 60`) // the first route to that spine, and to whatever is found through it
		for range 3 {
			if s := sweepFabric(t); len(s.Nodes) != 24 || len(s.Links) < 31 || strings.Contains(s.output, "node-faltering") {
				t.Errorf("a lossy cable hides more than itself:\n%s", s.output)
			}
		}
		lab(t, "ctl", `Error "spine2"[1] 0`)
		wantEqual(t, "repaired", whole, sweepFabric(t).shape())
		lab(t, "ctl", `Error "leaf3" 100 21`) // it responds to everything but PortInfo
		sweepFabric(t).wantFaults(1, "node-faltering leaf3")
	})
}

func TestLabFabricErrorsGrow(t *testing.T) {
	t.Parallel()
	inLab(t, at648Hosts, func() {
		set := func(port, counter string, value int) {
			lab(t, "ctl", fmt.Sprintf("PerformanceSet %s PortCounters.%s=%d", port, counter, value)).want(0, "has been set")
		}
		set(`"leaf9"[30]`, "SymbolErrorCounter", 5000)
		set(`"host5"[1]`, "VL15Dropped", 65535)
		before := sweepFabric(t).wantFaults(0)
		before.want(0, "SymbolErrorCounter is 5000")
		baseline := before.save()
		sweepFabric(t, "--baseline", baseline).wantFaults(0).want(0, "VL15Dropped is 65535 (saturated)")

		set(`"host2"[1]`, "SymbolErrorCounter", 77)
		set(`"spine4"[11]`, "PortRcvErrors", 40)
		set(`"leaf9"[30]`, "SymbolErrorCounter", 3) // reset
		alsoUnderLoss(t, []string{"cable-errors-rising leaf1 port 2 - host2 port 1", "cable-errors-rising spine4 port 11 - leaf11 port 22"},
			"--baseline", baseline).want(1, "SymbolErrorCounter rose by 77")

		rise := []string{`PerformanceSet "leaf20"[3] PortCounters.SymbolErrorCounter=2000`}
		sampleAround(t, rise, "100ms", "--quick").wantFaults(2, "cable-errors-rising leaf20 port 3 - host345 port 1")
		wantAtMost16InFlight(t)
	})
}

// sampleAround makes a sweep with --sample, and has the lab run console commands between its two readings.
func sampleAround(t *testing.T, commands []string, period string, flags ...string) sweep {
	t.Helper()
	lab(t, "stats", "--reset")
	sweepFabric(t, append([]string{"--sample", "1ms"}, flags...)...)
	perReading := labCount(t, "mad Perf Get PortCounters") / 2
	lab(t, append([]string{"ctl-after", strconv.Itoa(perReading)}, commands...)...)
	return sweepFabric(t, append([]string{"--sample", period}, flags...)...)
}

func TestLabFabricFailsDuringASample(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		sampleAround(t, []string{`Error "leaf3" 100`}, "100ms").wantFaults(1, "node-faltering leaf3").want(1, "could not be read twice")

		partial := saveAs(t, "partial.topo", doctor(t, "fabric", "--format", "ibnetdiscover").want(1).output)
		sweepFabric(t, "--from", partial).wantFaults(3).want(3, "says that it is incomplete")
	})
}

func TestLabFabricGroupsSilentPortsInThreeTiers(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--fat-tree", "700", "--no-sm"}, func() {
		for silent, subjects := range map[string][]string{
			"core1":          {"spine1 port 19 and 26 more"},
			"leaf2 leaf20":   {"spine1 port 2 and 17 more", "spine19 port 2 and 17 more"},
			"spine2 spine21": {"core3 port 1 and 35 more", "core5 port 10 and 35 more"},
		} {
			faults := []string{"no-subnet-manager mlx5_0:1"}
			for i, name := range strings.Fields(silent) {
				lab(t, "ctl", fmt.Sprintf("Error %q 100", name))
				faults = append(faults, "neighbour-silent beyond "+subjects[i])
			}
			sweepFabric(t).wantFaults(2, faults...)
			for name := range strings.FieldsSeq(silent) {
				lab(t, "ctl", fmt.Sprintf("Error %q 0", name))
			}
		}
	})
}

// Its spines take every other port of a leaf, and one of its leaves is a cable short.
func TestLabFabricGroupsSilentPortsInARealTopology(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", samples.Path(t, "topologies/sx6036-fdr10-qdr.topo"), "--no-sm"}, func() {
		lab(t, "ctl", `Error "S-f4521403007eaa70" 100`)
		sweepFabric(t).wantAlarms(2, "no-subnet-manager", "neighbour-silent")
	})
}

func TestLabFabricChanges(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--fat-tree", "648"}, func() {
		baseline, theirs := sweepFabric(t).save(), saveAs(t, "theirs.topo", run(t, "ibnetdiscover").output)
		for _, command := range []string{
			`Unlink "leaf2"[20]`, `Unlink "leaf1"[5]`, `Unlink "leaf9"`, `Unlink "leaf4"[1]`, `Link "leaf1"[5] "host55"[1]`,
		} {
			lab(t, "ctl", command)
		}
		lab(t, "sm", "sweep")
		await(t, "settled", "iblinkinfo | grep -qE 'Initialize|Armed' || echo settled")
		faults := []string{"cable-lost spine2 port 2 - leaf2 port 20", "node-missing host5", "node-missing leaf9", "cable-moved leaf4 port 1 - host55 port 1"}
		alsoUnderLoss(t, faults, "--baseline", baseline).want(1, "18 nodes behind it", "now leads to leaf1 port 5")
		sweepFabric(t, "--baseline", theirs).wantFaults(1, faults...)
		sweepFabric(t).wantFaults(0).want(0, `"id":"leaf-fewer-uplinks","severity":"note","subject":"leaf2"`)
	})
}

func TestLabFabricNotActive(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		lab(t, "ctl", `Unlink "leaf2"[1]`)
		lab(t, "ctl", `ReLink "leaf2"[1]`)
		sweepFabric(t).wantFaults(1, "cable-not-active leaf2 port 1 - host5 port 1")
		run(t, "iblinkinfo").want(0, "Initialize/")
	})
}

func TestLabFabricDuplicates(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		lab(t, "ctl", `Baselid "host7"[1] 1`) // the SM's
		sweepFabric(t).wantFaults(2, "duplicate-lid LID 1").want(2, "host7 mlx5_0 port 1", "host16 mlx5_0 port 1")
		lab(t, "ctl", `Baselid "host7"[1] 300`)

		lab(t, "ctl", `Guid "host9" 0x0002c90300000020`)
		sweepFabric(t).wantFaults(2, "duplicate-guid host2").want(2, "leaf1 port 2 (", "leaf3 port 1 (")
		lab(t, "ctl", `Guid "host9" 0x0002c90300000090`)

		lab(t, "ctl", `Guid "leaf3" 0x0002c90200000060`)
		sweepFabric(t).want(2, "spine1 port 2 (", "spine1 port 3 (").wantAlarms(2, "duplicate-guid")
	})
}

func TestLabFabricWithNoSM(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--no-sm", "--degraded", "1"}, func() {
		agreeWithIBNetDiscover(t).wantFaults(2, "no-subnet-manager mlx5_0:1", "cable-degraded leaf1 port 2 - host2 port 1").
			want(2, "they are read by LID", "opensm --daemon --guid 0x0002c90300000011")
	})
}

func TestLabFabricWithADeadSM(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat(withStandby, noFailover), func() {
		awaitStandby(t)
		lab(t, "ctl", `PerformanceSet "host3"[1] PortCounters.SymbolErrorCounter=77`)
		lab(t, "sm", "freeze", "host16")
		sweepFabric(t).wantFaults(2, "sm-hung mlx5_0:1", "sm-no-takeover mlx5_0:1")
		lab(t, "sm", "kill", "host16")
		sweepFabric(t).wantFaults(2, "sm-no-takeover mlx5_0:1")
		lab(t, "sm", "kill", "host2")
		sweepFabric(t).wantFaults(2, "sm-dead mlx5_0:1").want(2, "SymbolErrorCounter is 77")
	})
}

func TestLabFabricCutShort(t *testing.T) {
	inLab(t, []string{"--fat-tree", "648", "--degraded", "1"}, func() {
		baseline := sweepFabric(t).save()
		lab(t, "set", "latency", "20ms")
		lab(t, "stats", "--reset")
		var output bytes.Buffer
		sweeping := exec.CommandContext(t.Context(), binary, "fabric", "--baseline", baseline, "--window", "4")
		sweeping.Stdout, sweeping.Stderr = &output, &output
		if err := sweeping.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "far enough", `iblab stats | awk '$1 == "sent" && $2 > 600 { print "far enough" }'`)
		_ = sweeping.Process.Signal(os.Interrupt)
		_ = sweeping.Wait()
		r := result{t, "Ctrl-C", output.String(), sweeping.ProcessState.ExitCode()}
		if r.want(3, "the sweep was cut short", "at 4X HDR"); strings.Contains(r.output, "baseline") {
			t.Errorf("what was not reached is reported as lost:\n%s", r.output)
		}
		lab(t, "stats").want(0, "peak_outstanding 4 ")

		run(t, "smpquery", "-D", "nodeinfo", "0,1").want(0) // its reply comes after those that were still on their way
		doctor(t, "fabric", "--deadline", "500ms", "--json", "-o", baseline).want(3, "was not replaced")
		run(t, binary, "fabric", "--from", baseline).want(1, "1296 cables")
		if shown := onTerminal(t, "", "fabric", "--deadline", "2s"); !strings.Contains(shown, "\r\x1b[Ksweeping: ") {
			t.Errorf("no progress on a terminal:\n%q", shown)
		}
	})
}
