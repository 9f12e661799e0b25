package logs

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

const (
	month      = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	timeOfDay  = `\d\d:\d\d:\d\d`
	syslogTime = month + ` \d\d? ` + timeOfDay + `(?:\.\d+)?`
	isoTime    = `\d{4}-\d\d-\d\d[T ]` + timeOfDay + `(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?`
	delta      = `(?: ?< ?[\d.]+ ?\*?>)?` // of dmesg -d and journalctl -o short-delta
	hostName   = `[a-zA-Z\d][\w.-]*`

	digits   = "0123456789"
	capitals = "ADFJMNOSTW" // that start the names of months and days
)

const kernel = "kernel"

// maxPrefix keeps the time to parse a line linear, however many messages it has.
const maxPrefix = 256

// A prefix is one of the things that a logger or a launcher puts before a message.
type prefix struct {
	starts  string // the bytes that it can start with
	pattern lazy.Regexp
	parse   func(r *Record, groups []string)
	// tagged is true if a host's name and a program's may follow.
	tagged bool
}

var prefixes = []prefix{
	// syslog; OpenSM adds its thread
	{capitals, leading(`(` + syslogTime + `)(?: \d{1,6} \[[0-9A-F]{1,16}\])?`), parseDate, true},
	// also dmesg --time-format iso, and a container's log
	{digits, leading(`(` + isoTime + `)(?: std(?:out|err) [FP])?`), parseDate, true},
	{"[", leading(`\[ ?(\d{1,10}\.\d+)` + delta + ` ?\](?:\[ ?[TC]\d+\])?`), parseSeconds, true},
	{digits, leading(`(\d{10}\.\d{6})`), parseSeconds, true}, // journalctl -o short-unix
	// journalctl -o short-full
	{capitals, leading(`\w{3} (` + isoTime + `)( UTC| [+-]\d\d(?:\d\d)?)?(?: [A-Z]{3,5}\b)?`), parseDate, true},
	{"[", leading(`\[(` + isoTime + `)\]`), parseDate, false}, // Slurm's daemons, NCCL

	// The kernel's own prefixes.
	{digits, leading(`(\d{1,4}),\d+,(\d+),[^; ]*;`), parseKmsg, false},
	// dmesg -r, RFC 3164 and 5424
	{"<", leading(`<(\d{1,3})>(?:1 (\S+) (\S+) (\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+))?`), parsePriority, false},
	{"k", leading(`kern ?: ?(emerg|alert|crit|err)?\w* ?:`), parseLevel, false}, // dmesg -x
	{"k", leading(`kernel:`), markKernel, false},
	// dmesg -T, in any language
	{"[", leading(`\[\S+ (\S+ \d\d? ` + timeOfDay + `(?: \w+)? \d{4})` + delta + `\]`), parseKernelDate, false},
	{"[", leading(`\[(\pL{3} ?\d\d? \d\d:\d\d)\]`), parseKernelDate, false}, // dmesg -H
	{"[", leading(`\[ ?(?:\+\d+\.\d+|< ?[\d.]+>)\]`), markKernel, false},

	{">", leading(`>(?: ?>)*`), ignore, false}, // mail quoting, after another prefix

	// Launchers, and the libraries that name their process.
	// mpirun --tag-output, torchrun, mpiexec -l, kubectl
	{"[", leading(`\[(?:[\w.@-]+,\d+|(?:rank|default)? ?\d+|pod/\S+)\](?:<std\w+>)?:?`), ignore, false},
	// mpirun --timestamp-output
	{capitals, leading(`\w{3} (` + syslogTime + ` \d{4})(?:\[[\w.@-]+,\d+\])?<std\w+>:`), parseDate, false},
	{"(", leading(`\(\w+ pid=\d+[^)]*\)`), ignore, false},                             // Ray
	{"[", leading(`\[(` + hostName + `): ?\d+ ?(?::\w+ ?){0,2}\]`), parseHost, false}, // UCX, Open MPI
}

func leading(pattern string) lazy.Regexp { return lazy.Compile(`^` + pattern + ` ?`) }

func ignore(*Record, []string)         {}
func parseHost(r *Record, g []string)  { r.Host = g[1] }
func markKernel(r *Record, _ []string) { r.Program = kernel }
func parseLevel(r *Record, g []string) { r.Program, r.Error = kernel, g[1] != "" }
func parseDate(r *Record, g []string)  { r.Date = strings.Join(g[1:], "") }

func parseKernelDate(r *Record, g []string) { r.Program, r.Date = kernel, g[1] }

func parseSeconds(r *Record, g []string) {
	seconds, _ := strconv.ParseFloat(g[1], 64)
	r.setSeconds(seconds)
}

func parseKmsg(r *Record, g []string) {
	r.setPriority(g[1])
	readMicroseconds(r, g[2])
}

func parsePriority(r *Record, g []string) {
	r.setPriority(g[1])
	if g[2] != "" {
		given := func(field string) string { return strings.TrimPrefix(field, "-") }
		r.Date, r.Host, r.Program = given(g[2]), given(g[3]), cmp.Or(given(g[4]), r.Program)
	}
}

func (r *Record) setPriority(digits string) {
	const levelMask, levelError = 7, 3
	priority, _ := strconv.Atoi(digits)
	r.Error = priority&levelMask <= levelError
}

// setSeconds accepts a time since boot, or since 1970.
func (r *Record) setSeconds(seconds float64) {
	const maxUptime = 1e9 // 31 years
	if seconds < maxUptime {
		r.Uptime = fact.Known(time.Duration(seconds * float64(time.Second)))
	} else {
		r.Date = time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339)
	}
}

func (f *Filter) hasPrefix(line string) bool {
	return len(f.stripPrefixes(new(Record), line)) < len(line)
}

// hasTime reports whether a line starts with a time stamp, or with a prefix that takes its place.
func (f *Filter) hasTime(line string) bool {
	var r Record
	f.stripPrefixes(&r, line)
	return r.Timed() || r.Program != ""
}

// stripPrefixes removes prefixes, in any order, and records what they say.
func (f *Filter) stripPrefixes(r *Record, text string) string {
	const maxPrefixes = 12
	for range maxPrefixes {
		rest, tagged := r.cutPrefix(text)
		if tagged && r.Program == "" {
			rest = f.stripTag(r, rest)
		}
		if len(rest) == len(text) {
			rest = f.stripName(r, text)
		}
		if len(rest) == len(text) {
			break
		}
		text = rest
	}
	return text
}

// cutPrefix removes one prefix, and reports whether a syslog tag may follow it.
func (r *Record) cutPrefix(text string) (rest string, tagged bool) {
	for i := range prefixes {
		p := &prefixes[i]
		if text == "" || strings.IndexByte(p.starts, text[0]) < 0 {
			continue
		}
		if groups := p.pattern().FindStringSubmatch(text[:min(len(text), maxPrefix)]); groups != nil {
			p.parse(r, groups)
			return text[len(groups[0]):], p.tagged
		}
	}
	return text, false
}
