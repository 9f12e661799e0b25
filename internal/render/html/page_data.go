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

// An atlas is what the page's script is given. Its parts refer to each other by index.
type atlas struct {
	Status     verdict.Status `json:"status"`
	Summary    shown          `json:"summary"`
	Facts      []shown        `json:"facts,omitempty"`
	Nodes      []atlasNode    `json:"nodes,omitempty"`
	Cables     []atlasCable   `json:"cables,omitempty"`
	Findings   []atlasFinding `json:"findings,omitempty"`
	Advice     []atlasAdvice  `json:"advice,omitempty"`
	NotChecked []atlasOpen    `json:"notChecked,omitempty"`
	Ignored    []shown        `json:"ignored,omitempty"`

	graph    *subnet.Graph
	nodeAt   map[ib.GUID]int
	cablesAt map[subnet.PortID][]int // several, if two nodes have one GUID
	silentAt map[subnet.PortID]*subnet.End
	adviceAt map[string]int
}

// shown is text that may have come from a device or a file.
type shown string

func (s shown) MarshalText() ([]byte, error) { return []byte(render.Printable(string(s))), nil }

func allShown(lines []string) []shown {
	all := make([]shown, len(lines))
	for i, line := range lines {
		all[i] = shown(line)
	}
	return all
}

type atlasNode struct {
	Name        shown   `json:"name"`
	Description shown   `json:"description,omitempty"` // if it goes by another name
	GUID        ib.GUID `json:"guid,omitempty"`
	Kind        shown   `json:"kind,omitempty"`
	Tier        int     `json:"tier,omitempty"`
	Ports       uint8   `json:"ports,omitempty"`
	LID         ib.LID  `json:"lid,omitempty"`
	Manager     shown   `json:"manager,omitempty"`
	Inside      bool    `json:"inside,omitempty"` // a switch, and so not drawn
	Absent      absence `json:"absent,omitempty"`
}

type atlasCable struct {
	Ends   [2]atlasEnd `json:"ends"`
	Rate   string      `json:"rate,omitempty"`
	Absent absence     `json:"absent,omitempty"`
}

type atlasEnd struct {
	Node   int          `json:"node"`
	Port   uint8        `json:"port,omitempty"`
	GUID   ib.GUID      `json:"guid,omitempty"`
	LID    ib.LID       `json:"lid,omitempty"`
	State  subnet.State `json:"state,omitempty"`
	Errors []shown      `json:"errors,omitzero"` // nil if they were not read
}

type atlasFinding struct {
	ID       finding.ID       `json:"id"`
	Severity finding.Severity `json:"severity"`
	Subject  shown            `json:"subject,omitempty"`
	Seen     []shown          `json:"seen,omitempty"`
	Advice   int              `json:"advice"`
	Nodes    []int            `json:"nodes,omitempty"`
	Cables   []int            `json:"cables,omitempty"`
}

// An atlasAdvice is the part of a finding that thousands may share.
type atlasAdvice struct {
	Title  shown       `json:"title"`
	Why    shown       `json:"why"`
	Causes []shown     `json:"causes,omitempty"`
	Fix    []atlasStep `json:"fix,omitempty"`
}

type atlasStep struct {
	Text    shown `json:"text"`
	Command shown `json:"command,omitempty"`
}

type atlasOpen struct {
	ID       finding.Check `json:"id"`
	Reason   shown         `json:"reason"`
	Subjects []shown       `json:"subjects,omitempty"`
	Fix      []atlasStep   `json:"fix,omitempty"`
}

