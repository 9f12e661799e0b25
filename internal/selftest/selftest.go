// Package selftest compares what ibdoctor reads on a host with what the installed tools print. It does no I/O.
package selftest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	"github.com/ibdoctor/ibdoctor/internal/subnet/routing"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Reading is what ibdoctor has read, by the same code as its other commands.
type Reading struct {
	Facts  *host.Facts
	Cables map[string]Cable // by the name of each port that can send MADs
}

// A Cable is the sweep of a port's own cable, and some routes from and to that port.
type Cable struct {
	*subnet.Graph // nil if the sweep failed
	Routes        []Route
}

// A Route is one direction between two ports.
type Route struct {
	Name    string
	FromLID ib.LID
	routing.Route
}

// Node is the name in the routes to and from a node that the user has named.
const Node = "the node"

// HasRouteToNode reports whether a route to the named node was compared.
func HasRouteToNode(comparisons []Comparison) bool {
	return slices.ContainsFunc(comparisons, func(c Comparison) bool { return strings.HasSuffix(c.Part, Node) && c.Outcome != Changed })
}

// A Subject is an adapter, one of its ports, or something that is read through that port.
type Subject struct {
	Device string `json:"device"`
	Port   uint8  `json:"port,omitempty"`
	Part   string `json:"part,omitempty"`
}

func (s Subject) String() string {
	name := s.Device
	if s.Port != 0 {
		name = host.PortName(s.Device, s.Port)
	}
	return strings.TrimSpace(name + " " + s.Part)
}

// Kind leaves out the names, so that a table has as many rows for eight ports as for one.
func (s Subject) Kind() string {
	if s.Port == 0 {
		return cmp.Or(s.Part, "HCA")
	}
	return cmp.Or(s.Part, "port")
}

// A Comparison is one value, as ibdoctor read it and as a tool printed it.
type Comparison struct {
	Subject
	Tool    Tool    `json:"tool"`
	Name    string  `json:"name"`
	Ours    string  `json:"ibdoctor"`
	Theirs  string  `json:"printed"`
	Outcome Outcome `json:"outcome"`
	Private bool    `json:"-"` // the value identifies the site
}

// An Outcome is the result of a comparison.
type Outcome string

// The outcomes.
const (
	Agrees  Outcome = "agrees"
	Differs Outcome = "differs"
	Changed Outcome = "changed" // between ibdoctor's two readings, so the tool may have seen a third value
)

// A Run is a query and the tool's answer.
type Run struct {
	Query
	Output string
	Err    error
}

// checkComparison is complete once any value has been compared. Each tool is a side check of its own name.
const checkComparison finding.Check = "values"

// Question is what selftest must answer.
var Question = verdict.Question{Own: []finding.Check{checkComparison}}

var disagreement = finding.Register(finding.Kind{
	ID: "selftest-differs", Severity: finding.Warning, Affects: finding.Host, Needs: checkComparison,
	Title: "ibdoctor and another tool read different values",
	Why:   "One of them is wrong on this hardware, and so may be ibdoctor's diagnoses that use the value.",
	Fix: []finding.Step{finding.Run("Report it as a bug in ibdoctor, and attach the file that this writes. It holds no names or GUIDs.",
		"sudo ibdoctor selftest -o selftest.json")},
})

// Compare takes the runs of the queries of one reading, and a reading that was made after them.
// The result lists the runs that gave nothing to compare.
func Compare(runs []Run, after Reading) (comparisons []Comparison, open finding.Result) {
	later := after.Queries()
	for _, run := range runs {
		if run.Err != nil {
			open.Skip(finding.Check(run.Tool), finding.Named(run.Device), run.Err.Error())
			continue
		}
		var again Query
		if at := slices.IndexFunc(later, func(q Query) bool { return q.Subject == run.Subject && q.Tool == run.Tool }); at >= 0 {
			again = later[at]
		}
		compared := run.compare(again)
		if len(compared) == 0 {
			open.Skip(finding.Check(run.Tool), finding.Named(run.Device), "its output was not understood")
		} else if missing := run.missingFrom(compared); len(missing) > 0 {
			open.Skip(finding.Check(run.Tool), finding.Named(run.Device), "it did not show "+words.Series(missing, "or"))
		}
		comparisons = append(comparisons, compared...)
	}
	return comparisons, open
}

// compare leaves out the values that the tool does not show, as an old one or one without root may not.
func (r Run) compare(again Query) (comparisons []Comparison) {
	printed := r.Tool.valuesIn(r.Output)
	for _, v := range r.values {
		if theirs := printed[v.name]; theirs != "" {
			later := notRead
			if at := slices.IndexFunc(again.values, func(other value) bool { return other.name == v.name }); at >= 0 {
				later = again.values[at].ours
			}
			comparisons = append(comparisons, Comparison{r.Subject, r.Tool, v.name, v.ours, theirs, v.outcome(theirs, later), v.kind == private})
		}
	}
	return comparisons
}

// missingFrom names the values that ibdoctor read, and that were not compared.
func (r Run) missingFrom(compared []Comparison) (names []string) {
	for _, v := range r.values {
		if v.ours != notRead && v.kind != ifShown && !slices.ContainsFunc(compared, func(c Comparison) bool { return c.Name == v.name }) {
			names = append(names, v.name)
		}
	}
	return names
}

func (v value) outcome(theirs, later string) Outcome {
	first, firstErr := strconv.ParseUint(v.ours, 10, 64)
	between, betweenErr := strconv.ParseUint(theirs, 10, 64)
	last, lastErr := strconv.ParseUint(later, 10, 64)
	hasRisen := v.kind == counter && cmp.Or(firstErr, betweenErr, lastErr) == nil && first <= last
	switch {
	case theirs == v.ours, theirs == later, hasRisen && first <= between && between <= last:
		return Agrees
	case hasRisen, v.ours == later:
		return Differs
	}
	return Changed
}

// Judge gives one finding for all the differences.
func Judge(comparisons []Comparison) (result finding.Result) {
	f := disagreement.New()
	for _, c := range comparisons {
		switch c.Outcome {
		case Changed:
			result.Skip(finding.Check(c.Tool), finding.Named(c.Device), "a value changed during the test; run it again")
		case Differs:
			f = f.Saw("%s: %s printed %s %s; ibdoctor: %s", c.Subject, c.Tool, c.Name, c.Theirs, c.Ours)
			result.Complete(checkComparison)
		case Agrees:
			result.Complete(checkComparison)
		}
	}
	if len(f.Seen) > 0 {
		result.Report(f)
	}
	if result.Completed == nil {
		result.Fail(checkComparison, finding.Subject{}, "no value could be compared",
			finding.Do("Run this on a host that has an HCA, with infiniband-diags and pciutils installed."))
	}
	return result
}
