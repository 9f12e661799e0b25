package explain

import (
	"cmp"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// CheckLog is explain's own check: that all of each log was read.
const CheckLog finding.Check = "log"

// Question is what explain answers.
var Question = verdict.Question{Own: []finding.Check{CheckLog}}

// register fills in what the kinds of log messages have in common.
func register(kind finding.Kind) *finding.Kind {
	kind.Scope = cmp.Or(kind.Scope, finding.InfiniBand)
	kind.Needs = cmp.Or(kind.Needs, finding.CheckLog)
	kind.Layer = cmp.Or(kind.Layer, finding.FirmwareLayer)
	return finding.Register(kind)
}

// variant returns other words for a registered kind.
func variant(of *finding.Kind, words finding.Kind) *finding.Kind {
	words.ID, words.Affects, words.Scope = of.ID, of.Affects, of.Scope
	return &words
}

// atSeverity returns a variant of a kind, with the same id.
func atSeverity(severity finding.Severity, kind *finding.Kind) *finding.Kind {
	variant := *kind
	variant.Severity = severity
	return &variant
}

// withCauses returns a variant of a kind, with the same id.
func withCauses(kind *finding.Kind, causes ...finding.Cause) *finding.Kind {
	variant := *kind
	variant.Causes, variant.Fix = causes, nil
	return &variant
}
