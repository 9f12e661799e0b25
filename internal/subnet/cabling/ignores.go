package cabling

import (
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
)

// IgnoreUnmatched means that a setting to ignore a finding has no effect.
var IgnoreUnmatched = finding.Register(finding.Kind{
	ID: "ignore-unmatched", Severity: finding.Note, Affects: finding.Subnet, Needs: finding.CheckFabric,
	Title: "this ignore setting matches nothing",
	Why:   "If it is mistyped, the finding that it was meant for will still raise an alarm.",
	Fix:   []finding.Step{finding.Do("After the @, give a GUID, the first word of a node's name, or a range such as gpu[01-32].")},
})

// An IgnoreOrigin says where the ignored findings were listed.
type IgnoreOrigin int

// The origins.
const (
	// FromConfiguration rules also serve the commands for a host.
	FromConfiguration IgnoreOrigin = iota
	// FromSchedule rules are in the command line of a check, and wait for findings that may not be there now.
	FromSchedule
	// FromUser rules were typed for this run.
	FromUser
)

// NoteUnmatchedIgnores reports the rules that name no node, and a user's rules that match no finding.
func (d *Diagnosis) NoteUnmatchedIgnores(site policy.Policy, origin IgnoreOrigin) {
	if len(site.Ignored) == 0 || len(d.passes) == 0 {
		return
	}
	var nodes finding.Subject
	for _, p := range d.passes {
		for _, g := range []*subnet.Graph{p.Graph, p.baseline} {
			for i := 0; g != nil && i < len(g.Nodes); i++ {
				nodes.Aliases = append(nodes.Aliases, aliasesOf(&g.Nodes[i], 0)...)
			}
		}
	}
	isComplete := !slices.ContainsFunc(d.passes, func(p *pass) bool { return !p.IsComplete() })
	for _, rule := range site.Ignored {
		matches := func(f finding.Finding) bool { return f.ID == rule.Value && site.Covers(rule.Where, f.Subject) }
		f := IgnoreUnmatched.On(finding.Named(rule.String()))
		switch {
		case origin == FromConfiguration && !rules.Has(rule.Value), slices.ContainsFunc(d.Findings, matches):
		case rules.Has(rule.Value) && !site.Covers(rule.Where, nodes):
			if isComplete || origin == FromUser {
				d.Report(f.Saw("no node that was found, or is in the baseline, is named %s", rule.Where))
			}
		case origin == FromUser:
			d.Report(f.Saw("there is no such finding"))
		}
	}
}
