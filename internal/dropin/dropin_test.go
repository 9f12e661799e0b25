package dropin

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	m.Run()
}

const (
	firstPort  = "sys/class/infiniband/mlx5_0/ports/1/"
	secondPort = "sys/class/infiniband/mlx5_1/ports/1/"
	umadNodes  = `[sys/class/infiniband_mad]
		umad0/ibdev = mlx5_0
		umad0/port = 1
		umad1/ibdev = mlx5_1
		umad1/port = 1`
)

// healthyHost writes the fixture of that name, changed by further lines, and returns its root.
func healthyHost(t *testing.T, changes ...string) string {
	t.Helper()
	root := t.TempDir()
	if err := fixtures.Write(root, "include healthy\n"+strings.Join(changes, "\n")); err != nil {
		t.Fatal(err)
	}
	return root
}

func runOn(root string, deadline time.Duration, line string) Outcome {
	words := strings.Fields(line)
	tool, _ := Find(words[0])
	return tool.Run(Call{Program: words[0], Root: root, Deadline: deadline}, words[1:])
}

func TestLayouts(t *testing.T) {
	root := healthyHost(t)
	for line, want := range map[string]string{
		"ibstat -l":  "mlx5_0\nmlx5_1\n",
		"ibstat -lp": "0x0c42a10300172b40\n0x0c42a10300172b41\n",
		"ibstat mlx5_1 --short": "CA 'mlx5_1'\n\tCA type: MT4123\n\tNumber of ports: 1\n\tFirmware version: 20.39.1002\n" +
			"\tHardware version: 0\n\tNode GUID: 0x0c42a10300172b41\n\tSystem image GUID: 0x0c42a10300172b40\n",
		"ibstat mlx5_0 1": "CA: 'mlx5_0'\nPort 1:\nState: Active\nPhysical state: LinkUp\nRate: 200\nBase lid: 26\nLMC: 0\nSM lid: 1\n" +
			"Capability mask: 0xa651e848\nPort GUID: 0x0c42a10300172b40\nLink layer: InfiniBand\n",
		"ibstatus mlx5_1": "Infiniband device 'mlx5_1' port 1 status:\n\tdefault gid:\t fe80:0000:0000:0000:0c42:a103:0017:2b41\n" +
			"\tbase lid:\t 0xffff\n\tsm lid:\t\t 0x0\n\tstate:\t\t 1: DOWN\n\tphys state:\t 2: Polling\n" +
			"\trate:\t\t 10 Gb/sec (4X SDR)\n\tlink_layer:\t InfiniBand\n\n",
	} {
		if diff := cmp.Diff(Outcome{Stdout: []byte(want)}, runOn(root, time.Minute, line)); diff != "" {
			t.Errorf("%s:\n%s", line, diff)
		}
	}
}

func TestEachObstacleHasItsHint(t *testing.T) {
	const (
		noDevices = "remove sys/class/infiniband"
		iWARP     = "sys/class/infiniband/mlx5_0/node_type = 4: RNIC\nremove sys/class/infiniband/mlx5_1"
	)
	for _, c := range []struct {
		line, change string
		code         int
		hint         string
	}{
		{"ibstat", noDevices, 0, "there is no RDMA device"},
		{"ibstat -l", iWARP, 0, "no InfiniBand or RoCE device; for mlx5_0"},
		{"ibstat mlx5_0", iWARP, 255, "mlx5_0 is neither"},
		{"ibstat mlx4_0", "", 255, "this host has mlx5_0, mlx5_1"},
		{"ibstat", "remove " + firstPort + "rate", 255, "as much of a device as can be read"},
		{"ibstatus", noDevices, 255, "there is no RDMA device"},
		{"ibstatus mlx4_0", "", 255, "this host has mlx5_0, mlx5_1"},
		{"ibstatus", "remove sys/class/infiniband/mlx5_0/ports", 255, "mlx5_0 shows no ports"},
		{"sminfo", noDevices, 255, "there is no RDMA device"},
		{"sminfo", "", 255, "sudo modprobe ib_umad"},
		{"sminfo", umadNodes, 255, "missing from /dev/infiniband"},
		{"sminfo -C mlx5_0", firstPort + "link_layer = Ethernet", 255, "RoCE has no SM"},
		{"sminfo -C mlx5_1", secondPort + "phys_state = 3: Disabled", 255, "disabled, missing or not InfiniBand"},
		{"sminfo -C mlx5_0 -P 2", "", 255, "mlx5_0 has no port 2"},
		{"sminfo", "etc/infiniband-diags/ibdiag.conf = CA=mlx4_0", 255, `there is no device "mlx4_0"`},
		{"sminfo 0x0c42a10300172b40", umadNodes + "\n[dev]\ninfiniband/umad0 =", 255, "put -G before a GUID"},
	} {
		if got := runOn(healthyHost(t, c.change), time.Minute, c.line); got.Code != c.code || !strings.Contains(got.Hint, c.hint) {
			t.Errorf("%s after %q: exit %d, hint %q; want %d, %q", c.line, c.change, got.Code, got.Hint, c.code, c.hint)
		}
	}
}

