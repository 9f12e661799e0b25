package logs

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/lazy"
)

// longestLine bounds memory. A longer line is read in pieces.
const longestLine = 64 << 10

// Scan calls found for each relevant message in a text log, in constant memory,
// and returns the number of lines that it read.
func Scan(r io.Reader, found func(Record)) (lines int, err error) {
	text, err := plainText(r)
	if err != nil {
		return 0, err
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, longestLine), 2*longestLine)
	scanner.Split(splitLines)

	var open paragraph
	for scanner.Scan() {
		lines++
		line := scanner.Bytes()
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

// splitLines ends a line at LF, CRLF or a lone CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 && len(bytes.TrimLeft(data[cr:end], "\r")) > 0 {
		return cr + 1, data[:cr], nil
	}
	if end == len(data) && (end == 0 || !atEOF && end < longestLine) {
		return 0, nil, nil
	}
	return min(end+1, len(data)), bytes.TrimRight(data[:end], "\r"), nil
}

// A paragraph is a line, and the lines that a mail program wrapped it onto.
type paragraph struct {
	text      string
	line      int // the first; zero if no paragraph is open
	lastWidth int
}

// Mail programs wrap between these columns.
const (
	narrowestWrap = 66
	widestWrap    = 82
)

var (
	// startsAfresh matches a driver's prefix, a property in /dev/kmsg, a shell prompt or a rule.
	startsAfresh = lazy.Compile(`^(<?[\w.-]+>?( \S+)?: |<mlx4_ib> |[A-Z]+=|\[?\S+@\S+.*[#$]( |$)|[#$] |---|\.\.\.|` + "```" + `)`)
	capitalised  = lazy.Compile(`^[A-Z][a-z]*\b`)
)

// extend takes a line into the paragraph if it looks like the rest of it.
func (p *paragraph) extend(raw []byte) bool {
	if p.line == 0 || p.lastWidth > widestWrap || len(raw) > widestWrap || len(p.text) > longestLine {
		return false
	}
	line := string(raw)
	const quotedPrintableWidth = 74
	if strings.HasSuffix(p.text, "=") && !strings.HasSuffix(p.text, " =") && p.lastWidth >= quotedPrintableWidth {
		p.text = strings.TrimSuffix(p.text, "=")
		p.append(line, "")
		return true
	}
	rest := clean(line)
	firstWord, _, _ := strings.Cut(rest, " ")
	wouldHaveFitted := p.lastWidth+1+len(firstWord) <= narrowestWrap
	midSentence := strings.HasSuffix(p.text, ":") || strings.HasSuffix(p.text, ",")
	if rest == "" || wouldHaveFitted || isStamped(rest) || startsAfresh().MatchString(rest) ||
		capitalised().MatchString(rest) && !midSentence {
		return false
	}
	p.append(line, " ")
	return true
}

func (p *paragraph) append(line, separator string) {
	p.text += separator + clean(line)
	p.lastWidth = len(strings.TrimRight(line, " \t"))
}

func (p *paragraph) close(found func(Record)) {
	if p.line != 0 {
		undress(p.text, p.line, found)
	}
	*p = paragraph{}
}

var (
	colours = lazy.Compile("\x1b\\[[0-9;]*[mK]")
	debris  = strings.NewReplacer("\ufeff", "", "\u200b", "", "\x00", "", "=3D", "=", "\u2212", "-")
)

// clean removes what terminals, editors and mail add to a line.
func clean(line string) string {
	if strings.Contains(line, "\x1b") {
		line = colours().ReplaceAllString(line, "")
	}
	line = strings.Join(strings.Fields(debris.Replace(line)), " ")
	return strings.TrimLeft(line, "> ")
}
