// Package logs parses log text, in any format in which it was saved or pasted, into records. A [Filter] passes only the lines that
// have one of its keywords.
package logs

import (
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
)

// A Record is one message, without its time stamp, host name or quoting.
type Record struct {
	Text string `json:"text"`
	Line int    `json:"line"`
	Host string `json:"host,omitempty"`
	// Program is the source, if a prefix names it: "kernel", or another syslog tag, which also stays in Text.
	Program string                 `json:"program,omitempty"`
	Date    string                 `json:"date,omitempty"` // as the log wrote it, often without a year or a zone
	Uptime  fact.Of[time.Duration] `json:"uptime,omitzero"`
	// Error is true if the log gives priorities, and this one is "err" or worse.
	Error bool `json:"error,omitempty"`
	// Repeats is how many messages syslog has folded into this one, if it did.
	Repeats int `json:"repeats,omitempty"`
}

// A Log is the part of a kernel's log that a host's facts keep.
type Log struct {
	Source  string   `json:"source"`
	Lines   int      `json:"lines"` // read, relevant or not
	Records []Record `json:"records,omitempty"`
	Dropped int      `json:"dropped,omitempty"` // of the HCAs' drivers, but over the limit
	Thinned int      `json:"thinned,omitempty"` // left out of the middle of another device's flood
}
