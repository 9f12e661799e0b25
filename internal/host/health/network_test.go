package health

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// hca describes the card mlx5_N, whose port is Active and whose interface netN is up. It ends in the port's directory.
func hca(n int, layer, psid string, gbps int) string {
	return fmt.Sprintf(`[sys/bus/pci/devices/0000:%02[1]d:00.0]
		vendor = 0x15b3
		device = 0x1021
		class = 0x020700
		driver -> mlx5_core
		net/net%[1]d/operstate = up
		net/net%[1]d/flags = 0x1003
		net/net%[1]d/ifindex = 1%[1]d
		net/net%[1]d/type = %[5]d
		net/net%[1]d/mtu = 9000
		net/net%[1]d/carrier_changes = 2
		[sys/class]
		net/lo/type = 772
		net/net%[1]d -> ../../bus/pci/devices/0000:%02[1]d:00.0/net/net%[1]d
		infiniband/mlx5_%[1]d/device -> ../../../bus/pci/devices/0000:%02[1]d:00.0
		infiniband/mlx5_%[1]d/board_id = %[3]s
		[sys/class/infiniband/mlx5_%[1]d/ports/1]
		state = 4: ACTIVE
		phys_state = 5: LinkUp
		link_layer = %[2]s
		rate = %[4]d Gb/sec (4X NDR)
		pkeys/0 = 0xffff
		counters/symbol_error = 0
		`, n, layer, psid, gbps, map[string]int{"InfiniBand": 32, "Ethernet": 1}[layer])
}

func rail(n int) string { return hca(n, "InfiniBand", "MT_0000000838", 400) }

// roceCard has a GID of each version for each address. An address of - leaves both empty.
func roceCard(n int, addresses ...string) string {
	var gids strings.Builder
	for i, address := range append([]string{"fe80::1"}, addresses...) {
		for version, name := range []string{"IB/RoCE v1", "RoCE v2"} {
			if index := 2*i + version; address == "-" {
				fmt.Fprintf(&gids, "gids/%d = 0000:0000:0000:0000:0000:0000:0000:0000\n", index)
			} else {
				fmt.Fprintf(&gids, "gids/%[1]d = %[2]s\ngid_attrs/types/%[1]d = %[3]s\ngid_attrs/ndevs/%[1]d = net%[4]d\n", index, address, name, n)
			}
		}
	}
	return hca(n, "Ethernet", "MT_0000000839", 400) + gids.String()
}

func netdev(name string, settings ...string) string {
	return "[sys/class/net/" + name + "]\n" + strings.Join(settings, "\n") + "\n"
}

const (
	address   = "::ffff:10.0.0.1"
	noCarrier = "operstate = down"
	neverUp   = "operstate = down\nflags = 0x1002"
	child     = "type = 32\nifindex = 99\niflink = 11\nflags = 0x1003\nbroadcast = 00:ff:ff:ff:ff:12:40:1b:80:05:00:00:00:00:00:00:ff:ff:ff:ff"
)

type networkCase struct{ host, want, phrase string }

func runNetworkCases(t *testing.T, cases map[string]networkCase) {
	t.Helper()
	for name, c := range cases {
		wantFindings(t, name, gathered(t, c.host), c.want, c.phrase)
	}
}

func TestIPoIB(t *testing.T) {
	four := rail(1) + rail(2) + rail(3) + rail(4)
	runNetworkCases(t, map[string]networkCase{
		"all up":                   {four, "", ""},
		"nobody has set it up":     {rail(1) + netdev("net1", neverUp), "", ""},
		"only the first is used":   {four + netdev("net2", neverUp) + netdev("net3", neverUp) + netdev("net4", neverUp), "", ""},
		"one of two is used":       {rail(1) + rail(2) + netdev("net2", neverUp), "", ""},
		"one of four is down":      {four + netdev("net3", neverUp), "warning interface-down", "net3 is down, and those of 3 ports of the same kind are up"},
		"another model's is down":  {four + hca(5, "InfiniBand", "MT_0000000225", 400) + netdev("net5", neverUp), "", ""},
		"no carrier":               {rail(1) + netdev("net1", noCarrier, "pkey = 0xffff"), "warning interface-down", "net1 is up, with NO-CARRIER"},
		"no carrier without an SM": {rail(1) + "state = 2: INIT\n" + netdev("net1", noCarrier), "critical no-subnet-manager", ""},
		"a limited member":         {rail(1) + "pkeys/1 = 0x0005\n" + netdev("p5", child, "operstate = up"), "", ""},
		"not in the partition":     {rail(1) + netdev("p5", child, noCarrier), "warning interface-down", "its P_Key 0x8005 is not in the port's table, which has 0xffff"},
		"only the child is used":   {rail(1) + netdev("net1", noCarrier) + netdev("p5", child, "operstate = up"), "", ""},
	})
}

