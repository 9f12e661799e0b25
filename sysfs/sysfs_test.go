package sysfs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/sysfs"
)

const card hw.PCIAddress = "0000:3b:00.0"

// healthyBut is the healthy fixture with some changes.
func healthyBut(t *testing.T, changes string) (sys sysfs.FS, root string) {
	t.Helper()
	root = t.TempDir()
	if err := fixtures.Write(root, "include healthy\n"+changes); err != nil {
		t.Fatal(err)
	}
	return sysfs.New(root), root
}

func firstPort(t *testing.T, sys sysfs.FS) hw.Port {
	t.Helper()
	ports, err := sys.Ports("mlx5_0")
	if err != nil || len(ports) == 0 {
		t.Fatalf("%d ports, %v", len(ports), err)
	}
	return ports[0]
}

func TestOneBadFileLosesNothingElse(t *testing.T) {
	sys, root := healthyBut(t, `
		[sys/class/infiniband/mlx5_0/ports/1]
		lid = lid
		sm_lid = 0x10000
		remove rate
		rate/is-a-directory = so reading fails
		remove cap_mask`)
	port := firstPort(t, sys)
	if gap := port.LID.Gap(); gap != (fact.Gap{Reason: fact.Failed, Detail: `lid reads "lid"`}) {
		t.Errorf("a placeholder gave %+v", gap)
	}
	if !port.SMLID.Lacks(fact.Failed) || !port.Rate.Lacks(fact.Failed) || !port.Capabilities.Lacks(fact.Absent) {
		t.Errorf("got %v, %v and %v", port.SMLID.Gap(), port.Rate.Gap(), port.Capabilities.Gap())
	}
	if strings.Contains(port.Rate.Gap().Detail, root) {
		t.Errorf("%q names where the copy lies", port.Rate.Gap())
	}
	if !fact.Is(port.State, ib.Active) || !fact.Is(port.GUID, 0x0c42a10300172b40) {
		t.Errorf("the other fields were lost: %+v", port)
	}
}

