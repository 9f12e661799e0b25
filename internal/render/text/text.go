package text

import (
	"io"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// A View says how a report is shown, and how much of it.
type View struct {
	Width      int // in columns; with 0, no line is wrapped and no table is narrowed
	Colour     bool
	Details    bool // every field of the adapters, notes in full, and no truncated lists
	AlarmsOnly bool // no tables and no notes
	Silent     bool // nothing at all
	NoLastLine bool // more reports follow
}

// Write writes a report for a person: the facts, the findings, and what was not checked.
func Write(w io.Writer, r report.Report, view View) error {
	if view.Silent {
		return nil
	}
	p := &page{View: view}
	var next []finding.Step
	switch r := r.(type) {
	case *report.Catalog:
		p.catalog(r)
		return p.writeTo(w)
	case *report.Fabric:
		p.fabric(r)
		return p.writeTo(w)
	case *fleet.Result:
		p.fleet(r)
		return p.writeTo(w)
	case *report.Host:
		p.adapters(r.Adapters)
	case *report.Links:
		p.cables(r)
	case *report.Paths:
		p.paths(r)
	case *report.PCI:
		p.slots(r.Machine, r.Slots)
		p.gpus(r.GPUs, r.GPUDirect)
	case *report.SelfTest:
		p.selfTest(r)
	case *report.Counters:
		p.counters(r.Ports)
	case *report.SMs:
		if len(r.Events) > 0 {
			p.events(r.Events)
			return p.writeTo(w)
		}
		p.subnets(r.Subnets)
	case *report.Firmware:
		p.firmware(r)
		next = r.Next
	}
	e := r.Common()
	p.findings(e)
	p.block()
	p.mentions("cleared", green, e.Cleared...)
	p.mentions("accepted", green, e.Accepted...)
	p.mentions("still", yellow, e.Unchanged...)
	p.mentions("ignored", cyan, e.Ignored...)
	p.notChecked(e.NotChecked)
	p.block()
	p.steps("next", next)
	p.conclusion(e)
	return p.writeTo(w)
}

var (
	statusStyles   = map[verdict.Status]style{verdict.OK: green, verdict.Warning: yellow, verdict.Critical: red, verdict.Unknown: yellow}
	severityStyles = map[finding.Severity]style{finding.Note: cyan, finding.Warning: yellow, finding.Critical: red}
)
