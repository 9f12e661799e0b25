package snapshot

import (
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/ib"
)

// Addresses have many forms, but all are long numbers or rows of short ones.
// So an unmarked number is kept only if it is short, and is in a row of at most maxRowLength.
const (
	maxDecimalDigits = 5
	maxHexDigits     = 4 // after 0x and any zeros
	maxRowLength     = 3
)

func isDecimal(text string) bool { return strings.Trim(text, "0123456789") == "" }

func cutHexPrefix(text string) (prefix, digits string) {
	if len(text) > 2 && strings.EqualFold(text[:2], "0x") {
		return text[:2], text[2:]
	}
	return "", text
}

func (w *word) isNumber() bool {
	_, digits := cutHexPrefix(w.text)
	return strings.Trim(digits, "0123456789abcdefABCDEF") == ""
}

// isShort is false for hex without 0x, since c01 and db2 are also host names.
func (w *word) isShort() bool {
	prefix, digits := cutHexPrefix(w.text)
	switch {
	case strings.Trim(digits, "0") == "", len(digits) >= 8 && strings.Trim(digits, "fF") == "":
		return true
	case prefix != "":
		return len(strings.TrimLeft(digits, "0")) <= maxHexDigits
	}
	return isDecimal(digits) && len(digits) <= maxDecimalDigits
}

// joins reports whether punctuation makes one address or name of the words around it.
func joins(punctuation string) bool {
	return strings.ContainsAny(punctuation, ".:-") && !strings.Contains(punctuation, " ") || strings.Contains(punctuation, "::")
}

// rewriteNumbers decides on each row of numbers as a whole.
func (r *redactor) rewriteNumbers(s *markedText) {
	for start := 0; start < len(s.words); start++ {
		end := start
		for end < len(s.words) && s.words[end].isNumber() && !s.words[end].isRequired() {
			end++
		}
		if end == start {
			continue
		}
		row := s.words[start:end]
		if s.isSafeRow(start, end) {
			for i := range row {
				row[i].safe = true
			}
		}
		r.rewriteRow(row)
		start = end
	}
}

func (s *markedText) isSafeRow(start, end int) bool {
	row := s.words[start:end]
	return len(row) <= maxRowLength &&
		!slices.ContainsFunc(row, func(w word) bool { return !w.safe && !w.isShort() }) &&
		!slices.ContainsFunc(row[1:], func(w word) bool { return joins(w.before) }) &&
		!s.isJoined(start, start-1) && !s.isJoined(end, end)
}

// isJoined reports whether the punctuation before the word at index after makes a number
// part of an address, or of a name that includes the word at index other.
func (s *markedText) isJoined(after, other int) bool {
	punctuation := s.end
	if after < len(s.words) {
		punctuation = s.words[after].before
	}
	if strings.Contains(punctuation, "::") || strings.Contains(punctuation, "@") {
		return true
	}
	return (punctuation == "." || punctuation == "-") && other >= 0 && other < len(s.words) && !s.words[other].isKept()
}

// rewriteRow gives each address in a row a pseudonym of its own, so that it has the same one in every line.
func (r *redactor) rewriteRow(row []word) {
	for len(row) > 0 {
		end := 1
		for end < len(row) && joins(row[end].before) {
			end++
		}
		if slices.ContainsFunc(row[:end], func(w word) bool { return !w.safe }) {
			r.rewriteAddress(row[:end])
		}
		row = row[end:]
	}
}

// rewriteAddress keeps the punctuation, which the catalogue's patterns may need.
func (r *redactor) rewriteAddress(parts []word) {
	var address strings.Builder
	for i, w := range parts {
		if i > 0 {
			address.WriteString(w.before)
		}
		address.WriteString(strings.ToLower(w.text))
	}
	if strings.Trim(address.String(), "0x") == "" {
		parts[0].safe = true
		return
	}
	if r.rewriteGUID(parts, address.String()) {
		return
	}
	if strings.Trim(address.String(), "abcdef") == "" {
		return // it is a word, such as FEC or added, and is replaced as one
	}
	for i := range parts {
		prefix, digits := cutHexPrefix(parts[i].text)
		width := len(digits)
		if width < 4 { // the lengths of an IPv4 address's parts would tell much of it
			width = 1
		}
		parts[i].result = prefix + strings.Repeat("0", width)
		if i == len(parts)-1 {
			parts[i].result = prefix + r.digits(address.String(), width)
		}
	}
}

// rewriteGUID gives a GUID the pseudonym that it has in the other facts.
func (r *redactor) rewriteGUID(parts []word, address string) bool {
	const minLength = len("0x2c90300f9bfa0")
	guid, err := ib.ParseGUID(address)
	if err != nil || len(address) < minLength || 16%len(parts) != 0 {
		return false
	}
	_, pseudonym := cutHexPrefix(r.guid(guid).String())
	width := len(pseudonym) / len(parts)
	for i := range parts {
		prefix, _ := cutHexPrefix(parts[i].text)
		parts[i].result = prefix + pseudonym[i*width:][:width]
	}
	return true
}
