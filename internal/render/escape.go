// Package render words reports, for people and for programs. Whatever a log, a
// device or a file name holds, it reaches the output as plain text.
package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable escapes whatever could move the cursor, recolour a terminal or
// reorder a line.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1, r < utf8.RuneSelf && !unicode.IsGraphic(r):
			fmt.Fprintf(&out, `\x%02x`, s[0])
		case !unicode.IsGraphic(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

// PrintableLines escapes all that Printable does but the tabs and newlines of a layout.
func PrintableLines(text string) string {
	var out strings.Builder
	for {
		end := strings.IndexAny(text, "\t\n")
		if end < 0 {
			return out.String() + Printable(text)
		}
		out.WriteString(Printable(text[:end]) + text[end:end+1])
		text = text[end+1:]
	}
}

// Quotable leaves only ASCII that means nothing inside either of a shell's quotes.
// NHC passes a reason through eval, as root.
func Quotable(s string) string {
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

// NagiosText escapes the bar too, which on any line would start performance data.
func NagiosText(s string) string { return strings.ReplaceAll(Printable(s), "|", `\x7c`) }

// EscapeRoff keeps what is copied from the page fit for a shell, and a word that starts a line from being a macro.
func EscapeRoff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, " .", ` \&.`, "\n.", "\n\\&.").Replace(text)
}

func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
