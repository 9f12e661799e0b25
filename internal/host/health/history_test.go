package health

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/alarm"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A step is one check: what has happened since the last, what the host is like, and the verdict.
type step struct {
	event, host, want string
}

// A timeline is a host that is checked repeatedly, with an injected time.
type timeline struct {
	t      *testing.T
	site   policy.Policy
	state  *history.State
	date   time.Time
	uptime time.Duration

	drainedFor string
}

func newTimeline(t *testing.T, settings string) *timeline {
	t.Helper()
	l := &timeline{t: t, site: policy.Default(), state: history.New(), date: time.Unix(1e9, 0), uptime: time.Hour}
	if err := l.site.Read(strings.NewReader(settings), policy.Settings(), func(string) bool { return false }); err != nil {
		t.Fatal(err)
	}
	return l
}

// check knows these events: a duration, "reboot", "date" with a duration, and "accept".
func (l *timeline) check(event, description string) verdict.Verdict {
	l.t.Helper()
	words := strings.Fields(event)
	for _, word := range words {
		passed, err := time.ParseDuration(strings.TrimPrefix(word, "date"))
		l.date = l.date.Add(passed)
		if word == "reboot" {
			l.uptime = 0
		} else if err == nil && !strings.HasPrefix(word, "date") {
			l.uptime += passed
		}
	}
	facts := gathered(l.t, description)
	facts.Time, facts.Uptime = fact.Known(l.date), fact.Known(l.uptime)
	booting := IsBooting(facts, l.site.BootGrace)
	l.state.Observe(facts, history.Run{Policy: l.site, Booting: booting})
	if slices.Contains(words, "accept") {
		l.state.Accept(facts, Faulty(l.site, facts), l.date)
	}
	site := Site{Policy: l.site, History: l.state, Booting: booting, Drains: finding.ParseDrainReason(l.drainedFor)}
	RestoreDrains(l.state, site.Drains)
	result := verdict.Decide(HostQuestion, Diagnose(site, facts, facts.Adapters()), l.site)
	Track(site, facts, result)

	stored, err := json.Marshal(l.state) // so that only what survives the file counts
	l.state = new(history.State)
	if err != nil || json.Unmarshal(stored, l.state) != nil {
		l.t.Fatal(err)
	}
	return result
}

// summary marks critical findings with "!", and adds the notes of history.
func summary(r verdict.Verdict) string {
	var words []string
	for _, f := range r.Findings {
		word := strings.TrimSuffix(string(f.ID)+"@"+f.Subject.Name, "@")
		switch {
		case isCritical(f):
			words = append(words, word+"!")
		case f.Alarms():
			words = append(words, word)
		case changeRules.Has(f.ID):
			words = append(words, "("+word+")")
		}
	}
	if isUnknown(r) {
		words = append(words, "?")
	}
	return strings.Join(words, " ")
}

func runSteps(t *testing.T, cases map[string][]step) {
	t.Helper()
	for name, steps := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newTimeline(t, "")
			for i, s := range steps {
				if got := summary(l.check(s.event, s.host)); got != s.want {
					t.Fatalf("step %d: got %q, want %q", i+1, got, s.want)
				}
			}
		})
	}
}

const (
	secondPort = "[sys/class/infiniband/mlx5_1/ports/1]\n"
	bothUp     = healthy + secondPort + "state = 4: ACTIVE\nphys_state = 5: LinkUp\nrate = 200 Gb/sec (4X HDR)\n[.]\n"
	noCard     = healthy + "remove sys/class/infiniband/mlx5_0\nremove sys/class/infiniband/mlx5_1\n" +
		"remove sys/bus/pci/devices/0000:3b:00.0\nremove sys/bus/pci/devices/0000:3b:00.1\n"
	noSecond = healthy + "remove sys/class/infiniband/mlx5_1\nremove sys/bus/pci/devices/0000:3b:00.1\n"
	renamed  = bothUp + "[sys/class/infiniband]\nremove mlx5_0\nremove mlx5_1\n" +
		"mlx5_0 -> ../../devices/pci0000:3a/0000:3a:00.0/0000:3b:00.1/infiniband/mlx5_1\nibp59s0 -> ../../devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0/infiniband/mlx5_0\n"
	noBus    = "[.]\nremove sys/bus\n"
	nameOnly = "[sys/class/infiniband]\nmlx5_0/ports/1/state = 4: ACTIVE\nmlx5_1/ports/1/state = 4: ACTIVE\n[.]\n"
)

