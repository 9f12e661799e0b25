package logs

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/lazy"
	"github.com/ibdoctor/ibdoctor/internal/text"
)

// Scan calls found for each relevant message in a text log, in constant memory,
// and returns the number of lines that it read.
func Scan(r io.Reader, found func(Record)) (lines int, err error) {
	decoded, err := text.Decode(r)
	if err != nil {
		return 0, err
	}
	scanner := text.Lines(decoded)
	var open paragraph
	for scanner.Scan() {
		lines++
		line := scanner.Bytes()
		if lines == 1 && bytes.HasPrefix(line, []byte("dmesg: ")) {
			return 0, errors.New("it holds an error of dmesg, not a log; run dmesg as root")
		}
		if open.extend(line) {
			continue
		}
		open.close(found)
		if relevant(line) {
			open = paragraph{line: lines}
			open.append(string(line), "")
		}
	}
	open.close(found)
	return lines, scanner.Err()
}

// Read keeps the relevant messages of a text log.
func Read(source string, r io.Reader) (log Log, err error) {
	log.Source = source
	log.Lines, err = Scan(r, log.add)
	return log, err
}

// A paragraph is a line, and the lines that a mail program wrapped it onto.
type paragraph struct {
	text      string
	line      int // the first; zero if no paragraph is open
	lastWidth int
}

const longestParagraph = 64 << 10

// Mail programs wrap between these columns.
const (
	narrowestWrap = 66
	widestWrap    = 82
)

var (
	// startsAfresh matches a driver's prefix, a property in /dev/kmsg, a shell prompt or a rule.
	startsAfresh = lazy.Compile(`^(<?[\w.-]+>?( \S+)?: |<mlx4_ib> |[A-Z]+=|\[?\S+@\S+.*[#$]( |$)|[#$] |---|\.\.\.|` + "```" + `)`)
	// cutShort matches words on which no driver ends a message.
	cutShort    = lazy.Compile(` (command|failed:|fw|status|=|with error)$`)
	capitalised = lazy.Compile(`^[A-Z][a-z]*\b`)
)

// extend takes a line into the paragraph if it looks like the rest of it.
func (p *paragraph) extend(raw []byte) bool {
	if p.line == 0 || p.lastWidth > widestWrap || len(raw) > widestWrap || len(p.text) > longestParagraph {
		return false
	}
	line := string(raw)
	const quotedPrintableWidth = 74
	if strings.HasSuffix(p.text, "=") && !strings.HasSuffix(p.text, " =") && p.lastWidth >= quotedPrintableWidth {
		p.text = strings.TrimSuffix(p.text, "=")
		p.append(line, "")
		return true
	}
	rest := text.Clean(line)
	firstWord, _, _ := strings.Cut(rest, " ")
	wouldHaveFitted := p.lastWidth+1+len(firstWord) <= narrowestWrap && !cutShort().MatchString(p.text)
	midSentence := strings.HasSuffix(p.text, ":") || strings.HasSuffix(p.text, ",")
	if rest == "" || wouldHaveFitted || isStamped(rest) || startsAfresh().MatchString(rest) ||
		capitalised().MatchString(rest) && !midSentence {
		return false
	}
	p.append(line, " ")
	return true
}

func (p *paragraph) append(line, separator string) {
	p.text += separator + text.Clean(line)
	p.lastWidth = len(strings.TrimRight(line, " \t"))
}

func (p *paragraph) close(found func(Record)) {
	if p.line != 0 {
		undress(p.text, p.line, found)
	}
	*p = paragraph{}
}
