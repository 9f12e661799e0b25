// Package hostlist expands and folds ranges of host names, in the notation of ClusterShell, pdsh and Slurm.
package hostlist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Limits that no real cluster comes near.
const (
	MaxHosts   = 250_000
	MaxNameLen = 255
)

var errTooManyHosts = fmt.Errorf("it names over %d hosts; check the ends of its ranges", MaxHosts)

var errGroups = errors.New("groups and set operations are not supported; expand them first with nodeset -f")

// Expand lists the hosts of a range such as node[001-100,200-300/2],r[1-4]n[1-8]!r2n5,
// each once. White space is a separator, like a comma.
func Expand(ranges string) ([]string, error) {
	if strings.ContainsAny(ranges, "&^*") {
		return nil, errGroups
	}
	included, listed := map[string]bool{}, []string{}
	remaining := MaxHosts
	for excluding := false; ranges != ""; {
		end := termEnd(ranges)
		names, err := expandTerm(ranges[:end], remaining)
		if err != nil {
			return nil, err
		}
		remaining -= len(names)
		for _, name := range names {
			if _, seen := included[name]; !seen {
				listed = append(listed, name)
			}
			included[name] = !excluding
		}
		excluding = strings.HasPrefix(ranges[end:], "!") || excluding && end == 0
		ranges = ranges[min(end+1, len(ranges)):]
	}
	listed = slices.DeleteFunc(listed, func(name string) bool { return !included[name] })
	if len(listed) == 0 {
		return nil, errors.New("it names no host")
	}
	return listed, nil
}

// termEnd finds the first separator outside brackets.
func termEnd(ranges string) int {
	inside := false
	for at, c := range ranges {
		switch {
		case c == '[' || c == ']':
			inside = c == '['
		case !inside && strings.ContainsRune(",! \t\r\n", c):
			return at
		}
	}
	return len(ranges)
}

func expandTerm(term string, maxHosts int) ([]string, error) {
	switch {
	case term == "":
		return nil, nil
	case term[0] == '@':
		return nil, errGroups
	}
	names := []string{""}
	for rest := term; rest != ""; {
		text, bracketed, opened := strings.Cut(rest, "[")
		spans, after, closed := strings.Cut(bracketed, "]")
		if opened != closed || strings.ContainsFunc(text, func(c rune) bool { return !IsNameRune(c) }) {
			return nil, fmt.Errorf("%q is not a name, or a range such as node[001-100]", words.Excerpt(term))
		}
		numbers, err := []string{""}, error(nil)
		if opened {
			numbers, err = expandSpans(spans, maxHosts)
		}
		switch {
		case err != nil:
			return nil, err
		case len(names) > maxHosts/len(numbers):
			return nil, errTooManyHosts
		case len(names[0])+len(text)+len(numbers[0]) > MaxNameLen:
			return nil, fmt.Errorf("%q is too long for a host name", words.Excerpt(term))
		}
		names, rest = product(names, text, numbers), after
	}
	return names, nil
}

func product(starts []string, text string, numbers []string) []string {
	names := make([]string, 0, len(starts)*len(numbers))
	for _, start := range starts {
		for _, number := range numbers {
			names = append(names, start+text+number)
		}
	}
	return names
}

// expandSpans returns at least one number.
func expandSpans(spans string, maxHosts int) (numbers []string, err error) {
	for span := range strings.SplitSeq(spans, ",") {
		bounds, stride, strides := strings.Cut(strings.TrimSpace(span), "/")
		first, last, ranged := strings.Cut(bounds, "-")
		if !ranged {
			last = first
		}
		if !strides {
			stride = "1"
		}
		from, to, step := parseNumber(first), parseNumber(last), parseNumber(stride)
		switch {
		case from < 0 || to < from || step < 1:
			return nil, fmt.Errorf("%q is not a number, or an ascending span such as 1-100", words.Excerpt(span))
		case (isPadded(first) || isPadded(last)) && len(first) != len(last):
			return nil, fmt.Errorf("the ends of %q are padded to different lengths", span)
		case (to-from)/step >= maxHosts-len(numbers):
			return nil, errTooManyHosts
		}
		for n := from; n <= to; n += step {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(first), n))
		}
	}
	return numbers, nil
}

// parseNumber returns -1 for anything but digits.
func parseNumber(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil || !words.IsDigit(digits[0]) || len(digits) > maxDigits {
		return -1
	}
	return n
}
