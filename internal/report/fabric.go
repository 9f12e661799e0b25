package report

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/text"
	"github.com/ibdoctor/ibdoctor/internal/topology"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A Fabric is the report of fabric, with the map that was judged. [topology.Read] takes its JSON back.
type Fabric struct {
	*Report
	*topology.Graph
}

// NewFabric words the verdict on a map.
func NewFabric(command, host string, g *topology.Graph, v verdict.Verdict) *Fabric {
	r := &Fabric{New(command, host, v), g}
	if len(g.Links) == 0 {
		return r
	}
	alarms := 0
	for _, f := range r.Findings {
		if f.Alarms() {
			alarms++
		}
	}
	cables := text.Count(len(g.Links), "cable")
	switch {
	case alarms > 0:
		r.Summary = fmt.Sprintf("%s among %s", text.Count(alarms, "fault"), cables)
	case r.Status == verdict.Unknown:
		r.Summary = fmt.Sprintf("no fault among %s, as far as they were checked", cables)
	default:
		r.Summary = "no fault among " + cables
	}
	return r
}

// Census says what is on the map, as in "6 switches, 16 adapters and 32 cables".
func (r *Fabric) Census() string {
	const aggregation = "aggregation node"
	nouns := map[topology.Kind]string{topology.Switch: "switch", topology.Adapter: "adapter", topology.Router: "router"}
	counts := map[string]int{"cable": len(r.Links)}
	for i := range r.Nodes {
		if n := &r.Nodes[i]; n.Aggregates() {
			counts[aggregation]++
		} else {
			counts[nouns[n.Kind]]++
		}
	}
	var parts []string
	for _, noun := range []string{"switch", "adapter", "router", aggregation, "cable"} {
		if counts[noun] > 0 || noun == "cable" {
			parts = append(parts, text.Count(counts[noun], noun))
		}
	}
	return text.Series(parts, "and")
}
