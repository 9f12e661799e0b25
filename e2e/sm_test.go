package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	// With these, what a test has broken stays so until the test triggers a sweep.
	noSweeps    = []string{"--sm-option", "sweep_interval 0", "--sm-option", "sweep_on_trap FALSE"}
	noFailover  = []string{"--sm-option", "sminfo_polling_timeout 600000"}
	failover    = []string{"--sm-option", "sminfo_polling_timeout 300"}
	withStandby = []string{"--sm", "host16:9", "--sm", "host2:1"}
)

// wantSMs checks sm's exit code, all its findings, and each SM as "NODE state".
func wantSMs(t *testing.T, code int, findings, sms string, flags ...string) result {
	t.Helper()
	r := doctor(t, append(flags, "sm", "--json")...).want(code)
	var ids, states []string
	for _, f := range r.document().Findings {
		ids = append(ids, f.ID)
	}
	for _, subnet := range r.document().Subnets {
		for _, m := range subnet.Managers {
			states = append(states, strings.TrimSpace(strings.TrimSuffix(m.Description, " mlx5_0")+" "+m.State))
		}
	}
	if strings.Join(ids, " ") != findings || strings.Join(states, ", ") != sms {
		t.Errorf("got %q and %q, want %q and %q:\n%s", ids, states, findings, sms, r.output)
	}
	return r
}

// agreeWithTheTools compares the list with saquery's, and the master with sminfo's.
func agreeWithTheTools(t *testing.T, r result) {
	t.Helper()
	var ours, theirs []string
	sms := r.document().Subnets[0].Managers
	for _, m := range sms {
		ours = append(ours, fmt.Sprint(m.LID, m.GUID, m.Priority, slices.Index([]string{"inactive", "discovering", "standby", "master"}, m.State)))
	}
	for _, d := range dumps(t, "saquery", "SMIR") {
		theirs = append(theirs, fmt.Sprintf("%s%s%s %s", d["LID"], d["GUID"], d["Priority"], d["SMState"]))
	}
	if slices.Sort(ours); !slices.Equal(ours, slices.Sorted(slices.Values(theirs))) {
		t.Errorf("got %q, and saquery %q", ours, theirs)
	}
	run(t, "sminfo").want(0, fmt.Sprintf("sm lid %d sm guid 0x%s,", sms[0].LID, strings.TrimLeft(sms[0].GUID, "0x")),
		fmt.Sprintf("priority %d state 3", sms[0].Priority))
}

// await waits until a script prints a phrase.
func await(t *testing.T, phrase, script string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s prints %q", script, phrase), func() bool { return strings.Contains(run(t, "sh", "-c", script).output, phrase) })
}

// awaitStandby brings the master's list up to date: it may have last seen the standby discovering, or not at all.
func awaitStandby(t *testing.T) {
	t.Helper()
	lab(t, "sm", "sweep")
	await(t, "SMState...............2", "saquery SMIR")
}

func TestLabOneSM(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "host16:9"}, func() {
		r := wantSMs(t, 0, "sm-no-standby", "host16 master")
		lab(t, "stats").want(0, "sent 4 sets 0 ")
		agreeWithTheTools(t, r)
	})
}

func TestLabSMOnASwitch(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "spine1:15", "--sm", "leaf2:1"}, func() {
		awaitStandby(t)
		agreeWithTheTools(t, wantSMs(t, 0, "", "spine1 master, leaf2 standby"))
		agreeWithTheTools(t, wantSMs(t, 0, "", "spine1 master, leaf2 standby", "--search"))
		lab(t, "sm", "freeze", "spine1")
		wantSMs(t, 2, "sm-hung sm-no-takeover", "leaf2 standby, spine1 silent")
	})
}

func TestLabSMOnThisHost(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "host1:3"}, func() {
		agreeWithTheTools(t, wantSMs(t, 0, "sm-no-standby", "host1 master", "--search"))
		lab(t, "sm", "kill")
		wantSMs(t, 2, "sm-dead", "host1 silent")
	})
}

