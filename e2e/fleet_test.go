package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// nodeScript simulates a cluster's nodes. The engines' exec workers run it with each node's name.
const nodeScript = `#!/bin/sh
cd "$(dirname "$0")"
echo "Authorized use only" >&2
case $1 in
node0[3-7]) exec cat no-sm.json ;;
node08) exec ./no-such-ibdoctor check --json ;;
node09) exec cut -c -300 healthy.json ;;
node10) ;;
node11) exec cat snapshot.json ;;
slow*) echo $$ >>sleepers; exec sleep 600 ;;
quick*) echo $$ >>finishers; exec ./ibdoctor demo healthy check --json ;;
long*) cat long.json; exit 2 ;;
*) echo "Welcome to $1"; exec cat healthy.json ;;
esac
`

// A cluster is a directory that any user may read, with the node script, the nodes' reports and ibdoctor in it.
type cluster struct {
	t   *testing.T
	dir string
}

func newCluster(t *testing.T, rig string) cluster {
	t.Helper()
	needRig(t, rig)
	c := cluster{t, t.TempDir()}
	if err := errors.Join(os.Chmod(filepath.Dir(c.dir), 0o755), os.Chmod(c.dir, 0o755), os.WriteFile(filepath.Join(c.dir, "node"), []byte(nodeScript), 0o755)); err != nil {
		t.Fatal(err)
	}
	run(t, "install", binary, filepath.Join(c.dir, "ibdoctor")).want(0)
	c.shell("umask 022; for host in healthy no-sm; do ./ibdoctor demo $host check --json >$host.json || exit; done; ./ibdoctor demo healthy snapshot >snapshot.json").want(0)
	return c
}

func (c cluster) shell(line string) result {
	c.t.Helper()
	return run(c.t, "sh", "-c", `cd "$0" && `+line, c.dir)
}

// pdsh is the command that runs it. An unpacked one is told where its modules
// are, which it accepts only from an ordinary user: so root runs a copy as nobody.
func (c cluster) pdsh() string {
	c.t.Helper()
	modules := os.Getenv("PDSH_MODULE_DIR")
	program, err := exec.LookPath("pdsh.bin") // Debian's pdsh is a script that looks for this in /usr/bin
	if modules == "" || err != nil {
		return "pdsh"
	}
	run(c.t, "install", program, filepath.Join(c.dir, "pdsh")).want(0)
	run(c.t, "install", "-Dt", filepath.Join(c.dir, "modules"), filepath.Join(modules, "execcmd.so"), filepath.Join(modules, "sshcmd.so")).want(0)
	user := ""
	if os.Geteuid() == 0 {
		user = "setpriv --reuid 65534 --regid 65534 --clear-groups "
	}
	return "env PDSH_MODULE_DIR=$PWD/modules " + user + "./pdsh"
}

// wantTwelveNodes checks that each node has the status that the node script should give it.
func (r result) wantTwelveNodes() result {
	r.t.Helper()
	const want = "oocccccuuuoo" // ok, critical or unknown
	var fleet struct{ Hosts []struct{ Status string } }
	err, got := json.Unmarshal([]byte(r.output), &fleet), ""
	for _, h := range fleet.Hosts {
		got += h.Status[:1]
	}
	if err != nil || got != want {
		r.t.Errorf("%s: got %s, want %s (%v) in:\n%s", r.command, got, want, err, r.output)
	}
	return r.want(2)
}

func TestClushIntoFleet(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "clush")
	const clush, fleet = `clush -R exec -w 'node[01-12]' `, `./ibdoctor fleet --hosts 'node[01-12]' --json`
	for _, options := range []string{"", "-b", "-L", "-bL", "-B", "--color always", "-b --color always"} {
		c.shell(clush+options+" ./node %h 2>&1 | "+fleet).wantTwelveNodes().
			want(2, `"subject":"node[03-07]"`, "exit code 127", "not found", "truncated")
	}
	c.shell(clush+"-N -x node[08-10] ./node %h 2>&1 | ./ibdoctor fleet").want(2, "of 2 hosts, 1 critical, 1 ok", "reported more than once")
	c.shell(clush+"./node %h 2>/dev/null | "+fleet).wantTwelveNodes().want(2, "the host did not respond")
	c.shell(clush + "./node %h 2>&1 | clubak -b | " + fleet).wantTwelveNodes()
	c.shell(clush + "--outdir out --errdir err ./node %h >/dev/null 2>&1; ./ibdoctor fleet out err --json").wantTwelveNodes()
	c.shell("clush -R exec -u 1 -w slow ./node %h 2>&1 | ./ibdoctor fleet").want(3, "unknown slow no report; command timeout")
}

