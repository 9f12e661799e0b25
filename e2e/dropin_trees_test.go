package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/fixtures/samples"
)

// These tests mount other hosts over the /sys/class of a lab, whose mounts are its own.

// madeUpDevice describes a device with active ports, and then changes it.
func madeUpDevice(name string, ports []int, changes ...string) string {
	var text strings.Builder
	for _, port := range ports {
		fmt.Fprintf(&text, `[infiniband/%s/ports/%d]
			state = 4: ACTIVE
			phys_state = 5: LinkUp
			rate = 100 Gb/sec (4X EDR)
			link_layer = InfiniBand
			lid = 0x1a
			lid_mask_count = 2
			sm_lid = 0x1
			sm_sl = 0
			cap_mask = 0x2651e848
			pkeys/0 = 0xffff
			gids/0 = fe80:0000:0000:0000:0002:c903:00a1:%04[2]x
			`, name, port)
	}
	return text.String() + fmt.Sprintf(`[infiniband/%s]
		node_type = 1: CA
		hca_type = MT4115
		fw_ver = 12.28.2006
		hw_rev = 0
		node_guid = 0002:c903:00a1:b2c0
		sys_image_guid = 0002:c903:00a1:b2c3
		%s
		`, name, strings.Join(changes, "\n"))
}

func mountOver(t *testing.T, dir, target string) {
	t.Helper()
	if err := syscall.Mount(dir, target, "", syscall.MS_BIND, ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(target, syscall.MNT_DETACH) }) // a failure shows when dir cannot be removed
}

// withClass puts these devices in the place of the lab's.
func withClass(t *testing.T, devices ...string) rig {
	t.Helper()
	dir := t.TempDir()
	if err := fixtures.Write(dir, strings.Join(devices, "\n")); err != nil {
		t.Fatal(err)
	}
	mountOver(t, dir, "/sys/class")
	return here(t)
}

const everyListing = `
	ibstat
	ibstat -l
	ibstat -s
	ibstat -p
	ibstatus
`

var onePort, twoPorts = []int{1}, []int{1, 2}

func TestDropInsOnOddDevices(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		all := withClass(t,
			madeUpDevice("mlx5_2", twoPorts, "ports/1/rate = 40 Gb/sec (4X FDR10)", "ports/2/rate = 2.5 Gb/sec (1X SDR)"),
			madeUpDevice("mlx5_10", twoPorts, "ports/1/state = 5: ACTIVE_DEFER", "ports/1/phys_state = 9: <unknown>",
				"ports/2/state = 0: NOP", "ports/2/phys_state = 0: <unknown>", "ports/2/rate = 0 GB/sec"),
			madeUpDevice("mlx5_3", []int{1, 3, 4, 9}, "ports/1/phys_state = 1: Sleep", "ports/3/phys_state = 4: PortConfigurationTraining",
				"ports/4/phys_state = 6: LinkErrorRecovery", "ports/9/phys_state = 7: Phy Test", "ports/9/state = 3: ARMED"),
			madeUpDevice("Switch0", []int{0}, "node_type = 2: switch"),
			madeUpDevice("router0", onePort, "node_type = 3: router"),
			madeUpDevice("cxgb4_0", onePort, "node_type = 4: RNIC", "ports/1/link_layer = Ethernet", "remove ports/1/pkeys"),
			madeUpDevice("mthca0", onePort, "remove hca_type", "remove fw_ver", "remove hw_rev", "remove ports/1/link_layer"),
			madeUpDevice("rxe0", onePort, "fw_ver =", "ports/1/link_layer =", "ports/1/gids/0 = 0000:0000:0000:0000:0000:0000:0000:0000"),
			madeUpDevice("wordy0", onePort, "fw_ver = 1.2.3 of the longest build", "ports/1/rate = 7.5  Gb/sec  (3X)",
				"hca_type =  a model whose name goes on, and on, and on"),
		).compare(everyListing, `
			ibstat Switch0 0
			ibstat Switch0 1
			ibstat router0 1
			ibstat mlx5_3 2
			ibstat cxgb4_0
			ibstatus cxgb4_0:1 mlx5_3:2`)
		all.want(t, "ibstat", 0, "Rate: 40 (FDR10)", "Rate: 2.5", "Switch type:", "Link layer: IB ", "State: ???", "Number of ports: 9")
		all.want(t, "ibstat -l", 0, "Switch0 mlx5_10 mlx5_2 mlx5_3 mthca0")

		for _, empty := range []string{"", "[infiniband]", madeUpDevice("cxgb4_0", onePort, "node_type = 4: RNIC")} {
			withClass(t, empty).compare(everyListing, "ibstat mlx5_0", "ibstatus mlx5_0", "sminfo").want(t, "ibstat", 0)
		}
	})
}