func flashed(psid, version string) string {
	return healthy + "[sys/class/infiniband]\nmlx5_0/board_id = " + psid + "\nmlx5_1/board_id = " + psid + "\nmlx5_0/fw_ver = " + version + "\nmlx5_1/fw_ver = " + version + "\n"
}

func counted(values ...string) string {
	return healthy + "[sys/class/infiniband/mlx5_0/ports/1/counters]\nport_rcv_constraint_errors = 0\nport_xmit_discards = 0\nVL15_dropped = 0\n" + strings.Join(values, "\n") + "\n"
}

func TestLosses(t *testing.T) {
	const slow, oneLane = healthy + firstPort + "rate = 100 Gb/sec (4X EDR)", healthy + firstPort + "rate = 50 Gb/sec (1X HDR)"
	runSteps(t, map[string][]step{
		"the only card": {
			{"", healthy, ""}, {"1h", noCard, "card-missing@0000:3b:00.0!"}, {"reboot 100h", noCard, "card-missing@0000:3b:00.0!"}, {"1h", healthy, ""},
		},
		"one function":            {{"", healthy, ""}, {"", noSecond, "card-missing@0000:3b:00.1!"}, {"accept", noSecond, ""}, {"", noSecond, ""}},
		"without the bus":         {{"", healthy + noBus, ""}, {"", noSecond + noBus, "card-missing@0000:3b:00.1!"}},
		"a copy that shows none":  {{"", healthy, ""}, {"accept", healthy + noBus + "remove sys/class/infiniband", "?"}, {"", noSecond, "card-missing@0000:3b:00.1!"}},
		"a failed driver is that": {{"", "include before-flash", ""}, {"reboot 5m", "include probe-failed", "driver-probe-failed@0000:03:00.0!"}},
		"known only by name":      {{"", nameOnly, ""}, {"", nameOnly + "remove sys/class/infiniband/mlx5_1", "card-missing@mlx5_1!"}},
		"passed to a guest":       {{"", bothUp, ""}, {"", secondBare + "remove net\ndriver -> ../vfio-pci", "port-lost@0000:3b:00.1"}},
		"renamed":                 {{"", bothUp, ""}, {"reboot 5m", renamed, ""}},
		"a second cable": {
			{"", healthy, ""}, {"", bothUp, ""}, {"", healthy, "port-lost@mlx5_1:1!"}, {"999h", healthy, "port-lost@mlx5_1:1!"},
			{"", bothUp, ""}, {"accept", healthy, ""}, {"", healthy, ""},
		},
		"no SM is no loss": {{"", healthy, ""}, {"", "include no-sm", "no-subnet-manager@mlx5_0:1!"}},
		"now Ethernet":     {{"", bothUp, ""}, {"", bothUp + secondPort + "link_layer = Ethernet", "port-lost@mlx5_1:1!"}, {"accept", bothUp + secondPort + "link_layer = Ethernet", ""}},
		"a fault is not accepted": {
			{"", bothUp, ""}, {"accept", "include link-down", "link-down@mlx5_0:1! link-down@mlx5_1:1!"}, {"", healthy, "port-lost@mlx5_1:1!"},
		},
		"rate": {{"", slow, ""}, {"", healthy, ""}, {"", slow, "rate-fell@mlx5_0:1"}, {"99h", slow, "rate-fell@mlx5_0:1"}, {"accept", slow, ""}},
		"a fault is not learnt": {
			{"", oneLane, "link-degraded@mlx5_0:1"}, {"", healthy, ""}, {"accept", oneLane, "link-degraded@mlx5_0:1"}, {"", slow, "rate-fell@mlx5_0:1"},
		},
		"firmware": {
			{"", healthy, ""}, {"reboot 5m", flashed("MT_0000000225", "20.43.1014"), "(firmware-upgraded@mlx5_0)"},
			{"25h", flashed("MT_0000000225", "20.43.1014"), ""}, {"", healthy, "firmware-downgraded@mlx5_0"}, {"accept", healthy, ""},
		},
		"PSID": {
			{"", healthy, ""}, {"", flashed("DEL0000000010", "20.43.1014"), "psid-changed@mlx5_0"}, {"99h", flashed("DEL0000000010", "20.43.1014"), "psid-changed@mlx5_0"},
			{"", healthy, ""}, {"accept", flashed("DEL0000000010", "20.31.1014"), ""},
		},
		"replaced": {{"", healthy, ""}, {"", counted("symbol_error = 900", "../../../node_guid = 0c42:a103:0017:9999"), "(card-replaced@mlx5_0)"}},
		"uverbs":   {{"", healthy + "sys/class/infiniband_verbs/uverbs0/ibdev = mlx5_0", ""}, {"", healthy, ""}}, // a copy may have left it out
	})
}

