package report

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Fabric is the report of fabric and of check --fabric, with the maps that were checked. [files.Read] takes its JSON back.
type Fabric struct {
	Envelope
	*subnet.Graph // of the first subnet, whose map lists the others
	// Subnets are all that were found, and Baselines those that a history expects.
	Subnets   []*subnet.Graph `json:"-"`
	Baselines []*subnet.Graph `json:"-"`
}

// NewFabric summarises the verdict on some subnets, of which there may be none.
func NewFabric(command, host string, subnets []*subnet.Graph, v verdict.Verdict) *Fabric {
	g, links := subnet.NewGraph(&subnet.Map{Nodes: []subnet.Node{}, Links: []subnet.Link{}}), 0
	for i, s := range subnets {
		links += len(s.Links)
		if i == 0 {
			g = s
		} else {
			g.Others = append(g.Others, s.Map)
		}
	}
	r := &Fabric{Envelope: New(command, host, v), Graph: g, Subnets: subnets}
	if links == 0 || g.Listing != nil && g.IsFragment() { // the faults of an excerpt need not be among its cables
		if g.IsFragment() && len(r.Alarms()) == 0 {
			r.Summary = "no fault in the part of the subnet that was read"
		}
		return r
	}
	cables := words.Count(links, "cable")
	if len(subnets) > 1 {
		cables += " in " + words.Count(len(subnets), "subnet")
	}
	switch alarms := len(r.Alarms()); {
	case alarms > 0:
		r.Summary = fmt.Sprintf("%s among %s", words.Count(alarms, "fault"), cables)
	case r.Status == verdict.Unknown:
		r.Summary = fmt.Sprintf("no fault among %s, as far as they were checked", cables)
	default:
		r.Summary = "no fault among " + cables
	}
	return r
}

// Inventory says what is on a map, as in "6 switches, 16 HCAs and 32 cables".
func Inventory(g *subnet.Graph) string {
	const aggregation = "aggregation node"
	nouns := map[subnet.Kind]string{subnet.Switch: "switch", subnet.Adapter: "HCA", subnet.Router: "router"}
	counts := map[string]int{"cable": len(g.Links)}
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.IsAggregationNode() {
			counts[aggregation]++
		} else {
			counts[nouns[n.Kind]]++
		}
	}
	var parts []string
	for _, noun := range []string{"switch", "HCA", "router", aggregation, "cable"} {
		if counts[noun] > 0 || noun == "cable" && g.Listing == nil {
			parts = append(parts, words.Count(counts[noun], noun))
		}
	}
	if g.IsFragment() {
		return "an excerpt with " + words.Series(parts, "and")
	}
	return words.Series(parts, "and")
}
