package health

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
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

// toolOutput returns a healthy fixture, with each pair of a pattern and its replacement applied.
func toolOutput(tb testing.TB, name string, edits ...string) string {
	tb.Helper()
	content, err := os.ReadFile(filepath.Join("testdata/tools", name))
	if err != nil {
		tb.Fatal(err)
	}
	for pair := range slices.Chunk(edits, 2) {
		pattern := regexp.MustCompile(pair[0])
		if !pattern.Match(content) {
			tb.Fatalf("%s has no %s", name, pair[0])
		}
		content = pattern.ReplaceAll(content, []byte(pair[1]))
	}
	return string(content)
}

// judgePaste lists the findings, and ends in "?" if the text cannot show that all is well. It also returns their words.
func judgePaste(t *testing.T, text string) (summary, wording string) {
	t.Helper()
	hosts, err := paste.Hosts([]byte(text), nil)
	if err != nil || len(hosts) != 1 {
		t.Fatalf("%d hosts, %v, in:\n%s", len(hosts), err, text)
	}
	result := Diagnose(Site{}, hosts[0], hosts[0].Adapters())
	var parts []string
	for _, f := range decide(result).Findings {
		parts = append(parts, fmt.Sprint(f.Severity, " ", f.ID))
		wording += fmt.Sprintln(f.Subject, f.Title, f.Seen, f.Causes[:min(len(f.Causes), 1)], f.Fix)
	}
	if slices.ContainsFunc(result.NotChecked, func(open finding.NotChecked) bool { return open.Essential }) {
		parts = append(parts, "?")
	}
	return strings.Join(parts, ", "), wording
}

type pasteCase struct{ text, want, words string }

func wantVerdicts(t *testing.T, cases map[string]pasteCase) {
	t.Helper()
	for name, c := range cases {
		for variant, text := range map[string]string{
			"as printed": c.text,
			"mailed":     "> " + strings.ReplaceAll(regexp.MustCompile(`[ \t]+`).ReplaceAllString(c.text, " "), "\n", "\r\n>\r\n> "),
		} {
			if got, wording := judgePaste(t, text); got != c.want || !strings.Contains(wording, c.words) {
				t.Errorf("%s, %s: got %q, want %q and %q in:\n%s", name, variant, got, c.want, c.words, wording)
			}
		}
	}
}

func TestHealthyToolOutputIsClaimedAndHasNoFindings(t *testing.T) {
	files, _ := filepath.Glob("testdata/tools/*")
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range files {
		text := toolOutput(t, filepath.Base(file))
		wantVerdicts(t, map[string]pasteCase{file: {text: text}})
		var claims input.Claims
		if _, err := paste.Hosts([]byte(text), &claims); err != nil {
			t.Fatal(err)
		}
		if rest := regexp.MustCompile(`(?m)^\[root.*`).ReplaceAll(claims.Rest([]byte(text)), nil); strings.TrimSpace(string(rest)) != "" {
			t.Errorf("%s: unclaimed: %s", file, strings.TrimSpace(string(rest)))
		}
	}
}

