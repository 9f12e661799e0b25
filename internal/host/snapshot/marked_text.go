package snapshot

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A word is a run of letters, digits and underscores, or of anything else that is not ASCII punctuation.
type word struct {
	before string // the spaces and punctuation, which are always kept
	text   string
	start  int

	required []bool // by byte: the diagnosis needs these, so they are kept even within a name
	safe     bool
	result   string
}

// A markedText is a text in which words are marked to be kept.
type markedText struct {
	text     string
	words    []word
	end      string
	required []bool // by byte; the words share it
}

func isPunctuation(c byte) bool {
	return c == '\t' || ' ' <= c && c <= '~' && !words.IsWordByte(c)
}

func splitWords(text string) *markedText {
	s := &markedText{text: text, required: make([]bool, len(text))}
	for at := 0; ; {
		start := at
		for start < len(text) && isPunctuation(text[start]) {
			start++
		}
		end := start
		for end < len(text) && !isPunctuation(text[end]) {
			end++
		}
		if start == end {
			s.end = text[at:]
			return s
		}
		s.words = append(s.words, word{before: text[at:start], text: text[start:end], start: start, required: s.required[start:end]})
		at = end
	}
}

// allow marks the words that lie wholly within a match.
func (s *markedText) allow(safe lazy.Regexp) {
	matches := safe().FindAllStringIndex(s.text, -1)
	for i := range s.words {
		w := &s.words[i]
		for len(matches) > 0 && matches[0][1] < w.start+len(w.text) {
			matches = matches[1:]
		}
		w.safe = w.safe || len(matches) > 0 && matches[0][0] <= w.start
	}
}

// devicePrefix matches the starts of names by which the rules and the catalogue recognise a device's type.
var devicePrefix = lazy.Compile(`^(?:mlx5_bond_|mlx[45]_|mlx|mthca|hfi1|rdma_|ib(?:_|[a-zP]?\d)?)`)

func (w *word) isRequired() bool { return !slices.Contains(w.required, false) }
func (w *word) isKept() bool     { return w.safe || w.isRequired() }

// keepMatches replaces the words of a name that a pattern does not match. A number by itself is a name too.
func (r *redactor) keepMatches(safe lazy.Regexp, name string) string {
	if isDecimal(name) {
		return r.replace(name)
	}
	s := splitWords(name)
	s.allow(safe)
	return r.rewrite(s)
}

// rewrite replaces every word that is not marked.
func (r *redactor) rewrite(s *markedText) string {
	r.rewriteNumbers(s)
	var text strings.Builder
	for _, w := range s.words {
		text.WriteString(w.before)
		switch {
		case w.result != "":
			text.WriteString(w.result)
		case w.isKept():
			text.WriteString(w.text)
		default:
			text.WriteString(r.rewriteWord(w))
		}
	}
	return text.String() + s.end
}

func (r *redactor) rewriteWord(w word) string {
	for i := range len(devicePrefix().FindString(w.text)) {
		w.required[i] = true
	}
	var text strings.Builder
	for start := 0; start < len(w.text); {
		end := start
		for end < len(w.text) && w.required[end] == w.required[start] {
			end++
		}
		switch part := w.text[start:end]; {
		case w.required[start]:
			text.WriteString(part)
		case isDecimal(part):
			text.WriteString(r.digits(w.text, 1))
		default:
			text.WriteString(r.word(w.text))
		}
		start = end
	}
	return text.String()
}
