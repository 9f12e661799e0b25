package ingest

import (
	"bytes"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A stream is the output under one label, or the output with no label.
type stream struct {
	label     label
	object    object
	responses []*fleet.Response
	output    string // the most relevant line that was not a report
	notice    string // the engine's notice about it
	node      string // where srun says that the task ran
	certain   bool   // the label is known to be an engine's
	inBlock   bool   // it was first seen inside a block, where lines have no label
}

func (s *stream) recordOutput(line []byte) {
	if s.label != "" || !routineMessage().Match(line) {
		s.output = moreRelevant(s.output, line)
	}
}

// A scanner sorts the lines of one file or pipe into streams.
type scanner struct {
	*Reader
	streams map[label]*stream
	order   []*stream

	hasReport bool // one has begun, so no sample is needed; under srun, thousands may begin before one ends

	header       input.Header
	block        label   // the hosts of the current clush -b or dshbak block
	engine       label   // set instead of block if dshbak has treated the engine's own lines as a host's
	unfinished   *stream // the last to stop in the middle of an object; an empty stream if there is none
	longLine     *stream // the stream whose line is being read in pieces
	lists        int     // JSON arrays of reports that are still open
	unattributed string  // a line whose label was judged to be ordinary text
	sample       string  // the line that best describes the input, if it has no report
}

func (in *scanner) stream(l label) *stream {
	s, known := in.streams[l]
	if !known {
		s = &stream{label: l, inBlock: in.block != ""}
		in.streams[l] = s
		in.order = append(in.order, s)
		if l != "" {
			in.count(1, len(l))
		}
	}
	return s
}

// readPiece takes a whole line, or a partial one that the next piece continues.
func (in *scanner) readPiece(line []byte, partial bool) {
	s := in.longLine
	switch {
	case s != nil:
		in.feed(s, input.StripInvisible(line))
	case len(line) > 0:
		if !in.hasReport {
			in.sample = moreRelevant(in.sample, line)
		}
		head, splice := line, []byte(nil)
		if !partial { // a splice is a whole line
			head, splice = cutSplice(line, in.unfinished.label)
		}
		for rest := input.StripInvisible(head); rest != nil && in.err == nil; {
			head, rest = cutRunOn(rest)
			s = in.readLine(head)
		}
		if splice != nil {
			in.readLine(input.StripInvisible(splice))
		}
	}
	in.longLine = nil
	if partial {
		in.longLine = s
	}
}

// readLine returns the stream that took the line, if one did.
func (in *scanner) readLine(line []byte) *stream {
	if hosts, isRule := in.header.Read(line); isRule {
		if hosts != "" {
			in.startBlock(label(hosts))
		}
		return nil
	}
	if in.engine != "" && findObject(line) == nil {
		line = append([]byte(in.engine+": "), line...)
	}
	if n, ok := parseNotice(line); ok {
		in.recordNotice(n)
		return nil
	}
	if in.header.AfterHosts() && !bytes.ContainsAny(line, `{}"`) {
		return nil // it is the header of a block, or one word of a banner
	}

	l, text := cutLabel(line)
	s := in.unfinished
	switch {
	case in.continuesUnfinished(l, text):
		text = line
	case l == "" || l.isProgram() && findObject(text) == nil:
		s, text = in.stream(in.block), line
	default:
		s = in.stream(l)
		if in.block != "" && findObject(text) == nil {
			in.stream(in.block).recordOutput(line) // it may also be the block's own output
		}
	}
	if s.object.isOpen() && s.object.isAbandonedBy(text) {
		in.finishObject(s)
	}
	if s.object.isOpen() && s.object.isInterruptedBy(text, s.label.isTask()) {
		s.recordOutput(text)
		return nil
	}
	in.feed(s, text)
	return s
}

func (in *scanner) startBlock(hosts label) {
	in.block, in.engine, in.unfinished = hosts, "", new(stream)
	if hosts.isProgram() {
		in.block, in.engine = "", hosts
	} else {
		in.stream(hosts).certain = true
	}
}

// continuesUnfinished finds the rest of a line that pdsh, a terminal or a mailer has broken.
func (in *scanner) continuesUnfinished(l label, text []byte) bool {
	switch _, known := in.streams[l]; {
	case !in.unfinished.object.isOpen():
		return false
	case l == "":
		return !in.unfinished.object.isAbandonedBy(text)
	case known || startsObject(text) || similarLabelIn(string(l), in.unfinished.label) != "":
		return false
	}
	if l.isTask() && !in.unfinished.label.isTask() && in.unfinished.label != "" {
		return true // srun's tasks do not appear among named hosts
	}
	// A sentence in a report can break just before a word and a colon.
	return in.unfinished.object.quoted && (bytes.Contains(text, []byte(`","`)) || bytes.Contains(text, []byte(`":`)))
}

func (in *scanner) feed(s *stream, text []byte) {
	if !s.object.isOpen() && findObject(text) == nil {
		if !in.countLists(text) {
			s.recordOutput(text)
		}
		return
	}
	for ended := true; ended && in.err == nil; {
		if !s.object.isOpen() {
			rest := findObject(text)
			in.countLists(text[:len(text)-len(rest)])
			if rest == nil {
				return
			}
			text = rest
			s.object.text = *textBuffers.Get().(*[]byte)
			in.hasReport = in.hasReport || bytes.HasPrefix(text, []byte(reportStart))
		}
		before := len(s.object.text)
		text, ended = s.object.add(text)
		in.count(0, len(s.object.text)-before)
		if ended {
			in.finishObject(s)
		}
	}
	in.unfinished = s
}

// countLists counts array brackets. It reports false if the text has more than the punctuation around reports.
func (in *scanner) countLists(text []byte) bool {
	if len(bytes.Trim(text, "[], \t")) > 0 {
		return false
	}
	in.lists += bytes.Count(text, []byte("[")) - bytes.Count(text, []byte("]"))
	return true
}

// truncation says why the input looks truncated, or returns "". A truncated report only makes its own host unknown.
func (in *scanner) truncation() string {
	switch {
	case in.lists > 0:
		return "an array of reports is not closed"
	case in.header.Incomplete():
		return "it ends inside the header of a host's output"
	}
	return ""
}

func (in *scanner) finishObject(s *stream) {
	in.count(0, -len(s.object.text))
	if s.object.isReport() {
		s.responses = append(s.responses, in.decode(s.object))
		s.certain, in.hasReport = true, true
	} else {
		s.recordOutput(s.object.text)
	}
	s.object = object{}
}

func (in *scanner) recordNotice(n notice) {
	if n.tasks == "" {
		s := in.stream(label(n.hosts))
		s.notice, s.certain = n.text, true
		return
	}
	s := in.stream(label("[" + n.tasks + "]"))
	s.notice, s.certain = n.text, true
	if label(n.hosts).isRange() { // srun does not say which task ran on which node
		s.notice += " on one of " + words.Excerpt(n.hosts)
	} else {
		s.node = n.hosts
	}
}