func TestPastedCounters(t *testing.T) {
	perfquery := func(counter, value string) string {
		return toolOutput(t, "perfquery.txt", `(`+counter+`:\.+)0`, "${1}"+value)
	}
	const physical, sysfs = "warning link-errors-counted", "/sys/class/infiniband/mlx5_1/ports/1/"
	wantVerdicts(t, map[string]pasteCase{
		"symbol errors": {perfquery("SymbolErrorCounter", "412"), physical, "LID 12 port 3"},
		"saturated":     {perfquery("LinkErrorRecoveryCounter", "255"), physical, "saturated"},
		"a few flaps":   {perfquery("LinkDownedCounter", "3"), "note link-errors-counted", ""},
		"many flaps":    {perfquery("LinkDownedCounter", "40"), "warning link-flapping", ""},
		"congestion":    {perfquery("PortXmitWait", "4294967295"), "note link-errors-counted", "congestion"},
		"discards":      {perfquery("PortXmitDiscards", "900"), "warning packets-dropped", "Congestion"},
		"growth":        {perfquery("PortRcvErrors", "2") + perfquery("PortRcvErrors", "6"), "warning link-errors-rising", "rose by 4"},
		"no growth":     {perfquery("PortRcvErrors", "2") + perfquery("PortRcvErrors", "2"), "note link-errors-counted", ""},
		"cut short":     {toolOutput(t, "perfquery.txt", `(?s)LinkDowned.*`, ""), "?", ""},
		"no counter":    {"# Port extended counters: Lid 4 port 1\nPortSelect:....1\nCounterSelect:....0x0000\n", "?", ""},
		"garbled":       {perfquery("PortRcvErrors", "many"), "?", ""},
		"old names":     {"SymbolErrors:....7836\nRcvErrors:....0\n", physical, "SymbolErrorCounter is 7836"},
		"grepped":       {"$ perfquery -C mlx5_3 -P 1 | grep Rcv\nPortRcvErrors:....77\nPortRcvData:....1\n", physical, "mlx5_3:1"},
		"all ports":     {"# Port counters: Lid 4 port 255\nPortRcvErrors:....77\n", physical, "LID 4, all ports"},
		"details":       {"# PortXmitDiscardDetails counters: Lid 4 port 2\nPortNeighborMTUDiscards:...500\n", "warning packets-dropped", "MTU"},
		"sysfs":         {sysfs + "counters/link_downed:0\n" + sysfs + "counters/symbol_error:90\n", physical, "mlx5_1:1"},
		"cat":           {"$ cat " + sysfs + "counters/symbol_error\n90\n", physical, "mlx5_1:1"},
		"hw_counters": {sysfs + "hw_counters/req_cqe_error:12\n" + sysfs + "hw_counters/packet_seq_err:9000\n",
			"warning packets-dropped", "PFC"},
		"rdma":         {"link mlx5_0/1 rx_write_requests 5 out_of_buffer 7000\n", "warning packets-dropped", "receive"},
		"ethtool -S":   {"$ ethtool -S ens1\nNIC statistics:\n rx_packets: 5\n rx_crc_errors_phy: 3100\n", physical, "ens1"},
		"one priority": {"rx_discards_phy: 0\nrx_prio3_discards: 9100\n", "warning packets-dropped", "PFC"},
		"retyped":      {"SymbolErrorCounter: 900\nLinkDownedCounter: 0\n", physical, ""},
		"corrected":    {"rx_corrected_bits_phy: 91000000\nrx_crc_errors_phy: 0\n", "", ""},
	})
}

func TestPastedSMInfo(t *testing.T) {
	run := func(command string, lid, activity, state int) string {
		const line = "%ssminfo: sm lid %d sm guid 0x2c9030000%04d, activity count %d priority 0 state %d SMINFO\n"
		return fmt.Sprintf(line, command, lid, lid, activity, state)
	}
	wantVerdicts(t, map[string]pasteCase{
		"master":         {run("", 1, 50, 3) + run("", 1, 58, 3), "", ""},
		"stalled":        {run("", 1, 50, 3) + run("", 1, 50, 3), "warning sm-hung", "activity count"},
		"quoted":         {run("", 1, 50, 3) + "a\nb\nc\nd\ne\n" + run("", 1, 50, 3), "", ""},
		"own is standby": {run("$ sminfo\n", 1, 50, 2), "critical sm-not-master", "priority"},
		"named standby":  {run("$ sminfo 7\n", 7, 50, 2), "note sm-not-master", ""},
		"discovering":    {run("", 1, 50, 1), "warning sm-not-master", "just started"},
		"has started":    {run("", 1, 50, 1) + run("", 1, 90, 3), "", ""},
		"not active":     {run("", 1, 50, 0), "warning sm-not-master", "--inactive"},
		"two masters":    {run("$ sminfo 1\n", 1, 50, 3) + run("$ sminfo 7\n", 7, 9, 3), "warning sm-two-masters", ""},
		"two rails":      {run("$ sminfo -C mlx5_0\n", 1, 50, 3) + run("$ sminfo -C mlx5_1\n", 7, 9, 3), "", ""},
		"cut short":      {"sminfo: sm lid 1 sm guid 0x2c9, activity count 5", "?", ""},
	})
}

