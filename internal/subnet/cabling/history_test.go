package cabling

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/history"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

func apply(t *testing.T, site *policy.Policy, name, value string) {
	t.Helper()
	settings := policy.Settings()
	if err := settings[slices.IndexFunc(settings, func(s policy.Setting) bool { return s.Name == name })].Apply(site, value); err != nil {
		t.Fatal(err)
	}
}

// check is one run of check --fabric. The state is stored and read again, as it is between runs.
func check(t *testing.T, state *history.State, run history.Run, graphs ...*subnet.Graph) verdict.Verdict {
	t.Helper()
	d := Watch(state, graphs, run, true)
	v := verdict.Decide(Question, d.Result, run.Policy)
	d.Track(state, v, run)
	content, err := state.Encode()
	stored, decodeErr := history.Decode(content)
	if err != nil || decodeErr != nil {
		t.Fatalf("%v, %v: %s", err, decodeErr, content)
	}
	*state = *stored
	return v
}

// A watched tree is checked every five minutes.
type watched struct {
	*testing.T
	state *history.State
	run   history.Run
}

func newWatched(t *testing.T) *watched {
	t.Helper()
	return &watched{t, history.New(), history.Run{Moment: history.Moment{Time: time.Unix(1e9, 0)}, Policy: policy.Default()}}
}

// withHost puts the first HCA of three leaves into the host gpu1.
func withHost(t tree) tree {
	for i, guid := range []ib.GUID{1201, 1301, 1401} {
		t.node(guid).Description = fmt.Sprint("gpu1 mlx5_", i)
	}
	return t
}

// want checks a healthy tree after some changes, and compares its alarms.
func (w *watched) want(alarms string, changes ...func(tree)) {
	w.Helper()
	w.run.Time = w.run.Time.Add(5 * time.Minute)
	now := withHost(newTree(time.Unix(1e9, 0).Sub(w.run.Time)))
	for _, change := range changes {
		change(now)
	}
	now.Sort()
	lines := describe(check(w.T, w.state, w.run, subnet.NewGraph(now.Map)))
	if got := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "note") }), "; "); got != alarms {
		w.Errorf("\n got %s\nwant %s", got, alarms)
	}
}

func (w *watched) accept(change func(tree)) {
	now := withHost(newTree(0))
	change(now)
	now.Sort()
	Watch(w.state, []*subnet.Graph{subnet.NewGraph(now.Map)}, w.run, true).Accept(w.state, w.run)
}

func counts(guid ib.GUID, port uint8, counter string, near, far uint64) func(tree) {
	return func(t tree) {
		t.cable(guid, port).Near.Errors[counter], t.cable(guid, port).Far.Errors[counter] = near, far
	}
}

func hostOff(t tree) {
	for _, guid := range []ib.GUID{1201, 1301, 1401} {
		t.cut(guid)
	}
}

// lasting are the changes that a baseline must report until they are undone.
var lasting = map[string]change{
	"a lost cable":    {func(t tree) { t.cut(12, 5) }, "warning cable-lost n12:5 - n21:3"},
	"a dead leaf":     {func(t tree) { t.cut(13) }, "warning node-missing n13"},
	"a silent leaf":   {func(t tree) { t.silence(13) }, "warning neighbour-silent n13"},
	"a host":          {hostOff, "warning node-missing gpu1"},
	"a hung host":     {func(t tree) { t.silence(1201); t.silence(1301) }, "warning neighbour-silent gpu1"},
	"a moved host":    {func(t tree) { t.cut(1202); t.plug(13, 9, 1202, 1) }, "warning cable-moved n12:2 - n1202:1"},
	"both ends moved": {func(t tree) { t.cut(12, 5); t.plug(12, 9, 21, 9) }, "warning cable-moved n12:5 - n21:3"},
	"a lower rate": {func(t tree) {
		c := t.cable(12, 2)
		c.Speed, c.Near.Enabled.Speeds = "QDR", []ib.Speed{"QDR"}
	}, "warning cable-slowed n12:2 - n1202:1"},
	"a lost standby": {func(t tree) { t.SMs = t.SMs[:1] }, "warning sm-standby-lost mlx5_0:1"},
	"a handover":     {func(t tree) { t.SMs = []subnet.SM{smAt(1101, ib.Standby), smAt(1102, ib.Master)} }, "warning sm-failover mlx5_0:1"},
	"cut off":        {func(t tree) { t.cut(11, 5, 6, 7, 8) }, "critical subnet-split mlx5_0:1"},
}

