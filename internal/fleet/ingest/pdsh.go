package ingest

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

// stdioBlock is how much of a line pdsh writes at a time.
const stdioBlock = 4096

// cutSplice undoes the effect of 2>&1 on pdsh, whose threads then share the pipe: one
// host's error line can land between two blocks of another host's report.
// unfinished is the label of the report that an unlabelled line continues.
func cutSplice(line []byte, unfinished label) (head, splice []byte) {
	if len(line) <= minPieceLen || line[len(line)-1] == '}' {
		return line, nil
	}
	// The blocks are shifted if the end of a third host's line was still in pdsh's buffer.
	own, _ := cutLabel(line)
	if at := findSplicedLine(line, cmp.Or(own, unfinished)); at > 0 {
		return line[:at], line[at:]
	}
	at := len(line) / stdioBlock * stdioBlock
	if l, _ := input.CutLabel(line[at:]); at > 0 && len(l) > 0 {
		return line[:at], line[at:]
	}
	return line, nil
}

// findSplicedLine finds a pdsh notice, or a label similar to l, after a line's last JSON key. It returns -1 if there is none.
func findSplicedLine(line []byte, l label) int {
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
		if similar := similarLabelIn(string(word), l); similar != "" {
			return from - len(similar)
		}
	}
}

// cutRunOn separates the lines of two hosts. If a host's output does not end
// in a newline, pdsh prints the next host's output on the same line.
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

	// Nothing marks where the first host's last word ends and the second host's label begins.
	before := bytes.TrimRightFunc(text[:end], hostlist.IsNameRune)
	word := string(text[max(len(before), end-hostlist.MaxNameLen):end])
	at := end - len(word)
	switch similar := similarLabelIn(word, l); {
	case similar != "":
		at = end - len(similar)
	case findObject(before) == nil:
		return line, nil // it is the host's own output, for example from a logger
	case !bytes.HasSuffix(before, []byte("}")):
		at = end + len(": ") // no label was found, so the name in the report is used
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
		from += next
		if bytes.HasSuffix(text[:from], []byte(": ")) {
			return from - len(": ")
		}
	}
	return -1
}

// similarLabelIn finds node06 at the end of "InfiniBnode06", given node09.
func similarLabelIn(word string, l label) string {
	pattern, numbers := hostlist.Split(string(l))
	stem, _, _ := strings.Cut(pattern, hostlist.NumberMark)
	if at := strings.LastIndex(word, stem); at >= 0 && stem != "" && len(numbers) > 0 {
		if found, _ := hostlist.Split(word[at:]); found == pattern {
			return word[at:]
		}
	}
	return ""
}
