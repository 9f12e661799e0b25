package ingest

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
)

// stdioBlock is how much of a line pdsh writes at a time.
const stdioBlock = 4096

// cutSplice undoes what 2>&1 does to pdsh, whose threads share the pipe: a line
// of one host's errors lands between two blocks of another's report.
// unfinished is the label of the report that a line without one continues.
func cutSplice(line []byte, unfinished label) (head, splice []byte) {
	if len(line) <= nearlyAPiece || line[len(line)-1] == '}' {
		return line, nil
	}
	at := len(line) / stdioBlock * stdioBlock
	if at == 0 || !startsWithLabel(line[at:]) {
		at = -1
	}
	// The blocks are shifted if the end of a third host's line was still in pdsh's buffer.
	own, _ := cutLabel(line)
	if named := lastLineOfLikeHost(line, cmp.Or(own, unfinished)); named > 0 {
		at = named
	}
	if at < 0 {
		return line, nil
	}
	return line[:at], line[at:]
}

func startsWithLabel(text []byte) bool {
	l, _ := cutLabel(text)
	return l != ""
}

// lastLineOfLikeHost finds, after a line's last JSON key, a notice of pdsh or a label like l. It returns -1 for none.
func lastLineOfLikeHost(line []byte, l label) int {
	from := bytes.LastIndex(line, []byte(`":`))
	if from < 0 {
		return -1
	}
	if at := bytes.Index(line[from:], []byte("pdsh@")); at >= 0 {
		return from + at
	}
	for {
		next := bytes.Index(line[from+1:], []byte(": "))
		if next < 0 {
			return -1
		}
		from += 1 + next
		word := line[max(len(bytes.TrimRightFunc(line[:from], hostlist.IsNameRune)), from-hostlist.MaxNameLen):from]
		if like := likeLabelIn(string(word), l); like != "" {
			return from - len(like)
		}
	}
}

// cutRunOn parts the lines of two hosts. If a host's output does not end its
// last line, pdsh does not either, and prints the next host's right behind it.
func cutRunOn(line []byte) (head, next []byte) {
	l, text := cutLabel(line)
	if l == "" || l.isTask() {
		return line, nil
	}
	start := len(line) - len(text)
	end := innerLabelEnd(text)
	if end < 0 && bytes.HasSuffix(text, []byte("}")) {
		return line, nil
	}
	if end < 0 {
		if at := bytes.LastIndex(text, []byte("pdsh@")); at > 0 {
			return line[:start+at], line[start+at:]
		}
		return line, nil
	}

	// Where the one's last word ends and the other's label begins is not marked.
	before := bytes.TrimRightFunc(text[:end], hostlist.IsNameRune)
	word := string(text[max(len(before), end-hostlist.MaxNameLen):end])
	at := end - len(word)
	if like := likeLabelIn(word, l); like != "" {
		at = end - len(like)
	} else if findObject(before) == nil {
		return line, nil // it is the host's own, as from a logger
	} else if !bytes.HasSuffix(before, []byte("}")) {
		at = end + len(": ") // so the report must name its host itself
	}
	return line[:start+at], line[start+at:]
}

// innerLabelEnd finds a colon before a report, or returns -1. It searches for the report, which is rarer.
func innerLabelEnd(text []byte) int {
	for from := 1; from < len(text); from++ {
		next := bytes.Index(text[from:], []byte(reportStart))
		if next < 0 {
			break
		}
		if from += next; bytes.HasSuffix(text[:from], []byte(": ")) {
			return from - len(": ")
		}
	}
	return -1
}

// likeLabelIn finds node06 at the end of "InfiniBnode06", given node09.
func likeLabelIn(word string, l label) string {
	pattern, numbers := hostlist.Split(string(l))
	stem, _, _ := strings.Cut(pattern, hostlist.NumberMark)
	if at := strings.LastIndex(word, stem); at >= 0 && stem != "" && len(numbers) > 0 {
		if found, _ := hostlist.Split(word[at:]); found == pattern {
			return word[at:]
		}
	}
	return ""
}
