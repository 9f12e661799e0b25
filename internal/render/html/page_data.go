package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A pageData is the input of the page's script. Its parts refer to each other by index.
type pageData struct {
	Status     verdict.Status   `json:"status"`
	Summary    escaped          `json:"summary"`
	Facts      []escaped        `json:"facts,omitempty"`
	Nodes      []pageNode       `json:"nodes,omitempty"`
	Cables     []pageCable      `json:"cables,omitempty"`
	Findings   []pageFinding    `json:"findings,omitempty"`
	Advice     []pageAdvice     `json:"advice,omitempty"`
	NotChecked []pageNotChecked `json:"notChecked,omitempty"`
	Ignored    []escaped        `json:"ignored,omitempty"`

	graph    *subnet.Graph
	nodeAt   map[ib.GUID]int
	cablesAt map[subnet.PortID][]int // several, if two nodes have one GUID
	silentAt map[subnet.PortID]*subnet.End
	adviceAt map[string]int
}

// escaped is text that may have come from a device or a file.
type escaped string

func (s escaped) MarshalText() ([]byte, error) { return []byte(render.Printable(string(s))), nil }

func allEscaped(lines []string) []escaped {
	return render.Map(lines, func(line string) escaped { return escaped(line) })
}

type pageNode struct {
	Name        escaped `json:"name"`
	Description escaped `json:"description,omitempty"` // if a node name map renames it
	GUID        ib.GUID `json:"guid,omitempty"`
	Kind        escaped `json:"kind,omitempty"`
	Tier        int     `json:"tier,omitempty"`
	Ports       uint8   `json:"ports,omitempty"`
	LID         ib.LID  `json:"lid,omitempty"`
	SM          escaped `json:"sm,omitempty"`
	Inside      bool    `json:"inside,omitempty"` // inside a switch, and so not drawn
	Absent      absence `json:"absent,omitempty"`
}

type pageCable struct {
	Ends   [2]pageEnd `json:"ends"`
	Rate   string     `json:"rate,omitempty"`
	Absent absence    `json:"absent,omitempty"`
}

type pageEnd struct {
	Node   int          `json:"node"`
	Port   uint8        `json:"port,omitempty"`
	GUID   ib.GUID      `json:"guid,omitempty"`
	LID    ib.LID       `json:"lid,omitempty"`
	State  subnet.State `json:"state,omitempty"`
	Errors []escaped    `json:"errors,omitzero"` // nil if they were not read
}

type pageFinding struct {
	ID       finding.ID       `json:"id"`
	Severity finding.Severity `json:"severity"`
	Subject  escaped          `json:"subject,omitempty"`
	Seen     []escaped        `json:"seen,omitempty"`
	Advice   int              `json:"advice"`
	Nodes    []int            `json:"nodes,omitempty"`
	Cables   []int            `json:"cables,omitempty"`
}

// A pageAdvice is the part of a finding that thousands may share.
type pageAdvice struct {
	Title  escaped    `json:"title"`
	Why    escaped    `json:"why"`
	Causes []escaped  `json:"causes,omitempty"`
	Fix    []pageStep `json:"fix,omitempty"`
}

type pageStep struct {
	Text    escaped `json:"text"`
	Command escaped `json:"command,omitempty"`
}

type pageNotChecked struct {
	ID       finding.Check `json:"id"`
	Reason   escaped       `json:"reason"`
	Subjects []escaped     `json:"subjects,omitempty"`
	Fix      []pageStep    `json:"fix,omitempty"`
}