func TestPdshIntoFleet(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "pdsh")
	pdsh, fleet := c.pdsh()+" -R exec", ` | ./ibdoctor fleet --hosts 'node[01-12]' --json`
	nodes := pdsh + ` -w 'node[01-12]' ./node %h 2>&1`
	c.shell(nodes+fleet).wantTwelveNodes().want(2, `"subject":"node[03-07]"`, "exit code 127", "not found")
	c.shell(nodes + " | dshbak" + fleet).wantTwelveNodes()
	c.shell(nodes + " | dshbak -c" + fleet).wantTwelveNodes()
	c.shell(pdsh+" -u 1 -w slow ./node %h 2>&1 | ./ibdoctor fleet").want(3, "unknown slow no report")
}

// With 2>&1, pdsh writes one host's errors into the middle of another's long line.
func TestPdshSplicesLongReports(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "pdsh")
	report := run(t, binary, "demo", "no-sm", "check", "--json").want(0).output
	long := strings.Replace(report, `"status"`, `"more":"`+strings.Repeat("long 1: ", 1200)+`","status"`, 1)
	if err := os.WriteFile(filepath.Join(c.dir, "long.json"), []byte(long), 0o644); err != nil {
		t.Fatal(err)
	}
	c.shell(c.pdsh()+" -R exec -w 'long[1-500]' ./node %h 2>&1 | ./ibdoctor fleet").want(2, "of 500 hosts, 500 critical")
}

// sshScript simulates ssh, and connects to nothing. It runs the command with the node's name in NODE.
const sshScript = `#!/bin/sh
while :; do
	case $1 in
	-oConnectTimeout=*) bounded=yes ;;
	-l) shift ;;
	-*) ;;
	*) break ;;
	esac
	shift
done
[ "$bounded" ] || exit 99
export NODE=$1
shift
case $NODE in
down*) echo "ssh: connect to host $NODE port 22: No route to host" >&2; exit 255 ;;
esac
exec sh -c "exec $*"
`

// via prepares the cluster for an engine, and returns the start of a command line that uses it.
func (c cluster) via(engine string) string {
	c.t.Helper()
	scripts := map[string]string{
		"bin/ssh":      sshScript,
		"bin/ibdoctor": "#!/bin/sh\n[ \"$*\" = 'check --json' ] && exec ./node \"$NODE\"\n",
		"sleepers":     "",
		"finishers":    "",
	}
	if engine == "pdsh" && c.pdsh() != "pdsh" {
		scripts["bin/pdsh"] = "#!/bin/sh\nexec " + c.pdsh() + ` "$@"`
	}
	for name, script := range scripts {
		path := filepath.Join(c.dir, name)
		err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(script), 0o755), os.Chmod(path, 0o777))
		if err != nil {
			c.t.Fatal(err)
		}
	}
	return "env PATH=$PWD/bin:$PATH PDSH_RCMD_TYPE=ssh ./ibdoctor fleet --via " + engine
}

// interrupt sends SIGINT to a command, once a slow node has started and the engine has collected a quick one.
func (c cluster) interrupt(line string) result {
	c.t.Helper()
	earlier := c.shell("cat sleepers").output
	var output strings.Builder
	command := exec.CommandContext(c.t.Context(), "sh", "-c", `cd "$0" && exec `+line, c.dir)
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		c.t.Fatal(err)
	}
	eventually(c.t, "only the slow node runs", func() bool {
		return c.shell("cat sleepers").output != earlier && c.shell(`read -r pid <finishers && [ ! -e /proc/$pid ]`).code == 0
	})
	_ = command.Process.Signal(os.Interrupt)
	_ = command.Wait()
	return result{c.t, line, output.String(), command.ProcessState.ExitCode()}
}