func TestAChangeIsReportedUntilItIsUndone(t *testing.T) {
	for name, c := range lasting {
		t.Run(name, func(t *testing.T) {
			w := newWatched(t)
			w.want("")
			w.want(c.want, c.make)
			w.run.Time = w.run.Time.Add(100 * time.Hour)
			w.want(c.want, c.make)
			w.want(c.want, c.make)
			w.want("")
			w.want("")
			if len(w.state.Subnets[0].Ports) > 0 || slices.ContainsFunc(w.state.Alarms, func(a alarm.Alarm) bool { return a.Cleared == nil }) {
				t.Errorf("something is left: %+v, %+v", w.state.Subnets[0].Ports, w.state.Alarms)
			}
		})
	}
}

// alarmsSince judges a changed tree against a saved sweep, and returns what it would save in its place.
func alarmsSince(t *testing.T, saved []byte, changes ...func(tree)) (alarms string, next []byte) {
	t.Helper()
	var before subnet.Map
	if err := json.Unmarshal(saved, &before); err != nil {
		t.Fatal(err)
	}
	now := withHost(newTree(0))
	for _, change := range changes {
		change(now)
	}
	lines := slices.DeleteFunc(judge(now, tree{&before}, policy.Default()), func(line string) bool { return line[0] == '?' || line[0] == 'n' })
	next, _ = json.Marshal(now.Map)
	return strings.Join(lines, "; "), next
}

func TestARollingBaselineCarriesChangesForward(t *testing.T) {
	names := slices.Sorted(maps.Keys(lasting))
	saved, _ := json.Marshal(withHost(newTree(0)).Map)
	random := rand.New(rand.NewPCG(1, 7))
	// Whatever came before, a sweep is judged as it would be against the first.
	for range 200 {
		name := names[random.IntN(len(names))]
		var got string
		if got, saved = alarmsSince(t, saved, lasting[name].make); got != lasting[name].want {
			t.Fatalf("%s: got %s", name, got)
		}
	}
	if got, saved := alarmsSince(t, saved); got != "" || bytes.Contains(saved, []byte("carried")) {
		t.Errorf("after the repairs: %s in %s", got, saved)
	}
}

func TestTheBaselineLearns(t *testing.T) {
	w := newWatched(t)
	w.want("", func(t tree) { t.cut(1202); t.cable(12, 3).Speed, t.node(1203).DeviceID = "EDR", 7 })
	w.want("")
	w.want("warning node-missing n1202", func(t tree) { t.cut(1202) })
	w.want("? rate", func(t tree) { t.cable(12, 3).Width, t.node(1203).Description = 0, "" })
	replace := func(t tree) { t.cut(1202); t.plug(12, 2, 999, 1) }
	w.want("", replace)
	w.want("warning cable-slowed n12:3 - n1203:1", replace, func(t tree) { t.cable(12, 3).Speed, t.node(1203).DeviceID = "EDR", 7 })
}

