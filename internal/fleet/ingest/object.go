package ingest

import (
	"bytes"

	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
)

// reportStart is how ibdoctor begins each report.
const reportStart = `{"schema":`

// srun splits a line into pieces of 1,024 bytes, and only the last is shorter. A line over this length is such a piece.
const minPieceLen = 1000

// nesting parses just enough of JSON to find where an object ends.
type nesting struct {
	depth, lists    int // of objects and of arrays
	values, deepest int
	quoted, escaped bool
	last            byte // outside strings, ignoring white space
}

// follow returns how much of the text belongs to the object.
func (n *nesting) follow(text []byte) (used int) {
	for at := 0; at < len(text); at++ {
		c := text[at]
		switch {
		case n.escaped:
			n.escaped = false
		case n.quoted:
			for c != '"' && c != '\\' && at+1 < len(text) {
				at++
				c = text[at]
			}
			n.quoted, n.escaped = c != '"', c == '\\'
		case c > ' ':
			n.last = c
			switch c {
			case '"':
				n.quoted = true
			case ',':
				n.values++
			case '[':
				n.lists++
				n.deepest = max(n.deepest, n.depth+n.lists)
			case ']':
				n.lists = max(n.lists-1, 0)
			case '{':
				n.depth++
				n.deepest = max(n.deepest, n.depth+n.lists)
			case '}':
				n.depth--
				if n.depth == 0 {
					return at + 1
				}
			}
		}
	}
	return len(text)
}

func (n *nesting) isValueDue() bool {
	return !n.quoted && (n.last == '[' || n.last == ',' || n.last == ':')
}

// An object is JSON that arrives a line at a time: indented, or broken up by srun.
type object struct {
	nesting
	text      []byte
	oversized bool
	lastLine  int  // its length
	indented  bool // the last line was indented
}

func (o *object) isOpen() bool { return o.depth > 0 }

// add returns what follows the object's end. If the object is truncated and another
// report follows on the same line, as after cat, the object ends before that report.
func (o *object) add(line []byte) (rest []byte, ended bool) {
	used := 0
	for used < len(line) {
		end, found := nextStart(line, used+1)
		used += o.follow(line[used:end])
		if !o.isOpen() || found && (!o.isValueDue() || startsReport(line[used:])) {
			break
		}
	}
	o.oversized = o.oversized || len(o.text)+used > maxReportBytes || o.values > maxValues || o.deepest > maxDepth
	if !o.oversized {
		o.text = append(o.text, line[:used]...)
	}
	o.lastLine, o.indented = len(line), isIndented(line)
	return line[used:], !o.isOpen() || used < len(line)
}

// nextStart looks only a short way ahead, since a long line may hold many objects.
func nextStart(line []byte, from int) (at int, found bool) {
	const reach = 512
	if next := bytes.Index(line[from:min(from+reach+len(reportStart), len(line))], []byte(reportStart)); next >= 0 {
		return from + next, true
	}
	return min(from+reach, len(line)), false
}

// isAbandonedBy reports whether a line starts another object before this one has ended.
func (o *object) isAbandonedBy(line []byte) bool {
	if !startsObject(line) {
		return false
	}
	return !o.isValueDue() || o.indented && o.lastLine < minPieceLen || bytes.HasPrefix(line, []byte(reportStart))
}

// isInterruptedBy reports whether a line is the same host's standard error.
func (o *object) isInterruptedBy(line []byte, fromSrun bool) bool {
	if fromSrun && o.lastLine > minPieceLen && len(line) <= minPieceLen {
		trial := o.nesting
		trial.follow(line)
		return trial.depth > 0
	}
	continuesJSON := isIndented(line) || bytes.ContainsAny(line[:min(len(line), 1)], `"[]{}`)
	return o.indented && !o.quoted && o.lastLine < minPieceLen && !continuesJSON
}

// isReport distinguishes a report or a snapshot, complete or not, from other text with a brace in it.
func (o *object) isReport() bool {
	const minPrefixLen = len(`{"s`)
	start := string(o.text[:min(len(o.text), len(reportStart))])
	return len(start) >= minPrefixLen && start == reportStart[:len(start)] || o.oversized ||
		bytes.Contains(o.text, []byte(`"schema"`)) || bytes.Contains(o.text, []byte(`"adapters"`)) || snapshot.Is(o.text)
}

func isIndented(line []byte) bool { return len(line) > 0 && (line[0] == ' ' || line[0] == '\t') }

// startsReport distinguishes a report from a nested value that also has a schema key.
func startsReport(text []byte) bool {
	const head = len(`{"schema":100,"command"`)
	return bytes.Contains(text[:min(len(text), head)], []byte(`,"command"`))
}

func startsObject(text []byte) bool {
	inside, opened := bytes.CutPrefix(text, []byte("{"))
	inside = bytes.TrimLeft(inside, " \t")
	return opened && (len(inside) == 0 || inside[0] == '"')
}

// findObject returns the line from where an object starts, or nil.
func findObject(line []byte) []byte {
	for {
		at := bytes.IndexByte(line, '{')
		if at < 0 {
			return nil
		}
		if startsObject(line[at:]) {
			return line[at:]
		}
		line = line[at+1:]
	}
}