func TestFleetVia(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"clush", "pdsh"} {
		t.Run(engine, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, engine)
			fleet := c.via(engine)
			c.shell(fleet+" --hosts 'node[01-12]' --json").wantTwelveNodes().want(2, `"subject":"node[03-07]"`, "exit code 127", "not found", "truncated")
			c.shell(fleet+" --hosts node01,down[1-2]").want(3, "unknown down[1-2] (2) no report;", "exit code 255", "No route to host", "2 unknown, 1 ok")
			c.shell(fleet+" --hosts 'n[1-9/2]!n5,r[1-2]n[1-2]x[1-2],a.east,a.west,10.0.0.1,fe80::1'").want(0, "of 16 hosts, 16 ok")
			c.shell("echo ours | { "+fleet+" --hosts node01; cat; }").want(0, "1 ok", "ours")
			c.shell(fleet+" --hosts n1 --command './ibdoctor demo slow-pcie check'").want(1, "PCIe link is slower or narrower")

			c.shell(fleet+" --hosts node01,slow1 --deadline 10s").want(3, "unknown slow1 no report;", "1 unknown, 1 ok")
			c.interrupt(fleet+" --hosts quick1,slow1").want(3, "slow1 the run was interrupted", "1 unknown, 1 ok")
			// An argument may have 128 KiB, and these names have more.
			c.shell(fleet+" --hosts down-$(printf %0200d 0 | tr 0 x)[1-1399/2]").want(3, "exit code 255", "of 700 hosts, 700 unknown")
			eventually(t, "no slow node is left running", func() bool {
				return c.shell(`for pid in $(cat sleepers); do ! grep -s '^State:.[RS]' /proc/$pid/status || exit 1; done`).code == 0
			})
			// More hang than the engine takes at a time, so that some are never tried.
			// This comes last, because pdsh does not signal an ssh that it is just starting.
			c.shell(fleet+" --hosts slow[1-200] --deadline 5s").want(3, "the --deadline of 5s passed", "of 200 hosts, 200 unknown")
		})
	}
}

func TestRangesAreThoseOfNodeset(t *testing.T) {
	t.Parallel()
	needRig(t, "clush")
	random := rand.New(rand.NewPCG(7, 7))
	number := func() string {
		return fmt.Sprintf("%0*d", random.IntN(4), []int{0, 8, 97}[random.IntN(3)]+random.IntN(5))
	}
	silent := func(hosts string) (names []string, folded string) {
		var fleet struct {
			Hosts      []struct{ Host string }
			NotChecked []struct{ Subjects []string } `json:"not_checked"`
		}
		if err := json.Unmarshal([]byte(run(t, binary, "fleet", "--json", "--hosts", hosts).want(3).output), &fleet); err != nil {
			t.Fatal(err)
		}
		for _, h := range fleet.Hosts {
			names = append(names, h.Host)
		}
		return slices.Sorted(slices.Values(names)), fleet.NotChecked[0].Subjects[0]
	}
	nodeset := func(args ...string) []string {
		return slices.Sorted(strings.FieldsSeq(run(t, "nodeset", args...).want(0).output))
	}

	var simple, nested []string
	for range 600 {
		family := string(rune('a' + random.IntN(26)))
		simple = append(simple, fmt.Sprintf("%s%03d%s", family, 90+random.IntN(20), []string{"", "-ib"}[random.IntN(2)]))
		nested = append(nested, "r"+number()+family[:random.IntN(2)]+"n"+number())
	}
	if _, ours := silent(strings.Join(simple, ",")); ours != nodeset("-f", strings.Join(simple, ","))[0] {
		t.Errorf("fleet folds to\n%s\nand nodeset to\n%s", ours, nodeset("-f", strings.Join(simple, ",")))
	}
	// Names with two numbers, or with mixed padding, can be folded in several ways, so each must read the other's.
	_, ours := silent(strings.Join(nested, ","))
	want := nodeset("-e", strings.Join(nested, ","))
	if got := nodeset("-e", ours); !slices.Equal(got, want) {
		t.Errorf("nodeset expands %s to %q", ours, got)
	}
	for _, hosts := range []string{nodeset("-f", strings.Join(nested, ","))[0], "n[1-20/3,007-012]!n[4-7],n7", "n1[0-2]0,10.0.[1-2].[8-11]"} {
		if got, _ := silent(hosts); !slices.Equal(got, nodeset("-e", hosts)) {
			t.Errorf("fleet expands %s to %q", hosts, got)
		}
	}
}
