package explain

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/logs/catalog"
)

// The groups of an annotated pattern.
const (
	literalGroup = "plain"
	numberGroup  = "number" // of any length, and so perhaps an address
)

// annotations holds the patterns that some record has needed.
var annotations sync.Map

func annotated(p catalog.Pattern) *regexp.Regexp {
	re, found := annotations.Load(p)
	if !found {
		re = regexp.MustCompile(annotate(newMatcher(p).tree(), true).String())
		annotations.Store(p, re)
	}
	return re.(*regexp.Regexp)
}

// annotate replaces a pattern's groups with one around each of its plain parts. The pattern matches as before.
func annotate(tree *syntax.Regexp, numbers bool) *syntax.Regexp {
	switch {
	case tree.Op == syntax.OpCapture:
		return annotate(tree.Sub[0], numbers && tree.Name != "subject") // a subject's digits are part of a name
	case isLiteral(tree, numbers):
		return grouped(literalGroup, tree)
	case isUnbounded(tree) && tree.Sub[0].Op == syntax.OpCharClass:
		if numbers && isNumberClass(tree.Sub[0]) {
			return grouped(numberGroup, tree)
		}
		return tree
	}
	for i, sub := range tree.Sub {
		tree.Sub[i] = annotate(sub, numbers)
		if tree.Op == syntax.OpConcat && sub.Op == syntax.OpAnyCharNotNL { // a lone dot, as in oom.kill
			tree.Sub[i] = grouped(literalGroup, sub)
		}
	}
	return tree
}

func grouped(name string, tree *syntax.Regexp) *syntax.Regexp {
	return &syntax.Regexp{Op: syntax.OpCapture, Name: name, Sub: []*syntax.Regexp{tree}}
}

// isLiteral reports whether a part of a pattern matches nothing but its own words and short numbers.
func isLiteral(tree *syntax.Regexp, numbers bool) bool {
	switch tree.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpCapture:
		return false
	case syntax.OpCharClass:
		return isSpelling(tree) || numbers && isNumberClass(tree)
	default:
		return !isUnbounded(tree) && !slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return !isLiteral(sub, numbers) })
	}
}

func isUnbounded(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Max < 0
}

// isSpelling is true of a class such as [Cc] or [45], which only spells a word in a few ways.
func isSpelling(class *syntax.Regexp) bool {
	const most = 4
	size := 0
	for bounds := range slices.Chunk(class.Rune, 2) {
		size += int(bounds[1]-bounds[0]) + 1
	}
	return size <= most
}

func isNumberClass(class *syntax.Regexp) bool {
	for bounds := range slices.Chunk(class.Rune, 2) {
		if !slices.ContainsFunc([]string{"09", "af", "AF"}, func(digits string) bool {
			return rune(digits[0]) <= bounds[0] && bounds[1] <= rune(digits[1])
		}) {
			return false
		}
	}
	return true
}
