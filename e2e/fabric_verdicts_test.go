package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func setAt(t *testing.T, node string, port int, assignment string) {
	t.Helper()
	lab(t, "ctl", fmt.Sprintf("PerformanceSet %q[%d] PortCounters.%s", node, port, assignment)).want(0, "has been set")
}

// recable changes the topology, and waits until the SM has routed it and every link is Active.
func recable(t *testing.T, commands ...string) {
	t.Helper()
	lab(t, append([]string{"ctl"}, commands...)...)
	lab(t, "sm", "sweep")
	const sameNodes = `[ "$(ibnodes | wc -l)" = "$(saquery | grep -c 'NodeRecord dump')" ]`
	await(t, "settled", sameNodes+` && ! iblinkinfo | grep -qE 'Initialize|Armed' && ! ibqueryerrors -t 20 2>&1 | grep -q failed && echo settled`)
}

const trunk = "spine2 port 2 - leaf2 port 6"

func TestLabFabricJudgesCounters(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		setAt(t, "leaf2", 6, "SymbolErrorCounter=12")
		setAt(t, "leaf2", 1, "LinkDownedCounter=3")
		sweepFabric(t, "--sample", "1s").wantFaults(0).want(0, "which may be old")

		duringSample := func(assignment string) sweep {
			return sampleAround(t, []string{`PerformanceSet "leaf2"[6] PortCounters.` + assignment}, "3s")
		}
		duringSample("SymbolErrorCounter=13").wantFaults(0).want(0, "new errors, but within the limits")
		duringSample("SymbolErrorCounter=23").wantFaults(1, "cable-errors-rising "+trunk).want(1, "rose by 10 in 3 s, a rate above")

		before := sweepFabric(t).save()
		setAt(t, "leaf2", 6, "SymbolErrorCounter=65535")
		setAt(t, "leaf2", 6, "LinkDownedCounter=255")
		sweepFabric(t).wantFaults(1, "cable-counter-saturated "+trunk).want(1, "perfquery -R ")
		risen := sweepFabric(t, "--baseline", before).wantFaults(2, "cable-errors-rising "+trunk)
		sweepFabric(t, "--from", risen.save()).wantFaults(2, "cable-errors-rising "+trunk)

		lab(t, "set", "extended-errors", "70000")
		s := sweepFabric(t).wantFaults(0)
		s.want(0, "SymbolErrorCounter is 70000", "LinkDownedCounter is 70002")
		setAt(t, "leaf2", 6, "LinkDownedCounter=0")
		lab(t, "set", "extended-errors", "70500")
		sweepFabric(t, "--baseline", s.save()).want(2, "SymbolErrorCounter rose by 500")
	})
}

func TestLabFabricCarriesLossesForward(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		file := sweepFabric(t).wantFaults(0).save()
		roll := func(code int, faults ...string) {
			t.Helper()
			for range 2 {
				doctor(t, "fabric", "--baseline", file, "--json", "-o", file).want(code)
				sweepFabric(t, "--from", file).wantFaults(code, faults...)
			}
		}
		recable(t, `Unlink "leaf3"`, `Unlink "leaf2"[6]`)
		roll(1, "node-missing leaf3", "cable-lost "+trunk)
		recable(t, `ReLink "leaf3"`)
		roll(1, "cable-lost "+trunk)

		doctor(t, "fabric", "--json", "-o", file).want(0)
		roll(0)
	})
}

func TestLabFabricIgnoresRanges(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		baseline := sweepFabric(t).save()
		recable(t, `Unlink "host2"[1]`, `Unlink "host3"[1]`, `Unlink "host9"[1]`)
		sweepFabric(t, "--baseline", baseline, "--ignore", "node-missing@host[2-3]").wantFaults(1, "node-missing host9")
		sweepFabric(t, "--baseline", baseline, "--ignore", "node-missing@host[2,3],host9").wantFaults(0)
		sweepFabric(t, "--baseline", baseline, "--expect-down", "host[2,9]\nhost3").wantFaults(0)
		sweepFabric(t, "--baseline", baseline, "--ignore", "node-missing@hots[2-9]").want(1, `"ignore-unmatched"`, "is named hots[2-9]")
	})
}