func TestLabStandbyAt648Hosts(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat([]string{"--fat-tree", "648"}, withStandby, noFailover), func() {
		awaitStandby(t)
		agreeWithTheTools(t, wantSMs(t, 0, "", "host16 master, host2 standby"))
		snapshotAgrees(t)

		lab(t, "sm", "freeze", "host2")
		wantSMs(t, 1, "sm-standby-silent", "host16 master, host2 silent").want(1, "the SM has hung")
		lab(t, "sm", "thaw", "host2")

		lab(t, "sm", "kill", "host16")
		lab(t, "stats", "--reset")
		search := wantSMs(t, 2, "sm-dead sm-no-takeover", "host2 standby, host16 silent").document().Subnets[0].Search
		wantNoSet(t)
		topology := run(t, "ibnetdiscover").output
		if search.Switches != strings.Count(topology, "\nSwitch\t") || search.Adapters != strings.Count(topology, "\nCa\t") {
			t.Errorf("the search saw %+v, and ibnetdiscover otherwise", search)
		}
		snapshotAgrees(t)
	})
}

// loseSM breaks the SM in a way that ibstat does not show.
func loseSM(t *testing.T, id, why, listed string, how ...string) {
	t.Helper()
	inLab(t, nil, func() {
		lab(t, how...)
		run(t, "ibstat").want(0, "State: Active")
		for _, command := range []string{"status", "check"} {
			doctor(t, command).want(2, why, "ibdoctor explain "+id)
		}
		wantSMs(t, 2, id, listed).want(2, why, "no SM will take over")
		doctor(t, "check", "--json").want(2, `"affects":"subnet"`).wantAlarms(2, id)
		snapshotAgrees(t)
		wantNoSet(t)
	})
}

func TestLabSMKilled(t *testing.T) {
	t.Parallel()
	loseSM(t, "sm-dead", "its process is not running", "host16 silent", "sm", "kill")
}

func TestLabSMFrozen(t *testing.T) {
	t.Parallel()
	loseSM(t, "sm-hung", "but its node does", "host16 silent", "sm", "freeze")
}

func TestLabSMUnplugged(t *testing.T) {
	t.Parallel()
	loseSM(t, "sm-unreachable", "neither does its node", "silent", "ctl", `Unlink "host16"[1]`)
}

func TestLabNoSMAndThenOne(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--no-sm"}, func() {
		doctor(t, "--json").wantAlarms(2, "no-subnet-manager")
		wantSMs(t, 2, "no-subnet-manager", "").want(2, "none of the subnet's 8 switches and 16 adapter ports", "opensm --daemon --guid 0x0002c90300000011")
		doctor(t, "path", "lid:1").want(3, "may have no SM")
		lab(t, "sm", "start", "host16")
		doctor(t, "--json").wantAlarms(0)
	})
}

func TestLabTwoMasters(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat([]string{"--sm", "host16:9"}, noSweeps), func() {
		lab(t, "sm", "freeze")
		lab(t, "sm", "start", "host2:1")
		lab(t, "sm", "thaw", "host16")
		run(t, "sh", "-c", "sminfo -D 0,1,2; sminfo -D 0,1,5,4,4").want(0, "priority 1 state 3", "priority 9 state 3")
		wantSMs(t, 2, "sm-two-masters", "host16 master, host2 master", "--search")
	})
}

func TestLabStandbyOutranksTheMaster(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat([]string{"--sm", "host16:1"}, noSweeps, noFailover), func() {
		lab(t, "sm", "start", "host2:9")
		wantSMs(t, 0, "sm-standby-outranks", "host16 master, host2 standby", "--search")
	})
}

func TestLabMasterOutOfReach(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		trace := run(t, "sh", "-c", "ibtracert $(ibstat | awk '/Base lid/{print $3}') 1 | sed -n 3p").output
		uplink, _, _ := strings.Cut(trace, " ")
		lab(t, "ctl", `Unlink "leaf1"`+uplink)
		wantSMs(t, 2, "sm-out-of-reach sm-no-standby", "host16 master").want(2, "no query to LID 1 gets a response")
	})
}

func TestLabPortThatTheMasterHasNotSwept(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		lab(t, "ctl", `Unlink "host1"[1]`)
		lab(t, "ctl", `ReLink "host1"[1]`)
		wantSMs(t, 2, "no-subnet-manager sm-no-standby", "host16 master").want(2, `"affects":"host"`, "the subnet has a master")
	})
}

