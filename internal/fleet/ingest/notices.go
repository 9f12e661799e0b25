package ingest

import (
	"bytes"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A notice is an engine's own word on how some hosts ended.
type notice struct {
	hosts string // a range
	tasks string // srun's, as in 0-3,7
	words string
}

// notices follow CLI/Clush.py of ClusterShell, dsh.c and pipecmd.c of pdsh,
// srun/launch.c of Slurm, and OpenSSH, whose lines have no label in a shell's loop.
var notices = [...]struct {
	start   string
	pattern lazy.Regexp
}{
	{"clush: ", lazy.Compile(`^clush: (?P<hosts>\S+)(?: \(\d+\))?: (?P<words>exited with exit code \d+|command timeout)$`)},
	{"Keyboard interrupt (", lazy.Compile(`^Keyboard interrupt \((?P<hosts>\S+) (?P<words>did not complete)\)`)},
	{"pdsh@", lazy.Compile(`^pdsh@\S*: (?P<hosts>\S+): (?P<words>.+)`)},
	{"srun: error: ", lazy.Compile(`^srun: error: (?P<hosts>\S+): tasks? (?P<tasks>[\d,-]+): (?P<words>.+)`)},
	{"ssh: ", lazy.Compile(`^(?P<words>ssh: (?:connect to host|Could not resolve hostname) (?P<hosts>\S+?)(?: port \d+)?: .+)`)},
}

func parseNotice(line []byte) (notice, bool) {
	line = bytes.TrimSpace(line)
	for _, kind := range notices {
		if !bytes.HasPrefix(line, []byte(kind.start)) {
			continue
		}
		pattern := kind.pattern()
		if match := pattern.FindSubmatchIndex(line); match != nil {
			group := func(name string) string { return string(pattern.Expand(nil, []byte(name), line, match)) }
			return notice{group("$hosts"), group("$tasks"), words.Excerpt(group("$words"))}, true
		}
	}
	return notice{}, false
}

// isVerdict reports whether an engine's words only pass on ibdoctor's own exit code.
func isVerdict(words string) bool {
	_, code, _ := strings.Cut(words, "with exit code ")
	return code == "1" || code == "2" || code == "3"
}

// chatter is what ssh, a shell and Slurm print on the way to a success.
var chatter = lazy.Compile(`^(Warning: Permanently added |Pseudo-terminal will not be allocated|\S*sh: warning: setlocale: |` +
	`(srun|salloc): (job \d+ (queued and waiting for|has been allocated) resources|(Pending|Granted|Relinquishing) job allocation))`)

func isChatter(line []byte) bool { return chatter().Match(line) }

// soundsLikeFailure picks the line that matters from among banners and warnings.
func soundsLikeFailure(line string) bool {
	line = strings.ToLower(line)
	for _, phrase := range [...]string{"not found", "no such", "denied", "error", "fail", "cannot", "could not", "refused", "required", "timed out", "no route", "segmentation fault"} {
		if strings.Contains(line, phrase) {
			return !strings.Contains(line, "warning")
		}
	}
	return false
}
