package report

import (
	"fmt"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Logs is the report of explain on logs.
type Logs struct {
	Envelope
	Logs []Log `json:"logs,omitzero"`
}

// A Log says how much of one log was read.
type Log struct {
	Source string `json:"source"`
	Lines  int    `json:"lines"`
}

// NewLogs needs at least one log.
func NewLogs(e Envelope, read []Log) *Logs {
	lines, where := 0, read[0].Source
	for _, log := range read {
		lines += log.Lines
	}
	if len(read) > 1 {
		where = words.Count(len(read), "file")
	}
	const scope = "ibdoctor recognises only those of InfiniBand and related software"
	e.summarise(fmt.Sprintf("no failures found in %s of %s; %s", words.Count(lines, "line"), where, scope))
	return &Logs{e, read}
}

// Catalog is the report of explain --list and explain ID.
type Catalog struct {
	Envelope
	All      []finding.Finding `json:"catalogue,omitzero"`
	Messages []explain.Message `json:"messages,omitzero"`
	About    *finding.Finding  `json:"about,omitempty"`
}