func TestGrowth(t *testing.T) {
	const rising, flapping, saturated = "link-errors-rising@mlx5_0:1", "link-flapping@mlx5_0:1", "counter-saturated@mlx5_0:1"
	symbols := func(n string) string { return counted("symbol_error = " + n) }
	downs := func(n string) string { return counted("link_downed = " + n) }
	runSteps(t, map[string][]step{
		"old errors":       {{"", symbols("5000"), ""}, {"10m", symbols("5000"), ""}},
		"ages out":         {{"", healthy, ""}, {"10m", symbols("11"), rising}, {"23h", symbols("11"), rising}, {"61m", symbols("11"), ""}},
		"accepted":         {{"", healthy, ""}, {"10m", symbols("121"), rising + "!"}, {"accept", symbols("130"), ""}, {"1m", symbols("150"), rising}},
		"adds up":          {{"", healthy, ""}, {"20m", symbols("4"), ""}, {"20m", symbols("8"), ""}, {"20m", symbols("12"), rising}},
		"a trickle":        {{"", healthy, ""}, {"40m", symbols("6"), ""}, {"40m", symbols("12"), ""}, {"168h", symbols("1500"), ""}},
		"not scaled":       {{"", healthy, ""}, {"1s", symbols("3"), ""}},
		"reset":            {{"", symbols("900"), ""}, {"10m", symbols("50"), ""}, {"10m", symbols("70"), rising}},
		"another reset":    {{"", counted("VL15_dropped = 1"), ""}, {"10m", symbols("50"), rising}},
		"reboot":           {{"", healthy, ""}, {"reboot 5m", counted("symbol_error = 90", "link_downed = 3"), ""}},
		"since a reboot":   {{"", healthy, ""}, {"reboot 5m", counted("symbol_error = 30000", "link_downed = 200"), flapping + "! " + rising}},
		"on a steady link": {{"", healthy, ""}, {"reboot 5m", symbols("30000"), rising + "!"}},
		"since a reset":    {{"", symbols("60000"), ""}, {"5m", symbols("50000"), rising + "!"}},
		"kept over a boot": {{"", symbols("5000"), ""}, {"reboot 5m", symbols("5003"), ""}},
		"found saturated":  {{"", symbols("65535"), saturated}, {"99h", symbols("65535"), saturated}, {"accept", symbols("65535"), ""}, {"1h", symbols("65535"), ""}},
		"saturates":        {{"", healthy, ""}, {"5m", symbols("65535"), rising + "! " + saturated}, {"99h", symbols("65535"), rising + "! " + saturated}, {"1m", healthy, ""}},
		"saturates again":  {{"accept", symbols("65535"), ""}, {"1h", healthy, ""}, {"1h", symbols("65535"), rising + "! " + saturated}},
		"date set":         {{"", healthy, ""}, {"168h date-168h", symbols("500"), ""}, {"1m", symbols("520"), rising}, {"date9999h", symbols("520"), rising}},
		"flaps":            {{"", healthy, ""}, {"10m", downs("2"), flapping}, {"5h", downs("4"), flapping + "!"}, {"20h", downs("4"), flapping}, {"5h", downs("4"), ""}},
		"over a boot":      {{"", healthy, ""}, {"10m", downs("2"), flapping}, {"reboot 5m", healthy, flapping}},
		"replugged":        {{"", counted(), ""}, {"10m", counted("link_downed = 2", "symbol_error = 65535", "port_xmit_discards = 65535"), saturated + " " + flapping}},
		"first cabled":     {{"", healthy, ""}, {"10m", bothUp + secondPort + "counters/link_downed = 2", ""}},
		"partitions":       {{"", counted(), ""}, {"10m", counted("port_rcv_constraint_errors = 1", "VL15_dropped = 999"), "packets-dropped@mlx5_0:1"}},
		"no SM":            {{"", healthy, ""}, {"10m", symbols("20") + firstPort + "state = 2: INIT", "no-subnet-manager@mlx5_0:1! " + rising}},
		"PCIe":             {{"", healthy, ""}, {"10m", healthy + "sys/bus/pci/devices/0000:3a:00.0/aer_dev_correctable = RxErr 99", "pcie-errors-rising@mlx5_0"}},
	})
}