func TestLabTwoPortsQueryTheirSubnetOnce(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/dual-port.topo"}, func() {
		wantOneSubnet := func(r result) {
			t.Helper()
			if d := r.document(); len(d.Subnets) != 1 || len(d.Subnets[0].Ports) != 2 || len(d.Findings) != 1 {
				t.Errorf("got %s", r.output)
			}
		}
		wantOneSubnet(doctor(t, "sm", "--json").want(0))
		lab(t, "stats").want(0, "sent 6 ", "SMInfoRecord 1")
		snapshot := filepath.Join(t.TempDir(), "snapshot.json")
		doctor(t, "snapshot", "-o", snapshot).want(0)
		for _, port := range []string{"mlx5_0:1", "mlx5_0:2"} { // whichever of them sent the queries
			run(t, binary, "sm", port, "--json", "--from", snapshot).sameVerdictAs(doctor(t, "sm", port, "--json"))
		}
		lab(t, "sm", "kill")
		wantOneSubnet(doctor(t, "sm", "--json").want(2))
		if ports := doctor(t, "sm", "mlx5_0:2", "--json").want(2).document().Subnets[0].Ports; !slices.Equal(ports, []string{"mlx5_0:2"}) {
			t.Errorf("asked for one port, and got %q", ports)
		}
	})
}

func TestLabBackToBackNeedsAnSMForEachCable(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--no-sm", "--topology", "../scripts/lab/topologies/back-to-back.topo"}, func() {
		r := wantSMs(t, 2, "no-subnet-manager no-subnet-manager", "")
		for guid := range strings.FieldsSeq(run(t, "ibstat", "-p").output) {
			r.want(2, "opensm --daemon --guid "+guid)
		}
		lab(t, "sm", "start", "right")
		wantSMs(t, 2, "no-subnet-manager sm-no-standby", "right master").want(2, `"subject":"mlx5_0:2"`, "one of the two hosts must run")
	})
}

func TestLabLossIsNoAlarm(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat([]string{"--loss", "0.1", "--seed", "1"}, withStandby), func() {
		for range 10 {
			t.Run("", func(t *testing.T) {
				t.Parallel()
				for range 10 {
					doctor(t, "sm").want(0, "a master SM that responds")
				}
			})
		}
		t.Cleanup(func() {
			if stats, _ := exec.Command("iblab", "stats").Output(); !strings.Contains(string(stats), "lost ") || strings.Contains(string(stats), "lost 0\n") {
				t.Errorf("nothing was lost, so the test proves nothing:\n%s", stats)
			}
		})
	})
}

func TestLabWatchFollowsAFailover(t *testing.T) {
	inLab(t, slices.Concat(withStandby, failover), func() {
		awaitStandby(t)
		const maxCount = 1200
		watch := exec.Command(binary, "sm", "--watch", "--interval", "100ms", "--count", strconv.Itoa(maxCount))
		out, err := watch.StdoutPipe()
		if err != nil || watch.Start() != nil {
			t.Fatal("the watch did not start", err)
		}
		var printed strings.Builder
		lines := bufio.NewScanner(io.TeeReader(out, &printed))
		expect := func(phrase string) {
			t.Helper()
			for lines.Scan() {
				t.Log(lines.Text())
				if strings.Contains(lines.Text(), phrase) {
					return
				}
			}
			t.Fatalf("the watch never printed %q", phrase)
		}
		expect("and a standby")
		lab(t, "sm", "kill", "host16")
		expect("critical  mlx5_0:1: the SM is dead")
		expect("is now master, in place of host16 mlx5_0 at LID 1")
		expect("cleared   mlx5_0:1: after ")
		showsExampleOf(t, "reference/sm.md", printed.String())
		await(t, "SMState", "saquery SMIR")
		agreeWithTheTools(t, wantSMs(t, 0, "sm-no-standby", "host2 master"))
		lab(t, "sm", "start", "host16:0")
		expect("host16 mlx5_0 at LID 1 is standby")

		if err := watch.Process.Signal(os.Interrupt); err != nil || watch.Wait() != nil {
			t.Errorf("after Ctrl-C: %v, %v", err, watch.ProcessState)
		}
	})
}
