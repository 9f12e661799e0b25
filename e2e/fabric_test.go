package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/fixtures/samples"
	"github.com/ibdoctor/ibdoctor/ib"
)

// A sweep is the JSON of fabric, as an outside reader sees it.
type sweep struct {
	result
	Findings []struct {
		ID, Severity, Subject string
		At                    []portID
	}
	NotChecked []struct{ ID string } `json:"not_checked"`
	Nodes      []struct {
		GUID, Type, Description string
		LID                     int
	}
	Links []struct {
		A, B  cableEnd
		Width int
		Speed string
	}
}

type cableEnd struct {
	portID
	LID    int
	Errors map[string]uint64
}

type portID struct {
	GUID string
	Port int
}

func sweepFabric(t *testing.T, args ...string) sweep {
	t.Helper()
	return sweepOf(doctor(t, append([]string{"fabric", "--json"}, args...)...))
}

func sweepOf(r result) sweep {
	r.t.Helper()
	s := sweep{result: r}
	if err := json.Unmarshal([]byte(s.output), &s); err != nil {
		r.t.Fatalf("%s: %v in:\n%s", s.command, err, s.output)
	}
	return s
}

func (s sweep) save() string {
	s.t.Helper()
	return saveAs(s.t, "sweep.json", s.output)
}

