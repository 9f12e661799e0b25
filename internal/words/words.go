// Package words puts counts, lists and durations into English.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/xrash/smetrics"
)

// Count gives "1 port" and "2 ports".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Thousands gives "4,112".
func Thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}

// Names lists the first few items, and says how many more there are.
func Names[T any](items []T, maxNames int, name func(T) string) string {
	var names []string
	for _, item := range items[:min(len(items), maxNames)] {
		names = append(names, name(item))
	}
	if len(items) > maxNames {
		names = append(names, fmt.Sprintf("and %d more", len(items)-maxNames))
	}
	return strings.Join(names, ", ")
}

// Series gives "a, b and c", with the conjunction of the caller's choice.
func Series[S ~string](items []S, conjunction string) string {
	var series strings.Builder
	for i, item := range items {
		switch {
		case i == 0:
		case i == len(items)-1:
			series.WriteString(" " + conjunction + " ")
		default:
			series.WriteString(", ")
		}
		series.WriteString(string(item))
	}
	return series.String()
}

// Roughly gives a length of time in one unit.
func Roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}

// Nearest returns the valid word that is most similar to a mistyped one.
// It reports false if they have too little in common for a suggestion to help.
func Nearest[Word ~string](typed string, valid []Word) (nearest Word, ok bool) {
	const (
		maxLength   = 64 // the distance takes quadratic time
		maxDistance = 0.25
		minFragment = 4
	)
	if len(typed) > maxLength {
		return "", false
	}
	typed = strings.ToLower(typed)
	var best float64
	for _, word := range valid {
		lower := strings.ToLower(string(word))
		// The share of the letters that only one of the two words has.
		distance := float64(smetrics.WagnerFischer(typed, lower, 1, 1, 2)) / float64(len(typed)+len(lower))
		near := distance <= maxDistance || len(typed) >= minFragment && strings.Contains(lower, typed)
		if near && (!ok || distance < best) {
			nearest, best, ok = word, distance, true
		}
	}
	return nearest, ok
}

// Clip truncates text to maxBytes: between words if it can, and never inside a character.
func Clip(s string, maxBytes int) string {
	const mark, maxWordLen = "...", 20
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes - len(mark)
	if space := strings.LastIndexByte(s[:end+1], ' '); space > 0 && end-space <= maxWordLen {
		end = space
	}
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return strings.TrimRight(s[:end], " ,:;") + mark
}

// Excerpt shortens input of any length to one line that a message can quote. The result shares no memory with the input.
func Excerpt[T string | []byte](text T) string {
	const maxBytes = 200
	start := string(text[:min(len(text), 4*maxBytes)])
	line := strings.Join(strings.Fields(start), " ")
	return strings.Clone(Clip(strings.ToValidUTF8(line, "?"), maxBytes))
}

// IsDigit reports whether a byte is an ASCII digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// IsLetter reports whether c is an ASCII letter.
func IsLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// IsWordByte reports whether c matches \w in a regular expression.
func IsWordByte(c byte) bool { return IsLetter(c) || IsDigit(c) || c == '_' }