func TestRoCE(t *testing.T) {
	const chosen, inPod = "note gid-index", "gid_attrs/ndevs/2 = pod0\ngid_attrs/ndevs/3 = pod0\n"
	runNetworkCases(t, map[string]networkCase{
		"alike":                      {roceCard(1, address) + roceCard(2, address), chosen, "the GID to use is at index 3"},
		"IPv4 before IPv6":           {roceCard(1, "2001:db8::1", address), chosen, "index 5 holds an IPv4 address, for RoCE v2"},
		"a gap":                      {roceCard(1, "-", address), chosen, "indexes 2 to 3 are empty"},
		"no address":                 {roceCard(1), "warning gid-index", "only link-local"},
		"one lacks its address":      {roceCard(1, address) + roceCard(2), "warning gid-index, note gid-index", "only link-local"},
		"a NIC beside InfiniBand":    {rail(1) + roceCard(2), "note gid-index, note ports-mixed", "only link-local"},
		"a member of a bridge":       {roceCard(1) + netdev("net1", "master -> ../br0"), chosen, "only link-local"},
		"not 169.254/16":             {roceCard(1, "::ffff:169.254.3.3", address), chosen, "NCCL_IB_GID_INDEX=5"},
		"most lack theirs":           {roceCard(1, address) + roceCard(2) + roceCard(3), "warning gid-index, note gid-index", "the same holds for mlx5_3:1"},
		"a storage NIC's spare port": {rail(1) + roceCard(2, address) + roceCard(3), "note gid-index, note gid-index, note ports-mixed", ""},
		"a VLAN's MTU": {
			roceCard(1, address) + "gid_attrs/ndevs/3 = vlan7\n" + netdev("vlan7", "mtu = 1500") + roceCard(2, address) + roceCard(3, address),
			"warning roce-mtu-differs, note gid-index", "it has an RDMA MTU of 1024",
		},
		"only pods have addresses": {roceCard(1, address) + inPod, chosen, "another network namespace"},
		"in another namespace":     {roceCard(1, address) + inPod + "gid_attrs/ndevs/0 = eth0\n", "warning gid-index", "another network namespace"},
		"a copy of only one entry": {hca(1, "Ethernet", "MT_0000000839", 400) + "gids/0 = fe80::1\n", "", ""},
		"other indexes": {
			roceCard(1, address) + roceCard(2, address) + roceCard(3, "-", address),
			"warning gid-index-differs, note gid-index, note gid-index", "it has index 5, against index 3 on mlx5_1:1, mlx5_2:1",
		},
		"another MTU": {
			roceCard(1, address) + roceCard(2, address) + roceCard(3, address) + netdev("net1", "mtu = 1500"),
			"warning roce-mtu-differs, note gid-index", "it has an RDMA MTU of 1024, against an RDMA MTU of 4096",
		},
		"the same RDMA MTU": {roceCard(1, address) + roceCard(2, address) + netdev("net1", "mtu = 4192"), chosen, ""},
	})
}