func TestNewKernelErrors(t *testing.T) {
	const (
		undated = healthy + "dmesg += mlx5_core 0000:3b:00.0: poll_health:835:(pid 0): Fatal error 1 detected\n"
		timeout = "dmesg += ib0: transmit timeout: latency 1180 msecs\n"
		others  = "dmesg += nvme nvme0: I/O 12 QID 3 timeout, aborting\ndmesg += mlx5_core 0000:3b:00.0 ib0: Link up\n"
	)
	runSteps(t, map[string][]step{
		"there before":  {{"", undated + timeout, ""}, {"10m", undated + timeout + others, ""}},
		"of the card":   {{"", healthy, ""}, {"10m", undated, "firmware-stopped@mlx5_0!"}, {"25h", undated, ""}},
		"of the stack":  {{"", healthy, ""}, {"10m", healthy + timeout, "kernel-errors-new"}, {"23h", healthy + timeout + others, "kernel-errors-new"}, {"2h", healthy + timeout + others, ""}},
		"the same line": {{"", healthy + timeout, ""}, {"10m", healthy + timeout + timeout, "kernel-errors-new"}, {"accept", healthy + timeout + timeout, ""}},
		"at every boot": {{"", healthy + timeout, ""}, {"reboot 5m", healthy + others + timeout + timeout, ""}},
	})
}

func TestBootGrace(t *testing.T) {
	runSteps(t, map[string][]step{
		"ports come up":     {{"", bothUp, ""}, {"reboot 20s", "include link-down", "?"}, {"20s", "include no-sm", "?"}, {"90s", healthy, "port-lost@mlx5_1:1!"}},
		"nothing is learnt": {{"reboot 20s", bothUp, ""}, {"5m", healthy, ""}},
		"a card does not":   {{"", healthy, ""}, {"reboot 20s", noSecond, "card-missing@0000:3b:00.1!"}},
	})
	if result := newTimeline(t, "expect-ports = 2").check("reboot 20s", "include link-down"); summary(result) != "?" || !skips(result, finding.CheckPorts) {
		t.Errorf("got %+v", result)
	}
}

