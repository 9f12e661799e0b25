package paste

import (
	"strconv"
	"strings"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/sys/lazy"
)

// matchIfHas skips the pattern on lines without the word, since an unanchored pattern is slow.
func matchIfHas(line, word string, pattern lazy.Regexp) []string {
	if !strings.Contains(line, word) {
		return nil
	}
	return pattern().FindStringSubmatch(line)
}

// setter returns a function that stores the result of parsing value. A value
// that does not parse never replaces one that did.
func setter[T any](field *fact.Of[T], value string) func(T, error) {
	return func(parsed T, err error) {
		if err == nil {
			*field = fact.Known(parsed)
		} else if !field.Known() {
			*field = fact.Missing[T](fact.Gap{Reason: fact.Failed, Detail: "the text has " + strconv.Quote(value)})
		}
	}
}

// firstWord leaves out the remarks that people add to a paste.
func firstWord(value string) string {
	first, _, _ := strings.Cut(value, " ")
	return first
}
