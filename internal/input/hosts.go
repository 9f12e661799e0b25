package input

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// CutLabel splits a line into the label that clush, pdsh or srun --label put before it, and the rest. It does not allocate.
//
// A label is a host name ("cn7"), a host range ("cn[1-4,9]"), a task number ("12"), or a component and a task of a
// heterogeneous job ("P1  12", padded as srun printed it). Any text that starts with a word and a colon has the same
// form, so the caller must decide whether the label names a host. If there is none, label is empty and rest is the line.
//
// Only one space after the colon is removed, since srun may break a line before a space.
func CutLabel[T string | []byte](line T) (label, rest T) {
	start, end := nextWord(line, 0)
	word := start
	if end-start > 1 && line[start] == 'P' && isNumber(line[start+1:end]) {
		word, end = nextWord(line, end)
	}
	colon := end - 1
	switch {
	case colon <= word, line[colon] != ':':
	case end < len(line) && line[end] != ' ':
	case word != start && !isNumber(line[word:colon]):
	default:
		return line[start:colon], line[min(end+1, len(line)):]
	}
	return line[:0], line
}

// nextWord skips blanks, and returns the bounds of the characters of a host range that follow them.
func nextWord[T string | []byte](line T, from int) (start, end int) {
	start = from
	for start < len(line) && (line[start] == ' ' || line[start] == '\t') {
		start++
	}
	for end = start; end < len(line); {
		c, size := rune(line[end]), 1
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeRuneInString(string(line[end:min(end+utf8.UTFMax, len(line))]))
		}
		if !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-._:@/#[],", c) {
			break
		}
		end += size
	}
	return start, end
}

func isNumber[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return len(text) > 0
}

// The rules above and below the host range in a [Header].
const (
	ClushRule  = "---------------"
	dshbakRule = ClushRule + "-"
)

// hostsLine is a host range, to which clush adds the number of hosts.
var hostsLine = lazy.Compile(`^(\S+)(?: \(\d+\))?$`)

// A Header recognises the three lines with which clush -b and dshbak start the output of
// a host range: a rule, the range, and another rule. The zero value is ready to use.
type Header struct {
	afterRule bool
	hosts     string
}

// Read takes the next line. It returns the host range if the line completes a header.
func (h *Header) Read(line []byte) (hosts string, isRule bool) {
	before := *h
	*h = Header{}
	line = bytes.TrimSpace(line)
	if string(line) == ClushRule || string(line) == dshbakRule {
		h.afterRule = before.hosts == ""
		return before.hosts, true
	}
	if before.afterRule {
		if match := hostsLine().FindSubmatch(line); match != nil {
			h.hosts = string(match[1])
		}
	}
	return "", false
}

// Incomplete reports whether the last line may have been the first or the second line of a header.
func (h *Header) Incomplete() bool { return h.afterRule || h.hosts != "" }

// AfterHosts reports whether the last line may have been the host range of a header.
func (h *Header) AfterHosts() bool { return h.hosts != "" }