func saveAs(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// shape lists the nodes and cables in a form that does not depend on their order.
func (s sweep) shape() (shape []string) {
	for _, n := range s.Nodes {
		shape = append(shape, fmt.Sprintf("%s %s %q", n.Type, n.GUID, n.Description))
	}
	for _, l := range s.Links {
		shape = append(shape, fmt.Sprint(l.A.portID, l.B.portID, l.Width, l.Speed), fmt.Sprint(l.B.portID, l.A.portID, l.Width, l.Speed))
	}
	slices.Sort(shape)
	return shape
}

var (
	discoveredNode = regexp.MustCompile(`^(Switch|Ca|Rt)\t\d+ "\w-(\w+)"\s+# "(.*)"`)
	discoveredPort = regexp.MustCompile(`^\[(\d+)\].*?"\w-(\w+)"\[(\d+)\].* (\d+)x(\w+)$`)
)

// shapeOf is [sweep.shape] for ibnetdiscover's output, by a reader that shares nothing with the program's.
func shapeOf(topology string) (shape []string) {
	number := func(s string) int { n, _ := strconv.Atoi(s); return n }
	node := ""
	for line := range strings.SplitSeq(topology, "\n") {
		if m := discoveredNode.FindStringSubmatch(line); m != nil {
			node = "0x" + m[2]
			shape = append(shape, fmt.Sprintf("%s %s %q", map[string]string{"Switch": "switch", "Ca": "ca", "Rt": "router"}[m[1]], node, m[3]))
		} else if m := discoveredPort.FindStringSubmatch(line); m != nil {
			shape = append(shape, fmt.Sprint(portID{node, number(m[1])}, portID{"0x" + m[2], number(m[3])}, number(m[4]), m[5]))
		}
	}
	slices.Sort(shape)
	return shape
}

// records are a topology file's, in order and without its heading.
func records(topology string) []string {
	all := strings.Split(strings.TrimSpace(topology), "\n\n")[1:]
	slices.Sort(all)
	return all
}

func wantEqual[T any](t *testing.T, what string, theirs, ours []T) {
	t.Helper()
	if diff := cmp.Diff(theirs, ours); diff != "" || len(theirs) == 0 {
		t.Errorf("%s (-theirs +ours):\n%.3000s", what, diff)
	}
}

// agreeWithIBNetDiscover compares the JSON, the reading of the tool's own output, and every byte of our --format ibnetdiscover.
func agreeWithIBNetDiscover(t *testing.T) sweep {
	t.Helper()
	s := sweepFabric(t)
	wantNoSet(t)
	theirs := run(t, "ibnetdiscover", "-o", "16").want(0).output
	wantEqual(t, "the sweep", shapeOf(theirs), s.shape())
	wantEqual(t, "read offline", shapeOf(theirs), sweepFabric(t, "--from", saveAs(t, "theirs.topo", theirs)).shape())
	ours := doctor(t, "fabric", "--from", s.save(), "--format", "ibnetdiscover").output
	wantEqual(t, "the topology file", records(strings.ReplaceAll(theirs, `"SwitchX rack=7 <b>" lid`, `"SwitchX rack 7 <b>" lid`)), records(ours))
	return s
}

// agreeWithPerfquery gives some ports a different value in each counter, and then compares a few that have none too.
func agreeWithPerfquery(t *testing.T) {
	t.Helper()
	topology, err := os.ReadFile(filepath.Join(os.Getenv("IBLAB_DIR"), "topology"))
	if err != nil {
		t.Fatal(err)
	}
	var planted int
	for _, keyword := range []string{"Switch", "Ca|Hca"} {
		all := regexp.MustCompile(`(?m)^(?:`+keyword+`)\s+\d+ ("[^"]+").*\n(\[\d+\])`).FindAllStringSubmatch(string(topology), -1)
		for _, m := range all[max(len(all)-2, 0):] {
			for i, c := range ib.ErrorCounters() {
				value := uint64(1+(i+planted)%14) | uint64(1)<<(c.Bits-1)&^0xf
				lab(t, "ctl", fmt.Sprintf("PerformanceSet %s%s PortCounters.%s=%d", m[1], m[2], c.PerfQuery, value)).want(0, "has been set")
			}
			planted++
		}
	}
	s, lids, clean := sweepFabric(t, "--quick"), map[string]int{}, 0
	for _, n := range s.Nodes {
		lids[n.GUID] = n.LID
	}
	for _, l := range s.Links {
		for _, end := range []cableEnd{l.A, l.B} {
			if len(end.Errors) == len(ib.ErrorCounters()) {
				planted--
			} else if clean++; clean > 20 && end.Errors != nil {
				continue
			}
			theirs := map[string]uint64{}
			dump := dumps(t, "perfquery", fmt.Sprint(lids[end.GUID]+end.LID), fmt.Sprint(end.Port))[0]
			for _, c := range ib.ErrorCounters() {
				if count, err := strconv.ParseUint(dump[c.PerfQuery], 10, 64); count > 0 || err != nil {
					theirs[c.Name] = count
				}
			}
			if end.Errors == nil || !maps.Equal(end.Errors, theirs) {
				t.Errorf("%v has %v, and by perfquery %v", end.portID, end.Errors, theirs)
			}
		}
	}
	if planted != 0 {
		t.Errorf("%d ports' errors were not found", planted)
	}
}

func TestLabFabricOfFatTrees(t *testing.T) {
	t.Parallel()
	for _, hosts := range []string{"16", "648", "700"} {
		t.Run(hosts, func(t *testing.T) {
			inLab(t, append([]string{"--fat-tree", hosts}, noSweeps...), func() {
				s := agreeWithIBNetDiscover(t)
				if s.wantAlarms(0); len(s.NotChecked) != strings.Count(s.output, `"some_modules"`) || len(s.Findings) != 1 {
					t.Errorf("more than the lack of a standby: %v, %v", s.Findings, s.NotChecked)
				}
				agreeWithPerfquery(t)
				sweepFabric(t).wantAlarms(0) // totals alone raise no alarm
			})
		})
	}
}

func TestLabFabricOfRealTopologies(t *testing.T) {
	t.Parallel()
	for _, row := range samples.Table(t, "topologies/index.tsv") {
		t.Run(strings.TrimSuffix(row[0], ".topo"), func(t *testing.T) {
			if switches, _ := strconv.Atoi(row[5]); switches > 300 && os.Getenv("IBDOCTOR_THOROUGH") == "" {
				t.Skip("takes minutes; set IBDOCTOR_THOROUGH=1")
			}
			inLab(t, append([]string{"--topology", samples.Path(t, "topologies/"+row[0])}, noSweeps...), func() {
				whole := agreeWithIBNetDiscover(t)
				lab(t, "set", "loss", fmt.Sprint(min(0.02, 20/float64(len(whole.Links))))) // each loss costs a timeout
				lossy := sweepFabric(t)
				lab(t, "set", "loss", "0")
				wantEqual(t, "under loss", whole.shape(), lossy.shape())
				lossy.sameVerdictAs(whole.result)
				agreeWithPerfquery(t)
			})
		})
	}
}

func TestRealTopologiesAreReadAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for _, row := range samples.Table(t, "topologies/index.tsv") {
		content, err := os.ReadFile(samples.Path(t, "topologies/"+row[0]))
		if err != nil {
			t.Fatal(err)
		}
		clean, ends := sweepFabric(t, "--from", samples.Path(t, "topologies/"+row[0])), strings.Count(string(content), "\n[")
		switches, _ := strconv.Atoi(row[5])
		adapters, _ := strconv.Atoi(row[6])
		if len(clean.Nodes) != switches+adapters || 2*len(clean.Links) != ends || clean.code > 1 {
			t.Errorf("%s: %d nodes and %d cables, exit %d", row[0], len(clean.Nodes), len(clean.Links), clean.code)
		}
		const warning = "src/query_smp.c:197; umad (DR path slid 0; dlid 0; 0,1,3 Attr 0x11:0) bad status 110; Connection timed out\n"
		for name, changed := range map[string]string{
			"from a terminal": "[root@login1 ~]# ibnetdiscover\r\n" + strings.NewReplacer("\n", "\r\n", "\t", "    ").Replace(string(content)) + "[root@login1 ~]# ",
			"with no tabs":    strings.ReplaceAll(string(content), "\t", ""),
			"with warnings":   strings.ReplaceAll(string(content), "\n[2]", "\n"+warning+"[2]"),
		} {
			wantEqual(t, row[0]+" "+name, clean.shape(), sweepFabric(t, "--from", saveAs(t, "saved.txt", changed)).shape())
		}
	}
}