func TestCopiedFilesReadLikeCleanOnes(t *testing.T) {
	sys, root := healthyBut(t, "")
	for _, content := range []string{"0x1a", "0x1a\r\n", "\ufeff0x1a\n", "0x1a\n" + strings.Repeat("\x00", 4091)} {
		if err := os.WriteFile(filepath.Join(root, "sys/class/infiniband/mlx5_0/ports/1/lid"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if lid := firstPort(t, sys).LID; !fact.Is(lid, 26) {
			t.Errorf("%.12q: %v", content, lid.Gap())
		}
	}
}

func TestLinksStayInsideTheCopy(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(outside, []byte("leaked"), 0o600); err != nil {
		t.Fatal(err)
	}
	sys, _ := healthyBut(t, `
		elsewhere = inside
		[sys/class/infiniband/mlx5_0]
		board_id -> `+outside+`
		hca_type -> `+strings.Repeat("../", 30)+outside+`
		fw_ver -> /elsewhere
		hw_rev -> hw_rev`)
	d := sys.Device("mlx5_0")
	if d.BoardID.Known() || d.HCAType.Known() || !fact.Is(d.Firmware, "inside") || !d.Revision.Lacks(fact.Failed) {
		t.Errorf("got %q, %q, %q and %v", d.BoardID.Or(""), d.HCAType.Or(""), d.Firmware.Or(""), d.Revision.Gap())
	}
}

func TestOnlyTheChipsetsSlotsAreNotRead(t *testing.T) {
	const hca, peripheral, counters = "0x020700", "0x088000", "0x110100"
	functions := []struct {
		address hw.PCIAddress
		class   string
		isRead  bool
	}{
		{"0000:7f:08.0", peripheral, true}, {"0000:7f:08.2", counters, true}, {"0000:7f:08.3", peripheral, false},
		{"0000:7f:09.0", hca, true}, {"0000:7f:09.1", hca, true}, {"0000:7f:09.2", hca, true},
		{"0000:7f:0a.0", peripheral, true}, {"0000:7f:0a.1", hca, true}, {"0000:7f:0a.2", hca, true}, // in a VM
	}
	var files strings.Builder
	for _, f := range functions {
		fmt.Fprintf(&files, "sys/bus/pci/devices/%s/class = %s\n", f.address, f.class)
	}
	sys, _ := healthyBut(t, files.String())
	bus, err := sys.PCIBus()
	for _, f := range functions {
		at := slices.IndexFunc(bus, func(id hw.PCIIdentity) bool { return id.Address == f.address })
		if err != nil || at < 0 || bus[at].Class.Known() != f.isRead {
			t.Errorf("%+v is at %d: %v", f, at, err)
		}
	}

	for cpu, readsAll := range map[string]bool{
		"cpu:type:x86,ven0000fam0006mod0055:feature:,009E,00A0":      false,
		"cpu:type:x86,ven0000fam0006mod0055:feature:,009E,009F,00A0": true,
		"cpu:type:aarch64:feature:,0000":                             true,
	} {
		sys, _ := healthyBut(t, files.String()+"sys/devices/system/cpu/modalias = "+cpu)
		bus, err := sys.PCIBus()
		if skipped := slices.ContainsFunc(bus, func(id hw.PCIIdentity) bool { return !id.Class.Known() }); err != nil || skipped == readsAll {
			t.Errorf("%s: skipped: %v, %v", cpu, skipped, err)
		}
	}
}

func TestDeviceFindsItsFunction(t *testing.T) {
	sys, _ := healthyBut(t, `
		sys/bus/pci/devices/0000:3b:00.0/mlx5_core.sf.2/infiniband/subfunction/device -> ../../../mlx5_core.sf.2
		[sys/class/infiniband]
		subfunction -> ../../bus/pci/devices/0000:3b:00.0/mlx5_core.sf.2/infiniband/subfunction
		flattened/device -> ../../../10000:01:00.0
		software/node_type = 1: CA`)
	for name, want := range map[string]hw.PCIAddress{"mlx5_0": card, "subfunction": card, "flattened": "10000:01:00.0", "software": ""} {
		if got := sys.Device(name).Function.Or(""); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestInterfaceOfAPort(t *testing.T) {
	const net = "[sys/class/infiniband/mlx5_0/device/net]\n"
	for changes, want := range map[string]hw.Interface{
		"":                          {Name: "ib0", State: "up"},
		net + "a.8001/parent = ib0": {Name: "ib0", State: "up"},
		net + "ib0/dev_port = 1\nib9/dev_port = 0":                                                {Name: "ib9"},
		net + "remove ib0/dev_port\nib0/dev_id = 0x1":                                             {},
		"[sys/class/infiniband/mlx5_0/ports/1]\nlink_layer = Ethernet\ngid_attrs/ndevs/0 = bond0": {Name: "bond0"},
	} {
		sys, _ := healthyBut(t, changes)
		if got, _ := firstPort(t, sys).Interface.Get(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", changes, got, want)
		}
	}
}

func TestDriverSurvivesACopyWithoutLinks(t *testing.T) {
	const function = "[sys/bus/pci/devices/0000:3b:00.0]\nremove driver\n"
	sys, _ := healthyBut(t, function+"uevent = DRIVER=mlx5_core\nuevent += PCI_CLASS=20700")
	if driver := sys.Function(card).Driver; !fact.Is(driver, "mlx5_core") {
		t.Errorf("with uevent: %v", driver.Gap())
	}
	sys, _ = healthyBut(t, function)
	if driver := sys.Function(card).Driver; !driver.Lacks(fact.Absent) {
		t.Errorf("unbound: %v", driver.Gap())
	}
	if driver := sys.Function("0000:99:00.0").Driver; !driver.Lacks(fact.NotCaptured) {
		t.Errorf("a function that was not copied: %v", driver.Gap())
	}
}

func TestPCIeLink(t *testing.T) {
	for speed, want := range map[string]float64{"8 GT/s": 8, "8.0 GT/s PCIe": 8, "2.5 GT/s": 2.5, "Unknown": 0, "NaN GT/s": 0} {
		sys, _ := healthyBut(t, "sys/bus/pci/devices/0000:3b:00.0/current_link_speed = "+speed)
		if link := sys.PCIe(card).Link; link.Or(hw.PCIeLink{}).GTs != want {
			t.Errorf("%q: got %v", speed, link.Or(hw.PCIeLink{}))
		}
	}
	// The kernel prints the same figures, from rounded rates, when a driver starts.
	for link, want := range map[hw.PCIeLink]int{
		{GTs: 2.5, Width: 1}: 2, {GTs: 5, Width: 8}: 32, {GTs: 8, Width: 8}: 63, {GTs: 16, Width: 16}: 252,
	} {
		if got := int(link.DataGbps()); got != want {
			t.Errorf("%v carries %d Gb/s, want %d", link, got, want)
		}
	}
}

func TestLabel(t *testing.T) {
	const vpd = "\x82\x04\x00Card\x90\x12\x00PN\x08MCX1-A  SN\x04MT12"
	sys, root := healthyBut(t, "")
	for content, want := range map[string]hw.VPD{
		vpd + "\x91\xff\x0f": {Name: "Card", PartNumber: "MCX1-A", Serial: "MT12"},
		vpd[:15]:             {},
		"\xff\xff\xff\xff":   {},
	} {
		if err := os.WriteFile(filepath.Join(root, "sys/bus/pci/devices", string(card), "vpd"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := sys.VPD(card); got != want || (err == nil) != (want.Name != "") {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
}

func TestManagementPath(t *testing.T) {
	sys, _ := healthyBut(t, `
		[sys/class/infiniband_mad]
		issm0/ibdev = mlx5_0
		issm0/port = 1
		umad0/ibdev = mlx5_1
		umad0/port = 1
		umad7/ibdev = mlx5_0
		umad7/port = 1
		[sys/class/infiniband/mlx5_0/ports/1/pkeys]
		0 = 0x8001
		1 = 0x7fff`)
	if nodes, err := sys.UmadNodes(); len(nodes) != 2 || nodes[1] != (sysfs.DeviceNode{Path: "/dev/infiniband/umad7", Device: "mlx5_0", Port: 1}) {
		t.Errorf("got %v, %v", nodes, err)
	}
	if index, held, err := sys.FindPKey("mlx5_0", 1, ib.DefaultFull); index != 1 || held != ib.DefaultLimited {
		t.Errorf("got the P_Key %s at %d, %v", held, index, err)
	}
	if _, _, err := sys.FindPKey("mlx5_1", 1, ib.DefaultFull); err == nil {
		t.Error("found the default partition in no table")
	}
}

func TestFindPKeyPrefersFullMembership(t *testing.T) {
	table := []string{"[sys/class/infiniband/mlx5_0/ports/1/pkeys]", "0 = 0x7fff", "100 = 0xffff"}
	for index := 1; index < 100; index++ {
		table = append(table, fmt.Sprintf("%d = 0x0000", index))
	}
	sys, _ := healthyBut(t, strings.Join(table, "\n"))
	for wanted, want := range map[ib.PKey]uint16{ib.DefaultFull: 100, ib.DefaultLimited: 0} {
		if index, held, err := sys.FindPKey("mlx5_0", 1, wanted); index != want || held != wanted {
			t.Errorf("for %s, got %s at %d, %v", wanted, held, index, err)
		}
	}
}

func TestSMIHalf(t *testing.T) {
	const guid = "fe80:0000:0000:0000:0002:c903:0000:0001"
	sys, _ := healthyBut(t, `
		[sys/class/infiniband_mad]
		umad0/ibdev = mlx5_0
		umad0/port = 1
		umad1/ibdev = smi0
		umad1/port = 1
		umad2/ibdev = smi0
		umad2/port = 2
		[sys/class/infiniband]
		mlx5_0/ports/1/gids/0 = `+guid+`
		mlx5_0/ports/1/cap_mask = 0xa751ec48
		smi0/ports/1/gids/0 = `+guid+`
		smi0/ports/1/cap_mask = 0xa750e848
		smi0/ports/1/state = 1: DOWN
		smi0/ports/2/gids/0 = `+guid+`
		smi0/ports/2/cap_mask = 0xa750e848
		smi0/ports/2/state = 4: ACTIVE`)
	if node, err := sys.SMIHalf(0x0002c90300000001); node != (sysfs.DeviceNode{Path: "/dev/infiniband/umad2", Device: "smi0", Port: 2}) {
		t.Errorf("got %v, %v", node, err)
	}
	if node, err := sys.SMIHalf(0x0002c90300000002); err == nil {
		t.Errorf("another port's half is %v", node)
	}
}

func TestConfigurationSpace(t *testing.T) {
	const function = "[sys/bus/pci/devices/0000:3b:00.0]\nremove current_link_speed\nremove max_link_speed\nconfig %= "
	header := strings.Repeat("00", 0x34) + "40" + strings.Repeat("00", 11)
	// Power management leads to PCI Express: 512 bytes possible, 256 in use, 8 GT/s x8 of 16 GT/s x16.
	capabilities := "01440000" + "10000200 02000000 20500000 04010000 00008300"

	sys, _ := healthyBut(t, function+header+capabilities)
	express := sys.PCIe(card)
	if !fact.Is(express.Config, hw.Config{MaxPayload: 256, PayloadCapable: 512, MaxReadRequest: 4096}) ||
		!fact.Is(express.Link, hw.PCIeLink{GTs: 8, Width: 8}) || !fact.Is(express.MaxLink, hw.PCIeLink{GTs: 16, Width: 16}) {
		t.Errorf("got %+v and %v", express.Config.Or(hw.Config{}), express.Link.Or(hw.PCIeLink{}))
	}
	if sys, _ = healthyBut(t, function+header); !sys.PCIe(card).Config.Lacks(fact.Denied) {
		t.Error("a user's 64 bytes passed for the whole")
	}
	circle := header + "01400000" + strings.Repeat("00", 0x100-0x44) + "01000110"
	if sys, _ = healthyBut(t, function+circle); !fact.Is(sys.PCIe(card).Config, hw.Config{}) {
		t.Error("lists that run in a circle gave something")
	}
}

func TestWideCountersArePreferred(t *testing.T) {
	sys, _ := healthyBut(t, `[sys/class/infiniband/mlx5_0/ports/1]
		counters/port_xmit_data = 4294967295
		counters_ext/port_xmit_data_64 = 9000000000
		counters/port_rcv_packets = N/A (no PMA)
		hw_counters/lifespan = 10
		hw_counters/out_of_sequence = 3`)
	counters, err := sys.Counters("mlx5_0", 1, ib.TrafficCounters())
	if !fact.Is(counters[ib.XmitData], 9e9) || !counters[ib.RcvData].Known() || counters[ib.RcvPackets].Known() {
		t.Errorf("got %v, %v", counters, err)
	}
	if own, err := sys.DriverCounters("mlx5_0", 1); len(own) != 1 || !fact.Is(own["out_of_sequence"], 3) {
		t.Errorf("got %v, %v", own, err)
	}
}

func TestMachineIsNotReadFromOutsideTheCopy(t *testing.T) {
	sys, root := healthyBut(t, "sys/class/dmi/id/sys_vendor = Acme")
	if machine, err := sys.Machine(); machine != (hw.Machine{Vendor: "Acme"}) {
		t.Errorf("got %+v, %v", machine, err)
	}
	for _, link := range []string{"sys/class/dmi/id -> " + root + "/sys/class/dmi/id", "sys/class/dmi/id/sys_vendor -> " + root + "/dmesg"} {
		sys, _ = healthyBut(t, link)
		if machine, err := sys.Machine(); err == nil {
			t.Errorf("%s: got %+v", link, machine)
		}
	}
}

func TestPKeysWithoutAStopAreAllRead(t *testing.T) {
	sys, _ := healthyBut(t, "[sys/class/infiniband/mlx5_0/ports/1/pkeys]\n0 = 0xffff\n1 = 0x0000\n2 = 0x8001\n10 = 0x0002")
	if keys, err := sys.PKeys("mlx5_0", 1, nil); !reflect.DeepEqual(keys, []ib.PKey{0xffff, 0x8001, 0x0002}) || err != nil {
		t.Errorf("got %v, %v", keys, err)
	}
}