func TestAnAlarmStandsUntilItIsCheckedAgain(t *testing.T) {
	const slow = "warning cable-degraded n13:2 - n1302:1"
	w := newWatched(t)
	w.want(slow, func(t tree) { t.cable(13, 2).Width = 1 })
	w.want("warning neighbour-silent n13; "+slow, func(t tree) { t.silence(13) })
	w.want("warning node-missing n13; "+slow, func(t tree) { t.cut(13) })
	w.want(slow+"; warning node-missing n13; ? fabric", func(t tree) { t.cut(12); t.Sweep.Finished = false })
	w.want("")

	w.want("critical cable-errors-rising n12:5 - n21:3", counts(12, 5, "symbol_error", 500, 0))
	w.want("warning cable-lost n12:5 - n21:3; ? history", func(t tree) { t.cut(12, 5) })
}

func TestRebootsAreNoFlaps(t *testing.T) {
	const flap = "warning cable-errors-rising n12:1 - gpu1 mlx5_0:1"
	w := newWatched(t)
	w.want("", counts(12, 1, "link_downed", 10, 2))
	for downs := uint64(13); downs < 29; downs += 3 {
		w.want("", counts(12, 1, "link_downed", downs, downs%2), counts(12, 1, "symbol_error", 100*downs, 0))
	}
	w.want("warning cable-not-active gpu1; ? counters", func(t tree) {
		for _, guid := range []ib.GUID{1201, 1301, 1401} {
			c := t.cable(guid, 1)
			c.Near.State, c.Near.Errors = subnet.State(ib.Initializing), nil
			t.node(guid).Description = "MT4123 ConnectX6 Mellanox Technologies"
		}
	})
	w.want("warning node-missing gpu1", hostOff)
	w.want("", counts(12, 1, "link_downed", 31, 2))
	w.want(flap, counts(12, 1, "link_downed", 32, 3))
}

func TestAHostThatIsExpectedDownLeavesNoAlarmBehind(t *testing.T) {
	w := newWatched(t)
	w.want("")
	apply(t, &w.run.Policy, "expect-down", "GPU[1-2].example.org")
	w.want("", hostOff)
	w.want("", counts(12, 1, "link_downed", 50, 50), func(t tree) { t.cable(13, 1).Width = 1 })
	w.want("warning node-missing n13", counts(12, 1, "link_downed", 50, 50), func(t tree) { t.cut(13) }) // only the host is expected down
	w.run.Policy = policy.Default()
	w.want("", counts(12, 1, "link_downed", 50, 50))

	apply(t, &w.run.Policy, "expect-down", "gpu1")
	w.accept(hostOff)
	w.run.Policy = policy.Default()
	w.want("warning node-missing gpu1", hostOff)
}

func TestGrowthInTheHistory(t *testing.T) {
	const trunk = " cable-errors-rising n12:5 - n21:3"
	w := newWatched(t)
	w.want("", counts(12, 5, "symbol_error", 5000, 0))
	w.run.Stale = true // an older reading is no reset
	w.want("", counts(12, 5, "symbol_error", 4000, 0))
	w.run.Stale = false
	w.want("? counters", func(t tree) { t.cable(12, 5).Near.Errors = nil })
	w.want("warning"+trunk, counts(12, 5, "symbol_error", 5011, 0))
	w.want("critical"+trunk+"; ? error-growth", counts(12, 5, "symbol_error", 65535, 0))
	w.run.Time = w.run.Time.Add(25 * time.Hour)
	w.want("warning cable-counter-saturated n12:5 - n21:3; ? error-growth", counts(12, 5, "symbol_error", 65535, 0))

	w.accept(counts(12, 5, "symbol_error", 65535, 0))
	w.want("? error-growth", counts(12, 5, "symbol_error", 65535, 0))
	w.want("", counts(12, 5, "symbol_error", 900_000, 0)) // the first reading in 64 bits
	w.want("warning cable-counter-saturated n12:5 - n21:3; ? error-growth", counts(12, 5, "symbol_error", 65535, 0))
}

