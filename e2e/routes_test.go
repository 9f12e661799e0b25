package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

// ringOf has a host on each switch.
func ringOf(t *testing.T, size int) string {
	t.Helper()
	var ring strings.Builder
	for i := range size {
		fmt.Fprintf(&ring, "Switch 3 \"s%d\"\n[1] \"h%[1]d\"[1]\n[2] \"s%d\"[3]\n[3] \"s%d\"[2]\n\n", i, (i+1)%size, (i+size-1)%size)
		fmt.Fprintf(&ring, "Hca 1 \"h%d\"\n[1] \"s%[1]d\"[1]\n\n", i)
	}
	return saveAs(t, "ring.topo", ring.String())
}

// fileForSM has the same name inside the lab as outside, so that a test can write what the SM will read.
func fileForSM(t *testing.T) string {
	t.Helper()
	file := filepath.Join(filepath.Dir(binary), t.Name())
	t.Cleanup(func() { os.Remove(file) })
	return file
}

// audit wants the same of the live sweep, of its saved form, and of ibdmchk. It returns the first.
func audit(t *testing.T, theirs ibdmVerdict, alarms ...string) sweep {
	t.Helper()
	s := sweepFabric(t, "--routes", "--quick")
	for _, s := range []sweep{s, sweepFabric(t, "--from", s.save())} {
		s.wantRoutes(theirs, alarms...)
	}
	return s
}

func (s sweep) wantRoutes(theirs ibdmVerdict, alarms ...string) {
	s.t.Helper()
	var report struct {
		Routes struct{ Pairs, Unreachable int }
	}
	_ = json.Unmarshal([]byte(s.output), &report) // it has been decoded before
	ours := ibdmVerdict{pairs: report.Routes.Pairs, missing: report.Routes.Unreachable}
	var got []string
	for _, f := range s.Findings {
		if ours.creditLoop = ours.creditLoop || f.ID == "credit-loop"; f.Severity != "note" {
			got = append(got, f.ID)
		}
	}
	if ours != theirs || !slices.Equal(got, alarms) || (s.code == 0) != (alarms == nil) {
		s.t.Errorf("%s: exit %d with %+v and %q, want %+v and %q:\n%.3000s", s.command, s.code, ours, got, theirs, alarms, s.output)
	}
}

func offline(t *testing.T) sweep {
	t.Helper()
	return sweepFabric(t, "--routes", "--from", saveAs(t, "topology", run(t, "ibnetdiscover").output), "--from", saveAs(t, "tables", run(t, "dump_fts").output))
}

func wantEngine(t *testing.T, engine string) {
	t.Helper()
	await(t, engine+" tables configured", `grep -h 'tables configured' "$IBLAB_DIR"/opensm-*/opensm.log | tail -n 1`)
}

func TestLabCreditLoopsOnARing(t *testing.T) {
	t.Parallel()
	needRig(t, "ibdmchk")
	for name, c := range map[string]struct {
		engine, runs, option string
		hasCycle, hasLoop    bool
	}{
		"minhop":             {"minhop", "minhop", "qos TRUE", true, true},
		"updn_without_roots": {"updn", "minhop", "qos TRUE", true, true},
		"updn":               {"updn", "updn", "root_guid_file " + saveAs(t, "roots", "0x200000\n"), false, false},
		"nue":                {"nue", "nue", "qos TRUE", false, false},
		"lash":               {"lash", "lash", "qos TRUE", true, false},
		"dfsssp":             {"dfsssp", "dfsssp", "qos TRUE", true, false},
		"lash_on_one_VL":     {"lash", "lash", "qos_sl2vl 0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			options := []string{"--topology", ringOf(t, 5)}
			for _, option := range []string{"routing_engine " + c.engine, "qos TRUE", "log_flags 0x43", c.option} {
				options = append(options, "--sm-option", option)
			}
			inLab(t, slices.Concat(options, noSweeps), func() {
				wantEngine(t, c.runs)
				theirs := ibdmchk(t, withLanes(t)...)
				if theirs.creditLoop != c.hasLoop || ibdmchk(t).creditLoop != c.hasCycle {
					t.Fatalf("ibdmchk finds %+v, so the test proves nothing", theirs)
				}
				if c.hasLoop {
					audit(t, theirs, "credit-loop").want(1, "on VL 0")
				} else {
					audit(t, theirs)
				}
				if c.hasCycle { // files have no SLs
					offline(t).wantFaults(3).want(3, "a credit loop unless VLs break it")
				} else {
					offline(t).wantRoutes(theirs)
				}
				wantNoSet(t)
			})
		})
	}
}

