package render

import (
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

// npdBytes is where node-problem-detector cuts a message, even inside a character.
const npdBytes = 80

// NPD writes the message of a custom plugin of node-problem-detector.
func NPD(w io.Writer, r *report.Report) error {
	main, rest := gist(r)
	_, err := io.WriteString(w, clip(statusWord(r)+": "+Printable(oneLine(main))+rest, npdBytes-1)+"\n")
	return err
}

// NPDExitCode sets the node's condition only for a critical fault of the host's
// own, and clears it only if the host has been seen to have none.
func NPDExitCode(r *report.Report) int {
	const ok, problem, unknown = 0, 1, 3
	switch {
	case slices.ContainsFunc(r.Findings, finding.Finding.Drains):
		return problem
	case r.Status == verdict.Unknown, portsUnchecked(r):
		return unknown
	}
	return ok
}