func TestALaxCallerErasesNothingThatAnotherWouldReport(t *testing.T) {
	const alarm = "warning cable-errors-rising n12:5 - n21:3"
	for name, limits := range map[string]policy.Limits{"a higher limit": {"symbol_error": {Count: 1000, Per: time.Minute}}, "no limit": {}} {
		t.Run(name, func(t *testing.T) {
			w, lax := newWatched(t), policy.Default()
			lax.Warn, lax.Critical = limits, limits
			w.want("", counts(12, 5, "symbol_error", 0, 0))
			w.run.Policy = lax
			w.want("", counts(12, 5, "symbol_error", 50, 0))
			w.run.Time = w.run.Time.Add(3 * time.Hour)
			w.want("", counts(12, 5, "symbol_error", 50, 0))
			w.run.Policy = policy.Default()
			w.want(alarm, counts(12, 5, "symbol_error", 50, 0))
		})
	}
}

func TestTheHistoryIsBoundedWhileEveryCounterRises(t *testing.T) {
	w, sizes := newWatched(t), []int{}
	for i := range uint64(100) {
		w.want("", func(t tree) {
			for end := range t.Ends() {
				end.Errors["port_xmit_discards"], end.Errors["VL15_dropped"] = 10_000+100*i, 10_000+i
			}
		})
		content, _ := w.state.Encode()
		sizes = append(sizes, len(content))
	}
	if sizes[99] > sizes[40] {
		t.Errorf("it grows: %v", sizes)
	}
}

func TestIgnoringAHostHidesNoSwitch(t *testing.T) {
	now, site := newTree(0), policy.Default()
	each(now, 12, func(c subnet.Cable) { c.Width = 1 })
	apply(t, &site, "ignore", "cable-degraded@n1201")
	if got := judge(now, tree{}, site); !slices.Equal(got, []string{"warning cable-degraded n12"}) {
		t.Error(got)
	}
}

func TestAHostLinkThatKeepsFlappingIsNoReboot(t *testing.T) {
	const flap = " cable-errors-rising n12:1 - gpu1 mlx5_0:1"
	w := newWatched(t)
	w.want("")
	w.want("critical"+flap, counts(12, 1, "link_downed", 5, 4))

	w = newWatched(t)
	for i := range uint64(5) {
		w.want("", counts(12, 1, "link_downed", 5*i, 0))
	}
	w.want("warning"+flap, counts(12, 1, "link_downed", 25, 0))
}

func TestAMovedCablesErrorsAreJudged(t *testing.T) {
	const moved = "warning cable-moved n12:2 - n1202:1"
	move := lasting["a moved host"].make
	w := newWatched(t)
	w.want("")
	w.want(moved, move, counts(13, 9, "symbol_error", 0, 5000))
	w.want("warning cable-errors-rising n13:9 - n1202:1; "+moved, move, counts(13, 9, "symbol_error", 0, 5050))
}

func TestReplacements(t *testing.T) {
	// newHCA puts an HCA in place of n1201.
	newHCA := func(port uint8, description string) func(tree) {
		return func(t tree) {
			t.cut(1201)
			t.plug(12, port, 999, 1)
			t.node(999).Description = description
		}
	}
	w := newWatched(t)
	w.want("")
	w.want("warning node-missing gpu1 mlx5_0", newHCA(1, "gpu2 mlx5_0"))
	w.want("warning node-missing gpu1 mlx5_0", newHCA(9, "gpu1 mlx5_0"))
	slower := func(t tree) {
		c := t.cable(12, 1)
		c.Speed, c.Far.Supported.Speeds = "QDR", []ib.Speed{"QDR"}
	}
	w.want("warning cable-slowed n12:1 - localhost mlx5_0:1", newHCA(1, "localhost mlx5_0"), slower)
	w.want("warning cable-slowed n12:1 - localhost mlx5_0:1", newHCA(1, "localhost mlx5_0"), slower)
	w.want("warning node-missing gpu1", hostOff)
	w.want("", newHCA(1, "gpu1 mlx5_0"))

	newLeaf := func(hosts uint8) func(tree) {
		return func(t tree) {
			t.cut(13)
			for port := range uint8(4) {
				t.plug(15, 5+port, 21+ib.GUID(port/2), 5+port%2)
			}
			for port := range hosts {
				t.plug(15, 1+port, 1301+ib.GUID(port), 1)
			}
		}
	}
	w = newWatched(t)
	w.want("")
	w.want("warning node-missing n1304", newLeaf(3))
	w.want("warning node-missing n1304", newLeaf(3))
	w.want("", newLeaf(4))
}

