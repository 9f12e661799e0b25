package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fixtures"
)

func TestLabLinkFindsACableByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		doctor(t, "link").want(0, "host1 mlx5_0 port 1 leaf1 port 1", "raw BER 1e-8 1e-8", "ok: no fault on 1 cable")
		doctor(t, "link", "mlx5_0:1").want(0, "host1 mlx5_0 port 1 leaf1 port 1")
		doctor(t, "link", "leaf3").want(3, "as in leaf3:1")

		plant(t, "leaf1:2 raw-ber=5e-4 bad-lane=2 rx-dbm=-1,-1.2,-14,-1")
		saved := sweepFabric(t).save()
		_, host2 := portOfLab(t, "host2", 1).read(t)
		for _, name := range []string{"host2", "HOST2/mlx5_0", "leaf1:2", fmt.Sprint("lid:", portOfLab(t, "host2", 1).lid), host2.GUID} {
			doctor(t, "link", name, "--json").wantAlarms(1, "cable-ber-high")
			doctor(t, "link", name, "--json", "--from", saved).wantAlarms(1, "cable-ber-high")
		}
		doctor(t, "link", "host3").want(0)
		doctor(t, "link", "host99").want(3, `cannot find "host99"`)
		doctor(t, "fabric", "host3").want(3, "name them with --hosts")
		doctor(t, "link", "leaf1:99").want(3, "is a switch with 8 ports")
		doctor(t, "link", "leaf1:x").want(3, `"x" is not the number of a port`)

		// Only the history knows where a host is that is down.
		c := newChecker(t)
		c.run("--fabric")
		recable(t, `Unlink "host7"[1]`)
		doctor(t, "link", "host7").want(3, "name the switch port")
		run(t, binary, "link", "host7", "--state", c.state).want(1, "leaf2 port 3", "the transceiver receives no light")

		lab(t, "sm", "kill", "host16")
		doctor(t, "link", "host2").want(1, "cable-ber-high")
		wantNoSet(t)
	})
}

func TestLabLinkFromASwitchToItself(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", everyKind, "--show-limits"}, func() {
		plant(t, "quantum:9 raw-ber=5e-4")
		doctor(t, "link", "quantum:11", "--json").wantAlarms(1, "cable-ber-high")
	})
}

func TestLabLinkBackToBack(t *testing.T) {
	t.Parallel()
	inLab(t, []string{"--topology", "../scripts/lab/topologies/back-to-back.topo"}, func() {
		plant(t, "right:1 raw-ber=2e-4")
		doctor(t, "link", "mlx5_0:1").want(1, "left mlx5_0 port 1 right mlx5_0 port 1", "raw BER 1e-8 2e-4")
		doctor(t, "link", "--format", "brief").want(2, "no-subnet-manager mlx5_0:2")
		doctor(t, "status", "mlx5_0:1").want(1, "link-ber-high")
	})
}

func TestLabHostJudgesBothEndsOfItsOwnCable(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		for _, end := range []string{"host1", "leaf1:1"} {
			plant(t, end+" raw-ber=5e-4 rx-dbm=-1,-14,-1,-1")
			doctor(t, "--json").want(1, "A connector is dirty").wantAlarms(1, "link-ber-high")
			doctor(t, "check", "--json").wantAlarms(1, "link-ber-high")
			snapshotAgrees(t)
		}

		plant(t)
		c := newChecker(t)
		c.want(0)
		lab(t, "plant", "leaf1:1", "from-now", manySymbolErrors)
		c.want(2, "link-ber-high")
		lab(t, "plant", "leaf1:1", "from-now", "symbol-ber=0")
		c.want(2, "link-ber-high")
		c.skipped = 25 * time.Hour
		c.want(0)

		// A module is read again while its alarm stands, although the BER no longer calls for that.
		plant(t, "host1 celsius=95 raw-ber=2e-5")
		c = newChecker(t) // the planted totals would otherwise look like a sudden growth
		c.want(1, "module-out-of-range")
		plant(t, "host1 celsius=95 clear")
		c.want(1, "module-out-of-range")
		plant(t)
		c.want(0)

		// On a fabric with a VS_Key, 5,000 hosts must not each send the switch a violation every minute.
		plant(t, "leaf1 vendor=ignore")
		c.want(0)
		lab(t, "stats", "--reset")
		c.want(0)
		lab(t, "stats").want(0, " timeouts 0 ")
	})
}

func TestLabWhichNodesAnImageFits(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		newer, other := connectX6, connectX6
		newer.Version[1], other.PSID = 44, "DEL0000000013"
		check := func(image []byte, more ...string) result {
			return doctor(t, append([]string{"fw-check", saved(t, image), "--fabric"}, more...)...)
		}
		check(newer.Build()).want(0, "16 ConnectX-6 MT_0000000223 20.43.2026 FITS: upgrade host[1-16]", "another chip spine1,", "matches 16 nodes")
		check(fixtures.MFA2(other, newer), "--json").wantAlarms(0)
		check(newer.Build(), "--json", "--from", sweepFabric(t).save()).wantAlarms(0)
		check(connectX6.Build(), "--json").want(1, "20.43.2026").wantAlarms(1, "image-downgrade")
		if r := check(other.Build()).want(2, "Get the image with PSID MT_0000000223"); strings.Contains(r.output, "PSID MT_0000000063") {
			t.Errorf("it asks for a switch's image:\n%s", r.output)
		}
		doctor(t, "fw-check", "--fabric", "--json").want(3, `"psid":"MT_0000000063"`).wantAlarms(3)

		plant(t, "host3 psid=HPE0000000014")
		check(newer.Build()).want(1, "it is for host[1-2,4-16] it must not be flashed to host3 mlx5_0 why")
		plant(t, "host4 vendor=refuse")
		check(newer.Build()).want(3, "cannot tell host4")
		check(newer.Build(), "--from", sweepFabric(t, "--quick").save()).want(3, "cannot tell host[1-16]")
		wantNoSet(t)
	})
}