const everyKind = "../scripts/lab/topologies/every-kind.topo"

func TestLabFabricOfEveryKindOfNode(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--topology", everyKind, "--show-limits"}, noSweeps...), func() {
		s := agreeWithIBNetDiscover(t)
		s.wantAlarms(0)
		s.want(0, `"speed":"FDR10"`, `"type":"router"`, `"width":2`)
		agreeWithPerfquery(t)
		for _, flags := range [][]string{{"-p"}, {"-g"}, {"-f"}, {"-s"}} {
			saved := saveAs(t, "saved.txt", run(t, "ibnetdiscover", flags...).output)
			if read := sweepFabric(t, "--from", saved); len(read.Links) != len(s.Links) || strings.Count(read.output, `"speed"`) != len(s.Links) {
				t.Errorf("ibnetdiscover %s reads as:\n%s", flags, read.output)
			}
		}
	})
}

func TestLabLoadsOurTopologyFile(t *testing.T) {
	t.Parallel()
	ours := doctor(t, "fabric", "--from", everyKind, "--format", "ibnetdiscover").want(0).output
	inLab(t, []string{"--topology", saveAs(t, "ours.topo", ours), "--host", "first"}, func() {
		wantEqual(t, "the fabric", sweepFabric(t, "--from", everyKind).shape(), shapeOf(run(t, "ibnetdiscover").output))
	})
}

func TestLabFabricFromASwitch(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--host", "leaf2"}, func() { agreeWithIBNetDiscover(t).wantAlarms(0) })
}

func TestLabFabricBackToBack(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/back-to-back.topo"}, func() {
		agreeWithIBNetDiscover(t).want(2, "in 2 subnets").wantAlarms(2, "no-subnet-manager")
		sweepFabric(t, "mlx5_0:1").wantAlarms(0)
		sweepFabric(t, "mlx5_0:2").want(2, "one of the two hosts must run an SM").wantAlarms(2, "no-subnet-manager")
	})
}

func TestGuestFabric(t *testing.T) {
	t.Parallel()
	const knob = "/sys/module/vhca/parameters/"
	r := guest(t, "--scenario ib",
		"ibdoctor fabric --format ibnetdiscover", "ibnetdiscover", "ibdoctor fabric --json -o /tmp/good.json",
		"echo 500 >"+knob+"symbol_errors; echo 2 >"+knob+"drop; ibdoctor fabric --baseline /tmp/good.json",
		"echo 1 >"+knob+"late; ibdoctor fabric --window 1 --quick; echo 0 >"+knob+"late", // the kernel must match a reply to the try after it
		"rmmod ib_umad; ibdoctor fabric")
	wantEqual(t, "the topology file", records(r[1].output), records(r[0].want(0).output))
	r[2].want(0, "ibvm switch (LID 1) master", "ok: no fault among 1 cable")
	r[3].want(2, "SymbolErrorCounter rose by 500")
	r[4].want(0, "1 switch, 1 HCA and 1 cable", "ibvm switch (LID 1) master")
	r[5].want(3, "sudo modprobe ib_umad")
}
