package fleet

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// readActivePorts compares only hosts with as many ports, and so leaves out those
// that have lost a card or its driver. A port that is neither Active nor Down is its host's to judge.
func readActivePorts(c *cohort) []reading {
	const down, asEthernet, asInfiniBand = 0, 1, 2
	var active, ethernet int
	var ports []part
	for _, card := range c.Cards {
		for _, p := range card.Ports {
			switch {
			case p.isActive() && p.LinkLayer == ib.Ethernet:
				active++
				ethernet++
				ports = append(ports, part{card.portName(p), asEthernet})
			case p.isActive():
				active++
				ports = append(ports, part{card.portName(p), asInfiniBand})
			case p.isDown():
				ports = append(ports, part{card.portName(p), down})
			default:
				return nil
			}
		}
	}
	r := reading{place: place{slot: len(ports)}, parts: ports, value: words.Count(active, "active port"), worth: float64(active)}
	if ethernet > 0 { // one that should be InfiniBand is as good as down
		r.value = fmt.Sprintf("%s (%d Ethernet)", r.value, ethernet)
		r.worth -= float64(ethernet) / float64(active+1)
	}
	return []reading{r}
}

// findLostPorts needs no better host, and so sees an outage that spares one or none.
func findLostPorts(cohorts []*cohort) {
	for _, c := range cohorts {
		reported := c.reported(oddPorts.ID)
		for _, card := range c.Cards {
			for _, p := range card.Ports {
				if !p.WasInUse || reported[card.portName(p)] != "" {
					continue
				}
				f := oddPorts.On(c.subject(card.portName(p))).Saw("it is Down, but still has the LID that an SM gave it")
				f.Title = "a port that was in use is down"
				c.findings = append(c.findings, f)
			}
		}
	}
}
