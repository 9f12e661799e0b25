package explain

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// minLiteral is the length of the shortest literal by which a pattern can be indexed.
const minLiteral = 3

// An index finds the few patterns that a line can match, in one pass over the line.
type index[T any] struct {
	items    []indexed[T]
	always   []int                          // the items that have no literal
	literals map[[minLiteral]byte][]literal // by their first bytes
	present  [hashes]bool                   // by a hash of those bytes, which avoids most map look-ups
}

type indexed[T any] struct {
	value T
	*matcher
}

// A literal is text, in lower case, that a line must hold to match one alternative of a pattern.
type literal struct {
	text string
	item int
}

func (x *index[T]) add(m *matcher, value T) {
	if x.literals == nil {
		x.literals = map[[minLiteral]byte][]literal{}
	}
	for _, text := range literalsOf(m.pattern) {
		if len(text) >= minLiteral {
			start := [minLiteral]byte([]byte(text))
			x.literals[start] = append(x.literals[start], literal{text, len(x.items)})
			x.present[hashStart(text)] = true
		} else if m.pattern != "" && !slices.Contains(x.always, len(x.items)) {
			x.always = append(x.always, len(x.items))
		}
	}
	x.items = append(x.items, indexed[T]{value, m})
}

const hashes = 1 << 14

func hashStart(text string) int { return (int(text[0])<<9 ^ int(text[1])<<5 ^ int(text[2])) % hashes }

// candidates yields the items that a lower-case line may match, in the order that they were added.
func (x *index[T]) candidates(line string) iter.Seq2[T, *matcher] {
	return func(yield func(T, *matcher) bool) {
		found := append(make([]int, 0, 16), x.always...)
		for rest := line; len(rest) >= minLiteral; rest = rest[1:] {
			if !x.present[hashStart(rest)] {
				continue
			}
			for _, c := range x.literals[[minLiteral]byte{rest[0], rest[1], rest[2]}] {
				if strings.HasPrefix(rest, c.text) && !slices.Contains(found, c.item) {
					found = append(found, c.item)
				}
			}
		}
		slices.Sort(found)
		for _, at := range found {
			if item := x.items[at]; item.mayMatch(line) && !yield(item.value, item.matcher) {
				return
			}
		}
	}
}

// literalsOf returns the longest literal of each alternative. Parsing the whole catalogue with regexp/syntax would add
// milliseconds to the check of a healthy host.
func literalsOf(p catalog.Pattern) []string {
	var literals []string
	longest, run := make([]byte, 0, 128), make([]byte, 0, 128) // these stay on the stack
	endRun := func() {
		if len(run) > len(longest) {
			longest = append(longest[:0], run...)
		}
		run = run[:0]
	}
	depth := 0
	for at := 0; at < len(p); at++ {
		c := p[at]
		switch {
		case depth == 0 && (c == ' ' || words.IsWordByte(c)):
			run = append(run, c)
			continue
		case c == '\\' && !words.IsWordByte(p[at+1]):
			at++
			if depth == 0 {
				run = append(run, p[at])
			}
			continue
		case c == '\\':
			at++
		case c == '[':
			at += classLength(string(p[at:])) - 1
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth > 0:
		case c == '|':
			endRun()
			literals = append(literals, strings.ToLower(string(longest)))
			longest = longest[:0]
		case c == '?' || c == '*' || c == '{':
			run = run[:max(len(run)-1, 0)]
			if c == '{' {
				at += strings.IndexByte(string(p[at:]), '}')
			}
		case strings.IndexByte(".+^$", c) < 0:
			run = append(run, c)
			continue
		}
		endRun()
	}
	endRun()
	return append(literals, strings.ToLower(string(longest)))
}

// classLength measures the character class with which a pattern begins.
func classLength(p string) int {
	at := 1
	for ; p[at] != ']'; at++ {
		if p[at] == '\\' {
			at++
		}
	}
	return at + 1
}

// A matcher is a pattern that is parsed and compiled only when a line needs it. A regular expression takes microseconds to reject
// a line, so substring searches come first.
type matcher struct {
	pattern catalog.Pattern

	parse, compile sync.Once
	parsed         *syntax.Regexp
	expression     *regexp.Regexp
}

func newMatcher(p catalog.Pattern) *matcher { return &matcher{pattern: p} }

func (m *matcher) tree() *syntax.Regexp {
	m.parse.Do(func() {
		tree, err := syntax.Parse(string(m.pattern), syntax.Perl)
		if err != nil {
			panic(err) // as regexp.MustCompile does; a test tries every pattern
		}
		nameLiterals(tree)
		m.parsed = tree
	})
	return m.parsed
}

func (m *matcher) compiled() *regexp.Regexp {
	m.compile.Do(func() { m.expression = regexp.MustCompile(string(m.pattern)) })
	return m.expression
}

// nameLiterals keeps each literal's lower-case text in its Name, which is otherwise unused.
func nameLiterals(tree *syntax.Regexp) {
	if tree.Op == syntax.OpLiteral {
		tree.Name = strings.ToLower(string(tree.Rune))
	}
	for _, sub := range tree.Sub {
		nameLiterals(sub)
	}
}

// mayMatch reports whether a lower-case line holds the pattern's plain text, in the pattern's order.
func (m *matcher) mayMatch(line string) bool { return earliestEnd(m.tree(), line, 0) >= 0 }

// earliestEnd returns a position before which no match that starts at from or later can end, or -1 if there is none.
func earliestEnd(tree *syntax.Regexp, line string, from int) int {
	switch tree.Op {
	case syntax.OpLiteral:
		if at := strings.Index(line[from:], tree.Name); at >= 0 {
			return from + at + len(tree.Name)
		}
		return -1
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range tree.Sub {
			from = earliestEnd(sub, line, from)
			if from < 0 {
				break
			}
		}
		return from
	case syntax.OpAlternate:
		earliest := -1
		for _, sub := range tree.Sub {
			if end := earliestEnd(sub, line, from); end >= 0 && (earliest < 0 || end < earliest) {
				earliest = end
			}
		}
		return earliest
	default:
		return from
	}
}
