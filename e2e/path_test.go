package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

// A tracedPath is one direction in the JSON of path, as an outside reader sees it.
type tracedPath struct {
	From, To struct{ Name string }
	Reaches  *bool
	Hops     []portID
	PKey     string
	SL       int
	Others   int `json:"others_as_short"`
	Cables   []struct {
		portID
		Weakest bool
	}
}

func pathsOf(r result) []tracedPath {
	r.t.Helper()
	var report struct{ Paths []tracedPath }
	if err := json.Unmarshal([]byte(r.output), &report); err != nil {
		r.t.Fatalf("%s: %v in:\n%s", r.command, err, r.output)
	}
	return report.Paths
}

// wantPath checks the alarms, and whether each direction reaches its end.
func wantPath(t *testing.T, ends string, code int, reaches string, alarms ...string) result {
	t.Helper()
	r := doctor(t, append([]string{"path", "--json"}, strings.Fields(ends)...)...)
	r.wantAlarms(code, alarms...)
	var got []string
	for _, p := range pathsOf(r) {
		if got = append(got, "unknown"); p.Reaches != nil {
			got[len(got)-1] = strconv.FormatBool(*p.Reaches)
		}
	}
	if strings.Join(got, " ") != reaches {
		t.Errorf("path %s reaches %q, want %q:\n%s", ends, got, reaches, r.output)
	}
	return r
}

var tracedHop = regexp.MustCompile(`(?m)^\[(\d+)\] -> (switch|ca) port \{(0x\w+)\}`)

// ibtracert returns the hops for each pair of LIDs.
func ibtracert(t *testing.T, pairs [][2]int) (routes [][]portID) {
	t.Helper()
	var file strings.Builder
	for _, pair := range pairs {
		fmt.Fprintln(&file, pair[0], pair[1])
	}
	for _, trace := range strings.Split(run(t, "ibtracert", "--ports-file", saveAs(t, "pairs", file.String())).want(0).output, "From ")[1:] {
		route, lines := []portID{}, tracedHop.FindAllStringSubmatch(trace, -1)
		for i := 1; i < len(lines); i++ { // each line has the port by which the node before was left
			port, _ := strconv.Atoi(lines[i][1])
			route = append(route, portID{lines[i-1][3], port})
		}
		routes = append(routes, route)
	}
	return routes
}

func hcaLIDs(t *testing.T) (lids []int) {
	t.Helper()
	for line := range strings.Lines(run(t, "ibnetdiscover", "-p", "-o", "16").output) {
		if fields := strings.Fields(line); fields[0] == "CA" {
			lid, _ := strconv.Atoi(fields[1])
			lids = append(lids, lid)
		}
	}
	slices.Sort(lids)
	return lids
}

func agreeWithIbtracert(t *testing.T) {
	t.Helper()
	const count, maxMADs = 200, 150
	lids, random := hcaLIDs(t), rand.New(rand.NewPCG(19, 1))
	var pairs [][2]int
	var ours [][]portID
	for range count {
		order := random.Perm(len(lids))
		from, to := lids[order[0]], lids[order[1]]
		pairs = append(pairs, [2]int{from, to}, [2]int{to, from})
		lab(t, "stats", "--reset")
		r := doctor(t, "path", "--json", fmt.Sprint("lid:", from), fmt.Sprint("lid:", to))
		for _, p := range pathsOf(r) {
			if ours = append(ours, p.Hops); p.Reaches == nil || !*p.Reaches {
				t.Fatalf("%s: %s", r.command, r.output)
			}
		}
		// A cable that has a symptom takes more, for its modules.
		if sent := labCount(t, "sent"); sent > maxMADs && !strings.Contains(r.output, `"id":"cable-`) {
			t.Errorf("%s sent %d MADs", r.command, sent)
		}
	}
	wantEqual(t, "the hops", ibtracert(t, pairs), ours)
}

func TestLabPathAgreesWithIbtracert(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]string{
		"two tiers":   {"--fat-tree", "64", "--sm-option", "routing_engine ftree"},
		"three tiers": {"--fat-tree", "700"},
	} {
		t.Run(strings.ReplaceAll(name, " ", "_"), func(t *testing.T) {
			t.Parallel()
			inLab(t, slices.Concat(options, noSweeps), func() { agreeWithIbtracert(t) })
		})
	}
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		options := []string{"--topology", samples.Path(t, "topologies/sx6036-fdr10-qdr.topo"), "--show-limits"}
		inLab(t, slices.Concat(options, noSweeps), func() { agreeWithIbtracert(t) })
	})
}