func TestLabHealthyTreesHaveSoundRoutes(t *testing.T) {
	t.Parallel()
	needRig(t, "ibdmchk")
	for _, engine := range []string{"ftree", "updn", "minhop", "lash", "dfsssp"} {
		t.Run(engine, func(t *testing.T) {
			options := []string{"--fat-tree", "64", "--sm-option", "routing_engine " + engine, "--sm-option", "qos TRUE", "--sm-option", "log_flags 0x43"}
			inLab(t, slices.Concat(options, noSweeps), func() {
				wantEngine(t, engine)
				s := audit(t, ibdmchk(t, withLanes(t)...))
				if engine != "lash" && strings.Contains(s.output, "routes-imbalanced") { // lash does not balance
					t.Errorf("%.2000s", s.output)
				}
				if s.want(0, `"pairs":4032`); strings.Contains(s.output, `"lanes":{`) {
					t.Error("a tree has no cycle, so its SLs are not read")
				}
			})
		})
	}
}

func TestLabStaleRoutes(t *testing.T) {
	t.Parallel()
	needRig(t, "ibdmchk")
	inLab(t, append([]string{"--sm", "host4"}, noSweeps...), func() {
		uplink := pathsOf(wantPath(t, "host5", 0, "true true"))[0].Hops[0].Port
		lab(t, "ctl", fmt.Sprintf(`Unlink "leaf1"[%d]`, uplink))
		discards := func() string {
			return dumps(t, "perfquery", "-G", "0x0002c90200000050", fmt.Sprint(uplink))[0]["PortXmitDiscards"]
		}
		before := discards()
		wantPath(t, "host5", 2, "false false", "route-stale").want(2, fmt.Sprintf("leaf1 sends host5 mlx5_0 (LID 11) into port %d, which has no link", uplink))
		if after := discards(); after != before {
			t.Errorf("path raised PortXmitDiscards from %s to %s", before, after)
		}
		wantPath(t, "host9 host14", 0, "true true")

		theirs := ibdmchk(t)
		saved := audit(t, theirs, "route-stale")
		saved.want(2, "this breaks 24 of 240 pairs", "has PortStateChange set")
		offline(t).wantRoutes(theirs, "route-stale")
		sweepFabric(t, "--hosts", "host[1,5]", "--quick").want(2, "this breaks 2 of 2 pairs")
		wantPath(t, "host5 --adaptive-routing on", 1, "false false", "route-stale").want(1, "may carry the traffic of some SLs around")
		sweepFabric(t, "--from", saved.save(), "--ignore", "route-stale@leaf1").want(2, "this breaks 12 of 240 pairs", `"ignored":[{"id":"route-stale"`)

		recable(t, `Unlink "leaf1"[8]`, `ReLink "leaf1"[8]`)
		audit(t, ibdmchk(t))
		wantPath(t, "host5", 0, "true true")
	})
}

// loadTables has the SM load its first tables again, with the entries that match changed, or without a port removed.
func loadTables(t *testing.T, file, tables, switches, destinations, port string) {
	t.Helper()
	entry, edited := regexp.MustCompile(`(?m)^(0x\w{4}) \d{3}( .*'(?:`+destinations+`) mlx5_0'\)\n)`), ""
	row := "${1} " + port + "${2}"
	if port == "" {
		row = ""
	}
	for table := range strings.SplitAfterSeq(tables, "lids dumped \n") {
		if heading, _, _ := strings.Cut(table, "\n"); strings.Contains(heading, "("+switches) {
			table = entry.ReplaceAllString(table, row)
		}
		edited += table
	}
	if err := os.WriteFile(file, []byte(edited), 0o600); err != nil || edited == tables {
		t.Fatalf("no entry was changed: %v", err)
	}
	const count = `grep -hc 'file tables configured' "$IBLAB_DIR"/opensm-*/opensm.log`
	before := strings.TrimSpace(run(t, "sh", "-c", count).output)
	lab(t, "sm", "sweep")
	await(t, "loaded", `[ "$(`+count+`)" -gt `+before+` ] && echo loaded`)
}

