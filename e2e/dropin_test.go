package e2e

import (
	"strings"
	"syscall"
	"testing"
)

// labNames asks the original tools for what the lines name.
const labNames = `
	$ dev=mlx5_0 wait=5000 own=$(ibstat -p | head -n 1) other=$(ibstat $dev 1 | awk '/Base lid/ { print $3 }')
	$ lid=$(sminfo | awk '{ print $4 }') guid=$(sminfo | awk -F '[ ,]' '{ print $7 }')
	$ route=0$(ibtracert $other $lid | sed -n 's/^\[\([0-9]*\)\].*/,\1/p' | tr -d '\n')
`

func TestDropInsInTheLab(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--sm", "host16:9"}, func() {
		all := here(t).compare(labNames, everyFlag, everyQuirk)
		all.want(t, "ibstat", 0, "State: Active", "Rate: 200")
		all.want(t, "ibstatus", 0, "200 Gb/sec (4X HDR)")
		all.want(t, "ibstatus -h", 255, "Usage: ibstatus")
		all.want(t, "ibstat >/dev/full", 255)
		for _, line := range []string{
			"sminfo", "sminfo -D $route", "sminfo -t $wait -G $guid", "sminfo -Y 0 -G $guid",
			`printf 'CA = %s\r\n' $dev | sminfo -z /dev/stdin`, "echo CA= | sminfo -z /dev/stdin",
		} {
			all.want(t, line, 0, "priority 9 state 3 SMINFO_MASTER")
		}
		wantNoSet(t)
	})
}

func TestDropInRefusesASet(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		for _, args := range []string{"1 1", "-s 2 -p 15 -a 1 1 3", "-D 0,1 5", "-- 1 -1", "1 2nd"} {
			run(t, binary, append([]string{"sminfo"}, strings.Fields(args)...)...).want(255, "would send a Set", "ibdoctor only reads")
		}
		lab(t, "stats").want(0, "sent 0 sets 0 ")
		run(t, "sminfo", "1", "99") // which means nothing to OpenSM, and shows that a Set would be counted
		lab(t, "stats").want(0, " sets 1 ")
	})
}

func TestDropInsOnTwoPorts(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/dual-port.topo", "--sm", "node3:9", "--sm", "node2:1"}, func() {
		all := here(t).compare(labNames, everyFlag, `
			sminfo -P 2
			sminfo -P 2 -G $guid
			sminfo -t 20 -P 2 -D 0,1,2
			sminfo -D 0,1,2
			echo Port=2 | sminfo -z /dev/stdin -t 20 -D 0,1,2`)
		all.want(t, "ibstat $dev 2", 0, "Port 2: State: Active")
		all.want(t, "sminfo -D 0,1,2", 0, "sm lid 0", "SMINFO_STANDBY")
		all.want(t, "sminfo -P 2 -G $guid", 0, "SMINFO_MASTER")
		wantNoSet(t)
	})
}

func TestDropInsWithoutAManager(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--no-sm"}, func() {
		for _, stage := range []struct{ change, state, hint string }{
			{"wait=20", "Initializing", "no SM has configured mlx5_0:1"},
			{"wait=5000; iblab sm start host1", "Active", ""},
			{"wait=20; iblab sm freeze", "Active", "absent, hung or unreachable"},
			{"wait=20; iblab sm kill", "Active", "the node responds, but runs no SM"},
			{`wait=20; iblab ctl 'Unlink "host1"[1]'`, "Down", "mlx5_0:1 has no link"},
		} {
			here(t).compare("$ dev=mlx5_0; "+stage.change, everyState, "sminfo -t $wait -D 0").want(t, "ibstat", 0, "State: "+stage.state)
			shown := onTerminal(t, "", "sminfo", "-t", "400")
			if !strings.Contains(shown, stage.hint) || strings.Count(shown, "hint: ") != min(len(stage.hint), 1) {
				t.Errorf("after %s, want the hint %q in:\n%s", stage.change, stage.hint, shown)
			}
			if strings.HasSuffix(stage.change, "sm kill") {
				showsExampleOf(t, "reference/old-tools.md", shown)
			}
			if piped := run(t, binary, "sminfo", "-t", "20").output; strings.Contains(piped, "hint: ") {
				t.Errorf("after %s, a script sees a hint:\n%s", stage.change, piped)
			}
		}
		wantNoSet(t)
	})
}

func TestDropInAsksForAKey(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		for typed, want := range map[string]string{"0x10\n": "SMINFO_MASTER", "ten\n": "failed: Bad M_Key"} {
			if shown := onTerminal(t, typed, "sminfo", "-y", "ask"); !strings.Contains(shown, "M_Key: ") || !strings.Contains(shown, want) {
				t.Errorf("after typing %q, want %q in:\n%s", typed, want, shown)
			}
		}
	})
}

// With the simulator stopped, a read of /sys cannot even be killed.
func TestDropInEndsOnAnUninterruptibleRead(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		simulator := labProcess(t, "ibsim")
		if err := simulator.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		run(t, binary, "ibstat").want(255, "did not respond in time")
		if err := simulator.Signal(syscall.SIGCONT); err != nil {
			t.Fatal(err)
		}
	})
}

const guestNames = "$ dev=vhca0 wait=20 lid=1 other=2 route=0,1 guid=0x0002c90300d4e5f0"

func TestDropInsInAGuest(t *testing.T) {
	t.Parallel()
	all := inGuest(t, "--scenario ib").compare(guestNames, everyFlag, `
		$ mkdir /etc/infiniband-diags; printf 'CA=vhca0\nPort=2\ntimeout=20\n' >/etc/infiniband-diags/ibdiag.conf
		sminfo 1
		sminfo -P 1 -t 5000 1
		$ echo 0 >/sys/module/vhca/parameters/width
		ibstat vhca0
		sminfo -C vhca0 -P 1 -t 5000 1
		! sminfo -C vhca0 -P 1 -t 5000
		ibstatus vhca0:1
		$ echo 2 >/sys/module/vhca/parameters/width; rm -r /dev/infiniband
		sminfo -P 1`)
	all.want(t, "ibstat", 0, "Port 2: State: Down")
	all.want(t, "sminfo -D $route", 0, "priority 14 state 3 SMINFO_MASTER")
	all.want(t, "sminfo 1", 255, "failed: query")
	all.want(t, "sminfo -P 1 -t 5000 1", 0, "SMINFO_MASTER")
	all.want(t, "sminfo -P 1", 255, "Failed to open 'vhca0' port '1'")
	all.want(t, "ibstatus vhca0:1", 0, "rate: unknown")
}

func TestDropInsInBrokenGuests(t *testing.T) {
	t.Parallel()
	const unopened = "Failed to open '(null)' port '0'"
	for options, c := range map[string]struct{ device, ibstat, sminfo string }{
		"ib-no-sm":     {"vhca0", "State: Initializing", "failed: query"},
		"ib-sm-silent": {"vhca0", "State: Active", "failed: query"},
		"no-umad":      {"vhca0", "State: Active", unopened},
		"no-rdma":      {"vhca0", "", unopened},
		"roce":         {"rxe0", "Link layer: Ethernet", unopened},
		"ib --user":    {"vhca0", "State: Active", unopened},
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			all := inGuest(t, "--scenario "+options).compare("$ wait=20 dev="+c.device, everyState)
			all.want(t, "ibstat", 0, c.ibstat)
			all.want(t, "sminfo -t $wait", 255, c.sminfo)
		})
	}
}
