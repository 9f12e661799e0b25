package snapshot

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
)

// standIns gives each secret a number, the same wherever it occurs. They are
// counted, not hashed: a GUID or a name is short enough to be guessed from its hash.
type standIns map[secretKind]map[string]int

type secretKind int

const (
	secretText secretKind = iota
	secretWord
	secretNumber
	secretGUID
)

func (s standIns) number(kind secretKind, secret string) int {
	if s[kind] == nil {
		s[kind] = map[string]int{}
	}
	if s[kind][secret] == 0 {
		s[kind][secret] = len(s[kind]) + 1
	}
	return s[kind][secret]
}

// hidden replaces a whole string. That there was none is no secret.
func (s standIns) hidden(text string) string {
	if text == "" {
		return ""
	}
	return fmt.Sprintf("redacted-%d", s.number(secretText, text))
}

// guid leaves the placeholders, which are evidence and nobody's secret.
func (s standIns) guid(guid ib.GUID) ib.GUID {
	if firmware.IsPlaceholderGUID(guid) {
		return guid
	}
	// Locally assigned, and without letters: a log's long decimal number may be taken for a GUID.
	standIn, _ := ib.ParseGUID(fmt.Sprintf("02%014d", s.number(secretGUID, guid.String())))
	return standIn
}

// word returns a stand-in such as zzb. It has a capital, an underscore, a digit or a sign that is
// no letter if the word has, so that the catalogue's patterns and its test for repeats take it alike.
func (s standIns) word(word string) string {
	standIn := "zz"
	if strings.Contains(word, "_") {
		standIn += "_"
	}
	for n := s.number(secretWord, word); n > 0; n /= 26 {
		standIn += string(rune('a' + n%26))
	}
	switch {
	case strings.ContainsAny(word, "013456789"), !explain.TellsRepeatsApart(word):
		standIn += "0"
	case strings.Contains(word, "2"): // the only digit in the names of commands, such as SW2HW_EQ
		standIn += "2"
	}
	if strings.ContainsFunc(word, func(c rune) bool { return c > unicode.MaxASCII }) {
		standIn += "?"
	}
	if isDecimal(word[:1]) {
		standIn = "0" + standIn
	}
	switch {
	case word == strings.ToUpper(word) && word != strings.ToLower(word):
		return strings.ToUpper(standIn)
	case 'A' <= word[0] && word[0] <= 'Z':
		return "Z" + standIn[1:]
	}
	return standIn
}

// digits starts with a zero, so that it is not taken for a real value.
func (s standIns) digits(secret string, width int) string {
	return fmt.Sprintf("0%0*d", max(width-1, 2), s.number(secretNumber, secret))
}
