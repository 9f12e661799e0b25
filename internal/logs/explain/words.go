package explain

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// These run on every line of a log that is all errors, where regular expressions are too slow.

// Words stand in for the priority, which most saved logs have lost.
var (
	errorWords = wordsOf("fail|fails|failed|failure|failures|failing|error|errors|err|fatal|abort|aborting|aborted|timed out|timing out|timeout|" +
		"could not|couldn't|cannot|can not|can't|unable|invalid|illegal|rejecting|rejected|bad|problem|offline|not responsive|out of sync|" +
		"won't fit|unhandled|compromised|catastrophic|overrun|overflow|corrupted|corruption|bug|exhausted|exceeded|no memory|out of memory")
	// Healthy hosts use these too. mlx5 gives a pid only with a warning or worse.
	warningWords = wordsOf("pid|warning|not|no|never|isn't|doesn't|wasn't|didn't|unsupported|unavailable|unexpected|unknown|unrecognized|bogus|missing|" +
		"wrong|incorrect|mismatch|too|only|full|exceeds|dropping|denying|disallowed|ignoring|already|still|returned|trying|must|should|zero|" +
		"null|expect|expected|bigger|out of|duplicate|differ|drop|dropped|leak|requires|required|misaligned|confused|inactive|please|mismach|strange")
)

// A wordSet holds words and phrases by their first letter.
type wordSet [26][]string

func wordsOf(list string) func() *wordSet {
	return sync.OnceValue(func() *wordSet {
		var set wordSet
		for word := range strings.SplitSeq(list, "|") {
			set[word[0]-'a'] = append(set[word[0]-'a'], word)
		}
		return &set
	})
}

func (set *wordSet) occursIn(text string) bool {
	text = strings.ToLower(text)
	for at, c := range []byte(text) {
		if c < 'a' || c > 'z' || at > 0 && isWordByte(text[at-1]) {
			continue
		}
		for _, word := range set[c-'a'] {
			if rest, found := strings.CutPrefix(text[at:], word); found && (rest == "" || !isWordByte(rest[0])) {
				return true
			}
		}
	}
	return false
}

func soundsLikeError(text string) bool   { return errorWords().occursIn(text) }
func soundsLikeWarning(text string) bool { return warningWords().occursIn(text) }

func isWordByte(c byte) bool { return isAlphanumeric(c) || c == '_' }

// withoutNumbers leaves out what differs between repeats of a message: process
// ids, addresses, queue numbers, host names. Errnos and names in capitals stay.
func withoutNumbers(text string) []byte {
	kept := make([]byte, 0, len(text)+16)
	for start := 0; start < len(text); {
		end := start + 1
		for end < len(text) && isWordByte(text[start]) && isWordByte(text[end]) {
			end++
		}
		word := text[start:end]
		negative := start > 1 && text[start-1] == '-' && !isWordByte(text[start-2])
		if negative || !isNumbered(word) {
			kept = append(kept, word...)
		}
		start = end
	}
	return kept
}

func isNumbered(word string) bool {
	if strings.HasPrefix(word, "mlx") && strings.TrimRight(word[3:], "0123456789_") == "" {
		return true
	}
	digits, hex := false, true
	for _, c := range []byte(word) {
		if c == '_' {
			return false
		}
		digits = digits || isDigit(c)
		hex = hex && isHex(c)
	}
	return digits || hex
}

func isHex(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' }

// findAddress returns the first PCI address in a text, or nothing.
func findAddress(text string) string {
	const tail = ":00:00.0"
	for at := 4; at+len(tail) <= len(text); at++ {
		t := text[at:]
		if t[0] != ':' || t[3] != ':' || t[6] != '.' || !isHex(t[1]) || !isHex(t[2]) || !isHex(t[4]) || !isHex(t[5]) || !isDigit(t[7]) {
			continue
		}
		start := at
		for start > 0 && at-start < 8 && isHex(text[start-1]) {
			start--
		}
		if at-start >= 4 {
			return text[start : at+len(tail)]
		}
	}
	return ""
}

// fullAddress completes the short forms in which IOMMUs and old kernels name a
// device. The domain is that of another address in the text, or else zero.
func fullAddress(short, text string) string {
	if short == "" || findAddress(short) != "" {
		return findAddress(short)
	}
	domain, _, _ := strings.Cut(cmp.Or(findAddress(text), "0000"), ":")
	if id, err := strconv.ParseUint(short, 16, 16); err == nil {
		return fmt.Sprintf("%s:%02x:%02x.%d", domain, id>>8, id>>3&0x1f, id&7)
	}
	return findAddress(domain + ":" + strings.ReplaceAll(short, "0x", ""))
}
