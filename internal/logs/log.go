// Package logs reads /dev/kmsg, and log text in whatever dress it was saved or
// pasted, as plain records. It keeps only the lines that may concern InfiniBand.
package logs

import (
	"bytes"
	"slices"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
)

// A Record is one message, without its time stamp, host name or quoting.
type Record struct {
	Text   string                 `json:"text"`
	Line   int                    `json:"line"`
	Host   string                 `json:"host,omitempty"`
	Date   string                 `json:"date,omitempty"` // as the log wrote it, often without a year or a zone
	Uptime fact.Of[time.Duration] `json:"uptime,omitzero"`
	// Error is true if the log gives priorities, and this one is "err" or worse.
	Error bool `json:"error,omitempty"`
}

// A Log is the part of a log that a host's facts keep.
type Log struct {
	Source  string   `json:"source"`
	Lines   int      `json:"lines"` // read, relevant or not
	Records []Record `json:"records,omitempty"`
	Dropped int      `json:"dropped,omitempty"` // relevant, but over the limit
}

// A flood must push out neither the boot messages nor the latest ones.
const (
	keptFirst = 2000
	keptLast  = 4000
)

// add keeps a record, and makes room in the middle of a log that is too long.
func (l *Log) add(r Record) {
	if len(l.Records) == keptFirst+2*keptLast {
		l.Records = slices.Delete(l.Records, keptFirst, keptFirst+keptLast)
		l.Dropped += keptLast
	}
	l.Records = append(l.Records, r)
}

// keywords let most lines be passed over without being parsed.
var keywords = bytes.Split([]byte(
	"mlx|mthca|ib_|nfiniband|fw status|go bit|Allowing |"+
		"ibv_|ibverbs|ibwarn|iberror|ibpanic|NCCL WARN|UCX |o2ib|: ERR |-E- "), []byte("|"))

func relevant(line []byte) bool {
	return namesIPoIB(line) || slices.ContainsFunc(keywords, func(keyword []byte) bool {
		return bytes.Contains(line, keyword)
	})
}

// namesIPoIB looks for a word such as ib0 or ibp59s0.
func namesIPoIB(line []byte) bool {
	for {
		at := bytes.Index(line, []byte("ib"))
		if at < 0 {
			return false
		}
		startsWord := at == 0 || line[at-1] == ' ' || line[at-1] == ';' || line[at-1] == '>'
		line = line[at+2:]
		if rest := bytes.TrimLeft(line, "psoP"); startsWord && len(rest) > 0 && '0' <= rest[0] && rest[0] <= '9' {
			return true
		}
	}
}