func TestPastedPortInfo(t *testing.T) {
	portInfo := func(edits ...string) string { return toolOutput(t, "ibportstate.txt", edits...) }
	fdr := []string{`(ExtActive:\.+).*`, "${1}14.0625 Gbps"}
	peer := func(edits ...string) string {
		return portInfo(append(edits, "Switch", "Peer", "Lid 12", "Lid 12 DR path slid 1; dlid 65535; 0,3")...)
	}
	wantVerdicts(t, map[string]pasteCase{
		"one lane":     {portInfo(`(WidthActive:\.+)4X`, "${1}1X"), "warning link-degraded", "1X instead of 4X"},
		"slow":         {portInfo(fdr...), "warning link-degraded", "EDR enabled"},
		"slow for two": {portInfo(fdr...) + peer(fdr...), "warning link-degraded", "both ends support 4X EDR"},
		"older peer":   {portInfo(fdr...) + peer(" or 25.78125 Gbps", ""), "", ""},
		"no SM":        {portInfo(`\.Active`, ".Initialize"), "critical no-subnet-manager", ""},
		"polling":      {portInfo(`\.Active`, ".Down", "LinkUp", "Polling"), "warning link-down", "unplugged"},
		"disabled":     {portInfo(`\.Active`, ".Down", "LinkUp", "Disabled"), "warning link-down", "disabled the port"},
		"cut short":    {portInfo(`LinkSpeedExtActive.*`, ""), "?", ""},
	})
}

