package history

import (
	"hash/fnv"
	"slices"
	"strconv"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// maxMarks bounds the marks of a log that grows at every check.
const maxMarks = 48

// A logPosition is where the kernel log ended at earlier checks. It holds none of the
// log's text, which only root may be allowed to read.
type logPosition struct {
	Settled mark   `json:"settled"` // the records up to here are no longer new
	Fresh   []mark `json:"fresh,omitempty"`
}

// A mark is the last record of a log, or zero for an empty one.
type mark struct {
	Digest string                 `json:"digest,omitempty"`
	Nth    int                    `json:"nth,omitempty"` // among the records with that digest
	Uptime fact.Of[time.Duration] `json:"uptime,omitzero"`
	At     time.Duration          `json:"at"`
}

// digest leaves out the date, which dmesg -T computes differently each time.
func digest(r logs.Record) string {
	h := fnv.New64a()
	h.Write([]byte(r.Uptime.Or(0).String() + r.Text))
	return strconv.FormatUint(h.Sum64(), 16)
}

func markEnd(records []logs.Record, now time.Duration) mark {
	if len(records) == 0 {
		return mark{At: now}
	}
	last := records[len(records)-1]
	m := mark{Digest: digest(last), Uptime: last.Uptime, At: now}
	for _, r := range records {
		if r.Text == last.Text && digest(r) == m.Digest {
			m.Nth++
		}
	}
	return m
}

// after returns the records that came after the mark.
func (m mark) after(records []logs.Record) []logs.Record {
	seen := 0
	for i, r := range records {
		if digest(r) == m.Digest {
			seen++
			if seen == m.Nth {
				return records[i+1:]
			}
		}
	}
	// The marked record has been overwritten.
	if uptime, timed := m.Uptime.Get(); timed {
		return slices.DeleteFunc(slices.Clone(records), func(r logs.Record) bool { return r.Uptime.Or(uptime+1) <= uptime })
	}
	return records
}

// observeLog treats everything at the first check after a boot as old, since some drivers log errors at every start.
func (s *State) observeLog(log logs.Log, run Run) {
	end := markEnd(log.Records, s.Clock)
	if s.Log == nil {
		s.Log = &logPosition{Settled: end}
		return
	}
	marks := append([]mark{s.Log.Settled}, s.Log.Fresh...)
	if len(marks[len(marks)-1].after(log.Records)) == 0 || run.Overlapped {
		return
	}
	s.Log.Fresh = append(s.Log.Fresh, end)
	if len(s.Log.Fresh) > maxMarks {
		s.Log.Fresh = slices.Delete(s.Log.Fresh, 1, 2) // its records then age with the next mark's
	}
}

func (l *logPosition) settleBefore(limit time.Duration) {
	for l != nil && len(l.Fresh) > 0 && l.Fresh[0].At < limit {
		l.Settled, l.Fresh = l.Fresh[0], l.Fresh[1:]
	}
}

// FreshRecords returns the records that first appeared at a check at or after since.
func (s *State) FreshRecords(log logs.Log, since time.Duration) []logs.Record {
	if s.Log == nil {
		return nil
	}
	own := *s.Log // a copy, since another caller may keep events longer
	own.settleBefore(since)
	return own.Settled.after(log.Records)
}
