package dropin

import (
	"math"
	"strconv"
	"strings"
)

const cSpace = " \t\n\v\f\r"

// A cNumber is the number at the start of a text, as C's strtoul reads it.
type cNumber struct {
	negative  bool
	magnitude uint64
	overflow  bool
	rest      string // all of the text, if it has no number
}

// scanNumber takes a base of 10, or 0 to let a leading 0x or 0 choose it.
func scanNumber(text string, base int) cNumber {
	digits, negative := strings.CutPrefix(strings.TrimLeft(text, cSpace), "-")
	if !negative {
		digits = strings.TrimPrefix(digits, "+")
	}
	switch lower := strings.ToLower(digits[:min(len(digits), 3)]); {
	case base != 0:
	case strings.HasPrefix(lower, "0x") && countDigits(lower[2:], 16) > 0:
		base, digits = 16, digits[2:]
	case strings.HasPrefix(lower, "0"):
		base = 8
	default:
		base = 10
	}
	length := countDigits(digits, base)
	if length == 0 {
		return cNumber{rest: text}
	}
	magnitude, err := strconv.ParseUint(digits[:length], base, 64) // fails only on overflow
	return cNumber{negative, magnitude, err != nil, digits[length:]}
}

func countDigits(text string, base int) int {
	digits := "0123456789abcdef"[:base]
	return len(text) - len(strings.TrimLeft(text, digits+strings.ToUpper(digits)))
}

// valid reports whether the number fits, and nothing follows it.
func (n cNumber) valid() bool { return !n.overflow && n.rest == "" }

func (n cNumber) unsigned() uint64 {
	if n.negative && !n.overflow {
		return -n.magnitude
	}
	return n.magnitude
}

func (n cNumber) signed() int64 {
	switch {
	case n.magnitude <= math.MaxInt64:
		return int64(n.unsigned())
	case n.negative:
		return math.MinInt64
	default:
		return math.MaxInt64
	}
}

// These give what their namesakes in C do: zero for a text with no number.

func strtoul(text string) uint64 { return scanNumber(text, 0).unsigned() }
func strtol(text string) int64   { return scanNumber(text, 0).signed() }
func atoi(text string) int32     { return int32(scanNumber(text, 10).signed()) }