func TestSettingsOfLibraries(t *testing.T) {
	const chosen = "note gid-index"
	set := func(lines ...string) string { return "[etc]\nnccl.conf += " + strings.Join(lines, "\nnccl.conf += ") }
	mixed := rail(1) + rail(2) + hca(10, "InfiniBand", "MT_0000000225", 200)
	runNetworkCases(t, map[string]networkCase{
		"the right index":      {roceCard(1, address) + set("NCCL_IB_GID_INDEX=3"), chosen, ""},
		"NCCL chooses":         {roceCard(1, address) + set("NCCL_IB_GID_INDEX=-1", "#NCCL_IB_HCA=none"), chosen, ""},
		"an empty index":       {roceCard(1, address) + set("NCCL_IB_GID_INDEX=5"), "warning gid-setting-wrong, " + chosen, "NCCL_IB_GID_INDEX=5 in /etc/nccl.conf"},
		"ignored on IB":        {rail(1) + set("NCCL_IB_GID_INDEX=3"), "", ""},
		"a missing device":     {rail(1) + set("NCCL_IB_HCA=mlx5_1,mlx5_7:1"), "warning device-setting-wrong", "names mlx5_7:1, which"},
		"a port that is down":  {rail(1) + rail(2) + "state = 1: DOWN\nphys_state = 2: Polling\n" + set("NCCL_IB_HCA=mlx5_1,mlx5_2"), "warning device-setting-wrong", "names mlx5_2, which"},
		"RDMA is off":          {rail(1) + set("NCCL_IB_HCA=none", "NCCL_IB_DISABLE=1"), "", ""},
		"RoCE v1":              {roceCard(1, address) + set("NCCL_IB_GID_INDEX=0x2"), chosen + ", note gid-setting-wrong", "of RoCE v1 on mlx5_1:1"},
		"a missing port":       {rail(1) + set("NCCL_IB_HCA=mlx5_1:2"), "warning device-setting-wrong", "selects none"},
		"all are excluded":     {rail(1) + set("NCCL_IB_HCA=^mlx5"), "warning device-setting-wrong", "selects none"},
		"excluded and missing": {rail(1) + set("NCCL_IB_HCA=^=mlx5_bond_0"), "", ""},
		"mixed":                {mixed, "note ports-mixed", "export NCCL_IB_HCA='=mlx5_1:1,mlx5_2:1' UCX_NET_DEVICES=mlx5_1:1,mlx5_2:1"},
		"mixed by a prefix":    {mixed + set("NCCL_IB_HCA=mlx5_1,mlx5_2"), "note ports-mixed", "200 Gb/s InfiniBand: mlx5_10:1"},
		"selected exactly":     {mixed + set("NCCL_IB_HCA==mlx5_1,mlx5_2:1:0"), "", ""},
	})

	facts := gathered(t, mixed)
	for value, want := range map[string]string{
		"mlx5_1:1,mlx5_2:1": "", "eth0,mlx5_3:1": "warning device-setting-wrong", "all": "note ports-mixed", "eth0": "", "mlx5_[1-2]:1": "",
		"mlx5_1,mlx5_2": "warning device-setting-wrong", "eth0,mlx5_3": "warning device-setting-wrong", "ibp1s0": "",
	} {
		facts.Variables = []host.Variable{{Name: host.UCXDevices, Value: value}}
		wantFindings(t, value, facts, want, "")
	}
}

func TestVFCauses(t *testing.T) {
	vf := func(n int, guid, policy, state string) string {
		return fmt.Sprintf("[sys/bus/pci/devices]\n0000:01:00.0/virtfn%[1]d -> ../0000:01:01.%[1]d\n0000:01:00.0/sriov/%[1]d/policy = %[3]s\n"+
			"[sys/bus/pci/devices/0000:01:01.%[1]d]\nvendor = 0x15b3\ndevice = 0x101e\nphysfn -> ../0000:01:00.0\ndriver -> mlx5_core\n"+
			"[sys/class/infiniband/vf%[1]d]\ndevice -> ../../../bus/pci/devices/0000:01:01.%[1]d\nnode_guid = %[2]s\n"+
			"ports/1/state = %[4]s\nports/1/link_layer = InfiniBand\n", n, guid, policy, state)
	}
	const zero, set, down, stuck = "0000:0000:0000:0000", "0200:0000:0000:0001", "1: DOWN", "2: INIT"
	guest := kind(t, "guest") + "node_guid = " + zero + "\n"
	runNetworkCases(t, map[string]networkCase{
		"Active":            {rail(1) + vf(0, set, "Follow", "4: ACTIVE"), "", ""},
		"no GUID":           {rail(1) + vf(3, zero, "Follow", down), "note vf-not-active", "sudo ip link set net1 vf 3 port_guid NEW_GUID; echo 0000:01:01.3 |"},
		"held down":         {rail(1) + vf(2, set, "Down", down), "note vf-not-active", "sudo ip link set net1 vf 2 state auto"},
		"no virtualisation": {rail(1) + vf(0, set, "Follow", stuck), "warning vf-not-active", "no VF of this PF is Active"},
		"only one is stuck": {rail(1) + vf(0, set, "Follow", "4: ACTIVE") + vf(1, set, "Up", stuck), "warning vf-not-active", "so the SM has virtualisation"},
		"the PF is down":    {rail(1) + "state = 1: DOWN\n" + vf(0, set, "Follow", down), "critical link-down", ""},
		"a pod's own":       {rail(1) + vf(0, zero, "Follow", down) + "[.]\n.dockerenv =\ndev/infiniband/uverbs2 =\n[sys/class/infiniband_verbs]\nuverbs1/ibdev = mlx5_1\nuverbs2/ibdev = vf0", "warning vf-not-active, note device-node-missing", "no GUID"},
		"a guest, down":     {guest + "ports/1/state = " + down, "critical virtual-port-down", "its GUID is zero"},
		"a guest, stuck":    {guest + "ports/1/state = " + stuck, "critical no-subnet-manager", "it is a VF, and its GUID is zero"},
	})

	for guid, want := range map[string]bool{set: true, zero: false} {
		facts := gathered(t, rail(1)+vf(0, guid, "Follow", down)+"[.]\nremove sys/bus/pci/devices/0000:01:00.0/sriov")
		open := Diagnose(Site{}, facts, facts.Adapters()).NotChecked
		if got := slices.ContainsFunc(open, func(n finding.NotChecked) bool { return n.ID == checkVFs }); got != want {
			t.Errorf("GUID %s and no policy: not checked: %v", guid, open)
		}
	}
}