func TestLabWrongTables(t *testing.T) {
	t.Parallel()
	needRig(t, "ibdmchk")
	file := fileForSM(t)
	options := []string{"--sm", "host4", "--sm-option", "routing_engine file,ftree", "--sm-option", "lfts_file " + file, "--sm-option", "force_log_flush TRUE"}
	inLab(t, slices.Concat(options, noSweeps), func() {
		tables := run(t, "dump_fts").output
		for _, c := range []struct {
			switches, port, alarm string
			pairs                 int
			seen                  string
		}{
			{"leaf1", "", "route-missing", 4, "leaf1 has no entry for host5 mlx5_0 (LID 11)"},
			{"leaf1", "002", "route-misdirected", 4, "leaf1 sends host5 mlx5_0 (LID 11) out of port 2, to host2 mlx5_0"},
			{"spine", "007", "route-stale", 12, "into port 7, which has no link"},
			{"spine", "001", "route-loop", 12, "packets for host5 mlx5_0 (LID 11) circle through"},
		} {
			loadTables(t, file, tables, c.switches, "host5", c.port)
			theirs := ibdmchk(t)
			audit(t, theirs, c.alarm).want(2, c.seen, fmt.Sprintf("this breaks %d of 240 pairs", c.pairs))
			offline(t).wantRoutes(theirs, c.alarm)
			wantPath(t, "host5", 2, "false true", c.alarm).want(2, c.seen)
		}

		loadTables(t, file, tables, "leaf1", `host[5-9]|host1\d`, "005")
		audit(t, ibdmchk(t)).want(0, `"id":"routes-imbalanced","severity":"note"`, "leaf1 port 5 carries 12 destinations, and its share is 3; none takes port 6, 7, 8")
		sweepFabric(t, "--routes", "--adaptive-routing", "off").wantFaults(1, "routes-imbalanced leaf1 port 5")
	})
}

func TestLabTreesWithFewerCablesAreNotImbalanced(t *testing.T) {
	t.Parallel()
	needRig(t, "ibdmchk")
	inLab(t, append([]string{"--sm-option", "routing_engine ftree"}, noSweeps...), func() {
		recable(t, `Unlink "leaf1"[7]`, `Unlink "leaf1"[8]`)
		wantEngine(t, "minhop")
		if s := audit(t, ibdmchk(t), "leaf-fewer-uplinks"); strings.Contains(s.output, "routes-imbalanced") {
			t.Errorf("%.2000s", s.output)
		}
	})
}

func TestLabEachLIDOfAPortHasItsOwnRoute(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--sm-option", "lmc 2"}, noSweeps...), func() {
		own, base := portOfLab(t, "host1", 1).lid, portOfLab(t, "host5", 1).lid
		var pairs [][2]int
		var ours [][]portID
		uplinks := map[int]bool{}
		for lid := base; lid < base+4; lid++ {
			hops := pathsOf(wantPath(t, fmt.Sprint("lid:", lid), 0, "true true"))[0].Hops
			pairs, ours, uplinks[hops[0].Port] = append(pairs, [2]int{own, lid}), append(ours, hops), true
		}
		if wantEqual(t, "the hops", ibtracert(t, pairs), ours); len(uplinks) != 4 {
			t.Errorf("the four LIDs take the uplinks %v", uplinks)
		}
		sweepFabric(t, "--routes").wantFaults(0).want(0, `"routes":{"pairs":240,"unreachable":0}`)
	})
}

func TestRealTablesGiveTheRecordedAnswers(t *testing.T) {
	t.Parallel()
	read := func(topology, tables string) sweep {
		return sweepFabric(t, "--from", samples.Path(t, "fabrics/"+topology), "--from", samples.Path(t, "fabrics/"+tables), "--routes",
			"--ignore", "cable-degraded,leaf-fewer-uplinks")
	}
	read("avakas.ports.gz", "avakas.ibroute.gz").wantRoutes(ibdmVerdict{pairs: 78680})
	read("old-opensm-subnet.lst.gz", "old-opensm.fdbs.gz").wantRoutes(ibdmVerdict{pairs: 6})
	read("plafrim2.ports.gz", "plafrim2.ibroute.gz").wantFaults(3).want(3, `"routes":{"pairs":9120,"unreachable":0,"not_checked":`, "its table is damaged")
}
