// Package monitor writes the formats that monitors and schedulers parse.
package monitor

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/group"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// maxLineBytes bounds the part of a line whose text may come from devices, logs and errors.
const maxLineBytes = 200

// Line writes a report as one line that can be a drain reason. It leaves out the
// evidence, whose counts, times and addresses would make the same fault differ from node to node.
func Line(w io.Writer, full report.Report) error {
	r := full.Common()
	main, rest := summaryLine(r)
	if slices.ContainsFunc(r.Findings, finding.Finding.Drains) {
		main, rest = drainReason(r, hasSeveralCards(full))
	}
	_, err := io.WriteString(w, statusWord(r)+": "+words.Clip(render.ShellSafe(main), maxLineBytes)+rest+"\n")
	return err
}

// drainReason names every subject of every alarm that drains, as [finding.ParseDrainReason] reads them.
func drainReason(r *report.Envelope, withAddresses bool) (main, rest string) {
	draining, others := render.Partition(slices.Concat(r.Alarms(), r.Unverified), finding.Finding.Drains)
	for i, same := range group.By(draining, func(f finding.Finding) finding.ID { return f.ID }) {
		id, title := string(same[0].ID), same[0].Title
		subjects := strings.Join(render.Distinct(same, func(f finding.Finding) string { return f.Subject.Name }), ", ")
		switch {
		case i > 0:
			rest += finding.AlsoMark + words.Clip(render.ShellSafe(id+" on "+cmp.Or(subjects, finding.ThisHost)), maxLineBytes)
		case subjects == "":
			main = id + ": " + title
		default:
			main = id + " on " + subjects + ": " + title
		}
	}
	rest += alsoIDs(others)
	if withAddresses {
		rest += addresses(draining)
	}
	return main, rest
}

// hasSeveralCards reports whether another card could take the name of one that is lost.
func hasSeveralCards(full report.Report) bool {
	h, isHost := full.(*report.Host)
	return isHost && slices.ContainsFunc(h.Adapters, func(a report.Adapter) bool { return a.PCI.Slot() != h.Adapters[0].PCI.Slot() })
}

// addresses gives the PCI address of each adapter that a finding names.
func addresses(findings []finding.Finding) string {
	named := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return f.Subject.PCI == "" || f.Subject.PCI == f.Subject.Adapter
	})
	if len(named) == 0 {
		return ""
	}
	pairs := render.Distinct(named, func(f finding.Finding) string { return f.Subject.Adapter + " at " + f.Subject.PCI })
	return finding.PCIMark + words.Clip(render.ShellSafe(strings.Join(pairs, ", ")), maxLineBytes)
}
