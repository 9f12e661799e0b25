package hostlist

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/group"
)

// A Set is some hosts, named as clush, pdsh and Slurm name them.
type Set struct {
	Hosts string `json:"hosts"` // as in node[003-017,020],login1
	Count int    `json:"count"`
}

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
		folded := rows[pattern]
		slices.SortFunc(folded, func(a, b []string) int { return slices.CompareFunc(a, b, compareNumbers) })
		for axis := range slices.Backward(folded[0]) {
			folded = foldAxis(folded, axis)
		}
		for _, row := range folded {
			name := pattern
			for _, numbers := range row {
				name = strings.Replace(name, NumberMark, numbers, 1)
			}
			ranges = append(ranges, name)
		}
	}
	return Set{strings.Join(ranges, ","), len(names)}
}

// foldAxis merges the rows that differ only in one number. They must be sorted.
func foldAxis(rows [][]string, axis int) (folded [][]string) {
	others := func(row []string) string {
		return strings.Join(row[:axis], " ") + " " + strings.Join(row[axis+1:], " ")
	}
	for _, same := range group.By(rows, others) {
		numbers := make([]string, len(same))
		for i, row := range same {
			numbers[i] = row[axis]
		}
		same[0][axis] = bracket(numbers)
		folded = append(folded, same[0])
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

// continuesSpan respects a span's padding: 09 follows 08, and 9 follows 8.
func continuesSpan(first string, length int, next string) bool {
	from, _ := strconv.Atoi(first) // Split has checked both
	value, _ := strconv.Atoi(next)
	if isPadded(first) {
		return value == from+length && len(next) == len(first)
	}
	return value == from+length && !isPadded(next)
}

func isPadded(number string) bool { return len(number) > 1 && number[0] == '0' }
