package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// plant replaces all that was planted. Each line is a target and its settings.
func plant(t *testing.T, lines ...string) {
	t.Helper()
	lab(t, "plant", "all", "reset")
	for _, line := range lines {
		lab(t, append([]string{"plant"}, strings.Fields(line)...)...)
	}
}

const host2Cable = "leaf1 port 2 - host2 port 1"

func TestLabEachPhysicalFaultIsOneFinding(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		for _, c := range []struct {
			planted, fault string
			evidence       []string
		}{
			{"leaf1:2 raw-ber=5e-4", "cable-ber-high " + host2Cable,
				[]string{"the raw BER is 5e-4 before FEC", "the symbol BER is 0", "serial number LB"}},
			{"leaf2:6 effective-ber=4e-9", "cable-ber-high " + trunk, []string{"the effective BER is 4e-9"}},
			{"leaf1:2 rx-dbm=-1,-1.2,-14,-1", "cable-module-fault " + host2Cable,
				[]string{"Rx power of lane 2 is -13.979 dBm", `"causes":["A connector is dirty`}},
			{"host2 tx-dbm=0,-12,0,0; leaf1:2 rx-dbm=-1,-13,-1,-1 raw-ber=2e-4 bad-lane=1", "cable-ber-high " + host2Cable,
				[]string{"lane 1 has over 10 times", `"causes":["The transceiver at host2 mlx5_0 port 1 sends too little light."]`}},
			{"host2 celsius=82", "cable-module-fault " + host2Cable, []string{"Too little air flows past the module at host2"}},
			{"host2 celsius=-20", "cable-module-fault " + host2Cable, []string{`"causes":["The transceiver at host2 mlx5_0 port 1 is failing."]`}},
			{"leaf1:2 celsius=85; host2 rx-dbm=-1,-15,-1,-1", "cable-module-fault " + host2Cable, []string{`"causes":["A connector is dirty`, "Too little air"}},
			{"leaf1:2 opcode=15 raw-ber=5e-6", "cable-ber-high " + host2Cable, []string{"status opcode 15"}},
			{"leaf1:1 module=twin celsius=82; leaf1:2 module=twin celsius=82", "cable-module-fault leaf1 port 1 - host1 port 1",
				[]string{"leaf1 port 2 shares that module"}},
			{"leaf3 slow-fan=2 chip-celsius=101", "switch-fan-failed leaf3", []string{"too slow: tachometer 2, of 12", "its chip is at 101 C"}},
			{"leaf3 chip-celsius=101", "switch-too-hot leaf3", []string{"begins at 95 C"}},
			{"spine1 firmware=27.2008.1904", "node-firmware-behind spine1", []string{"27.2008.1904", "27.2012.2200"}},
		} {
			plant(t, strings.Split(c.planted, ";")...)
			s := sweepFabric(t).wantFaults(1, c.fault)
			s.want(1, c.evidence...)
			sweepFabric(t, "--from", s.save()).wantFaults(1, c.fault)
			sweepFabric(t, "--quick").wantFaults(0).want(0, `"not_checked":[{"id":"ber"`)
		}

		plant(t, "leaf3 power=unpowered")
		sweepFabric(t).wantFaults(0).want(0, `"id":"switch-power-supply","severity":"note"`)

		plant(t, "leaf1:2 celsius=126")
		doctor(t, "link", "host2").want(0, "modules not checked")
		plant(t, "leaf1:2 raw-ber=5e-4 celsius=95")
		if s := sweepFabric(t, "--ignore", "cable-ber-high@host2").wantFaults(1, "cable-module-fault "+host2Cable); strings.Contains(s.output, "unmatched") {
			t.Errorf("the BER was ignored:\n%.2000s", s.output)
		}

		recable(t, `Unlink "leaf1"[4]`)
		plant(t, "leaf1:4 opcode=5 rx-dbm=-1,-1,-1,-1 last-drop=2,0")
		sweepFabric(t).wantFaults(1, "cable-no-link leaf1 port 4").want(1, "link training failed", "because the error rate was too high")
		recable(t, `Unlink "leaf2"[6]`)
		plant(t, "leaf1:4 opcode=5", "leaf2:6 opcode=5", "spine2:2 opcode=5")
		sweepFabric(t).wantFaults(1, "cable-no-link leaf1 port 4", "cable-no-link "+trunk)
		lab(t, "stats").want(0, " sets 0 ", " vendor_overlaps 0")
	})
}

