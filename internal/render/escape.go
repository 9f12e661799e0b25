// Package render holds what the output formats share, including all escaping, and the JSON and topology formats.
// Whatever a log, a device or a file name contains, it reaches the output as plain text.
package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes whatever could move the cursor, recolour a terminal or
// reorder a line.
func Printable(s string) string { return escapeExcept(s, "") }

// PrintableLines is [Printable], but keeps tabs and newlines.
func PrintableLines(s string) string { return escapeExcept(s, "\t\n") }

func escapeExcept(s, kept string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		switch {
		case unicode.IsGraphic(r) && !invalid, strings.ContainsRune(kept, r):
			out.WriteRune(r)
		case invalid, r < utf8.RuneSelf:
			fmt.Fprintf(&out, `\x%02x`, s[0])
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		s = s[size:]
	}
	return out.String()
}

// ShellSafe keeps only the ASCII that has no special meaning inside a shell's single or double quotes.
// NHC passes a reason through eval, as root.
func ShellSafe(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\'', r == '"':
			return -1
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,:;()/+-%@", r)):
			return r
		}
		return '_'
	}, OneLine(s))
}

// Nagios also escapes "|", which starts performance data on any line.
func Nagios(s string) string { return strings.ReplaceAll(Printable(s), "|", `\x7c`) }

// Roff escapes text so that commands can be copied from the man page, and no line starts a macro.
func Roff(text string) string {
	return strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, " .", ` \&.`, "\n.", "\n\\&.",
	).Replace(text)
}

// OneLine replaces each run of white space with one space.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