func TestSettings(t *testing.T) {
	const keys = healthy + firstPort + "pkeys/0 = 0xffff\npkeys/1 = 0x0000\npkeys/2 = 0x0002\npkeys/10 = 0x8001"
	const roce = firstPort + "link_layer = Ethernet\n" + secondPort + "link_layer = Ethernet\n"
	for _, c := range []struct{ settings, host, want string }{
		{"expect-ports = 1\nexpect-rate = 200\nexpect-psid = MT_0000000001 mt_0000000225\nexpect-firmware = 28.1.0, 20.39.1002", healthy, ""},
		{"expect-ports = 2", healthy, "too-few-ports!"},
		{"expect-ports = 1", "include no-sm", "no-subnet-manager@mlx5_0:1!"},
		{"expect-ports = 2", bothUp + roce, ""},
		{"expect-ports = 2", bothUp + secondPort + "link_layer = Ethernet", "too-few-ports!"},
		{"expect-ports = 2\nexpect-link-layer = infiniband", bothUp + roce, "too-few-ports!"},
		{"expect-ports = 2", healthy + secondPort + "remove state", "?"},
		{"expect-rate = 200", noCard, "too-few-ports!"},
		{"expect-rate = 400", healthy, "rate-too-low@mlx5_0:1!"},
		{"expect-rate = 400, 200@3b:00.0", bothUp, "rate-too-low@mlx5_1:1!"},
		{"expect-rate = 400, 100@MT_0000000225", bothUp, ""},
		{"expect-psid = MT_0000000001@mlx5_1", healthy, "psid-unexpected@mlx5_1"},
		{"expect-firmware = 20.100.0 20.40.0@mlx5_0", healthy, "firmware-unexpected@mlx5_0"},
		{"expect-pkey = 0x8001 0x0001 0x0002", keys, ""},
		{"expect-pkey = 0x8002", keys, "pkey-missing@mlx5_0:1!"},
		{"ignore = link-down@mlx5_1", "include link-down", "link-down@mlx5_0:1!"},
		{"expect-link-layer = ethernet\nexpect-rate = 400", healthy, "too-few-ports!"},
		{"expect-firmware = 20.40.0 20.30.0", healthy, ""},
		{"ignore = firmware-stopped", "include link-down\ndmesg = [ 3000.0] mlx5_core 0000:3b:00.0: poll_health:835:(pid 0): Fatal error 1 detected", "link-down@mlx5_0:1! link-down@mlx5_1:1!"},
		{"ignore = pcie-degraded", "include slow-pcie", ""},
	} {
		if got := summary(newTimeline(t, c.settings).check("", c.host)); got != c.want {
			t.Errorf("%q: got %q, want %q", c.settings, got, c.want)
		}
	}
	if result := newTimeline(t, "expect-pkey = 0x8001").check("", healthy); !skips(result, finding.CheckExpectations) {
		t.Errorf("keys that were not captured passed: %+v", result)
	}

	l := newTimeline(t, "warn-above = symbol_error:off VL15_dropped:5/m\ncritical-above = symbol_error:1000/d\nkeep-events = 1h")
	for _, s := range []step{
		{"", counted(), ""},
		{"1m", counted("symbol_error = 999", "VL15_dropped = 6"), "packets-dropped@mlx5_0:1"},
		{"61m", counted("symbol_error = 2001", "VL15_dropped = 6"), "link-errors-rising@mlx5_0:1!"},
	} {
		if got := summary(l.check(s.event, s.host)); got != s.want {
			t.Errorf("with other limits: got %q, want %q", got, s.want)
		}
	}
}

