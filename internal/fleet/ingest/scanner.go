package ingest

import (
	"bytes"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A stream is what came under one label, or under none.
type stream struct {
	label   label
	object  object
	answers []*fleet.Response
	said    string // the most telling line that was no report
	ended   string // what the engine said of it
	node    string // where srun says that the task ran
	certain bool   // the label is known to be an engine's
	doubted bool   // it was first seen inside a block, where lines have no label
}

func (s *stream) hear(line []byte) {
	if s.label != "" || !isChatter(line) {
		s.said = moreTelling(s.said, line)
	}
}

// moreTelling prefers a failure, and otherwise the later line, since banners come first.
func moreTelling(earlier string, line []byte) string {
	if quote := words.Excerpt(line); quote != "" && (soundsLikeFailure(quote) || !soundsLikeFailure(earlier)) {
		return quote
	}
	return earlier
}

// A scanner sorts the lines of one file or pipe into streams.
type scanner struct {
	*Reader
	streams map[label]*stream
	order   []*stream

	hasReport bool

	header     input.Header
	block      label   // whose the lines with no label are
	engine     label   // whose they are instead, if dshbak took the engine's own lines for a host's
	unfinished *stream // the last to stop in the middle of an object
	longLine   *stream // whose line is being read in pieces
	lists      int     // JSON arrays of reports that are begun and not ended
	passedOver string  // a line whose label is taken for prose
	telling    string  // the line that best says what the input is, if it has no report
}

func (in *scanner) stream(l label) *stream {
	s, known := in.streams[l]
	if !known {
		s = &stream{label: l, doubted: in.block != ""}
		in.streams[l], in.order = s, append(in.order, s)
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
			in.telling = moreTelling(in.telling, line)
		}
		head, splice := line, []byte(nil)
		if !partial { // a splice is a whole line
			head, splice = cutSplice(line, in.unfinishedLabel())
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

func (in *scanner) unfinishedLabel() label {
	if in.unfinished == nil {
		return ""
	}
	return in.unfinished.label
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
		in.note(n)
		return nil
	}
	if in.header.AfterHosts() && !bytes.ContainsAny(line, `{}"`) {
		return nil // it heads a block, or is one word of a banner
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
			in.stream(in.block).hear(line) // it may as well be the block's own
		}
	}
	if s.object.isOpen() && s.object.isAbandonedBy(text) {
		in.finishObject(s)
	}
	if s.object.isOpen() && s.object.isInterruptedBy(text, s.label.isTask()) {
		s.hear(text)
		return nil
	}
	in.feed(s, text)
	return s
}

func (in *scanner) startBlock(hosts label) {
	in.block, in.engine, in.unfinished = hosts, "", nil
	if hosts.isProgram() {
		in.block, in.engine = "", hosts
	} else {
		in.stream(hosts).certain = true
	}
}

// continuesUnfinished finds the rest of a line that pdsh, a terminal or a mailer has broken.
func (in *scanner) continuesUnfinished(l label, text []byte) bool {
	switch _, known := in.streams[l]; {
	case in.unfinished == nil || !in.unfinished.object.isOpen():
		return false
	case l == "":
		return !startsObject(text) || !in.unfinished.object.isAbandonedBy(text)
	case known || startsObject(text) || likeLabelIn(string(l), in.unfinished.label) != "":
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
			s.hear(text)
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

// countLists reports whether the text is only what stands around the reports of an array.
func (in *scanner) countLists(text []byte) bool {
	if len(bytes.Trim(text, "[], \t")) > 0 {
		return false
	}
	in.lists += bytes.Count(text, []byte("[")) - bytes.Count(text, []byte("]"))
	return true
}

// cutOff says how the input shows that its end is missing, if it does. A report that is cut off is its own host's failure.
func (in *scanner) cutOff() string {
	switch {
	case in.lists > 0:
		return "an array of reports does not end"
	case in.header.Incomplete():
		return "it ends within the heading of a host's output"
	}
	return ""
}

func (in *scanner) finishObject(s *stream) {
	in.count(0, -len(s.object.text))
	if s.object.isOurs() {
		s.answers = append(s.answers, in.decode(s.object))
		s.certain, in.hasReport = true, true
	} else {
		s.hear(s.object.text)
	}
	s.object = object{}
}

func (in *scanner) note(n notice) {
	if n.tasks == "" {
		s := in.stream(label(n.hosts))
		s.ended, s.certain = n.words, true
		return
	}
	s := in.stream(label("[" + n.tasks + "]"))
	s.ended, s.certain = n.words, true
	if label(n.hosts).isRange() { // which task ran where is not said
		s.ended += " on one of " + words.Excerpt(n.hosts)
	} else {
		s.node = n.hosts
	}
}