func TestLabPathTakesAnyNameOfItsEnds(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		saved := sweepFabric(t, "--routes").save()
		for _, ends := range []string{
			"host5", "mlx5_0 HOST5/mlx5_0", "mlx5_0:1 0x0002c90300000050", "host1 fe80::2:c903:0:51", "fe80::202:c903:0:51%ib0", "host5-ib0.example",
			"host5 --from " + saved, "host1 host5 --from " + saveAs(t, "t", run(t, "ibnetdiscover").output) + " --from " + saveAs(t, "f", run(t, "dump_fts").output),
		} {
			if p := pathsOf(wantPath(t, ends, 0, "true true"))[0]; p.From.Name != "host1 mlx5_0" || p.To.Name != "host5 mlx5_0" || len(p.Hops) != 3 || p.Others != 3 {
				t.Errorf("path %s: %+v", ends, p)
			}
		}
		names := saveAs(t, "names", `0x0002c90300000050 "gpu05 mlx5_3"`+"\n")
		wantPath(t, "gpu05/mlx5_3 --node-name-map "+names, 0, "true true")
		sweepFabric(t, "--hosts", "host1-ib0,gpu05", "--node-name-map", names).wantFaults(0).want(0, `"pairs":2,`)
		doctor(t, "path", "11").want(3, "write lid:11")
		wantPath(t, "leaf3", 0, "true true")
		wantPath(t, "host5 --from "+sweepFabric(t).save(), 3, "unknown unknown").want(3, "save a sweep with --routes")
		doctor(t, "path", "host99").want(3, `cannot find "host99"`)
		doctor(t, "path", "host1").want(3, "both ends are the same port")
		doctor(t, "path", "host5").want(0, "this is the static route; adaptive routing may take 3 others as short")
		if out := doctor(t, "path", "host5", "--adaptive-routing", "off").want(0).output; strings.Contains(out, "static") {
			t.Errorf("adaptive routing is off:\n%s", out)
		}
		wantNoSet(t)
	})
}

func TestLabPathFindsAnIPAddress(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		run(t, "mount", "--bind", saveAs(t, "hosts", "10.1.0.6 host6-ib0.example\n"), "/etc/hosts").want(0)
		if p := pathsOf(wantPath(t, "10.1.0.6", 0, "true true"))[0]; p.To.Name != "host6 mlx5_0" {
			t.Errorf("got %+v", p)
		}
		doctor(t, "link", "10.1.0.6").want(0, "host6 mlx5_0 port 1 leaf2 port 2")
		doctor(t, "path", "10.1.0.99").want(3, `cannot find "10.1.0.99"`)
	})
}

func TestLabPathMarksTheWeakestCable(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		weakest := func(r result) (ports []portID) {
			for _, c := range pathsOf(r)[0].Cables {
				if c.Weakest {
					ports = append(ports, c.portID)
				}
			}
			return ports
		}
		healthy := wantPath(t, "host9 host14", 0, "true true")
		hops := pathsOf(healthy)[0].Hops
		setAt(t, "leaf3", hops[0].Port, "SymbolErrorCounter=7")
		errors := weakest(wantPath(t, "host9 host14", 0, "true true"))
		plant(t, "host14 raw-ber=5e-4", "host2 raw-ber=5e-4")
		ber := weakest(wantPath(t, "host9 host14", 1, "true true", "cable-ber-high"))
		wantEqual(t, "the weakest", [][]portID{nil, hops[:1], hops[2:]}, [][]portID{weakest(healthy), errors, ber})
	})
}

func TestLabPathToAPortThatIsDown(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		c := newChecker(t)
		c.fabric()
		lab(t, "ctl", `Unlink "host7"[1]`) // the SA still lists it
		wantPath(t, "host7", 2, "false false", "path-end-down").want(2, "last seen on leaf2 port 3, which has no link")
		wantPath(t, "host7 host9", 2, "false false", "path-end-down")
		recable(t, `Unlink "host8"[1]`)
		doctor(t, "path", "host7").want(3, "A host whose port is down is not listed")
		run(t, binary, "path", "host7", "--json", "--state", c.state).wantAlarms(2, "path-end-down")

		lab(t, "ctl", `Error "leaf3" 100`)
		wantPath(t, "host9", 3, "unknown unknown", "neighbour-silent")

		lab(t, "sm", "kill")
		lab(t, "ctl", `Error "leaf3" 0`, `ReLink "host7"[1]`)
		wantPath(t, "host7", 2, "false false", "path-end-down").want(2, "Initializing", "No SM has configured it")
		wantPath(t, "host5", 1, "true true", "sa-silent")
		lab(t, "ctl", `Unlink "host1"[1]`)
		doctor(t, "path", "host5", "--json").wantAlarms(2, "link-down")
		doctor(t, "fw-check", "--fabric").want(3, "its state is Down", "unknown: fabric not checked")
	})
}