// Opening a FIFO blocks, as a read of sick firmware does.
func TestAStuckDeviceHidesNoOther(t *testing.T) {
	root := healthyHost(t, "remove "+firstPort+"state", umadNodes)
	if err := syscall.Mkfifo(filepath.Join(root, firstPort, "state"), 0o644); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"ibstat":                "CA 'mlx5_1'",
		"ibstatus":              "Infiniband device 'mlx5_1'",
		"sminfo":                "mlx5_1:1: the port has no umad device",
		"sminfo -C mlx5_0 -P 1": bounded.ErrTimeout.Error(),
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			got := runOn(root, time.Second, line)
			if said := string(got.Stdout) + string(got.Stderr); got.Code != ExitFailure || !strings.Contains(said, want) {
				t.Errorf("exit %d, want %q in:\n%s", got.Code, want, said)
			}
		})
	}
}

func TestAPlanarizedPortUsesBothHalves(t *testing.T) {
	root := healthyHost(t, umadNodes,
		"[sys/class/infiniband]",
		"mlx5_0/ports/1/cap_mask = 0xa651ec48",
		"mlx5_1/ports/1/state = 4: ACTIVE",
		"mlx5_1/ports/1/gids/0 = fe80:0000:0000:0000:0c42:a103:0017:2b40")
	s := &session{Call: Call{Root: root, Deadline: time.Minute}}
	for _, half := range []string{"mlx5_0", "mlx5_1"} {
		from, err := (&sminfo{Device: &half, Form: byGUID}).localPort(s)
		if err != nil || filepath.Base(from.node) != "umad0" || filepath.Base(from.smi) != "umad1" {
			t.Errorf("-C %s: got %s and %s, %v", half, from.node, from.smi, err)
		}
	}
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		config, args string
		want         sminfo
		hint         string
	}{
		{"# site\n\nCA=mlx5_1\nPort=0x2\ntimeout=50\nm_key=0xff\nMLX_EPI=false\n", "",
			sminfo{Device: new("mlx5_1"), Port: 2, Timeout: 50 * time.Millisecond, MKey: 0xff}, ""},
		{"CA = mlx5_1 \r\nPort = 2\r\n", "", sminfo{Device: new("mlx5_1"), Port: 2}, ""},
		{"CA=mlx5_1\nPort=2\nm_key=1", "-Cmlx5_0 --m=7 -Y 3 -G 0x1", sminfo{Device: new("mlx5_0"), Port: 2, MKey: 7, PKeyIndex: 3, Form: byGUID, Address: new("0x1")}, ""},
		{"timeout=-1\n Port=2\nCA=\n", "", sminfo{}, "line 2 of"},
		{"\ufeffCA=mlx5_1\n", "", sminfo{}, "line 1 of"},
		{"# site\rPort=2\r", "", sminfo{}, "line 1 of"},
		{"Port=2\nPort=\"1\"\n", "", sminfo{}, "line 2 of"},
		{"", "-z /dev/zero", sminfo{}, "line 1 of /dev/zero"},
		{"", "-z /nowhere", sminfo{}, "the settings were not read"},
	} {
		s := &session{Call: Call{Root: healthyHost(t, "[etc/infiniband-diags]")}}
		if err := os.WriteFile(filepath.Join(s.Root, defaultConfig), []byte(c.config), 0o644); err != nil {
			t.Fatal(err)
		}
		var got sminfo
		err := got.parse(s, strings.Fields(c.args))
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%q %s: %v\n%s", c.config, c.args, err, diff)
		}
		if hint := s.Outcome.Hint; !strings.Contains(hint, c.hint) || c.hint == "" && hint != "" {
			t.Errorf("%q %s: hint %q, want %q", c.config, c.args, hint, c.hint)
		}
	}
}