func TestPastedMlxlink(t *testing.T) {
	// set gives fields new values.
	set := func(fields ...string) string {
		for i := 0; i < len(fields); i += 2 {
			fields[i], fields[i+1] = `(?m)^(`+regexp.QuoteMeta(fields[i])+` +: ).*`, "${1}"+fields[i+1]
		}
		return toolOutput(t, "mlxlink.txt", fields...)
	}
	down := func(opcode string, more ...string) string {
		return set(append(more, "State", "Polling", "Speed", "N/A", "Width", "N/A", "Status Opcode", opcode, "Recommendation", "N/A")...)
	}
	const (
		ber, module, rx = "warning link-ber-high", "warning module-out-of-range", "Rx Power Current [dBm]"
		ibstat          = "CA 'mlx5_2'\nPort 1:\nState: Down\nPhysical state: Polling\nLink layer: InfiniBand\n"
	)
	wantVerdicts(t, map[string]pasteCase{
		"symbol BER":     {set("Symbol BER", "3E-13", "Symbol Errors", "900"), ber, "AX-200-SR4"},
		"one error":      {set("Symbol BER", "4E-14", "Symbol Errors", "1"), "note link-ber-high", ""},
		"raw BER":        {set("Raw Physical BER", "5E-4"), ber, ""},
		"retransmitted":  {set("Effective Physical BER", "1E-13", "Effective Physical Errors", "900"), "", ""},
		"not so":         {set("Effective Physical BER", "1E-13", "Effective Physical Errors", "900", "FEC", "No FEC"), ber, ""},
		"bad signal":     {set("Status Opcode", "15", "Raw Physical BER", "2E-6"), ber, "opcode 15"},
		"just came up":   {set("Status Opcode", "15"), "note link-ber-high", ""},
		"unknown opcode": {set("Status Opcode", "999"), "warning link-unstable", "opcode 999"},
		"flaps":          {set("Link Down Counter", "57"), "warning link-flapping", ""},
		"hot":            {set("Temperature [C]", "72 [-5..75]"), module, "overheats"},
		"dim lane":       {set(rx, "0.4,-14.2,0.1,0.6 [-9.914..5.4]"), module, "lane 1"},
		"whole dBm":      {set(rx, "0,-9,0,0 [-8..4]"), "", ""},
		"copper":         {set("Cable Type", "Passive copper cable", rx, "0,0,0,0 [0..0]", "Rx LOS [per lane]", "1,0,1,1"), "", ""},
		"slow partner":   {set("Speed", "IB-EDR"), "warning link-degraded", "link partner is older"},
		"slow cable": {set("Speed", "IB-EDR", "Supported Cable Speed", "0x20 (EDR)"),
			"warning link-degraded", "rated for at most EDR"},
		"HDR100":          {set("Width", "2x"), "note link-limited", ""},
		"loopback":        {set("Loopback Mode", "PHY Local Loopback"), "warning link-unstable", "loopback"},
		"no cable":        {down("1024"), "warning link-down", "No cable"},
		"spare port":      {set() + strings.Replace(down("1024"), "mlx5_2", "mlx5_3", 1), "note port-unused", ""},
		"dark":            {down("57", rx, "-40,-40,-40,-40 [-9.9..5.4]"), "warning link-down, " + module, "No light"},
		"light, no link":  {down("57"), "warning link-down", "set to Ethernet"},
		"wrong cable":     {down("2", "Supported Cable Speed", "0x80 (NDR)"), "warning link-down", "not rated"},
		"beside ibstat":   {ibstat + down("1030"), "warning link-down", "overheats"},
		"retyped":         {"Operational Info\nState: Active\nRaw Physical BER: 3E-3\n", ber, ""},
		"only the advice": {"Recommendation : Negotiation failure\n", "warning link-down", "auto-negotiation"},
		"PCIe":            {"Link Width Active (Enabled) : 8X (16X)\n", "warning pcie-degraded", "8 lanes"},
		"garbled":         {set("Raw Physical BER", "2E-"), "?", ""},
		"cut short":       {toolOutput(t, "mlxlink.txt", `(?s)Symbol Errors.*`, ""), "?", ""},
		"no counters":     {toolOutput(t, "mlxlink.txt", `(?s)Physical Counters.*`, ""), "?", ""},
		"no raw BER":      {toolOutput(t, "mlxlink.txt", `(?s)Raw Physical.*`, ""), "?", ""},
		"no Rx power":     {toolOutput(t, "mlxlink.txt", ` -m -c`, "", `(?s)Rx Power.*`, ""), "?", ""},
		"no opcode":       {toolOutput(t, "mlxlink.txt", ` -m -c`, "", `(?s)Troubleshooting.*`, ""), "?", ""},
		"without -m -c":   {toolOutput(t, "mlxlink.txt", ` -m -c`, "", `(?s)Module Info.*`, ""), "", ""},
		"JSON":            {toolOutput(t, "mlxlink.json", "3E-9", "2E-4"), ber, "lane 2"},
		"JSON on a line":  {toolOutput(t, "mlxlink.json", `"200G",`, `"100G",`, `\s*\n\s*`, ""), "warning link-degraded", "200 Gb/s"},
	})
}

func TestMlxlinkWithoutCountersLeavesTheBEROpen(t *testing.T) {
	for text, want := range map[string]bool{
		toolOutput(t, "mlxlink.txt"): false,
		toolOutput(t, "mlxlink.txt", ` -c`, "", `(?s)Physical Counters.*`, ""): true,
	} {
		hosts, _ := paste.Hosts([]byte(text), nil)
		if got := skips(diagnose(hosts[0]), finding.CheckBER); got != want {
			t.Errorf("BER not checked: %v, in:\n%s", got, text)
		}
	}
}

