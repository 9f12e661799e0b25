package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// guest boots a real kernel once, and runs each command in it.
func guest(t *testing.T, options string, commands ...string) []result {
	t.Helper()
	needRig(t, "vm")
	const marker = "--- exit "
	var script strings.Builder
	for _, command := range commands {
		fmt.Fprintf(&script, "{ %s; } 2>&1; echo \"%s$?\"\n", command, marker)
	}
	// Emulation on a busy machine is no test of the default deadline.
	const longDeadline = `ibdoctor() { /opt/ibdoctor --deadline 60s "$@"; }` + "\n"
	rest := run(t, "../scripts/vm/ibvm", append(strings.Fields(options), "--add", binary, "--", longDeadline+script.String())...).want(0).output

	results := make([]result, len(commands))
	for i, command := range commands {
		var output, status string
		output, rest, _ = strings.Cut(rest, marker)
		status, rest, _ = strings.Cut(rest, "\n")
		code, err := strconv.Atoi(status)
		if err != nil {
			t.Fatalf("%s did not finish:\n%s", command, output)
		}
		results[i] = result{t, command, output, code}
	}
	return results
}

func TestGuestHealthy(t *testing.T) {
	t.Parallel()
	r := guest(t, "--scenario ib",
		"ibdoctor --json", "ibdoctor status vhca0", "ibstat", "ibdoctor sm", "sminfo", "ibdoctor explain; ibdoctor selftest --all",
		"echo 2 >/sys/module/vhca/parameters/drop; ibdoctor check",
		"echo 0 >/sys/module/vhca/parameters/width; ibdoctor status vhca0:1",
		"echo '<3>mlx4_core 0000:09:00.0: command 0x13 failed: fw status = 0x1' >/dev/kmsg; ibdoctor explain",
		"rm -r /dev/infiniband; ibdoctor sm")
	r[0].want(0, `"id":"pcie-bottleneck","severity":"note"`, `"not_checked":[]`).wantAlarms(0)
	r[1].want(0, "PSID: IBVM0000000001", "PCIe link: 2.5 GT/s x1").showsAllOf(r[2].output)
	r[3].want(1, "ibvm switch 1 0x0002c90300d4e5f0 14 master", "searched 1 switch and", "explain sa-silent")
	r[4].want(0, "sm lid 1 sm guid 0x2c90300d4e5f0", "priority 14 state 3")
	r[5].want(0, "no failures found", "PCI function lspci LnkSta", "vhca0:2 ibstat State Down Down", "14.0625 Gbps 14.0625 Gbps agrees",
		"perfquery SymbolErrorCounter", "sminfo priority 14 14 agrees", "ok: the tools agree")
	r[6].want(0)
	r[7].want(0, "State: Active", "rate: invalid argument") // where ibstat aborts
	r[8].want(1, "SW2HW_EQ")
	r[9].want(3, "missing from /dev/infiniband")
}

func TestGuestFaults(t *testing.T) {
	t.Parallel()
	const knob = "/sys/module/vhca/parameters/"
	r := guest(t, "--scenario ib",
		"ibdoctor pci", "lspci -vv -s 01:00.0",
		"echo 65535 >"+knob+"symbol_errors; ibdoctor counters",
		"echo 0 >"+knob+"symbol_errors; echo 4 >"+knob+"speed; ibdoctor",
		"echo 1 >"+knob+"width; echo 16 >"+knob+"speed; su user -c '/opt/ibdoctor --deadline 60s'",
		"echo 2 >"+knob+"width; echo '<3>mlx4_core 0000:01:00.0: device is going to be reset' >/dev/kmsg; ibdoctor check --json",
		"echo '<6>mlx4_core: Initializing 0000:01:00.0' >/dev/kmsg; ibdoctor check --json --boot-grace 0")
	payload := regexp.MustCompile(`MaxPayload (\d+) bytes, MaxReadReq (\d+) bytes`).FindStringSubmatch(r[1].output)
	r[0].want(0, "0000:00:02.0 2.5 GT/s x1 8 GT/s x8", "0000:01:00.0 2.5 GT/s x1 2.5 GT/s x1 "+payload[1]+" of", "up to "+payload[2]+" bytes")
	r[2].want(1, "symbol_error >=65535")
	r[3].want(1, "4X QDR, but both ends support 4X FDR", "ibvm switch port 1")
	r[4].want(1, "on one lane")
	r[5].wantAlarms(2, "card-reset")
	r[6].wantAlarms(0)
}

