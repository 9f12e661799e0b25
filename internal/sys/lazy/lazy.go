// Package lazy compiles regular expressions on first use, so that a healthy
// host's check does not pay for a catalogue that it never opens.
package lazy

import (
	"regexp"
	"sync"
)

// A Regexp returns its compiled expression.
type Regexp func() *regexp.Regexp

// Compile defers [regexp.MustCompile].
func Compile(pattern string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