func TestPastedEthtool(t *testing.T) {
	wantVerdicts(t, map[string]pasteCase{
		"no link": {toolOutput(t, "ethtool.txt", "yes", "no"), "warning link-down", "ens2f0"},
		"reason": {toolOutput(t, "ethtool.txt", "yes", "no (Logical mismatch, PCS did not acquire block lock)"),
			"warning link-down", "FEC"},
		"IPoIB":    {"Settings for ib0:\nLink detected: no\n", "warning link-down", "IPoIB"},
		"slower":   {toolOutput(t, "ethtool.txt", "Speed: 100000", "Speed: 25000"), "note link-limited", ""},
		"cut":      {toolOutput(t, "ethtool.txt", "Link detected.*", ""), "?", ""},
		"dim":      {toolOutput(t, "ethtool-m.txt", "-1.10", "-17.20"), "warning module-out-of-range", "too little light"},
		"dark":     {"Receiver signal average optical power : 0.0000 mW / -inf dBm\n", "warning module-out-of-range", "no light"},
		"old flag": {toolOutput(t, "ethtool-m.txt", "Off", "On"), "", ""},
	})
}

func TestPastedMlxconfig(t *testing.T) {
	const ethernetPort = "CA 'mlx5_0'\nPort 1:\nState: %s\nLink layer: Ethernet\n$ mlxconfig -d mlx5_0 q | grep LINK\n"
	config := func(edits ...string) string { return toolOutput(t, "mlxconfig.txt", edits...) }
	wantVerdicts(t, map[string]pasteCase{
		"pending":   {config(`(LINK_TYPE_P1).*`, "$1 ETH(2) ETH(2) IB(1)"), "warning settings-await-reset", "ETH(2) now"},
		"being set": {"Configurations: Next Boot New\nNUM_OF_VFS 4 8\n", "note settings-await-reset", ""},
		"Ethernet":  {"LINK_TYPE_P1 IB(1)\nLINK_TYPE_P2 ETH(2)\n", "note port-protocol", "LINK_TYPE_P2=1"},
		"not rebooted": {fmt.Sprintf(ethernetPort, "Active") + "LINK_TYPE_P1 IB(1)\n",
			"warning settings-await-reset, note port-protocol", "mlx5_0:1 is Ethernet"},
		"as it should": {fmt.Sprintf(ethernetPort, "Active") + "LINK_TYPE_P1 ETH(2)\n", "note port-protocol", ""},
		"no link": {fmt.Sprintf(ethernetPort, "Down") + "LINK_TYPE_P1 ETH(2)\n",
			"warning port-protocol, warning link-down", "ETH(2)"},
		"no VFs":         {"NUM_OF_VFS 0\nSRIOV_EN True(1)\n", "warning sriov-disabled", ""},
		"SR-IOV off":     {"NUM_OF_VFS 8\nSRIOV_EN False(0)\n", "warning sriov-disabled", ""},
		"factory values": {config(`(NUM_OF_VFS).*`, "$1 0 0 0"), "note sriov-disabled", ""},
		"cut short":      {config(`(?s)MEMIC.*`, ""), "?", ""},
	})
}

