package words

import (
	"strings"
	"unicode/utf8"
)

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
