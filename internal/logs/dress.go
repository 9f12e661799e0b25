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

// longestGarment keeps the time for a line linear, however many messages it has.
const longestGarment = 256

// A garment is one layer of what a logger or a launcher puts before a message.
type garment struct {
	starts  string // the bytes that it can start with
	pattern lazy.Regexp
	takeOff func(r *Record, groups []string)
	// tagged is true if a host's name and a program's may follow.
	tagged bool
}

var garments = []garment{
	{capitals, leading(`(` + syslogTime + `)(?: \d{1,6} \[[0-9A-F]{1,16}\])?`), takeDate, true}, // syslog; OpenSM adds its thread
	{digits, leading(`(` + isoTime + `)(?: std(?:out|err) [FP])?`), takeDate, true},             // also dmesg --time-format iso, and a container's log
	{"[", leading(`\[ ?(\d{1,10}\.\d+)` + delta + ` ?\](?:\[ ?[TC]\d+\])?`), takeSeconds, true},
	{digits, leading(`(\d{10}\.\d{6})`), takeSeconds, true},                                                    // journalctl -o short-unix
	{capitals, leading(`\w{3} (` + isoTime + `)( UTC| [+-]\d\d(?:\d\d)?)?(?: [A-Z]{3,5}\b)?`), takeDate, true}, // journalctl -o short-full
	{"[", leading(`\[(` + isoTime + `)\]`), takeDate, false},                                                   // Slurm's daemons, NCCL

	// The kernel's own.
	{digits, leading(`(\d{1,4}),\d+,(\d+),[^; ]*;`), takeKmsg, false},
	{"<", leading(`<(\d{1,3})>(?:1 (\S+) (\S+) (\S+) \S+ \S+ (?:-|(?:\[(?:[^\]\\]|\\.)*\])+))?`), takePriority, false}, // dmesg -r, RFC 3164 and 5424
	{"k", leading(`kern ?: ?(emerg|alert|crit|err)?\w* ?:`), takeLevel, false},                                         // dmesg -x
	{"k", leading(`kernel:`), takeKernel, false},
	{"[", leading(`\[\S+ (\S+ \d\d? ` + timeOfDay + `(?: \w+)? \d{4})` + delta + `\]`), takeKernelDate, false}, // dmesg -T, in any language
	{"[", leading(`\[(\pL{3} ?\d\d? \d\d:\d\d)\]`), takeKernelDate, false},                                     // dmesg -H
	{"[", leading(`\[ ?(?:\+\d+\.\d+|< ?[\d.]+>)\]`), takeKernel, false},

	{">", leading(`>(?: ?>)*`), takeNothing, false}, // mail's quoting, behind another prefix

	// Launchers, and the libraries that name their process.
	{digits, leading(`\d{1,6}: `), takeNothing, false},                                                       // srun --label
	{"[", leading(`\[(?:[\w.@-]+,\d+|(?:rank|default)? ?\d+|pod/\S+)\](?:<std\w+>)?:?`), takeNothing, false}, // mpirun --tag-output, torchrun, mpiexec -l, kubectl
	{capitals, leading(`\w{3} (` + syslogTime + ` \d{4})(?:\[[\w.@-]+,\d+\])?<std\w+>:`), takeDate, false},   // mpirun --timestamp-output
	{"(", leading(`\(\w+ pid=\d+[^)]*\)`), takeNothing, false},                                               // Ray
	{"[", leading(`\[(` + hostName + `): ?\d+ ?(?::\w+ ?){0,2}\]`), takeHost, false},                         // UCX, Open MPI
}

func leading(pattern string) lazy.Regexp { return lazy.Compile(`^` + pattern + ` ?`) }

func takeNothing(*Record, []string)    {}
func takeHost(r *Record, g []string)   { r.Host = g[1] }
func takeKernel(r *Record, _ []string) { r.Program = kernel }
func takeLevel(r *Record, g []string)  { r.Program, r.Error = kernel, g[1] != "" }
func takeDate(r *Record, g []string)   { r.Date = strings.Join(g[1:], "") }

func takeKernelDate(r *Record, g []string) { r.Program, r.Date = kernel, g[1] }

func takeSeconds(r *Record, g []string) {
	seconds, _ := strconv.ParseFloat(g[1], 64)
	r.setSeconds(seconds)
}

func takeKmsg(r *Record, g []string) {
	r.setPriority(g[1])
	microseconds, _ := strconv.ParseFloat(g[2], 64)
	r.setSeconds(microseconds / 1e6)
}

func takePriority(r *Record, g []string) {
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

// setSeconds takes a time since boot, or since 1970.
func (r *Record) setSeconds(seconds float64) {
	const longestUptime = 1e9 // 31 years
	if seconds < longestUptime {
		r.Uptime = fact.Known(time.Duration(seconds * float64(time.Second)))
	} else {
		r.Date = time.Unix(int64(seconds), 0).UTC().Format(time.RFC3339)
	}
}

func isStamped(line string) bool {
	var r Record
	return len(r.strip(line)) < len(line)
}

// hasTime reports whether a line starts with a time stamp, or with what stands for one.
func hasTime(line string) bool {
	var r Record
	r.strip(line)
	return r.Timed() || r.Program != ""
}

// strip takes off garments, in any order, and notes what they say.
func (r *Record) strip(text string) string {
	const mostGarments = 12
	for range mostGarments {
		rest := r.stripGarment(text)
		if len(rest) == len(text) {
			rest = r.stripName(text)
		}
		if len(rest) == len(text) {
			break
		}
		text = rest
	}
	return text
}

func (r *Record) stripGarment(text string) string {
	for i := range garments {
		g := &garments[i]
		if text == "" || strings.IndexByte(g.starts, text[0]) < 0 {
			continue
		}
		if groups := g.pattern().FindStringSubmatch(text[:min(len(text), longestGarment)]); groups != nil {
			g.takeOff(r, groups)
			if text = text[len(groups[0]):]; g.tagged && r.Program == "" {
				text = r.stripTag(text)
			}
			break
		}
	}
	return text
}
