package logs

import (
	"strconv"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

const (
	month      = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
	timeOfDay  = `\d\d:\d\d:\d\d`
	syslogTime = month + ` \d\d? ` + timeOfDay + `(?:\.\d+)?`
	isoTime    = `\d{4}-\d\d-\d\dT` + timeOfDay + `(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?`
	uptime     = `\[ ?\d{1,10}\.\d{6}\]`
)

// A garment is one layer of what a logger puts before a message.
type garment struct {
	pattern lazy.Regexp
	takeOff func(r *Record, groups []string)
}

var garments = []garment{
	{leading(`(\d{1,4}),\d+,(\d+),[^; ]*;`), func(r *Record, g []string) { // /dev/kmsg
		r.setPriority(g[1])
		microseconds, _ := strconv.ParseFloat(g[2], 64)
		r.setUptime(microseconds / 1e6)
	}},
	{leading(`<(\d{1,3})>`), func(r *Record, g []string) { r.setPriority(g[1]) }},                             // dmesg -r
	{leading(`kern ?: ?(emerg|alert|crit|err)?\w* ?:`), func(r *Record, g []string) { r.Error = g[1] != "" }}, // dmesg -x
	{leading(`\[ ?(\d{1,10}\.\d+) ?\](?:\[ ?[TC]\d+\])?`), func(r *Record, g []string) { // dmesg
		seconds, _ := strconv.ParseFloat(g[1], 64)
		r.setUptime(seconds)
	}},
	{leading(`\[\w{3} (` + syslogTime + ` \d{4})\]`), func(r *Record, g []string) { r.Date = strings.Clone(g[1]) }},  // dmesg -T
	{leading(`(` + syslogTime + `|` + isoTime + `)`), func(r *Record, g []string) { r.Date = strings.Clone(g[1]) }},  // syslog, journal
	{leading(`(?:([\w.-]+) )?(?:kern\.\w+ )?kernel:`), func(r *Record, g []string) { r.Host = strings.Clone(g[1]) }}, // their tag
}

func leading(pattern string) lazy.Regexp { return lazy.Compile(`^` + pattern + ` ?`) }

// nextMessage finds where the next message begins in text whose line breaks were lost.
var nextMessage = lazy.Compile(` (?:` + uptime + `|(?:` + syslogTime + `|` + isoTime + `) \S+ kernel:|mlx[45]_(?:core|en)(?: [0-9a-f:.]{12,})?: )`)

// fanOut is the host name that pdsh and clush put before each line.
var fanOut = lazy.Compile(`^([\w.-]+): (?:\[|<\d|mlx[45]_\w+[ :]|ib_mthca[ :]|` + month + ` )`)

func isStamped(line string) bool {
	var r Record
	return len(r.strip(line)) < len(line)
}

// undress yields the messages in a paragraph, nearly always one.
func undress(text string, line int, found func(Record)) {
	const longestMessage = 1024 // as in the kernel
	for text != "" {
		r := Record{Line: line}
		message := r.strip(text)
		text = ""
		if at := nextMessage().FindStringIndex(message); at != nil {
			message, text = message[:at[0]], message[at[0]+1:]
		}
		if relevant([]byte(message)) {
			r.Text = strings.Clone(message[:min(len(message), longestMessage)])
			found(r)
		}
	}
}

// strip takes off garments, in any order, and notes what they say.
func (r *Record) strip(text string) string {
	if g := fanOut().FindStringSubmatch(text); g != nil && g[1] != "kernel" && !relevant([]byte(g[1])) {
		r.Host, text = strings.Clone(g[1]), text[len(g[1])+len(": "):]
	}
	for dressed := true; dressed; {
		dressed = false
		for _, g := range garments {
			if groups := g.pattern().FindStringSubmatch(text); groups != nil {
				g.takeOff(r, groups)
				text, dressed = text[len(groups[0]):], true
			}
		}
	}
	return text
}

func (r *Record) setPriority(digits string) {
	const levelMask, levelError = 7, 3
	priority, _ := strconv.Atoi(digits)
	r.Error = priority&levelMask <= levelError
}

func (r *Record) setUptime(seconds float64) {
	r.Uptime = fact.Known(time.Duration(seconds * float64(time.Second)))
}