func TestContainers(t *testing.T) {
	const (
		library  = "usr/lib64/libibverbs.so.1 =\n"
		provider = "usr/lib64/libibverbs/libmlx5-rdmav34.so =\n"
		node     = "dev/infiniband/uverbs1 =\n"
	)
	container := rail(1) + rail(2) + "[.]\n.dockerenv =\ndev/null =\nusr/lib/os-release =\n" +
		"sys/class/infiniband_verbs/uverbs1/ibdev = mlx5_1\nsys/class/infiniband_verbs/uverbs2/ibdev = mlx5_2\n"
	working := container + library + provider + node + "dev/infiniband/uverbs2 =\n"
	cases := map[string]networkCase{
		"working":       {working, "", ""},
		"no nodes":      {container + library + provider, "warning device-node-missing, warning device-node-missing", "this container"},
		"one of two":    {container + library + provider + node, "note device-node-missing", ""},
		"no provider":   {working + "remove usr/lib64/libibverbs", "warning verbs-library-missing", "but not libmlx5"},
		"no libibverbs": {working + "remove usr/lib64", "warning verbs-library-missing", "libibverbs is not in"},
		"hidden":        {working + "remove sys/class/infiniband\n[sys/class/infiniband]", "warning device-in-namespace", "sees none of its host's"},
		"no driver": {
			"include no-driver\n.dockerenv =", "critical driver-not-loaded", "sudo ibdoctor",
		},
	}
	runNetworkCases(t, cases)
	for name, c := range cases {
		if v := diagnose(gathered(t, c.host)); strings.Contains(fmt.Sprint(v.Findings, v.NotChecked), "modprobe") || isUnknown(v) {
			t.Errorf("%s: got %v", name, v)
		}
	}

	facts := gathered(t, working)
	facts.MemoryLock = fact.Known[uint64](64 << 10)
	wantFindings(t, "memlock", facts, "warning memlock-low", "ulimit -l is 64 KiB")
	facts.Root = true
	wantFindings(t, "memlock with IPC_LOCK", facts, "", "")

	monitor := gathered(t, working+"remove usr/lib64\ndmesg = [    4.512345] mlx5_core 0000:01:00.0: firmware version: 28.39.1002")
	if got := alarmsOf(decide(Diagnose(Site{Unattended: true}, monitor, monitor.Adapters()))); got != "" {
		t.Errorf("a monitor's pod has %s", got)
	}
}