func TestGuestLogs(t *testing.T) {
	t.Parallel()
	ways := []string{"ibdoctor explain", "dmesg | ibdoctor explain", "dmesg -r | ibdoctor explain"}
	for _, r := range guest(t, "--scenario probe-fail", ways...) {
		r.want(2, "mlx4_core 0000:01:00.0: Missing UAR", "1. The kernel or the BIOS assigned no address range",
			"Driver cmdif rev(5) differs", "the command interface version", "-22 is EINVAL")
		if failed, all := strings.Count(r.output, "driver failed to start"), strings.Count(r.output, " seen "); failed != 2 || all != 2 {
			t.Errorf("%s: want one finding for each driver, got:\n%s", r.command, r.output)
		}
	}
	for _, r := range guest(t, "--scenario ib", ways...) {
		r.want(0, "no failures found in")
	}
}

func TestGuestDefaultRouteInALongTable(t *testing.T) {
	t.Parallel()
	r := guest(t, "--scenario roce",
		"for i in $(seq 200); do ip route add 10.0.$i.0/24 dev dummy0; done; grep -c dummy0 /proc/net/route",
		"ibdoctor snapshot -o - | grep -c default_routes",
		"ip route add default via 192.0.2.2; ibdoctor snapshot -o - | grep -A1 default_routes")
	r[0].want(0, "201")
	r[1].want(1, "0")
	r[2].want(0, `"dummy0"`)
}

func TestGuestScenarios(t *testing.T) {
	t.Parallel()
	for options, c := range map[string]struct {
		code         int
		alarms, says []string
		smCode       int
		smSays       string
	}{
		"roce":         {0, nil, []string{"rxe0:1 Active", "dummy0"}, 3, "RoCE has no SM"},
		"no-umad":      {0, nil, []string{"not checked: SM, far end"}, 3, "sudo modprobe ib_umad"},
		"ib-no-sm":     {2, []string{"no-subnet-manager"}, []string{"--guid 0x0002c90300a1b2c1"}, 2, "no subnet manager has configured"},
		"ib-sm-silent": {2, []string{"sm-hung"}, []string{"SM LID is 1 (ibvm switch)"}, 2, "does not respond"},
		"no-rdma":      {2, []string{"driver-not-loaded"}, []string{"sudo modprobe mlx4_core"}, 3, "there is no InfiniBand device"},
		"probe-fail": {
			2, []string{"driver-probe-failed", "driver-probe-failed"}, []string{"Missing UAR", "PCI BAR", "cmdif", "-22 is EINVAL"},
			3, "has no InfiniBand device",
		},
		"ib-sm-silent --user": {0, nil, []string{"not checked: SM, far end"}, 3, "no permission"},
		"probe-fail --user": {
			2, []string{"driver-probe-failed", "driver-probe-failed"}, []string{"mlx4_core is loaded, but not bound", "kernel log, which needs root"},
			3, "has no InfiniBand device",
		},
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			r := guest(t, "--scenario "+options, "ibdoctor check --json --boot-grace 0 --history off", "ibdoctor status", "ibdoctor sm",
				"ibdoctor snapshot -o - | ibdoctor check --json --boot-grace 0 --from -")
			r[3].sameVerdictAs(r[0])
			r[0].wantAlarms(c.code, c.alarms...)
			r[1].want(c.code, c.says...)
			r[2].want(c.smCode, c.smSays)
		})
	}
}