func TestPastedFirmwareQueries(t *testing.T) {
	query := func(edits ...string) string { return toolOutput(t, "mlxfwmanager.txt", edits...) }
	old := query(`(FW +)16.35.3006`, "${1}16.27.2008", "Up to date", "Update required")
	const flint = "$ mstflint -d 3b:00.0 q\nImage type: FS4\nFW Version: 16.35.3006\nPSID: MT_0000000010\n"
	wantVerdicts(t, map[string]pasteCase{
		"update":        {old, "warning firmware-update-available", "16.35.3006 is available"},
		"its line":      {"Status: Update required\n", "warning firmware-update-available", ""},
		"burnt":         {old + "Restart needed for updates to take effect.\n", "warning firmware-awaits-reset", ""},
		"and rebooted":  {old + query(), "", ""},
		"mixed":         {old + query("3b:", "d8:", "aa0010", "aa0020"), "warning firmware-mixed", "0000:3b:00.0"},
		"no versions":   {query(`(?s)Versions:.*`, ""), "?", ""},
		"no image":      {query("Up to date", "No matching image found"), "", ""},
		"not running":   {flint + "FW Version(Running): 16.27.2008\n", "warning firmware-awaits-reset", "Reboot"},
		"livefish":      {query("0000:3b:00.0", "/dev/mst/mt525_pciconf0"), "critical flash-recovery", "livefish"},
		"mst status":    {"/dev/mst/mt525_pciconf0 - PCI configuration cycles access.\n", "critical flash-recovery", ""},
		"blank":         {flint + "Base GUID: N/A 4\nBase MAC: N/A 4\n", "warning image-blank-guids", "label"},
		"Ethernet card": {flint + "Base GUID: N/A 4\nBase MAC: b8599faa0010 4\n", "", ""},
		"cut short":     {"$ mstflint -d 3b:00.0 q\nImage type: FS4\n", "?", ""},
	})
}

func TestLogsAndOtherToolsHoldNoReports(t *testing.T) {
	for _, text := range []string{
		"Mar  3 10:15:01 node7 sudo[81]: ann : TTY=pts/0 ; COMMAND=/usr/bin/mstflint -d 3b:00.0 q\n",
		"State : clean\nSpeed : 2400 MT/s\nRecommendation : buy more disks\n",
		"NCCL_IB_TIMEOUT 22\nWORLD_SIZE 8\nLOCAL_RANK 0\nmax_steps: 100\n",
		`{"result": {"State": "failed"}, "message": "no"}` + "\n",
		"Settings for eno1:\nSupported link modes: 1000baseT/Full\nLink detected: no\n",
	} {
		if hosts, err := paste.Hosts([]byte(text), nil); len(hosts) > 0 || err != nil {
			t.Errorf("%q: %d hosts, %v", text, len(hosts), err)
		}
	}
}

func TestRealLinkSamples(t *testing.T) {
	alarms := map[string]string{
		"mlxlink-ndr-polling-no-signal.json":    "warning link-down",
		"mlxlink-eth400-bad-signal-excerpt.txt": "warning link-ber-high",
		"ethtool-S-phy-excerpt.txt":             "warning link-errors-counted",
	}
	for _, row := range samples.Table(t, "link/index.tsv") {
		name := row[0]
		if !regexp.MustCompile(`^(mlxlink|mlxc|ethtool)`).MatchString(name) {
			continue
		}
		text, err := os.ReadFile(samples.Path(t, "link/"+name))
		if err != nil {
			t.Fatal(err)
		}
		got, wording := judgePaste(t, string(text))
		if got = regexp.MustCompile(`(, )?note [\w-]+`).ReplaceAllString(got, ""); got != alarms[name] {
			t.Errorf("%s: got %q, want %q:\n%s", name, got, alarms[name], wording)
		}
	}
}

func FuzzToolReports(f *testing.F) {
	files, _ := filepath.Glob("testdata/tools/*")
	for _, file := range files {
		f.Add(toolOutput(f, filepath.Base(file)))
	}
	f.Add("$ sminfo 1\nsminfo: sm lid 1 sm guid 0x1, activity count 5 priority 0 state 2\nlink mlx5_0/1 out_of_buffer 7\nsymbol_error:1\n")
	f.Fuzz(func(t *testing.T, text string) {
		hosts, _ := paste.Hosts([]byte(text), &input.Claims{})
		for _, facts := range hosts {
			if _, err := json.Marshal(facts); err != nil {
				t.Error(err)
			}
			for _, found := range Diagnose(Site{}, facts, facts.Adapters()).Findings {
				if found.Title == "" || found.Severity.Rank() < 0 {
					t.Errorf("got %+v", found)
				}
			}
		}
	})
}
