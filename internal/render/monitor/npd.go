package monitor

import (
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// maxNPDBytes is where node-problem-detector cuts a message, even inside a character.
const maxNPDBytes = 80

// The exit codes of a plugin.
const (
	NPDOK      = 0
	NPDProblem = 1
	npdUnknown = 3
)

// NPD writes the message of a custom plugin of node-problem-detector.
func NPD(w io.Writer, full report.Report) error {
	r := full.Common()
	main, rest := summaryLine(r)
	_, err := io.WriteString(w, words.Clip(statusWord(r)+": "+render.Printable(render.OneLine(main))+rest, maxNPDBytes-1)+"\n")
	return err
}

// NPDExitCode sets the node's condition only for a critical fault of the host itself.
// It keeps the condition until that fault has been checked again, because Unknown would also clear it.
func NPDExitCode(r *report.Envelope) int {
	switch {
	case slices.ContainsFunc(slices.Concat(r.Findings, r.Unverified), finding.Finding.Drains):
		return NPDProblem
	case r.Status == verdict.Unknown, portsUnchecked(r):
		return npdUnknown
	}
	return NPDOK
}
