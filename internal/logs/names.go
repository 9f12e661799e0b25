package logs

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// stripTag removes the host name that follows syslog's time stamp, and records the program after it. A driver's own prefix has the
// same form, as in "infiniband mlx5_0:".
func (f *Filter) stripTag(r *Record, text string) string {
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
		if f.hasPrefix(rest) {
			r.Host = host
			return rest
		}
		return text
	case !ok, !strings.HasSuffix(tag, "]:") && (r.Date == "" || f.isKeyword(host+" "+tag) || isDevice(program)):
		return text
	}
	r.Host = host
	if !f.isKeyword(program) || strings.HasSuffix(tag, "]:") || !f.isDriver(program) {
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
	invalid := func(b byte) bool { return !words.IsWordByte(b) && b != '.' && b != '-' }
	return word != "" && !slices.ContainsFunc([]byte(word), invalid)
}

// isKeyword reports whether text starts with a word that marks a message.
func (f *Filter) isKeyword(text string) bool {
	at, _ := f.find([]byte(text))
	return at == 0
}

// isDriver reports whether text starts with a word that marks a message of the kernel.
func (f *Filter) isDriver(text string) bool {
	at, t := f.find([]byte(text + ":"))
	return at == 0 && t != Programs
}

var deviceName = lazy.Compile(`^(?:mlx[45]_\d+|mthca\d+|ib[psoPd]?\d\w*|eth\d+|en[opsP]\d\w*|bond\d+|nvme\d+|host\d+)\b`)

func isDevice(name string) bool { return deviceName().MatchString(name) }

var (
	ncclProcess = lazy.Compile(`^(` + hostName + `):\d+:\d+ \[-?\d+\] `)
	// fileName is what grep puts before a line: the file's name, the line's number, or both.
	fileName = lazy.Compile(`^(?:[\w./-]*[a-z][\w./-]*:)?(?:\d{1,10}:)?`)
	// namedOrigin matches the start of a message that names its own origin.
	namedOrigin = lazy.Compile(`^(?:[\w.-]+(?: [0-9a-f:.]{12,})?: |-[EWI]- |\*\*\* )`)
	// foreignStamp is a time stamp of syslog or the journal in another language.
	foreignStamp = lazy.Compile(`^(\S+ \d\d? ` + timeOfDay + `(?:\.\d+)?) (?:(` + hostName + `) )?kernel: `)
)

// stripName removes a prefix that starts with a name or a number: the label of clush, pdsh or srun,
// a host name from NCCL, or a file name from grep.
func (f *Filter) stripName(r *Record, text string) string {
	const maxTaskDigits = 6
	label, afterLabel := input.CutLabel(text)
	word, rest, _ := strings.Cut(text, " ")
	switch {
	case label != "" && len(label) <= maxTaskDigits && strings.Trim(label, digits) == "":
		return afterLabel
	case r.Program == kernel:
	case r.Host == "" && !r.Timed() && f.isHostLabel(label, afterLabel):
		r.Host = label
		return afterLabel
	case strings.Contains(strings.TrimSuffix(word, ":"), ":"):
		if g := ncclProcess().FindStringSubmatch(text[:min(len(text), len(word)+len(" [-00] "))]); g != nil {
			r.Host = g[1]
			return text[len(g[0]):]
		}
		if after := text[len(fileName().FindString(word)):]; len(after) < len(text) && isTimed(after) {
			return after
		}
	case !strings.HasSuffix(word, ":") && strings.Contains(rest[:min(len(rest), maxPrefix)], " kernel: "):
		if g := foreignStamp().FindStringSubmatch(text); g != nil {
			r.Date, r.Host, r.Program = g[1], g[2], kernel
			return text[len(g[0]):]
		}
	}
	return text
}

func isTimed(text string) bool {
	var r Record
	r.cutPrefix(text)
	return r.Timed()
}

// isHostLabel distinguishes a host name from the name of a program or an interface, by what follows it.
func (f *Filter) isHostLabel(name, rest string) bool {
	if !isName(name) || f.isDriver(name) || isDevice(name) {
		return false
	}
	var r Record
	r.cutPrefix(rest)
	if r.Timed() || r.Program != "" || strings.HasPrefix(rest, "<") {
		return true
	}
	if strings.HasPrefix(rest, "mlx") || strings.HasPrefix(rest, "ib_mthca") || strings.HasPrefix(rest, "infiniband ") {
		return true
	}
	word, _, _ := strings.Cut(rest, " ")
	numbered := strings.ContainsAny(name, digits) && !f.isKeyword(name)
	if f.isKeyword(rest) && !f.isDriver(rest) {
		return numbered
	}
	return numbered && !strings.HasPrefix(word, "ipoib") &&
		(namedOrigin().MatchString(rest) || strings.HasPrefix(rest, "[") || strings.Count(word, ":") == 2)
}

// logsUserInput matches the programs that log what people typed or sent, which can contain any message.
var logsUserInput = lazy.Compile(`^(?i:sudo|doas|pkexec|su|login|sshd[\w-]*|crond?|snoopy|audi(?:t|td|spd?)[\w-]*|ansible[\w.-]*|httpd|nginx)$`)

// FromProgram reports whether the record is known not to be the kernel's.
func (r *Record) FromProgram() bool { return r.Program != "" && r.Program != kernel }

func (r *Record) isUserInput() bool { return r.FromProgram() && logsUserInput().MatchString(r.Program) }

// QuotesKernel reports whether a program only quotes a kernel message in the record. A program that forwards a message puts
// nothing before it but its tag.
func (f *Filter) QuotesKernel(r *Record) bool {
	_, message, _ := strings.Cut(r.Text, ": ")
	_, second, _ := strings.Cut(message, " ")
	return r.FromProgram() && !f.isKeyword(r.Text) && !f.isKeyword(message) && !startsWithAddress().MatchString(second)
}

var startsWithAddress = lazy.Compile(`^[0-9a-f:.]{12,}: `)
