package logs

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// Read returns the kernel's relevant messages in a text log.
func (f *Filter) Read(source string, r io.Reader) (Log, error) {
	text, err := input.Open(r)
	if err != nil {
		return Log{}, err
	}
	b := newBoundedLog()
	lines, err := f.scan(text, b.add)
	return b.log(source, lines), err
}

// ErrNotALog means that a file which should be a kernel log has neither a time stamp nor a known message.
var ErrNotALog = errors.New("has no line of a kernel log")

// ReadSaved is [Filter.Read] for a file that should hold a kernel log, and may hold anything.
func (f *Filter) ReadSaved(source string, r io.Reader) (Log, error) {
	var survey Survey
	log, err := f.WithSurvey(&survey).Read(source, r)
	if err == nil && log.Lines > 0 && survey.Stamped == 0 && len(log.Records) == 0 {
		return log, fmt.Errorf("%s %w", source, ErrNotALog)
	}
	return log, err
}

// ReadLines is [Filter.Read] for a source that never wraps a message. It ends at the first error from next, and ignores [io.EOF].
func (f *Filter) ReadLines(source string, next func() ([]byte, error)) (Log, error) {
	b := newBoundedLog()
	m := messages{filter: f, found: b.add}
	for lines := 0; ; lines++ {
		line, err := next()
		if err != nil {
			m.flush()
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return b.log(source, lines), err
		}
		if m.wants(line) || f.survey.suspects(line) {
			m.addParagraph(input.Clean(string(line)), Record{Line: lines + 1})
		}
	}
}

// A boundedLog limits the size of a log. The RDMA drivers share one bucket and every other device has its own, so that a flood
// from one device does not displace another's lines.
type boundedLog struct {
	buckets                 map[bucketKey][]numbered
	count, dropped, thinned int
}

func newBoundedLog() *boundedLog {
	return &boundedLog{buckets: map[bucketKey][]numbered{{topic: RDMA}: nil}}
}

type bucketKey struct {
	topic  Topic
	device string
}

type numbered struct {
	Record
	order int
}

const (
	keptFirst, keptLast           = 2000, 4000 // of the HCAs
	keptFirstOther, keptLastOther = 32, 32
	maxBuckets                    = 256
)

var (
	deviceAddress = lazy.Compile(`\b` + hw.BDFPattern + `\b`)
	// moduleLoader matches the programs whose lines show why a driver is missing.
	moduleLoader = lazy.Compile(`^(modprobe|insmod|openibd|systemd-modules-load)$`)
	// oomVictim matches what the OOM killer says of a process and its owner.
	oomVictim = lazy.Compile(`(process \d+) \(.*|,?(?:cpuset|oom_memcg|task_memcg)=.*`)
	hungTask  = lazy.Compile(`task .* blocked`)
)

// add skips what is not from the kernel, because snapshots are shared outside the site.
func (b *boundedLog) add(r Record, t Topic) {
	if t == Programs || r.FromProgram() && !moduleLoader().MatchString(r.Program) || isAboutUsers(r.Text) {
		return
	}
	key := bucketKey{topic: t}
	if t == Memory {
		r.Text = oomVictim().ReplaceAllString(r.Text, "$1")
	}
	if t == Traces {
		r.Text = hungTask().ReplaceAllString(r.Text, "task blocked")
	}
	if t == Bus {
		key.device = deviceAddress().FindString(r.Text)
	}
	b.keep(key, r)
}

// isAboutUsers recognises the kernel's lines about programs, files and packets, which may mention a device or its library.
func isAboutUsers(message string) bool {
	return strings.HasPrefix(message, "audit") || strings.HasPrefix(message, "traps: ") ||
		strings.Contains(message, "]: segfault at ") || strings.Contains(message, " OUT=") || strings.Contains(message, "martian source")
}

// keep adds a record to a bucket. A full bucket keeps its first and its latest records, and drops those between them.
func (b *boundedLog) keep(key bucketKey, r Record) {
	if len(b.buckets) >= maxBuckets && b.buckets[key] == nil {
		key.device = ""
	}
	first, last, lost := keptFirstOther, keptLastOther, &b.thinned
	if key.topic == RDMA {
		first, last, lost = keptFirst, keptLast, &b.dropped
	}
	records := b.buckets[key]
	if len(records) == first+2*last {
		records = slices.Delete(records, first, first+last)
		*lost += last
	}
	b.count++
	b.buckets[key] = append(records, numbered{r, b.count})
}

func (b *boundedLog) log(source string, lines int) Log {
	log := Log{Source: source, Lines: lines, Dropped: b.dropped, Thinned: b.thinned}
	all := slices.Concat(slices.Collect(maps.Values(b.buckets))...)
	slices.SortFunc(all, func(a, b numbered) int { return a.order - b.order })
	for _, r := range all {
		log.Records = append(log.Records, r.Record)
	}
	return log
}
