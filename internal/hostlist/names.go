package hostlist

import (
	"cmp"
	"net/netip"
	"strings"
	"unicode"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// An Index finds hosts by name, with or without a domain.
type Index struct {
	Names   map[string]bool
	byShort map[string][]string
}

// NewIndex returns an index of the names.
func NewIndex(names []string) Index {
	ix := Index{map[string]bool{}, map[string][]string{}}
	for _, name := range names {
		ix.Add(name)
	}
	return ix
}

// Add does nothing if the name is in the index already.
func (ix Index) Add(name string) {
	if !ix.Names[name] {
		short := ShortName(name)
		ix.Names[name] = true
		ix.byShort[short] = append(ix.byShort[short], name)
	}
}

// Find returns a name as the index spells it. Names with different domains never match.
func (ix Index) Find(name string) (string, bool) {
	if ix.Names[name] {
		return name, true
	}
	if listed := ix.byShort[ShortName(name)]; len(listed) == 1 {
		return listed[0], strings.EqualFold(name, listed[0]) || !strings.Contains(name, ".") || !strings.Contains(listed[0], ".")
	}
	return "", false
}

// ShortName removes the domain, as pdsh does, and converts to lower case.
func ShortName(name string) string {
	if name == "" || words.IsDigit(name[0]) {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
	}
	short, _, _ := strings.Cut(name, ".")
	return strings.ToLower(short)
}

// IsNameRune reports whether a host name may contain c.
func IsNameRune(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune("-._:@/#", c)
}

// Sanitize turns any text into a name that is one host in a range, and one word in the output.
func Sanitize(text string) string {
	return strings.Map(func(c rune) rune {
		if IsNameRune(c) {
			return c
		}
		return '_'
	}, text[:min(len(text), MaxNameLen)])
}

// NumberMark stands for a number in a name's pattern. No name contains it.
const NumberMark = "%"

// maxDigits fits a uint64. A longer run of digits is only text.
const maxDigits = 18

// Split returns the pattern "r%n%" and the numbers 1 and 07 for r1n07.
func Split(name string) (pattern string, numbers []string) {
	var text strings.Builder
	for name != "" {
		end := runEnd(name)
		if words.IsDigit(name[0]) && end <= maxDigits {
			text.WriteString(NumberMark)
			numbers = append(numbers, name[:end])
		} else {
			text.WriteString(name[:end])
		}
		name = name[end:]
	}
	return text.String(), numbers
}

// runEnd returns the length of the run of digits, or of other characters, at the start of a name.
func runEnd(name string) (end int) {
	for end < len(name) && words.IsDigit(name[end]) == words.IsDigit(name[0]) {
		end++
	}
	return end
}

func compareNumbers(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// Compare puts node9 before node10.
func Compare(a, b string) int {
	for a != "" && b != "" {
		runA, runB := a[:runEnd(a)], b[:runEnd(b)]
		switch {
		case runA == runB:
			a, b = a[len(runA):], b[len(runB):]
		case words.IsDigit(a[0]) && words.IsDigit(b[0]):
			return compareNumbers(runA, runB)
		default:
			return strings.Compare(runA, runB)
		}
	}
	return len(a) - len(b)
}