func TestGPUDirect(t *testing.T) {
	const (
		closed     = "proc/driver/nvidia/version = NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15\n"
		open       = "proc/driver/nvidia/version = NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15\n"
		peermem    = "sys/module/nvidia_peermem/version = 550.54.15\n"
		translated = "sys/bus/pci/devices/0000:01:00.0/iommu_group/type = DMA-FQ\n"
	)
	kernel := func(release string) string { return "proc/sys/kernel/osrelease = " + release + "\n" }
	gpu := rail(1) + "[sys/bus/pci/devices/0000:21:00.0]\nvendor = 0x10de\nclass = 0x030200\n[.]\nsys/module/mlx5_core/version = 1\n"
	loaded := gpu + "sys/module/nvidia/version = 550.54.15\n"
	for name, c := range map[string]struct{ host, note, ifExpected string }{
		"peermem":              {loaded + closed + peermem, "", ""},
		"DMA-BUF":              {loaded + open + kernel("6.8.0-31-generic"), "", ""},
		"perhaps a backport":   {loaded + open + kernel("4.18.0-513.el8.x86_64"), "", ""},
		"the closed driver":    {loaded + closed + kernel("6.8.0"), "note gpudirect-unavailable", "gpudirect-unavailable@"},
		"an old kernel":        {loaded + open + kernel("5.4.0-150-generic"), "note gpudirect-unavailable", "gpudirect-unavailable@"},
		"no driver":            {gpu, "", "gpudirect-unavailable@"},
		"passthrough":          {loaded + peermem + strings.Replace(translated, "DMA-FQ", "identity", 1), "", ""},
		"an IOMMU":             {loaded + peermem + translated, "note iommu-translates", "iommu-translates@"},
		"an IOMMU, but no GPU": {rail(1) + "[.]\n" + translated, "", ""},
	} {
		facts := gathered(t, c.host)
		wantFindings(t, name, facts, c.note, "")
		site := policy.Policy{GPUDirect: policy.On}
		if got := alarmsOf(verdict.Decide(HostQuestion, Diagnose(Site{Policy: site}, facts, facts.Adapters()), site)); got != c.ifExpected {
			t.Errorf("%s, if it is expected: got %q, want %q", name, got, c.ifExpected)
		}
	}
}

func TestTransportErrorsAndFlaps(t *testing.T) {
	count := func(port, name string, value int) string {
		return fmt.Sprintf("%shw_counters/%s = %d\n", port, name, value)
	}
	const timeouts = "local_ack_timeout_err"
	port := roceCard(1, address)
	flapped := func(changes int) string { return port + netdev("net1", fmt.Sprint("carrier_changes = ", changes)) }
	bond := func(changes int) string {
		return port + netdev("net1", "bonding/slaves = eth0") + netdev("eth0", fmt.Sprint("carrier_changes = ", changes))
	}
	for name, c := range map[string]struct{ settings, before, event, after, want string }{
		"an old total":          {"", count(port, timeouts, 5e6), "5m", count(port, timeouts, 5e6), ""},
		"a peer has crashed":    {"", count(port, timeouts, 0), "5m", count(port, timeouts, 700), ""},
		"timeouts":              {"", count(port, timeouts, 0), "5m", count(port, timeouts, 5e6), "warning transport-errors-rising"},
		"on InfiniBand":         {"", count(rail(1), timeouts, 0), "5m", count(rail(1), timeouts, 5e6), "warning transport-errors-rising"},
		"a site's limit":        {"critical-above = " + timeouts + ":100/m", count(port, timeouts, 0), "1m", count(port, timeouts, 700), "critical transport-errors-rising"},
		"the application's":     {"", count(port, "out_of_buffer", 0), "5m", count(port, "out_of_buffer", 5e6), ""},
		"a flap":                {"", port, "5m", flapped(4), "warning link-flapping"},
		"many flaps":            {"", port, "5m", flapped(40), "critical link-flapping"},
		"many flaps of a spare": {"", rail(2) + port, "5m", rail(2) + flapped(40), "warning link-flapping"},
		"a bond's member":       {"", bond(2), "5m", bond(60), "warning link-flapping"},
		"an address is lost":    {"", rail(2) + port, "5m", rail(2) + roceCard(1), "warning gid-index"},
		"and accepted":          {"", rail(2) + port, "5m accept", rail(2) + roceCard(1), ""},
		"a reboot":              {"", flapped(1), "reboot 10m", flapped(5), ""},
	} {
		l := newTimeline(t, c.settings)
		l.check("", c.before)
		var got []string
		for _, f := range l.check(c.event, c.after).Findings {
			if f.Alarms() {
				got = append(got, fmt.Sprint(f.Severity, " ", f.ID))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
