package fleet

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// readActivePorts compares only hosts with the same number of ports, which excludes those that have lost
// an HCA or its driver. A port that is neither Active nor Down is left to the host's own rules.
func readActivePorts(c *cohort) []reading {
	const down, asEthernet, asInfiniBand = 0, 1, 2
	var active, ethernet int
	var ports []part
	for _, hca := range c.HCAs {
		for _, p := range hca.Ports {
			switch {
			case p.isActive() && p.LinkLayer == ib.Ethernet:
				active++
				ethernet++
				ports = append(ports, part{hca.portName(p), asEthernet})
			case p.isActive():
				active++
				ports = append(ports, part{hca.portName(p), asInfiniBand})
			case p.isDown():
				ports = append(ports, part{hca.portName(p), down})
			default:
				return nil
			}
		}
	}
	r := reading{place: place{slot: len(ports)}, parts: ports, value: words.Count(active, "active port"), score: float64(active)}
	if ethernet > 0 { // an Ethernet port that should be InfiniBand is no more use than a down port
		r.value = fmt.Sprintf("%s (%d Ethernet)", r.value, ethernet)
		r.score -= float64(ethernet) / float64(active+1)
	}
	return []reading{r}
}

// findLostPorts needs no healthy host to compare with, so it detects an outage of all hosts.
func findLostPorts(cohorts []*cohort) {
	for _, c := range cohorts {
		reported := c.reported(oddPorts.ID)
		for _, hca := range c.HCAs {
			for _, p := range hca.Ports {
				if !p.WasInUse || reported[hca.portName(p)] != "" {
					continue
				}
				f := oddPorts.On(c.subject(hca.portName(p))).Saw("it is Down, but still has the LID that an SM assigned")
				f.Title = "a port that was in use is down"
				c.findings = append(c.findings, f)
			}
		}
	}
}
