// Package text writes reports, help and the man page for people.
package text

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/ibdoctor/ibdoctor/internal/render"
	"github.com/ibdoctor/ibdoctor/internal/words"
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
	needsGap  bool // the next line starts a block
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.text.String())
	return err
}

func (p *page) block() { p.needsGap = p.text.Len() > 0 }

// line adds text that has been made printable already.
func (p *page) line(text string) {
	if p.needsGap {
		p.text.WriteByte('\n')
	}
	p.needsGap = false
	p.text.WriteString(strings.TrimRight(text, " ") + "\n")
}

// heading starts a block with a name that may come from a device or a file.
func (p *page) heading(name string) {
	p.block()
	p.line(p.paint(bold, render.Printable(name)))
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

// labelled writes text beside a label. Wrapped lines are indented by hang more columns.
func (p *page) labelled(label string, s style, hang int, text string) {
	lead := strings.Repeat(" ", max(labelWidth-len(label), 0)) + p.paint(s, label) + "  "
	p.wrap(lead, margin, margin+hang, text)
}

// wrap never breaks a word, so names and numbers can be searched for and copied.
func (p *page) wrap(lead string, column, indent int, text string) {
	line := []byte(lead)
	for i, word := range strings.Fields(render.Printable(text)) {
		w := width(word)
		if i > 0 && !p.fits(column+1+w) {
			p.line(string(line))
			line, column = []byte(strings.Repeat(" ", indent)), indent
		} else if i > 0 {
			line, column = append(line, ' '), column+1
		}
		line, column = append(line, word...), column+w
	}
	p.line(string(line))
}

func (p *page) fits(columns int) bool { return p.Width == 0 || columns <= p.Width }

func width(s string) int { return uniseg.StringWidth(s) }

// maxEntries is how much of a list is shown without --all.
const maxEntries = 12

// truncate shows the first few items, and says how many more there are.
func truncate[T any](p *page, items []T, limit int, noun string, show func(T)) {
	if p.Details || len(items) <= limit+1 {
		limit = len(items)
	}
	for _, item := range items[:limit] {
		show(item)
	}
	if limit < len(items) {
		p.labelled("", plain, 0, "and "+words.Count(len(items)-limit, "more "+noun))
		p.truncated = true
	}
}
