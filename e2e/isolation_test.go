package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func wantCriticalLine(t *testing.T, start string) {
	t.Helper()
	r := doctor(t, "check", "--format", "line").want(2)
	if !strings.HasPrefix(r.output, start) {
		t.Errorf("got %q, want %q", r.output, start)
	}
}

func TestLabOwnCablePassesNothing(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "ctl", `Error "leaf1"[1] 100`)
		run(t, "ibstat").want(0, "State: Active")
		wantCriticalLine(t, "critical: link-silent on mlx5_0:1")
		snapshotAgrees(t)
	})
}

func TestLabCableOfTheSMsOwnHostPassesNothing(t *testing.T) {
	t.Parallel()
	inLab(t, slices.Concat([]string{"--sm", "host1"}, noSweeps), func() {
		doctor(t, "check").want(0)
		lab(t, "ctl", `Error "leaf1"[1] 100`)
		wantCriticalLine(t, "critical: link-silent on mlx5_0:1")
	})
}

func TestLabLeafCutOff(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		for port := 5; port <= 7; port++ {
			lab(t, "ctl", fmt.Sprintf(`Unlink "leaf1"[%d]`, port))
		}
		if line := doctor(t, "check", "--format", "line").output; strings.HasPrefix(line, "critical:") {
			t.Errorf("one uplink is left, and the line is %q", line)
		}
		lab(t, "ctl", `Unlink "leaf1"[8]`)
		run(t, "ibstat").want(0, "State: Active")
		wantCriticalLine(t, "critical: switch-isolated on mlx5_0:1")
		wantNoSet(t)
	})
}

func TestLabSMsLeafCutOffDrainsNoOtherHost(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		for port := 5; port <= 8; port++ {
			lab(t, "ctl", fmt.Sprintf(`Unlink "leaf4"[%d]`, port))
		}
		wantCriticalLine(t, "subnet-critical: sm-unreachable")
	})
}

func TestLabUnpluggedSMOnTheSameLeafDrainsNothing(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "host2"}, func() {
		lab(t, "ctl", `Unlink "host2"[1]`)
		wantCriticalLine(t, "subnet-critical: sm-unreachable")
	})
}

func TestLabMKey(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "set", "m-key", "0x1234")
		run(t, "smpquery", "-y", "0x1234", "-D", "nodeinfo", "0,1").want(0)
		c := newChecker(t)
		c.want(0)
		lab(t, "stats", "--reset")
		c.run("--json").want(0, "M_Key").wantAlarms(0)
		lab(t, "stats").want(0, "m_key_traps 0 ")

		config := t.TempDir() + "/ibdoctor.conf"
		if err := os.WriteFile(config, []byte("m-key = 0x1234\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if out := c.run("--json", "--config", config).want(0, "leaf1").output; strings.Contains(out, "M_Key") {
			t.Errorf("the key was not used:\n%s", out)
		}
		lab(t, "sm", "kill")
		newChecker(t).run("--format", "line", "--subnet-queries", "sa").want(2, "subnet-critical: ")
		lab(t, "stats").want(0, "m_key_traps 0 ")
	})
}

func TestLabMKeyFromIbdiagConf(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		lab(t, "set", "m-key", "0x1234")
		const script = `mount -t tmpfs tmpfs /etc && mkdir /etc/infiniband-diags && echo m_key=0x1234 >/etc/infiniband-diags/ibdiag.conf &&
			smpquery -D nodedesc 0,1 && "$0" status --log /dev/null --state "$1" --require far-end`
		run(t, "sh", "-c", script, binary, t.TempDir()).want(0, "BOTH SUPPORT mlx5_0:1", " leaf1 1 ")
		lab(t, "stats").want(0, "m_key_traps 0 ")
	})
}

// awaitOverdueReader waits until the deadline in the name of a reader's lock is further back than a reader may take to exit.
func awaitOverdueReader(t *testing.T, state string) {
	t.Helper()
	name := run(t, "find", state, "-name", "reader-*.lock", "-printf", "%f").output
	var dueMS int64
	if _, err := fmt.Sscanf(name, "reader-%d-", &dueMS); err != nil {
		t.Fatalf("no reader has a lock: %v in %q", err, name)
	}
	eventually(t, "the reader is overdue", func() bool {
		var now unix.Timespec
		return unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) == nil && time.Duration(now.Nano()) > time.Duration(dueMS)*time.Millisecond+time.Second
	})
}

func TestLabSuspendedCheckIsNoStuckReader(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--latency", "10s"}, func() {
		c := newChecker(t)
		suspended := exec.CommandContext(t.Context(), binary, c.args("--deadline", "1s")...)
		suspended.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := suspended.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "mad ", "iblab stats")
		if err := syscall.Kill(-suspended.Process.Pid, syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		lab(t, "set", "latency", "0s")
		awaitOverdueReader(t, c.state)
		c.run("--json", "--deadline", "1m").wantAlarms(0)
		if err := syscall.Kill(-suspended.Process.Pid, syscall.SIGCONT); err != nil {
			t.Fatal(err)
		}
		if err := suspended.Wait(); suspended.ProcessState.ExitCode() != 3 {
			t.Errorf("the suspended check ended with %v", err)
		}
		c.run("--json", "--deadline", "1m").wantAlarms(0)
	})
}

func TestLabUserRunUsesRootsHistory(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/dual-port.topo"}, func() {
		const script = `mount -t tmpfs tmpfs /var/lib && mkdir -m 777 /var/lib/user && cp "$0" /var/lib/user/ibdoctor || exit
			check() { "$@" /var/lib/user/ibdoctor check --format line --boot-grace 0 --config /dev/null --log /dev/null; }
			as_user() { check unshare --map-user 1234 env -u XDG_STATE_HOME HOME=/var/lib/user; }
			check; iblab ctl 'Unlink "node1"[2]' >/dev/null
			echo lost: $(as_user)
			/var/lib/user/ibdoctor check --accept --boot-grace 0 --config /dev/null --log /dev/null >/dev/null
			echo accepted: $(as_user)
			find /var/lib/user -name state.json`
		run(t, "sh", "-c", script, binary).want(0, "lost: critical: port-lost on mlx5_0:2", "accepted: ok:", "state.json")
	})
}
