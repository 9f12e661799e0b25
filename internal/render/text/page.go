// Package text writes reports, help and the man page for people.
package text

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/ibdoctor/ibdoctor/internal/render"
)

// StandardWidth is for text that is wrapped although there is no terminal to measure.
const StandardWidth = 80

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
	View
	text      strings.Builder
	truncated bool // some list was not shown in full
	spaced    bool // the next line starts a block
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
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
	if !p.Colour || s == plain || text == "" {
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
	for i, word := range strings.Fields(render.Printable(text)) {
		switch w := width(word); {
		case i == 0:
			line, column = line+word, column+w
		case !p.fits(column + 1 + w):
			p.line(line)
			line, column = strings.Repeat(" ", indent)+word, indent+w
		default:
			line, column = line+" "+word, column+1+w
		}
	}
	p.line(line)
}

func (p *page) fits(columns int) bool { return p.Width == 0 || columns <= p.Width }

func width(s string) int { return uniseg.StringWidth(s) }
