package health

import (
	"slices"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

const (
	roce           = healthy + firstPort + "link_layer = Ethernet\n"
	firstFunction  = "[sys/bus/pci/devices/0000:3b:00.0]\n"
	secondFunction = "[sys/bus/pci/devices/0000:3b:00.1]\n"
	noDevices      = secondBare + "remove net\n" + firstFunction + "remove infiniband\nremove net\n[.]\nremove sys/class/infiniband/mlx5_0\n"
	inAPod         = secondBare + "mlx5_core.rdma.1/driver -> ../mlx5_ib.rdma\n[.]\nsys/module/ib_core/parameters/netns_mode = N\n"
	fatalError     = "dmesg += [ 3590.0] mlx5_core 0000:3b:00.0: poll_health:834:(pid 0): Fatal error 1 detected\n"
)

func TestNoFalseDrains(t *testing.T) {
	const (
		unbound   = noDevices + firstFunction + "remove driver\n" + secondFunction + "remove driver\n[sys/module]\nremove mlx5_core\nremove mlx5_ib\n"
		switchdev = roce + "[sys/class/infiniband/mlx5_0]\ndevice/mlx5_core.rdma-rep.0/driver -> ../mlx5_ib.rep\n" +
			"[sys/class/infiniband/mlx5_1/ports/1]\nlink_layer = Ethernet\n[sys/class/infiniband/mlx5_0/ports/2]\nlink_layer = Ethernet\nstate = "
	)
	runSteps(t, map[string][]step{
		"RoCE with a spare":  {{"", roce, "link-down@mlx5_1:1"}, {"accept", roce, ""}},
		"no driver yet":      {{"", healthy, ""}, {"reboot 5s", unbound, "?"}, {"1h", unbound, "driver-not-loaded@0000:3b:00.0! driver-not-loaded@0000:3b:00.1!"}},
		"no link yet":        {{"reboot 20s", "include link-down", "?"}, {"10s", "include no-sm", "?"}, {"10s", healthy, ""}},
		"one of two so far":  {{"", bothUp, ""}, {"reboot 20s", healthy, "?"}, {"10s", bothUp, ""}},
		"given to a pod":     {{"", bothUp, ""}, {"", inAPod, ""}, {"", bothUp, ""}},
		"a VF's representor": {{"", switchdev + "4: ACTIVE", ""}, {"", switchdev + "1: DOWN", ""}},
	})
}

func TestFailedRDMAProbeDrains(t *testing.T) {
	const line = "mlx5_ib.rdma mlx5_core.rdma.0: probe with driver mlx5_ib.rdma failed with error -12"
	v := diagnose(gathered(t, noDevices+"dmesg += "+line+"\n"+firstFunction+"mlx5_core.rdma.0/uevent =\n"+secondFunction+"mlx5_core.rdma.1/uevent =\n"))
	if first := v.Findings[0]; first.ID != rdmaDeviceMissing.ID || !first.Drains() || !slices.Contains(first.Seen, line) {
		t.Errorf("got %+v", v.Findings)
	}
}

func TestASilentSMDrainsOnlyAHostThatIsCutOff(t *testing.T) {
	var (
		noKey  = fact.Known(false)
		leaf   = fact.Known(subnet.Neighbour{Type: ib.Switch})
		dead   = subnet.Uplink{Port: 5, LIDs: 10, Dead: true}
		silent = subnet.SMProbe{Info: lacking[subnet.SMInfo](fact.TimedOut), SA: lacking[uint8](fact.TimedOut)}
	)
	for name, c := range map[string]struct {
		trace subnet.Trace
		want  finding.ID
	}{
		"its own cable":     {subnet.Trace{NeedsMKey: noKey, CableSilent: true}, linkSilent.ID},
		"perhaps an M_Key":  {subnet.Trace{NeedsMKey: fact.Known(true), CableSilent: true}, "sm-unreachable"},
		"every uplink":      {subnet.Trace{Switch: leaf, Uplinks: []subnet.Uplink{dead, dead}, LocalLIDs: 4}, switchIsolated.ID},
		"an uplink is left": {subnet.Trace{Switch: leaf, Uplinks: []subnet.Uplink{dead, {Port: 6, LIDs: 10}}, LocalLIDs: 4}, "sm-unreachable"},
		"the larger part":   {subnet.Trace{Switch: leaf, Uplinks: []subnet.Uplink{dead}, LocalLIDs: 30}, "sm-unreachable"},
		"the only switch":   {subnet.Trace{Switch: leaf, LocalLIDs: 4}, "sm-unreachable"},
	} {
		facts := gathered(t, healthy)
		facts.Live = true
		facts.SubnetInfo["mlx5_0:1"] = host.SubnetInfo{UmadDevice: fact.Known("umad0"), Opened: fact.Known(true), Probe: fact.Known(silent), Trace: fact.Known(c.trace)}
		v := diagnose(facts)
		if alarmsOf(v) != string(c.want)+"@mlx5_0:1" || v.Findings[0].Drains() == (c.want == "sm-unreachable") {
			t.Errorf("%s: got %+v", name, v.Findings)
		}
	}
}

// Each host starts without a history.
func TestADrainEndsOnlyWhenItsCheckHasPassed(t *testing.T) {
	const withLog = "[.]\ndmesg = [ 1.0] Linux version 6.1\n"
	errorsAt := func(n string) string { return counted("symbol_error = " + n) }
	for name, c := range map[string]struct {
		reason string
		steps  []step
	}{
		"a lost port":           {"port-lost on mlx5_1:1: gone", []step{{"", healthy, "?"}, {"99h", healthy, "?"}, {"", bothUp, ""}}},
		"accepted":              {"port-lost on mlx5_1:1: gone", []step{{"", healthy, "?"}, {"accept", healthy, ""}, {"", healthy, ""}}},
		"a lost card":           {"card-missing on 0000:3b:00.1: gone", []step{{"", noSecond, "?"}, {"", healthy, ""}}},
		"two alarms":            {"link-down on mlx5_0:1: down; also port-lost on mlx5_1:1", []step{{"", healthy, "?"}, {"", bothUp, ""}}},
		"errors":                {"link-errors-rising on mlx5_0:1: risen", []step{{"", errorsAt("900"), "?"}, {"1h", errorsAt("900"), "?"}, {"24h", errorsAt("900"), ""}}},
		"one cable of two":      {"link-down on mlx5_0:1, mlx5_1:1: down", []step{{"", healthy, ""}}},
		"one rail of three":     {"link-down on mlx5_0:1, mlx5_1:1, mlx5_2:1: down", []step{{"", gpuNode("udd"), "?"}, {"", gpuNode("uuu"), ""}}},
		"beside RoCE":           {"link-down on mlx5_1:1: down", []step{{"", roce, "link-down@mlx5_1:1!"}, {"1h", roce, "link-down@mlx5_1:1!"}, {"accept", roce, ""}}},
		"every RoCE rail":       {"link-down on mlx5_0:1: down", []step{{"", roceNode("d"), "link-down@mlx5_0:1!"}, {"", roceNode("u"), ""}}},
		"a card without a link": {"firmware-stopped on mlx5_1: stopped", []step{{"", gpuNode("ud") + withLog, "?"}, {"", gpuNode("uu") + withLog, ""}}},
		"its name is another's": {"port-lost on mlx5_1:1: gone; PCI mlx5_1 at 0000:12:00.0", []step{{"", gpuNode("uu"), "?"}, {"", gpuNode("uud"), "?"}, {"", gpuNode("uuu"), ""}}},
		"Init, then down":       {"", []step{{"", gpuNode("ui"), "no-subnet-manager@mlx5_1:1!"}, {"", gpuNode("ud"), "?"}, {"", gpuNode("uu"), ""}}},
		"flaps, then down":      {"link-flapping on mlx5_1:1: flaps", []step{{"", gpuNode("ud"), "?"}, {"25h", gpuNode("ud"), "?"}}},
		"another's":             {"replacing a DIMM", []step{{"", healthy, ""}}},
		"an empty log":          {"firmware-stopped on mlx5_0: stopped", []step{{"", healthy + fatalError, "firmware-stopped@mlx5_0!"}, {"", healthy + "remove dmesg", "?"}, {"99h", healthy + "dmesg =", "?"}, {"reboot 1h", healthy, ""}}},
	} {
		l := newTimeline(t, "")
		l.drainedFor = "ibdoctor: " + c.reason
		for i, s := range c.steps {
			if got := summary(l.check(s.event, s.host)); got != s.want {
				t.Errorf("%s, step %d: got %q, want %q", name, i+1, got, s.want)
				break
			}
		}
	}
}

func TestACriticalFaultDoesNotExpireWhileItCannotBeChecked(t *testing.T) {
	l := newTimeline(t, "")
	l.check("", healthy)
	l.state.Track(alarm.List{{ID: linkSilent.ID, Subject: "mlx5_0:1", Place: "mlx5_0:1", Severity: finding.Critical}}, nil)
	for _, s := range []step{{"1h", healthy, "?"}, {"99h", healthy, "?"}, {"accept", healthy, ""}} { // a copy sends no MADs
		if got := summary(l.check(s.event, s.host)); got != s.want {
			t.Errorf("after %s: got %q, want %q", s.event, got, s.want)
		}
	}
}

func TestNoCallerErasesTheEventsOfAnother(t *testing.T) {
	l, plain := newTimeline(t, "keep-events = 7d"), newTimeline(t, "").site
	weekly, risen := l.site, counted("symbol_error = 5000")
	l.check("", counted())
	l.check("5m", risen)
	l.site = plain
	if summary(l.check("48h", risen)) != "" {
		t.Error("the event has not aged out for a caller that keeps a day")
	}
	l.site = weekly
	if summary(l.check("", risen)) != "link-errors-rising@mlx5_0:1!" {
		t.Error("the event is gone for the caller that keeps a week")
	}
}