func TestAPartlyReadPCIePathIsNoRise(t *testing.T) {
	const oldErrors = healthy + "sys/bus/pci/devices/0000:3a:00.0/aer_dev_correctable = RxErr 9999"
	l := newTimeline(t, "")
	l.check("", oldErrors)
	cut := gathered(t, oldErrors)
	cut.TimedOut, cut.Bridges, cut.Uptime = true, nil, fact.Known(l.uptime)
	l.state.Observe(cut, history.Run{Policy: l.site})
	if got := summary(l.check("10m", oldErrors)); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestALimitMayOutlastTheEvents(t *testing.T) {
	l := newTimeline(t, "critical-above = link_downed:2/7d\nwarn-above = link_downed:off")
	for flaps, want := range []string{"", "", "", "link-flapping@mlx5_0:1!"} {
		if got := summary(l.check("28h", counted("link_downed = "+strconv.Itoa(flaps)))); got != want {
			t.Errorf("after %d flaps: got %q, want %q", flaps, got, want)
		}
	}
	if got := summary(l.check("25h", counted("link_downed = 3"))); got != "" {
		t.Errorf("a day later: %q", got)
	}
}

func TestAnAlarmDoesNotClearUnchecked(t *testing.T) {
	const (
		fatal     = healthy + "dmesg += mlx5_core 0000:3b:00.0: poll_health:835:(pid 0): Fatal error 1 detected\n"
		slow      = healthy + firstPort + "rate = 100 Gb/sec (4X EDR)\n"
		withPKeys = firstPort + "pkeys/0 = 0xffff\n"
	)
	for name, c := range map[string]struct {
		settings, faulty, event, unreadable, repaired string
	}{
		"no log":              {"", fatal, "", fatal + "remove dmesg", healthy},
		"no rate":             {"", slow, "", healthy + firstPort + "rate = junk", healthy},
		"no card":             {"", slow, "", noCard, healthy},
		"no driver":           {"", healthy + firstPort + "rate = 50 Gb/sec (1X HDR)", "", healthy + "remove sys/class/infiniband/mlx5_0\nremove sys/bus/pci/devices/0000:3b:00.0/driver", healthy},
		"a saturated counter": {"", counted("symbol_error = 65535"), "25h", counted("symbol_error = 65535"), healthy},
		"booting":             {"expect-ports = 2", noSecond, "reboot 9s", healthy, bothUp},
		"no partitions":       {"expect-pkey = 0x8001", healthy + withPKeys, "", "include no-sm", healthy + withPKeys + "pkeys/1 = 0x8001"},
	} {
		l := newTimeline(t, c.settings)
		l.check("", healthy)
		alarms := slices.DeleteFunc(l.check("", c.faulty).Findings, func(f finding.Finding) bool { return !f.Alarms() || f.ID == cardMissing.ID })
		l.state.Alarms.MarkReported(l.state.Alarms)
		cleared := func() bool {
			return slices.ContainsFunc(Cleared(l.state, l.site.KeepEvents), func(a alarm.Alarm) bool { return a.ID == alarms[0].ID })
		}
		l.check(c.event, c.unreadable)
		if cleared() {
			t.Errorf("%s: %s has cleared unchecked", name, alarms[0].ID)
		}
		l.check("5m", c.repaired)
		if !cleared() {
			t.Errorf("%s: %s has not cleared: %+v", name, alarms[0].ID, l.state.Alarms)
		}
	}
}

func TestARenameIsNotReportedAsAChange(t *testing.T) {
	const slow = "[sys/bus/pci/devices/0000:3b:00.0/infiniband/mlx5_0/ports/1]\nrate = 100 Gb/sec (4X EDR)\n"
	l := newTimeline(t, "")
	l.check("", bothUp)
	l.check("", bothUp+slow)
	l.state.Alarms.MarkReported(l.state.Alarms)
	if result := l.check("", renamed+slow); summary(result) != "rate-fell@ibp59s0:1" || l.state.Alarms.Unreported()(result.Findings[0].ID, result.Findings[0].Subject.Name) || len(Cleared(l.state, l.site.KeepEvents)) > 0 {
		t.Errorf("got %q and %+v", summary(result), l.state.Alarms)
	}
}

// Earlier releases stored these keys. Another key would report the change a second time.
func TestTheKeyOfAStoredChangeIsStable(t *testing.T) {
	l := newTimeline(t, "")
	l.check("", healthy)
	l.check("", flashed("MT_0000000225", "20.43.1014")+"mlx5_0/node_guid = 0c42:a103:0017:9999")
	var keys []string
	for _, alarm := range l.state.Alarms {
		keys = append(keys, alarm.Place)
	}
	want := []string{"0000:3b:00.0 from 20.39.1002 to 20.43.1014", "0000:3b:00.0 it was 0x0c42a10300172b40, and is 0x0c42a10300179999"}
	if !slices.Equal(keys, want) {
		t.Errorf("got %q", keys)
	}
}

func TestVerbsLost(t *testing.T) {
	facts, state := gathered(t, healthy), history.New()
	facts.Verbs = fact.Known(map[string]fact.Of[bool]{})
	state.Observe(facts, history.Run{})
	facts.Verbs = lacking[map[string]fact.Of[bool]](fact.Absent)
	if got := summary(decide(Diagnose(Site{History: state}, facts, facts.Adapters()))); got != "uverbs-lost!" {
		t.Errorf("got %q", got)
	}
}
