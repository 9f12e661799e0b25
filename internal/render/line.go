package render

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibdoctor/ibdoctor/internal/report"
)

// lineBytes bounds the part of a line that devices, logs and errors have a say in.
const lineBytes = 200

// Line writes a report as one line that can be a drain reason. It leaves out the
// evidence, whose counts, times and addresses would tell equal nodes apart.
func Line(w io.Writer, r *report.Report) error {
	main, rest := gist(r)
	_, err := io.WriteString(w, statusWord(r)+": "+clip(quotable(main), lineBytes)+rest+"\n")
	return err
}

// quotable leaves only ASCII that means nothing inside either of a shell's quotes.
// NHC passes a reason through eval, as root.
func quotable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\'', r == '"':
			return -1
		case r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,:;()/+-%@", r)):
			return r
		}
		return '_'
	}, oneLine(s))
}