func newPageData(r *report.Fabric) *pageData {
	d := &pageData{
		Status: r.Status, Summary: escaped(fabricSummary(r)), Facts: allEscaped(fabricFacts(r)), graph: r.Graph,
		nodeAt: map[ib.GUID]int{}, cablesAt: map[subnet.PortID][]int{},
		silentAt: map[subnet.PortID]*subnet.End{}, adviceAt: map[string]int{},
	}
	if len(r.Others) > 0 {
		d.graph = subnet.NewGraph(subnet.Union(r.Map.Subnets()))
	}
	d.addMap()
	for _, f := range r.Findings {
		nodes, cables := d.locate(f)
		entry := pageFinding{f.ID, f.Severity, escaped(f.Subject.Name), allEscaped(f.Seen), d.adviceOf(f), nodes, cables}
		d.Findings = append(d.Findings, entry)
	}
	d.addUnreportedSilentPorts()
	for _, open := range r.NotChecked {
		entry := pageNotChecked{open.ID, escaped(open.Reason), allEscaped(render.NamesOf(open.Subjects)), pageSteps(open.Fix)}
		d.NotChecked = append(d.NotChecked, entry)
	}
	d.Ignored = allEscaped(render.Map(r.Ignored, render.DescribeMention))
	return d
}

func fabricSummary(r *report.Fabric) string { return cmp.Or(r.Summary, "no cable was found") }

func fabricFacts(r *report.Fabric) (facts []string) {
	for _, g := range r.Subnets {
		facts = append(facts, report.Inventory(g))
		if rates := render.RateCounts(g); rates != "" {
			facts = append(facts, rates)
		}
		if g.Sweep != nil {
			facts = append(facts, "swept "+render.SweepOrigin(g))
		}
	}
	return facts
}

func (d *pageData) addMap() {
	g := d.graph
	for i := range g.Nodes {
		n := &g.Nodes[i]
		node := pageNode{Name: escaped(n.Label()), GUID: n.GUID, Kind: escaped(n.Kind), Ports: n.NumPorts, LID: n.LID}
		node.Inside = n.IsAggregationNode()
		if n.Alias != "" {
			node.Description = escaped(n.Description)
		}
		if n.Kind == subnet.Switch { // a file may give any node a tier
			node.Tier = n.Tier
		}
		d.nodeAt[n.GUID] = d.addNode(node)
	}
	for _, m := range g.SMs {
		if at, known := d.nodeAt[m.Node]; known {
			d.Nodes[at].SM = escaped(m.StateName())
		}
	}
	for i := range g.Links {
		l := &g.Links[i]
		cable := pageCable{Ends: [2]pageEnd{d.end(&l.A), d.end(&l.B)}}
		if rate, known := l.Rate(); known {
			cable.Rate = rate.Name()
		}
		d.addCable(cable, l.A.PortID, l.B.PortID)
	}
	for i := range g.Silent {
		d.silentAt[g.Silent[i].PortID] = &g.Silent[i]
	}
}

func (d *pageData) addNode(n pageNode) int {
	d.Nodes = append(d.Nodes, n)
	return len(d.Nodes) - 1
}

func (d *pageData) addCable(c pageCable, ports ...subnet.PortID) int {
	at := len(d.Cables)
	d.Cables = append(d.Cables, c)
	for _, port := range ports {
		d.cablesAt[port] = append(d.cablesAt[port], at)
	}
	return at
}

func (d *pageData) end(e *subnet.End) pageEnd {
	return pageEnd{d.nodeAt[e.GUID], e.Port, e.PortGUID, e.LID, e.State, formatErrors(e.Errors)}
}

// formatErrors formats the counts here, because JavaScript would round a large number.
func formatErrors(counts subnet.Errors) []escaped {
	if counts == nil {
		return nil
	}
	formatted := []escaped{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			formatted = append(formatted, escaped(fmt.Sprint(name, " ", counts[name])))
		}
	}
	return formatted
}

func (d *pageData) adviceOf(f finding.Finding) int {
	key := fmt.Sprint(f.Title, f.Why, f.Causes, f.Fix)
	if _, known := d.adviceAt[key]; !known {
		d.adviceAt[key] = len(d.Advice)
		d.Advice = append(d.Advice, pageAdvice{escaped(f.Title), escaped(f.Why), allEscaped(f.Causes), pageSteps(f.Fix)})
	}
	return d.adviceAt[key]
}

func pageSteps(fix []finding.Step) []pageStep {
	return render.Map(fix, func(step finding.Step) pageStep { return pageStep{escaped(step.Text), escaped(step.Command)} })
}
