package explain

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

func TestAHealthyBootGivesNothing(t *testing.T) {
	log, err := os.ReadFile("testdata/healthy.log")
	if err != nil {
		t.Fatal(err)
	}
	if got := findings(t, string(log)); len(got) > 0 {
		t.Errorf("got %s:\n%s", outline(got), seen(got))
	}
}

func TestMayReportFault(t *testing.T) {
	records := func(text string) []logs.Record {
		log, err := layers.Filter().Read("", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return log.Records
	}
	if mayReportFault(records(mlx5Start + start + mlx5Prefix + "Port module event: module 0, Cable plugged\n")) {
		t.Error("a healthy start opens it")
	}
	for l, e := range layers.Entries {
		for _, text := range []string{exampleOf(l, e), exampleOf(l, e) + ", aborting"} {
			if len(analyse(t, nil, text).faults()) > 0 && !mayReportFault(records(text)) {
				t.Errorf("%q does not open it", text)
			}
		}
	}
}

func TestOneIncidentOnManyHostsIsMerged(t *testing.T) {
	var log strings.Builder
	for node := range 2 * maxIncidents {
		fmt.Fprintf(&log, "Jan 2 03:04:05 node%d kernel: @ Bad cable detected on port 1\n", node)
	}
	r := analyse(t, nil, log.String()).Result()
	if len(r.Findings) != maxSeparateHosts+1 || len(r.NotChecked) > 0 || !strings.Contains(seen(r.Findings), "997 times") {
		t.Errorf("got %s:\n%s", outline(r.Findings), seen(r.Findings))
	}
}

func TestAFloodHidesNothingWorse(t *testing.T) {
	var log strings.Builder
	for opcode := range 2 * maxSubjects {
		fmt.Fprintf(&log, "mlx4_core %04x:03:00.0: command 0x24 failed: fw status = 0x3\n", opcode)
	}
	if got := findings(t, log.String()+failure); got[len(got)-1].Severity != finding.Critical {
		t.Errorf("the last of %d findings is %+v", len(got), got[len(got)-1])
	}
}

// shuffled feeds an analysis with examples in a random order, from so many hosts.
func shuffled(a *Analysis, seed uint64, records, hosts int) {
	var examples []string
	for l, e := range layers.Entries {
		examples = append(examples, strings.Split(exampleOf(l, e), "\n")...)
	}
	random := rand.New(rand.NewPCG(seed, 0))
	for line := range records {
		a.Add(logs.Record{Text: examples[random.IntN(len(examples))], Line: line + 1, Host: fmt.Sprint("node", random.IntN(hosts))})
	}
}

func TestAnyOrderOfMessagesGivesValidFindings(t *testing.T) {
	known := map[finding.ID]bool{}
	for _, f := range finding.Templates() {
		known[f.ID] = true
	}
	for seed := range uint64(200) {
		a := NewAnalysis(nil)
		shuffled(a, seed, 60, 2)
		for _, f := range a.Result().Findings {
			if !known[f.ID] || f.Subject.IsZero() || len(f.Seen) == 0 || len(f.Causes) > catalog.MaxCauses || f.Alarms() && len(f.Fix) == 0 {
				t.Fatalf("seed %d: got %+v", seed, f)
			}
		}
	}
}

// heldRecords counts the records that can be reached from a value, through whichever field.
func heldRecords(v reflect.Value, visited map[uintptr]bool) (count int) {
	switch v.Kind() {
	case reflect.Pointer:
		if !visited[v.Pointer()] {
			visited[v.Pointer()] = true
			count = heldRecords(v.Elem(), visited)
		}
	case reflect.Interface:
		count = heldRecords(v.Elem(), visited)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			count += heldRecords(v.Index(i), visited)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			count += heldRecords(key, visited) + heldRecords(value, visited)
		}
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[logs.Record]() {
			return 1
		}
		for _, field := range v.Fields() {
			count += heldRecords(field, visited)
		}
	default:
	}
	return count
}

func TestMemoryStopsGrowing(t *testing.T) {
	a := NewAnalysis(nil)
	shuffled(a, 1, 60_000, 5000)
	names, lines := 0, 0
	for _, i := range a.archive.incidents {
		names, lines = max(names, len(i.hosts), len(i.subjects)), lines+len(i.lines)-1
	}
	const incidents = 3 * maxIncidents
	for what, c := range map[string]struct{ held, limit int }{
		"subjects and hosts":   {len(a.subjects) + len(a.hosts), maxSubjects + 1},
		"incidents":            {max(len(a.archive.incidents), len(a.archive.bySignature), len(a.archive.hostsWith)), incidents},
		"lines":                {lines, maxHeldLines},
		"names of an incident": {names, maxNames},
		"cached texts":         {len(a.classifier.cache), maxCached},
		"tallies of peers":     {len(a.peers.tallies), maxTallies},
		// An incident has its first and its last record besides its other lines, and each subject may have one open.
		"records": {heldRecords(reflect.ValueOf(a), map[uintptr]bool{}), maxHeldLines + 2*(incidents+maxSubjects) + maxCached},
	} {
		if c.held == 0 || c.held > c.limit {
			t.Errorf("%d %s are held, want 1 to %d", c.held, what, c.limit)
		}
	}
}

func TestATruncatedListOfNamesGivesALowerBound(t *testing.T) {
	if got := listNames(slices.Repeat([]string{"cn"}, maxNames)); !strings.HasSuffix(got, "cn, and at least 250 more") {
		t.Errorf("got %q", got)
	}
}