func TestDropInsOnUnreadableDevices(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		good := madeUpDevice("good0", onePort)
		for _, file := range []string{"node_guid", "sys_image_guid", "ports/2/rate", "ports/2/gids/0", "ports/2/sm_sl", "ports/2/cap_mask"} {
			all := withClass(t, good, madeUpDevice("bad0", twoPorts, "remove "+file)).compare(`
				! ibstat
				! ibstat -p
				ibstat -l
				ibstat -s bad0
				ibstat bad0 1
				ibstat good0
				ibstatus`)
			all["ibstat"].theirs.want(255)
			all.want(t, "ibstat", 255, "CA 'good0'")
		}

		const longName = "ibp59s0f0v12_of_rail_3"
		all := withClass(t, good,
			madeUpDevice("bare0", nil),
			madeUpDevice("control0", onePort, "remove ports/1/gids", "ports/1/cap_mask = 0x48"),
			madeUpDevice("keyless0", onePort, "remove ports/1/pkeys"),
			madeUpDevice("loud0", onePort, "fw_ver = \x1b[2J"),
			madeUpDevice("many0", []int{2, 10}),
			madeUpDevice(longName, onePort),
		).compare(`
			! ibstatus
			ibstatus many0 bare0 good0
			ibstat control0
			! ibstat keyless0
			! ibstat loud0
			! ibstat many0
			! ibstat ` + longName + `
			$ rm -r /sys/class/infiniband/bare0
			! ibstat -s`)
		all.want(t, "ibstatus", 255, "device 'bare0': sys files not found", "Infiniband device 'good0'")
		all.want(t, "ibstat keyless0", 0, "Port 1:")
		all.want(t, "ibstat loud0", 0, `Firmware version: \x1b[2J`)
		all.want(t, "ibstat many0", 0, "Number of ports: 10", "Port 10:")
		all.want(t, "ibstat "+longName, 0, "CA '"+longName+"'")
		all.want(t, "ibstat -s", 0, "CA 'good0'")
	})
}

// Each port in turn is given the lab's one umad device, so sminfo works only for the port that it chooses.
const showChoice = `$ choice() { for port in /sys/class/infiniband/*/ports/*; do` +
	` basename ${port%/ports/*} >/sys/class/infiniband_mad/umad0/ibdev; basename $port >/sys/class/infiniband_mad/umad0/port;` +
	` if sminfo "$@" 1 >/dev/null; then echo "chose $port"; fi; done; }`

func TestDropInChoosesTheSamePort(t *testing.T) {
	t.Parallel()
	const umad = "[infiniband_mad]\nabi_version = 5\numad0/ibdev = none"
	set := func(port int, state, physical string) string {
		return fmt.Sprintf("ports/%d/state = %s\nports/%[1]d/phys_state = %[3]s", port, state, physical)
	}
	disabled := func(port int) string { return set(port, "1: DOWN", "3: Disabled") }
	polling := func(port int) string { return set(port, "1: DOWN", "2: Polling") }
	linked := func(port int) string { return set(port, "2: INIT", "5: LinkUp") }
	inLab(t, nil, func() {
		for _, c := range []struct {
			chosen  string
			devices []string
		}{
			{"ports/1", []string{madeUpDevice("a", onePort), madeUpDevice("b", onePort), madeUpDevice("c", onePort), madeUpDevice("d", onePort)}},
			{"b/ports/2", []string{madeUpDevice("a", onePort, linked(1)), madeUpDevice("b", twoPorts, linked(1))}},
			{"b/ports/2", []string{madeUpDevice("a", onePort, disabled(1)), madeUpDevice("b", twoPorts, polling(1), linked(2))}},
			{"b/ports/2", []string{madeUpDevice("b", twoPorts, disabled(1), polling(2))}},
			{"ports/1", []string{madeUpDevice("a", onePort, polling(1)), madeUpDevice("b", onePort, linked(1))}},
			{"b/ports/2", []string{madeUpDevice("a", onePort, "remove ports/1/rate"), madeUpDevice("b", twoPorts, "ports/1/link_layer = Ethernet")}},
			{"b/ports/0", []string{madeUpDevice("a", onePort, polling(1)), madeUpDevice("b", []int{0}, "node_type = 2: switch", polling(0))}},
		} {
			withClass(t, append(c.devices, umad)...).compare(showChoice, "choice", "choice -C b", "choice -P 2").want(t, "choice", 0, c.chosen)
		}
	})
}

func TestDropInsOnRealHosts(t *testing.T) {
	t.Parallel()
	hosts := samples.Table(t, "hosts/index.tsv")
	inLab(t, nil, func() {
		printed := 0
		for _, row := range hosts {
			dir := t.TempDir()
			run(t, "tar", "-C", dir, "-xzf", samples.Path(t, "hosts/"+row[0])).want(0)
			mountOver(t, dir+"/sys", "/sys")
			// The copies leave out the P_Keys, without which the original reads no port.
			const addKeys = `$ for port in /sys/class/infiniband/*/ports/*; do [ ! -d $port ] || { mkdir -p $port/pkeys; echo 0xffff >$port/pkeys/0; }; done`
			printed += strings.Count(here(t).compare(addKeys, everyListing)["ibstat"].ours.output, "Port GUID")
		}
		if printed == 0 {
			t.Error("no port was printed, so nothing was shown")
		}
		t.Logf("%d ports", printed)
	})
}