func newAtlas(r *report.Fabric) *atlas {
	a := &atlas{
		Status: r.Status, Summary: shown(fabricSummary(r)), Facts: allShown(fabricFacts(r)), graph: r.Graph,
		nodeAt: map[ib.GUID]int{}, cablesAt: map[subnet.PortID][]int{}, silentAt: map[subnet.PortID]*subnet.End{}, adviceAt: map[string]int{},
	}
	a.addMap()
	for _, f := range r.Findings {
		nodes, cables := a.locate(f)
		a.Findings = append(a.Findings, atlasFinding{f.ID, f.Severity, shown(f.Subject.Name), allShown(f.Seen), a.adviceOf(f), nodes, cables})
	}
	a.addUnexplainedSilence()
	for _, open := range r.NotChecked {
		a.NotChecked = append(a.NotChecked, atlasOpen{open.ID, shown(open.Reason), allShown(render.NamesOf(open.Subjects)), atlasSteps(open.Fix)})
	}
	for _, m := range r.Ignored {
		a.Ignored = append(a.Ignored, shown(render.WordMention(m)))
	}
	return a
}

func fabricSummary(r *report.Fabric) string { return cmp.Or(r.Summary, "no cable was found") }

func fabricFacts(r *report.Fabric) (facts []string) {
	if len(r.Nodes) > 0 {
		facts = append(facts, r.Census())
	}
	if rates := render.RateCensus(r); rates != "" {
		facts = append(facts, rates)
	}
	if s := r.Sweep; s != nil {
		facts = append(facts, "swept "+render.WhereAndWhen(s))
	}
	return facts
}

func (a *atlas) addMap() {
	g := a.graph
	for i := range g.Nodes {
		n := &g.Nodes[i]
		node := atlasNode{Name: shown(n.Label()), GUID: n.GUID, Kind: shown(n.Kind), Ports: n.NumPorts, LID: n.LID, Inside: n.IsAggregationNode()}
		if n.Alias != "" {
			node.Description = shown(n.Description)
		}
		if n.Kind == subnet.Switch { // a file may give any node a tier
			node.Tier = n.Tier
		}
		a.nodeAt[n.GUID] = a.addNode(node)
	}
	for _, m := range g.SMs {
		if at, known := a.nodeAt[m.Node]; known {
			a.Nodes[at].Manager = shown(m.StateName())
		}
	}
	for i := range g.Links {
		l := &g.Links[i]
		cable := atlasCable{Ends: [2]atlasEnd{a.end(&l.A), a.end(&l.B)}}
		if rate, known := l.Rate(); known {
			cable.Rate = rate.Name()
		}
		a.addCable(cable, l.A.PortID, l.B.PortID)
	}
	for i := range g.Silent {
		a.silentAt[g.Silent[i].PortID] = &g.Silent[i]
	}
}

func (a *atlas) addNode(n atlasNode) int {
	a.Nodes = append(a.Nodes, n)
	return len(a.Nodes) - 1
}

func (a *atlas) addCable(c atlasCable, sockets ...subnet.PortID) int {
	at := len(a.Cables)
	a.Cables = append(a.Cables, c)
	for _, s := range sockets {
		a.cablesAt[s] = append(a.cablesAt[s], at)
	}
	return at
}

func (a *atlas) end(e *subnet.End) atlasEnd {
	return atlasEnd{a.nodeAt[e.GUID], e.Port, e.PortGUID, e.LID, e.State, wordErrors(e.Errors)}
}

// wordErrors leaves no number to the script, which would round a large one.
func wordErrors(counts subnet.Errors) []shown {
	if counts == nil {
		return nil
	}
	words := []shown{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if counts[name] > 0 {
			words = append(words, shown(fmt.Sprint(name, " ", counts[name])))
		}
	}
	return words
}

func (a *atlas) adviceOf(f finding.Finding) int {
	key := fmt.Sprint(f.Title, f.Why, f.Causes, f.Fix)
	if _, known := a.adviceAt[key]; !known {
		a.adviceAt[key] = len(a.Advice)
		a.Advice = append(a.Advice, atlasAdvice{shown(f.Title), shown(f.Why), allShown(f.Causes), atlasSteps(f.Fix)})
	}
	return a.adviceAt[key]
}

func atlasSteps(fix []finding.Step) (steps []atlasStep) {
	for _, step := range fix {
		steps = append(steps, atlasStep{shown(step.Text), shown(step.Command)})
	}
	return steps
}
