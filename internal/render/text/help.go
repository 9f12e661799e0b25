package text

import (
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/render"
)

// A Topic is the help and the man page text of the program, or of one command.
type Topic struct {
	Name, Summary, Usage string
	Paragraphs           []string // prose, or an indented block whose lines are kept
	Examples             string   // an indented block
	Lists                []List
}

// Define adds an entry to the last list, or starts a new list if that has another title.
func (t *Topic) Define(title string, entry Definition) {
	if len(t.Lists) == 0 || t.Lists[len(t.Lists)-1].Title != title {
		t.Lists = append(t.Lists, List{Title: title})
	}
	list := &t.Lists[len(t.Lists)-1]
	list.Entries = append(list.Entries, entry)
}

// A List has a title, and defines commands, flags or formats.
type List struct {
	Title   string
	Entries []Definition
}

// A Definition is an entry of a [List].
type Definition struct{ Term, Description string }

const helpIndent = "  "

func isVerbatim(paragraph string) bool {
	return strings.HasPrefix(paragraph, helpIndent) || strings.HasPrefix(paragraph, "$ ")
}

// Help writes a topic for the terminal.
func Help(w io.Writer, topic Topic, view View) error {
	p := &page{View: view}
	p.wrap("", 0, len(helpIndent), topic.Name+": "+topic.Summary)
	p.section("Usage")
	p.line(helpIndent + topic.Usage)
	p.paragraphs(topic.Paragraphs)
	p.section("Examples")
	p.line(topic.Examples)
	for _, list := range topic.Lists {
		p.definitionList(list)
	}
	return p.writeTo(w)
}

// Prose writes the program's own paragraphs, which are separated by blank lines.
func Prose(w io.Writer, prose string, view View) error {
	p := &page{View: view}
	p.paragraphs(strings.Split(prose, "\n\n"))
	return p.writeTo(w)
}

// Error writes an error message, which may quote any input.
func Error(w io.Writer, message string, view View) error {
	p := &page{View: view}
	if p.fits(width(message)) {
		p.line(render.Printable(message)) // wrapping would collapse the spaces in a quoted name
	} else {
		p.wrap("", 0, len(helpIndent), message)
	}
	return p.writeTo(w)
}

func (p *page) paragraphs(paragraphs []string) {
	for _, paragraph := range paragraphs {
		p.block()
		if isVerbatim(paragraph) {
			p.line(paragraph)
		} else {
			p.reflow(paragraph)
		}
	}
}

func (p *page) reflow(prose string) { p.wrap("", 0, 0, strings.ReplaceAll(prose, "\n", " ")) }

func (p *page) section(title string) {
	p.block()
	p.line(title + ":")
}

func (p *page) definitionList(list List) {
	widest := 0
	for _, entry := range list.Entries {
		widest = max(widest, width(entry.Term))
	}
	p.section(list.Title)
	for _, entry := range list.Entries {
		lead := helpIndent + entry.Term + strings.Repeat(" ", widest-width(entry.Term)+2)
		p.wrap(lead, width(lead), width(lead), entry.Description)
	}
}
