package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
)

// jobCables returns the pairs on each direction of a cable.
func (s sweep) jobCables() map[portID]int {
	s.t.Helper()
	var report struct {
		Job struct {
			Cables []struct {
				portID
				Pairs int
			}
		}
	}
	_ = json.Unmarshal([]byte(s.output), &report) // it has been decoded before
	pairs := map[portID]int{}
	for _, c := range report.Job.Cables {
		pairs[c.portID] = c.Pairs
	}
	return pairs
}

func TestLabAJobsCablesAreThoseOfIbtracert(t *testing.T) {
	t.Parallel()
	inLab(t, noSweeps, func() {
		const hosts = "host[1-2,5],host9"
		var pairs [][2]int
		theirs := map[portID]int{}
		for _, from := range []int{1, 2, 5, 9} {
			theirs[portID{fmt.Sprintf("0x0002c903000000%x0", from), 1}] = 3
			for _, to := range []int{1, 2, 5, 9} {
				if from != to {
					pairs = append(pairs, [2]int{portOfLab(t, fmt.Sprint("host", from), 1).lid, portOfLab(t, fmt.Sprint("host", to), 1).lid})
				}
			}
		}
		for _, route := range ibtracert(t, pairs) {
			for _, hop := range route {
				theirs[hop]++
			}
		}
		static := sweepFabric(t, "--hosts", hosts, "--adaptive-routing", "off").wantFaults(0)
		if ours := static.jobCables(); !maps.Equal(ours, theirs) {
			t.Errorf("got %v, and by ibtracert %v", ours, theirs)
		}

		// With adaptive routing, the three leaves may use all their uplinks. leaf4 and the other hosts are not the job's.
		plant(t, "leaf4:5 raw-ber=5e-4", "host3 raw-ber=5e-4", "leaf4 slow-fan=1", "leaf3:8 raw-ber=5e-4")
		setAt(t, "leaf4", 1, "SymbolErrorCounter=65535")
		sweepFabric(t, "--hosts", hosts, "--adaptive-routing", "off").wantFaults(0)
		s := sweepFabric(t, "--hosts", hosts).wantFaults(1, "cable-ber-high spine4 port 3 - leaf3 port 8")
		s.want(1, "1 fault among 16 cables of 4 hosts")
		sweepFabric(t, "--from", s.save()).sameVerdictAs(s.result)
		sweepFabric(t, "--from", sweepFabric(t).save(), "--hosts", hosts).wantFaults(1, "cable-ber-high spine4 port 3 - leaf3 port 8").want(1, `{"id":"routes"`)

		sweepFabric(t, "--from", static.save()).sameVerdictAs(static.result)
		sweepFabric(t, "--from", sweepFabric(t, "--hosts", "host[1-2]").save(), "--hosts", hosts).want(3, "table was not read", "made for other hosts")

		plant(t)
		sweepFabric(t, "--hosts", "HOST1.example,host[77-78]").wantFaults(1, "hosts-not-found host[77-78]").want(1, `"not_found":["host77","host78"]`)
		sweepFabric(t, "--hosts", "gpu[1-8]").want(3, "none of the hosts was found")
		doctor(t, "fabric", "--hosts", "").want(3, "it names no host")
		before := sweepFabric(t).save()
		recable(t, `Unlink "host5"[1]`, `Unlink "host13"[1]`)
		sweepFabric(t, "--hosts", hosts, "--baseline", before).wantFaults(1, "node-missing host5")
		wantNoSet(t)
	})
}

// sampleWith sets counters between the two readings of a sweep.
func sampleWith(t *testing.T, assignments ...string) sweep {
	t.Helper()
	var commands []string
	for _, assignment := range assignments {
		port, value, _ := strings.Cut(assignment, " ")
		node, number, _ := strings.Cut(port, ":")
		counter := map[string]string{"wait": "PortCounters.PortXmitWait", "data": "PortCountersExtended.PortXmitData"}[value[:4]]
		commands = append(commands, fmt.Sprintf("PerformanceSet %q[%s] %s%s", node, number, counter, value[4:]))
	}
	return sampleAround(t, commands, "2s", "--hosts", "host[1-2,5,9]", "--quick")
}

func TestLabCongestionIsFollowedToItsCause(t *testing.T) {
	inLab(t, append([]string{"--degraded", "1"}, noSweeps...), func() { // the link of host2 is 1X
		const degraded = "cable-degraded " + host2Cable
		congestion := func(s sweep) (subjects []string) {
			for _, f := range s.Findings {
				if f.ID == "link-congested" && f.Severity == "note" {
					subjects = append(subjects, strings.ReplaceAll(f.Subject, " mlx5_0", ""))
				}
			}
			return subjects
		}

		// Waiting shows before a slow link, and before a host that takes too little.
		s := sampleWith(t, "host9:1 wait=9000000", "leaf3:5 wait=8000000", "spine1:1 wait=7000000", "leaf1:2 data=3000000000",
			"leaf3:6 wait=500000", "spine2:2 wait=600000", "leaf2:1 wait=700000", "leaf2:1 data=5000000000", "leaf1:7 wait=50").wantFaults(1, degraded)
		wantEqual(t, "the causes", []string{host2Cable, "leaf2 port 1 - host5 port 1"}, congestion(s))
		s.want(1, "slower than it should be", "host9 mlx5_0 port 1 (", "a host that does not take its data",
			`"busiest":[{"guid":"0x0002c90200000050","port":2,`, `"congested":[{"guid":"0x0002c90300000090","port":1,`, `"xmit_wait":9000000}`)
		doctor(t, "fabric", "--from", s.save()).want(1, "BUSIEST TO Gb/s LOAD XMIT WAIT/S leaf1 port 2 host2 mlx5_0", "MOST WAITING")

		// A saturated counter shows no growth.
		setAt(t, "leaf1", 5, "PortXmitWait=4294967295")
		s = sampleWith(t, "leaf3:7 wait=1000000", "spine3:2 data=12500000000")
		wantEqual(t, "the causes", []string{"spine3 port 2 - leaf2 port 7"}, congestion(s))
		s.want(1, "a link that is full", `{"id":"congestion","subjects":["leaf1 port 5"]`)
	})
}