func TestLabCableRatedTooLow(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--topology", saveAs(t, "slow.topo", oneEDRLink(t))}, noSweeps...), func() {
		const fault = "cable-degraded " + host2Cable
		plant(t, "leaf1:2 module=copper cable=EDR", "host2 module=copper cable=EDR")
		sweepFabric(t).wantFaults(1, fault).want(1, "the cable is rated for at most EDR", "Replace it with one for HDR")
		plant(t, "leaf1:2 module=copper", "host2 module=copper")
		sweepFabric(t).wantFaults(1, fault).want(1, "the cable is rated for at most HDR", "The cable is badly seated, or is failing.")
	})
}

func oneEDRLink(t *testing.T) string {
	t.Helper()
	needRig(t, "lab")
	lines := strings.Split(run(t, "../scripts/lab/iblab", "topology").want(0).output, "\n")
	for i, line := range lines {
		if strings.Contains(line, `"host2"[1]`) || strings.Contains(line, `"leaf1"[2]`) && strings.Contains(lines[i-1], `"host2"`) {
			lines[i] = strings.Replace(line, "HDR", "EDR", 1)
		}
	}
	return strings.Join(lines, "\n")
}

// Each of these has misled another tool, or is seen on healthy hardware.
func TestLabHealthyOdditiesRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		recable(t, `Unlink "leaf1"[4]`)
		for name, planted := range map[string]string{
			"a cable to a host that is off":       "",
			"an empty cage":                       "leaf1:4 module=none opcode=1024",
			"a copper cable to a host that's off": "leaf1:4 module=copper opcode=2",
			"no errors, as 15E-255":               "leaf1 PPCNT.0x16@0x68=0000ff0f0000ff0f0000ff0f",
			"no reading, as 0E-0":                 "leaf1 PPCNT.0x16@0x68=000000000000000000000000",
			"many raw errors, on one lane":        "leaf1 raw-ber=1e-7 bad-lane=1 effective-ber=1e-13",
			"copper with zero values and limits":  "all module=copper",
			"a limit of zero":                     "leaf1 celsius=54 PDDR.3@0x88=00000000",
			"a warm module":                       "leaf1 celsius=64",
			"weak light within the module's own":  "leaf1:2 rx-dbm=-10,-10,-10,-10",
			"whole dBm, rounded past the limit":   "leaf1 whole-dbm; leaf1:2 rx-dbm=-10.6,-10,-10,-10",
			"opcode 15 on a link with a good BER": "leaf1:2 opcode=15",
			"a first link down on active copper":  "leaf1:2 module=active last-drop=2,0; host2 module=active",
			"a water-cooled switch":               "leaf1 fans=none power=none chip-celsius=66 MTMP@0x0a=0328",
			"MGIR with no ports":                  "leaf1 GeneralInfo@0x04=00000000",
			"registers of all ones":               "leaf1 " + allOnes("PPCNT.0x16", "PDDR.0", "PDDR.3", "PDDR.6") + " MTMP@0x04=ffffffff FORE@0x00=ffffffffffffffff",
		} {
			plant(t, slices.DeleteFunc(strings.Split(planted, ";"), func(line string) bool { return line == "" })...)
			if s := sweepFabric(t, "--modules").wantFaults(0); strings.Contains(s.output, "switch-power-supply") || s.code != 0 {
				t.Errorf("that was for %s:\n%.2000s", name, s.output)
			}
		}

		// Opcode 57 says that there is no signal, although there is light.
		plant(t, "leaf1:4 rx-dbm=-4.2,-4.4,-4.1,-4.1")
		if r := doctor(t, "link", "leaf1:4").want(1, "so the fibre is intact"); strings.Contains(r.output, "No light") {
			t.Errorf("it is called dark:\n%s", r.output)
		}
	})
}

func allOnes(registers ...string) (settings string) {
	for _, register := range registers {
		settings += " " + register + "@0x08=" + strings.Repeat("ff", 212)
	}
	return settings
}