func TestLabPathAndAJobNameADeadLeaf(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		c := newChecker(t)
		c.fabric()
		recable(t, `Unlink "leaf3"`)
		run(t, binary, "path", "host9", "--json", "--state", c.state).want(2, "last seen on leaf3, which is not on the subnet now").wantAlarms(2, "path-end-down")
		sweepOf(run(t, binary, "fabric", "--hosts", "host[1,9]", "--json", "--state", c.state)).wantFaults(1, "node-missing leaf3")
		sweepOf(run(t, binary, "fabric", "--hosts", "host[1,2]", "--json", "--state", c.state)).wantFaults(0)
	})
}

func TestLabPathToADuplicateLID(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		lid := portOfLab(t, "host5", 1).lid
		lab(t, "sm", "kill")
		lab(t, "ctl", fmt.Sprintf(`Baselid "host6"[1] %d`, lid))
		wantPath(t, "host6", 2, "", "duplicate-lid")
		wantPath(t, fmt.Sprint("lid:", lid), 2, "", "duplicate-lid")
	})
}

// railsOf has hosts with four HCAs each, and a leaf for each rail.
func railsOf(t *testing.T, hosts int) string {
	t.Helper()
	const rails = 4
	var text strings.Builder
	fmt.Fprintf(&text, "Switch %d \"spine\"\n", rails)
	for rail := range rails {
		fmt.Fprintf(&text, "[%d] \"leaf%d\"[%d]\n", rail+1, rail, hosts+1)
	}
	for rail := range rails {
		fmt.Fprintf(&text, "\nSwitch %d \"leaf%d\"\n[%[1]d] \"spine\"[%[3]d]\n", hosts+1, rail, rail+1)
		for host := 1; host <= hosts; host++ {
			fmt.Fprintf(&text, "[%d] \"gpu%[1]d-%d\"[1]\n", host, rail)
		}
		for host := 1; host <= hosts; host++ {
			fmt.Fprintf(&text, "\nCa 1 \"gpu%d-%d\" # \"gpu%[1]d mlx5_%[2]d\"\n[1] \"leaf%[2]d\"[%[1]d]\n", host, rail)
		}
	}
	return saveAs(t, "rails.topo", text.String())
}

func TestLabPathGivesALineForEachRail(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--topology", railsOf(t, 3), "--sm", "spine"}, noSweeps...), func() {
		for i, p := range pathsOf(wantPath(t, "gpu2 gpu3", 0, strings.TrimSpace(strings.Repeat("true ", 8)))) {
			if device := fmt.Sprint(" mlx5_", i/2); !strings.HasSuffix(p.From.Name, device) || !strings.HasSuffix(p.To.Name, device) || len(p.Hops) != 1 {
				t.Errorf("%d: %+v", i, p)
			}
		}
		lab(t, "ctl", `Unlink "gpu3-2"[1]`)
		r := doctor(t, "path", "gpu2", "gpu3").want(2, "1 ok gpu2 mlx5_2", "path-end-down gpu2 mlx5_3", "1 of 4 pairs of ports cannot communicate")
		if strings.Count(r.output, " there ") != 1 {
			t.Errorf("only the rail that fails has its hops:\n%s", r.output)
		}
		lab(t, "sm", "sweep")
		await(t, "gone", `saquery | grep -q 'gpu3 mlx5_2' || echo gone`)
		doctor(t, "path", "gpu2", "gpu3", "--json").want(1, `"subject":"gpu3 mlx5_2"`).wantAlarms(1, "rail-missing")
		sweepFabric(t, "--hosts", "gpu[1-3]").wantFaults(1, "rail-missing gpu3").want(1, "lacks mlx5_2")
	})
}