func TestLabFabricComparesWithPeers(t *testing.T) {
	t.Parallel()
	needRig(t, "lab")
	tree := run(t, "../scripts/lab/iblab", "topology").output
	for _, end := range []string{`[3]	"host3"[1]	# lid 0 `, `[1]	"leaf1"[3]	# lid 0 `} {
		tree = strings.Replace(tree, end+"4x", end+"2x", 1)
	}
	inLab(t, []string{"--topology", saveAs(t, "2x.topo", tree)}, func() {
		const narrow = "cable-degraded leaf1 port 3 - host3 port 1"
		sweepFabric(t).wantFaults(1, narrow).want(1, "15 of 16 similar HCAs run on more lanes")
		recable(t, `Unlink "leaf2"[5]`, `Unlink "leaf2"[6]`)
		c := newChecker(t)
		c.fabric().wantFaults(1, narrow, "leaf-fewer-uplinks leaf2")
		c.run("--fabric", "--accept").want(0, "accepted")
		c.fabric().wantFaults(0)
	})
}

func TestLabFabricCoversEverySubnet(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/two-subnets.topo", "--sm", "node2", "--sm", "node3"}, func() {
		const slow = "cable-degraded right port 2 - node3 port 1"
		s := sweepFabric(t).wantFaults(1, slow)
		wantEqual(t, "the first subnet", sweepFabric(t, "mlx5_0:1").wantFaults(0).shape(), s.shape())
		file := s.save()
		sweepFabric(t, "--from", file).wantFaults(1, slow)
		run(t, binary, "explain", file).want(1, "right port 2")
		doctor(t, "fabric", "--from", file, "--format", "html").want(1, `"name":"left"`, `"name":"right"`)
		doctor(t, "fabric", "mlx5_0:1", "--baseline", file, "--json", "-o", file).want(3, "was not replaced")

		c := newChecker(t)
		c.fabric().wantFaults(1, slow)
		lab(t, "ctl", `Unlink "node1"[2]`)
		c.fabric().wantFaults(3, slow, "subnet-unreached mlx5_0:2").want(3, "a subnet of the baseline cannot be reached", "its subnet was not swept")
		sweepFabric(t, "--baseline", file).wantFaults(3, "subnet-unreached mlx5_0:2")
		c.run("--fabric", "--accept").want(0, "accepted mlx5_0:2: a subnet of the baseline")
		c.fabric().wantFaults(0)
	})
}

func TestLabFabricFromAHostThatIsCutOff(t *testing.T) {
	t.Parallel()
	inLab(t, nil, func() {
		baseline := sweepFabric(t).save()
		lab(t, "ctl", `Unlink "leaf1"[5]`, `Unlink "leaf1"[6]`, `Unlink "leaf1"[7]`, `Unlink "leaf1"[8]`)
		for _, s := range []sweep{
			sweepFabric(t).wantFaults(2, "sm-cut-off mlx5_0:1"),
			sweepFabric(t, "--baseline", baseline).wantFaults(2, "subnet-split mlx5_0:1"),
		} {
			if s.want(2, "Do not start an SM here"); strings.Contains(s.output, "opensm") {
				t.Errorf("it advises to start an SM:\n%s", s.output)
			}
		}
	})
}

func TestLabFabricLosesItsStandby(t *testing.T) {
	t.Parallel()
	inLab(t, withStandby, func() {
		awaitStandby(t)
		baseline := sweepFabric(t).wantFaults(0).save()
		lab(t, "sm", "kill", "host2")
		sweepFabric(t, "--baseline", baseline).wantFaults(1, "sm-standby-lost mlx5_0:1").want(1, "host2 mlx5_0 at LID")
		lab(t, "sm", "start", "host3:1")
		sweepFabric(t, "--baseline", baseline).wantFaults(0)
	})
}
