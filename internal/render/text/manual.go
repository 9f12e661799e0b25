package text

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/render"
)

// A Manual is the content of the man page.
type Manual struct {
	Version    string
	Date       time.Time
	Program    Topic
	Commands   []Topic
	Appendices []List
	SeeAlso    []string // as in ibstat(8)
}

// ManPage writes a manual in the man macros of roff.
func ManPage(w io.Writer, m Manual) error {
	r := &roff{page{View: View{Width: StandardWidth}}}
	name := m.Program.Name
	r.macro(fmt.Sprintf(`TH %s 1 %s "%s %s"`, strings.ToUpper(name), m.Date.Format(time.DateOnly), name, m.Version))
	r.macro("nh") // a hyphenated or stretched flag cannot be searched for
	r.macro("ad l")
	r.macro("SH NAME")
	r.prose(name + " - " + m.Program.Summary)
	r.macro("SH SYNOPSIS")
	r.boldLine(m.Program.Usage)
	r.macro("SH DESCRIPTION")
	r.prose(m.Program.Paragraphs[0])
	r.paragraphs(m.Program.Paragraphs[1:])
	r.verbatim(m.Program.Examples)
	r.macro("SH COMMANDS")
	for _, command := range m.Commands {
		r.command(command)
	}
	for _, list := range m.Appendices {
		r.macro("SH " + strings.ToUpper(list.Title))
		r.definitions(list.Entries)
	}
	r.macro("SH SEE ALSO")
	r.prose(strings.Join(m.SeeAlso, ", "))
	return r.writeTo(w)
}

type roff struct{ page }

func (r *roff) command(topic Topic) {
	r.macro("SS " + render.Roff(topic.Name))
	r.boldLine(topic.Usage)
	r.paragraphs([]string{strings.ToUpper(topic.Summary[:1]) + topic.Summary[1:] + "."})
	r.paragraphs(topic.Paragraphs)
	r.verbatim(topic.Examples)
	for _, list := range topic.Lists {
		r.paragraphs([]string{list.Title + ":"})
		r.definitions(list.Entries)
	}
}

func (r *roff) paragraphs(paragraphs []string) {
	for _, paragraph := range paragraphs {
		if isVerbatim(paragraph) {
			r.verbatim(paragraph)
			continue
		}
		r.macro("PP")
		r.prose(paragraph)
	}
}

func (r *roff) definitions(entries []Definition) {
	for _, entry := range entries {
		r.macro("TP")
		r.boldLine(entry.Term)
		r.prose(entry.Description)
	}
}

func (r *roff) verbatim(block string) {
	r.macro("PP")
	r.macro("nf")
	r.line(render.Roff(block))
	r.macro("fi")
}

func (r *roff) prose(text string)    { r.reflow(render.Roff(text)) }
func (r *roff) boldLine(text string) { r.line(`\fB` + render.Roff(text) + `\fR`) }
func (r *roff) macro(call string)    { r.line("." + call) }
