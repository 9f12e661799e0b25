package logs

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A Survey is what a text holds besides the lines that have a keyword. It shows whether the absence of such lines is evidence of health.
type Survey struct {
	// Suspect, if set, is called for the messages without a keyword that may report a failure.
	Suspect func(Record)
	// Marks are more words that make a message suspect.
	Marks []string

	// These describe the first 2,000 lines, without the blank ones and the prompts.
	Stamped   int      // the lines with a time stamp, and those that continue one
	Unstamped []Record // the others

	marker       *Filter // admits the lines with a keyword or a word of failure
	afterStamped bool
	lastStamped  []byte
}

// WithSurvey returns a filter that also fills in a survey. It is for one text.
func (f *Filter) WithSurvey(s *Survey) *Filter {
	s.marker = &Filter{grams: f.grams, buckets: f.buckets, keywords: slices.Clone(f.keywords)}
	for word := range failureKeywords {
		s.marker.add(word, failure)
	}
	for _, word := range slices.Concat(commandErrorWords, stateWords, s.Marks) {
		s.marker.add(word, failure)
	}
	for _, word := range rdmaNames {
		s.marker.add(word, rdmaName)
	}
	return &Filter{grams: f.grams, buckets: f.buckets, keywords: f.keywords, survey: s}
}

// suspects reports whether a line without a keyword may report a failure. A nil survey suspects nothing.
func (s *Survey) suspects(line []byte) bool {
	return s != nil && s.Suspect != nil && s.marker.matches(line) && (!hasUnrelatedOrigin(line) || rdmaFilter().matches(line))
}

var (
	// timeInLine matches the time stamps of programs that [prefixes] does not know, such as glog's and Python's.
	timeInLine = lazy.Compile(`^.{0,40}?(?:^|[\s\[T(])` + timeOfDay + `[^:].{0,40}\w|^\[\d{10}\.\d+\]`)
	// prompt matches a shell's prompt with its command. A bare # may also start a comment.
	prompt = lazy.Compile(`^(?:\(\S+\) )?(?:\[?\S+@\S+(?: \S+)?\]? ?[#$%]|\S+:\S* ?[#$]|\S*sh-[\d.]+[#$]|\$)(?: |$)|^#(?: [a-z./]|$)`)
)

// IsPrompt reports whether the record is a command that someone typed.
func (r *Record) IsPrompt() bool {
	return !r.Timed() && r.Program == "" && prompt().MatchString(r.Text)
}

// count takes one of the first lines. It reports whether that only continues a message of the kernel or of an unrelated daemon.
func (s *Survey) count(f *Filter, raw []byte, number int) (routine bool) {
	const maxKept = 200
	if message, _ := cutStamp(raw); message != nil { // most lines of a large log, which need no parsing
		s.Stamped++
		s.afterStamped, s.lastStamped = true, append(s.lastStamped[:0], raw[:min(len(raw), maxPrefix)]...)
		return false
	}
	line := input.Clean(string(raw[:min(len(raw), maxPrefix)]))
	r := Record{Text: line, Line: number}
	prefixed := line != "" && f.hasTime(line)
	stamped := prefixed || timeInLine().MatchString(line) || isJSONEntry(raw)
	continues := !stamped && s.afterStamped && line != "" && (raw[0] == ' ' || raw[0] == '\t' || journalHelp().MatchString(line))
	s.afterStamped = prefixed || continues
	if prefixed {
		s.lastStamped = append(s.lastStamped[:0], line...)
	}
	switch {
	case stamped || continues:
		s.Stamped++
	case strings.IndexFunc(line, isLetter) >= 0 && !r.IsPrompt():
		r.Text = strings.ToValidUTF8(line[:min(len(line), maxKept)], "?")
		s.Unstamped = append(s.Unstamped, r)
	}
	return continues && s.afterRoutine(f) && !rdmaFilter().matches(raw) && r.CommandError() == ""
}

// afterRoutine reports whether the latest line with a time stamp is the kernel's or an unrelated daemon's.
func (s *Survey) afterRoutine(f *Filter) bool {
	var head Record
	head.Text = f.stripPrefixes(&head, input.Clean(string(s.lastStamped)))
	return head.inKernelLog() && !head.FromProgram() || head.IsUnrelated()
}

// isJSONEntry recognises a line of the journal, of Docker, or of a program that logs in JSON.
func isJSONEntry(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"`)) && slices.ContainsFunc([]string{`"MESSAGE"`, `"time":`, `"ts":`, `"timestamp":`}, func(key string) bool {
		return bytes.Contains(line, []byte(key))
	})
}

func isLetter(r rune) bool { return r > '~' || 'a' <= r|0x20 && r|0x20 <= 'z' }