func TestALinkIsCriticalOnceItHasStayedInactive(t *testing.T) {
	const stuck = " cable-not-active n12:2 - n1202:1"
	inInit := func(t tree) { t.cable(12, 2).Near.State = subnet.State(ib.Initializing) }
	w := newWatched(t)
	w.want("warning"+stuck, inInit)
	w.want("warning node-missing n1202", func(t tree) { t.cut(1202) })
	w.want("warning"+stuck, inInit)
	w.want("critical"+stuck, inInit)
	w.run.Time = w.run.Time.Add(-5 * time.Minute) // a second caller, at the same time
	w.want("critical"+stuck, inInit)
}

func TestNothingClearsWhenThingsGetWorse(t *testing.T) {
	w := newWatched(t)
	w.want("")
	uplink := func(t tree) { t.cut(12, 5) }
	w.want("warning node-missing gpu1 mlx5_0; warning cable-lost n12:5 - n21:3", uplink, func(t tree) { t.cut(1201) })
	w.want("warning node-missing n21; warning node-missing gpu1", hostOff, func(t tree) { t.cut(21) })
	w.want("warning node-missing gpu1 mlx5_1; warning cable-lost n12:5 - n21:3", uplink, func(t tree) { t.cut(1301) })
	var cleared []string
	for _, a := range w.state.Alarms.Cleared(w.run.Policy.KeepEvents) {
		cleared = append(cleared, a.Subject)
	}
	if !slices.Equal(cleared, []string{"gpu1 mlx5_0", "n21"}) {
		t.Errorf("cleared: %q", cleared)
	}
}

func TestACableBetweenTwoSubnetsChangesNoBaseline(t *testing.T) {
	subnets := func(joined bool) []*subnet.Graph {
		first, second := newTree(0), tree{&subnet.Map{Sweep: &subnet.Sweep{Port: "mlx5_1:1", Finished: true}}}
		if joined {
			second = first
			first.plug(11, 9, 31, 9)
		}
		second.plug(31, 1, 3101, 1)
		return subnet.Graphs(slices.Compact([]*subnet.Map{first.Map, second.Map}))
	}
	w := newWatched(t)
	for joined, want := range []verdict.Status{verdict.OK, verdict.Unknown, verdict.OK} {
		if v := check(t, w.state, w.run, subnets(joined == 1)...); v.Status != want {
			t.Errorf("run %d: %q", joined, describe(v))
		}
	}
}

func TestARollingBaselineJudgesTheCountersOfACableThatWasDown(t *testing.T) {
	saved, _ := json.Marshal(withHost(newTree(time.Hour)).Map)
	_, saved = alarmsSince(t, saved, lasting["a lost cable"].make)
	for downs, want := range map[uint64]string{2: "", 50: "critical cable-errors-rising n12:5 - n21:3"} {
		if got, _ := alarmsSince(t, saved, counts(12, 5, "link_downed", downs, downs), counts(12, 5, "symbol_error", 900, 0)); got != want {
			t.Errorf("after %d link losses: %s", downs, got)
		}
	}
}

func TestTheOnlySMsHostIsNeverExpectedDown(t *testing.T) {
	w := newWatched(t)
	w.want("", func(t tree) { t.SMs = []subnet.SM{smAt(1201, ib.Master)} })
	apply(t, &w.run.Policy, "expect-down", "gpu1")
	w.want("warning neighbour-silent gpu1 mlx5_0; ? subnet-manager", func(t tree) { t.silence(1201); t.SMs = nil })
}
