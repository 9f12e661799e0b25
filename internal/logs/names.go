package logs

import (
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// stripTag takes off the name of the host that follows syslog's time stamp, and notes the program after it.
// A driver's own prefix has the same shape, as in "infiniband mlx5_0:".
func (r *Record) stripTag(text string) string {
	host, rest, _ := strings.Cut(text, " ")
	if program, ok := programOf(host); ok && strings.HasSuffix(host, "]:") && r.Date != "" { // journalctl --no-hostname
		r.Program = program
		return text
	}
	tag, after, _ := strings.Cut(rest, " ")
	if facility().MatchString(tag) { // BusyBox
		rest = after
		tag, _, _ = strings.Cut(rest, " ")
	}
	program, ok := programOf(tag)
	switch {
	case !isName(host):
		return text
	case program == kernel:
	case r.Date != "" && strings.HasPrefix(tag, "["): // netconsole
		if isStamped(rest) {
			r.Host = host
			return rest
		}
		return text
	case !ok, !strings.HasSuffix(tag, "]:") && (r.Date == "" || isKeyword(host+" "+tag) || isDevice(program)):
		return text
	}
	r.Host = host
	if !isKeyword(program) || strings.HasSuffix(tag, "]:") || !isDriver(program) {
		r.Program = program
	}
	return rest
}

var facility = lazy.Compile(`^(kern|daemon|user)\.[a-z]+$`)

// programOf reads a tag such as "slurmd[412]:".
func programOf(tag string) (string, bool) {
	name, ended := strings.CutSuffix(tag, ":")
	name, _, _ = strings.Cut(name, "[")
	return name, ended && name != "" && !strings.Contains(name, ":")
}

func isName(word string) bool {
	for i := range len(word) {
		if b := word[i]; !isLetter(b) && !isDigit(b) && b != '.' && b != '-' && b != '_' {
			return false
		}
	}
	return word != ""
}

// isKeyword reports whether text starts with a word that marks a message.
func isKeyword(text string) bool {
	at, _ := keywords().find([]byte(text))
	return at == 0
}

// isDriver reports whether text starts with a word that marks a message of the kernel.
func isDriver(text string) bool {
	at, t := keywords().find([]byte(text + ":"))
	return at == 0 && t != programs
}

var deviceName = lazy.Compile(`^(?:mlx[45]_\d+|mthca\d+|ib[psoPd]?\d\w*|eth\d+|en[opsP]\d\w*|bond\d+|nvme\d+|host\d+)\b`)

func isDevice(name string) bool { return deviceName().MatchString(name) }

var (
	ncclProcess = lazy.Compile(`^(` + hostName + `):\d+:\d+ \[-?\d+\] `)
	// fileName is what grep puts before a line: the file's name, the line's number, or both.
	fileName = lazy.Compile(`^(?:[\w./-]*[a-z][\w./-]*:)?(?:\d{1,10}:)?`)
	// speaker matches the start of a message that names its own origin.
	speaker = lazy.Compile(`^(?:[\w.-]+(?: [0-9a-f:.]{12,})?: |-[EWI]- |\*\*\* )`)
	// foreignStamp is syslog's or the journal's in another language.
	foreignStamp = lazy.Compile(`^(\S+ \d\d? ` + timeOfDay + `(?:\.\d+)?) (?:(` + hostName + `) )?kernel: `)
)

// stripName takes off a prefix that starts with a name: a host's from pdsh, clush or NCCL, or a file's from grep.
func (r *Record) stripName(text string) string {
	word, rest, _ := strings.Cut(text, " ")
	name, tail, _ := strings.Cut(word, ":")
	switch {
	case r.Program == kernel:
	case len(name) == len(word):
		if !strings.Contains(rest[:min(len(rest), longestGarment)], " kernel: ") {
			break
		}
		if g := foreignStamp().FindStringSubmatch(text); g != nil {
			r.Date, r.Host, r.Program = g[1], g[2], kernel
			return text[len(g[0]):]
		}
	case tail != "":
		if g := ncclProcess().FindStringSubmatch(text[:min(len(text), len(word)+len(" [-00] "))]); g != nil {
			r.Host = g[1]
			return text[len(g[0]):]
		}
		if after := text[len(fileName().FindString(word)):]; len(after) < len(text) && isTimed(after) {
			return after
		}
	case r.Host == "" && r.Date == "" && !r.Uptime.Known() && isName(name) && !isDriver(name) && !isDevice(name) && isFannedOut(name, rest):
		r.Host = name
		return rest
	}
	return text
}

func isTimed(text string) bool {
	var r Record
	r.stripGarment(text)
	return r.Timed()
}

// isFannedOut tells a host's name from a program's or an interface's, by what follows it.
func isFannedOut(name, rest string) bool {
	var r Record
	if r.stripGarment(rest); r.Timed() || r.Program != "" || strings.HasPrefix(rest, "<") {
		return true
	}
	if strings.HasPrefix(rest, "mlx") || strings.HasPrefix(rest, "ib_mthca") || strings.HasPrefix(rest, "infiniband ") {
		return true
	}
	word, _, _ := strings.Cut(rest, " ")
	numbered := strings.ContainsAny(name, digits) && !isKeyword(name)
	if isKeyword(rest) && !isDriver(rest) {
		return numbered
	}
	return numbered && !strings.HasPrefix(word, "ipoib") && (speaker().MatchString(rest) || strings.HasPrefix(rest, "[") || strings.Count(word, ":") == 2)
}