func TestLabPathBackToBack(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/back-to-back.topo"}, func() {
		wantPath(t, "mlx5_0:1 right", 0, "true true")
		wantPath(t, "mlx5_0:2 right", 2, "false false", "path-end-down")
		sweepFabric(t, "mlx5_0:1", "--routes").wantFaults(0).want(0, `"routes":{"pairs":2,"unreachable":0}`)
	})
}

// tenants has two partitions of two hosts each, and one for storage whose clients are limited members.
const tenants = `Default=0x7fff, ipoib : ALL=limited, SELF=full ;
a=0x11, ipoib, mtu=5 : 0x0002c90300000011=full, 0x0002c90300000021=full ;
b=0x12 : 0x0002c90300000011=limited, 0x0002c90300000051=full, 0x0002c90300000061=full ;
storage=0x13, ipoib, sl=3 : 0x0002c90300000091=full, 0x0002c903000000a1=limited, 0x0002c903000000b1=limited ;
`

func TestLabPathChecksPartitions(t *testing.T) {
	t.Parallel()
	for _, asker := range []string{"host1", "host16"} { // the SA shows a limited member only its own partitions
		t.Run(asker, func(t *testing.T) {
			options := []string{"--host", asker, "--sm-option", "qos TRUE", "--sm-option", "partition_config_file " + saveAs(t, "partitions.conf", tenants)}
			inLab(t, slices.Concat(options, noSweeps), func() {
				wantPath(t, "host2 host5", 2, "false false", "partition-not-shared").want(2, "host2 mlx5_0 has 0x7fff (limited), 0x8011 (full)")
				wantPath(t, "host10 host11", 2, "false false", "partition-not-shared").want(2, "0x0013 (limited)")
				wantPath(t, "host9 host10", 0, "true true").want(0, `"pkey":"0x8013"`, `"id":"partition-index"`, `{"id":"ipoib"`)
				wantPath(t, "host10 host9", 0, "true true").want(0, `"pkey":"0x0013"`)
				wantPath(t, "host16 host3", 0, "true true").want(0, `"pkey":"0xffff"`)
				if asker == "host1" {
					wantPath(t, "host2", 1, "true true", "ipoib-group-mismatch").want(1, "has an MTU of 2048, and the group of partition 0x0011 needs 4096")
					wantPath(t, "host5", 0, "true true").want(0, `"id":"ipoib-group-missing","severity":"note"`)
				} else {
					wantPath(t, "host9 host10", 0, "true true").want(0, `"sl":3`)
					agreeOnPaths(t, "host1 host2 host5 host6 host9 host10 host11")
				}
				wantNoSet(t)
			})
		})
	}
}

// agreeOnPaths wants a pair to reach each other if, and only if, the SA has a path for it.
func agreeOnPaths(t *testing.T, hosts string) {
	t.Helper()
	lids := map[string]string{}
	for host := range strings.FieldsSeq(hosts) {
		lids[host] = fmt.Sprint(portOfLab(t, host, 1).lid)
	}
	for from := range lids {
		for to := range lids {
			if from >= to {
				continue
			}
			hasPath := strings.Contains(run(t, "saquery", "-p", "--src-to-dst", lids[from]+":"+lids[to]).output, "PathRecord dump")
			if r := doctor(t, "path", "--json", from, to); *pathsOf(r)[0].Reaches != hasPath {
				t.Errorf("the SA has a path: %v, and we say:\n%s", hasPath, r.output)
			}
		}
	}
}

func TestLabPathChecksTheSLAndTheGroupsRate(t *testing.T) {
	t.Parallel()
	partitions := saveAs(t, "partitions.conf", "Default=0x7fff, ipoib, rate=16 : ALL=full ;\n")
	options := []string{"--degraded", "1", "--sm-option", "partition_config_file " + partitions}
	t.Run("rate", func(t *testing.T) {
		inLab(t, options, func() {
			wantPath(t, "host2", 1, "true true", "ipoib-group-mismatch", "cable-degraded").want(1, "runs at 50 Gb/s, and the group of partition 0x7fff needs 100")
		})
	})
	t.Run("SL", func(t *testing.T) {
		inLab(t, []string{"--sm-option", "qos TRUE", "--sm-option", "qos_swe_sl2vl 15,1,2,3,4,5,6,7,0,1,2,3,4,5,6,7"}, func() {
			run(t, "smpquery", "-D", "sl2vl", "0,1", "5").want(0, "in 1, out 5: |15| 1| 2|")
			wantPath(t, "host5", 2, "false false", "sl-dropped").want(2, "leaf1 port 5 maps SL 0 to VL 15")
		})
	})
}
