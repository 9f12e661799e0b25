// Package render words reports, for people and for programs. Whatever a log, a
// device or a file name holds, it reaches the output as plain text.
package render

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// pageWidth is the same on a terminal and off it, so that output can be compared and mailed.
const pageWidth = 80

// A style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
	cyan   style = "36"
)

// A page collects text in blocks, with a blank line between them.
type page struct {
	text   strings.Builder
	colour bool
	spaced bool // the next line starts a block
}

func (p *page) block() { p.spaced = p.text.Len() > 0 }

// line adds text that has been made printable already.
func (p *page) line(text string) {
	if p.spaced {
		p.text.WriteByte('\n')
	}
	p.spaced = false
	p.text.WriteString(strings.TrimRight(text, " ") + "\n")
}

func (p *page) paint(s style, text string) string {
	if !p.colour || s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

const (
	labelWidth = 8
	margin     = labelWidth + 2
)

// labelled sets text beside a label. Wrapped lines hang by the given indent.
func (p *page) labelled(label string, s style, hang int, text string) {
	lead := strings.Repeat(" ", max(labelWidth-len(label), 0)) + p.paint(s, label) + "  "
	p.wrap(lead, margin, margin+hang, text)
}

// wrap never breaks a word, so names and numbers can be searched for and copied.
func (p *page) wrap(lead string, column, indent int, text string) {
	line := lead
	for i, word := range strings.Fields(Printable(text)) {
		switch w := width(word); {
		case i == 0:
			line, column = line+word, column+w
		case column+1+w > pageWidth:
			p.line(line)
			line, column = strings.Repeat(" ", indent)+word, indent+w
		default:
			line, column = line+" "+word, column+1+w
		}
	}
	p.line(line)
}

func width(s string) int { return uniseg.StringWidth(s) }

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
