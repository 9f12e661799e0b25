package explain

import (
	"regexp/syntax"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// A matcher is a pattern that is parsed and compiled only when a line needs it. A regular expression takes microseconds to reject
// a line, so substring searches come first.
type matcher struct {
	tree     func() *syntax.Regexp
	compiled lazy.Regexp
}

func newMatcher(p catalog.Pattern) *matcher {
	return &matcher{
		tree: sync.OnceValue(func() *syntax.Regexp {
			tree, err := syntax.Parse(string(p), syntax.Perl)
			if err != nil {
				panic(err) // as regexp.MustCompile does; a test tries every pattern
			}
			nameLiterals(tree)
			return tree
		}),
		compiled: lazy.Compile(string(p)),
	}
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