func TestLabNodesThatDoNotServeTheVendorClass(t *testing.T) {
	t.Parallel()
	inLab(t, append([]string{"--fat-tree", "64"}, noSweeps...), func() {
		nodes := len(sweepFabric(t).Nodes)
		for behaviour, most := range map[string]int{"refuse": nodes, "no-registers": nodes, "ignore": 8, "ignore-registers": 24} {
			plant(t, "all vendor="+behaviour)
			lab(t, "stats", "--reset")
			sweepFabric(t).wantFaults(0).want(0, `{"id":"ber"`)
			if sent := countOf(t, "mad Vendor"); sent > most {
				t.Errorf("%s: %d vendor MADs", behaviour, sent)
			}
			doctor(t, "link", "host2").want(3, "BER")
			doctor(t, "check").want(0)
			doctor(t, "fabric", "--require", "ber").want(3)
		}

		// One such node hides no other node's fault, and its link partner still shows its cable's.
		plant(t, "leaf1 vendor=ignore", "host2 raw-ber=5e-4", "leaf2 vendor=refuse", "leaf3 slow-fan=1")
		sweepFabric(t).wantFaults(1, "cable-ber-high "+host2Cable, "switch-fan-failed leaf3")
	})
}

// countOf adds up the last numbers of the lab's statistics that begin alike.
func countOf(t *testing.T, prefix string) (sum int) {
	t.Helper()
	for line := range strings.Lines(lab(t, "stats").output) {
		if numbers := numbersIn(line); strings.HasPrefix(line, prefix) {
			sum += int(numbers[len(numbers)-1])
		}
	}
	return sum
}

func TestLabBERIsCriticalOnlyWhenItGrows(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		const fault = "cable-ber-high " + host2Cable
		plant(t, "leaf1:2 symbol-ber=1e-9")
		before := sweepFabric(t).wantFaults(1, fault).save()
		sweepFabric(t, "--sample", "1s").wantFaults(2, fault).want(2, "in the last 1 s")
		sweepFabric(t, "--baseline", before).wantFaults(2, fault)
		doctor(t, "link", "host2", "--watch", "--interval", "300ms", "--count", "2").want(2, "leaf1 port 2 raw 1e-8 effective 0 symbol 1e-9 (")

		const clearedMidway = `$0 link host2 --watch --interval 200ms --count 4 --state "$1" >"$1/out" &
			until grep -q 'symbol 1e-9' "$1/out"; do sleep 0.05; done; iblab plant leaf1:2 clear symbol-ber=0; wait $!`
		run(t, "sh", "-c", clearedMidway, binary, t.TempDir()).want(2)

		// The errors of a cable that has been cleaned stay in the totals.
		plant(t, "leaf1:2 raw-ber=5e-4", "leaf1:2 from-now raw-ber=1e-8")
		sweepFabric(t).wantFaults(1, fault)
		sweepFabric(t, "--sample", "1s").wantFaults(0).want(0, "was high at an earlier time")
	})
}

// manySymbolErrors is 200 errors a millisecond at 200 Gb/s, so a check cannot come too early to see enough of them.
const manySymbolErrors = "symbol-ber=1e-6"

func TestLabCheckFabricTracksBER(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		const fault = "cable-ber-high " + trunk
		c := newChecker(t)
		// The rate holds for the whole interval between two checks, but too briefly to show in the average.
		lab(t, "plant", "leaf2:6", "from-now", "raw-ber=5e-4")
		c.wantChanges(0)
		c.wantChanges(1, "warning "+fault)
		run(t, binary, "link", "leaf2:6", "--json", "--state", c.state).wantAlarms(1, "cable-ber-high")
		c.run("--fabric", "--format", "prometheus").want(1, `ibdoctor_fabric_port_bit_error_ratio{guid="0x0002c90200000060",port="6",stage="raw"} 0.0005`)
		lab(t, "plant", "leaf2:6", "from-now", manySymbolErrors)
		c.wantChanges(2, "critical "+fault)

		// Neither a quiet interval, cleared counters nor a switch that cannot be read is a repair.
		lab(t, "plant", "leaf2:6", "from-now", "raw-ber=1e-8", "symbol-ber=0")
		c.wantChanges(2)
		lab(t, "plant", "leaf2:6", "clear")
		c.wantChanges(2)
		lab(t, "plant", "leaf2", "vendor=refuse")
		c.wantChanges(2)
		lab(t, "plant", "leaf2", "vendor=answer")
		c.skipped += 24 * time.Hour
		c.wantChanges(0, "cleared "+fault)

		lab(t, "plant", "leaf4", "slow-fan=3")
		c.wantChanges(1, "warning switch-fan-failed leaf4")
		lab(t, "plant", "leaf4", "vendor=refuse")
		c.wantChanges(1)
		lab(t, "plant", "leaf4", "reset")
		c.wantChanges(0, "cleared switch-fan-failed leaf4")
	})
}
