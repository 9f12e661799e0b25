package catalog

import (
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/words"
)

// Most saved logs have lost the priority of each line, so its words have to show it.
var (
	errorWords = newWordSet("fail|fails|failed|failure|failures|failing|error|errors|err|fatal|abort|aborting|aborted|timed out|" +
		"timing out|timeout|could not|couldn't|cannot|can not|can't|unable|invalid|illegal|rejecting|rejected|" +
		"bad|problem|offline|not responsive|out of sync|won't fit|unhandled|compromised|catastrophic|overrun|" +
		"overflow|corrupted|corruption|bug|exhausted|exceeded|no memory|out of memory")
	// Healthy hosts use these too. mlx5 gives a pid only with a warning or worse.
	warningWords = newWordSet("pid|warning|not|no|never|isn't|doesn't|wasn't|didn't|unsupported|unavailable|unexpected|unknown|" +
		"unrecognized|bogus|missing|wrong|incorrect|mismatch|too|only|full|exceeds|dropping|denying|" +
		"disallowed|ignoring|already|still|returned|trying|must|should|zero|null|expect|expected|bigger|" +
		"out of|duplicate|differ|drop|dropped|leak|requires|required|misaligned|confused|inactive|please|" +
		"mismach|strange")
)

// HasErrorWord reports whether a message says that something failed.
func HasErrorWord(text string) bool { return errorWords().occursIn(text) }

// HasWarningWord reports whether a message may be a warning.
func HasWarningWord(text string) bool { return warningWords().occursIn(text) }

// A wordSet holds words and phrases by their first letter. A regular expression is too slow for a log that is all errors.
type wordSet [26][]string

func newWordSet(list string) func() *wordSet {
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
		if c < 'a' || c > 'z' || at > 0 && words.IsWordByte(text[at-1]) {
			continue
		}
		for _, word := range set[c-'a'] {
			if rest, found := strings.CutPrefix(text[at:], word); found && (rest == "" || !words.IsWordByte(rest[0])) {
				return true
			}
		}
	}
	return false
}
