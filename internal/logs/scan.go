package logs

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// Scan calls found for each relevant message in a text log, in constant memory,
// and returns the number of lines that it read.
func (f *Filter) Scan(r io.Reader, found func(Record)) (lines int, err error) {
	return f.scan(r, func(r Record, _ Topic) { found(r) })
}

func (f *Filter) scan(r io.Reader, found func(Record, Topic)) (lines int, err error) {
	decoded, err := input.Open(r)
	if err != nil {
		return 0, err
	}
	s := scanner{messages: messages{filter: f, found: found}, fields: fields{active: true}}
	blank := true
	err = input.Blocks(decoded, f.linesWithKeywords, func(block []byte, marked []int) error {
		if s.lines == 0 {
			if err := checkIsLog(block); err != nil {
				return err
			}
		}
		blank = blank && len(bytes.TrimSpace(block)) == 0
		s.block(block, marked)
		return nil
	})
	s.finish()
	if blank { // treated as an empty file
		return 0, err
	}
	return s.lines, err
}

// checkIsLog refuses the texts that would otherwise be read as logs without errors.
func checkIsLog(start []byte) error {
	switch short := len(start) < 1000; {
	case bytes.HasPrefix(start, []byte("dmesg: ")):
		return errors.New("it contains an error message from dmesg, not a log; run dmesg as root")
	case short && emptyJournal().Match(start):
		return errors.New("journalctl found no entries; run it as root, and check its --boot and --since")
	case short && failedToRun().Match(start):
		return errors.New("it contains an error message from the shell, sudo or ssh, not a log; save the log again")
	case input.IsOwnJSON(start):
		return errors.New("it is JSON from ibdoctor, not a log; give a snapshot to --from, and reports to fleet")
	}
	return nil
}

// emptyJournal matches what journalctl prints instead of a log.
var emptyJournal = lazy.Compile(`^(?:(?:Hint: |      |-- (?:Logs|Journal) begin).*\n)*(?:-- No entries --|No journal files were .*)\s*$`)

// failedToRun matches what is saved with 2>&1 when dmesg or journalctl never started.
var failedToRun = lazy.Compile(`^(?:(?:-?\w*sh: (?:line )?(?:\d+: )?(?:(?:dmesg|journalctl|sudo): |command not found: )|sudo: |ssh: ).*\s*)+$`)

// A scanner searches whole blocks for keywords, and looks at a line only if it has one or may continue one that has.
type scanner struct {
	messages
	lines   int  // ended so far
	midLine bool // the last block ended without a line break
	open    paragraph
	wraps   wrapping
	header  input.Header
	fields  fields
}

// maxMailLines is how many lines are looked at one by one, since an encoding may have broken their keywords.
const maxMailLines = 2000

// linesWithKeywords returns where each such line starts.
func (f *Filter) linesWithKeywords(block []byte) (starts []int) {
	for from := 0; ; {
		at, _ := f.find(block[from:])
		if at < 0 {
			return starts
		}
		at += from
		starts = append(starts, bytes.LastIndexByte(block[:at], '\n')+1)
		length := bytes.IndexByte(block[at:], '\n')
		if length < 0 {
			return starts
		}
		from = at + length
	}
}

func (s *scanner) block(block []byte, marked []int) {
	size := len(block)
	if len(block) > 0 {
		s.midLine = block[len(block)-1] != '\n'
	}
	for len(block) > 0 {
		if s.lines >= maxMailLines && s.open.line == 0 && !s.header.Incomplete() && !s.awaitsDump() && !s.fields.active {
			start, done := len(block), size-len(block)
			if next, _ := slices.BinarySearch(marked, done); next < len(marked) {
				start = marked[next] - done
			}
			s.lines += bytes.Count(block[:start], []byte("\n"))
			block = block[start:]
			if len(block) == 0 {
				return
			}
		}
		line, rest, ended := bytes.Cut(block, []byte("\n"))
		s.line(line, s.lines+1)
		block = rest
		if ended {
			s.lines++
		}
	}
}

func (s *scanner) line(line []byte, number int) {
	if s.open.extend(line, &s.wraps, s.filter) {
		return
	}
	s.closeParagraph()
	if s.fields.read(line, number, &s.messages) {
		return
	}
	if hosts, _ := s.header.Read(line); hosts != "" && hostRange().MatchString(hosts) {
		s.host = hosts
	}
	if !s.wants(line) && !mayHaveSoftBreak(line) {
		return
	}
	if e, ok := parseEntry(line, number); ok {
		s.addEntry(e)
		return
	}
	s.open = newParagraph(string(line), number)
}

func (s *scanner) closeParagraph() {
	if s.open.line != 0 {
		s.addParagraph(s.open.String(), Record{Line: s.open.line})
	}
	s.open = paragraph{}
}

func (s *scanner) finish() {
	s.addEntry(s.fields.entry)
	s.closeParagraph()
	s.flush()
	if s.midLine {
		s.lines++
	}
}

// hostRange rejects the other titles that programs print between two rules.
var hostRange = lazy.Compile(`^[a-zA-Z][\w.,\[\]-]{0,200}$`)
