package hostlist

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Set is some hosts, named as clush, pdsh and Slurm name them.
type Set struct {
	Hosts string `json:"hosts"` // as in node[003-017,020],login1
	Count int    `json:"count"`
}

// NumberMark stands for a number in a name's pattern. No name holds it.
const NumberMark = "%"

// longestNumber fits a uint64. A longer run of digits is only text.
const longestNumber = 18

// Fold writes host names as ranges, in the way of ClusterShell's nodeset.
func Fold(names []string) Set {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	rows := map[string][][]string{}
	for _, name := range names {
		pattern, numbers := Split(name)
		rows[pattern] = append(rows[pattern], numbers)
	}
	var ranges []string
	for _, pattern := range slices.Sorted(maps.Keys(rows)) {
		texts, folded := strings.Split(pattern, NumberMark), rows[pattern]
		slices.SortFunc(folded, func(a, b []string) int { return slices.CompareFunc(a, b, compareNumbers) })
		for axis := len(texts) - 2; axis >= 0; axis-- {
			folded = foldAxis(folded, axis)
		}
		for _, row := range folded {
			ranges = append(ranges, interleave(texts, row))
		}
	}
	return Set{strings.Join(ranges, ","), len(names)}
}

// Split makes "r%n%", 1 and 07 of r1n07.
func Split(name string) (pattern string, numbers []string) {
	var text strings.Builder
	for name != "" {
		end := runEnd(name)
		if words.IsDigit(name[0]) && end <= longestNumber {
			text.WriteString(NumberMark)
			numbers = append(numbers, name[:end])
		} else {
			text.WriteString(name[:end])
		}
		name = name[end:]
	}
	return text.String(), numbers
}

// runEnd measures the digits, or the other characters, with which a name starts.
func runEnd(name string) (end int) {
	for end < len(name) && words.IsDigit(name[end]) == words.IsDigit(name[0]) {
		end++
	}
	return end
}

// foldAxis joins the rows that differ only in one number. They must be in order.
func foldAxis(rows [][]string, axis int) (folded [][]string) {
	var numbers [][]string
	places := map[string]int{}
	for _, row := range rows {
		others := strings.Join(row[:axis], " ") + " " + strings.Join(row[axis+1:], " ")
		at, seen := places[others]
		if !seen {
			at, places[others] = len(folded), len(folded)
			folded, numbers = append(folded, row), append(numbers, nil)
		}
		numbers[at] = append(numbers[at], row[axis])
	}
	for at, row := range folded {
		row[axis] = bracket(numbers[at])
	}
	return folded
}

func bracket(numbers []string) string {
	if len(numbers) == 1 {
		return numbers[0]
	}
	var spans []string
	for len(numbers) > 0 {
		first, length := numbers[0], 1
		for length < len(numbers) && continuesSpan(first, length, numbers[length]) {
			length++
		}
		if length > 1 {
			first += "-" + numbers[length-1]
		}
		spans, numbers = append(spans, first), numbers[length:]
	}
	return "[" + strings.Join(spans, ",") + "]"
}

// continuesSpan keeps to a span's padding: 08 is followed by 09, and 8 by 9.
func continuesSpan(first string, length int, next string) bool {
	from, _ := strconv.Atoi(first) // splitName has made sure of both
	value, _ := strconv.Atoi(next)
	if isPadded(first) {
		return value == from+length && len(next) == len(first)
	}
	return value == from+length && !isPadded(next)
}

func isPadded(number string) bool { return len(number) > 1 && number[0] == '0' }

func interleave(texts, numbers []string) string {
	var name strings.Builder
	for i, number := range numbers {
		name.WriteString(texts[i] + number)
	}
	return name.String() + texts[len(numbers)]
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
