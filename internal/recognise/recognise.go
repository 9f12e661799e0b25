// Package recognise gives a text to every reader, since people do not know which command their paste is for.
// The readers of tools' output claim the lines that they understand, and the rest is read as a log.
package recognise

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/input"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// A Text is what the readers found in one input.
type Text struct {
	toolOutput
	Lines int // zero if it is blank
	Log   *explain.Reading

	isCopy bool // of a host, and not a text
}

// Read takes a text of any size. The facts of its host, if any, help to rank the causes in its log.
// What came before an error still counts, so the text is nil only if nothing was read.
func Read(r io.Reader, known *host.Facts) (*Text, error) {
	text, err := input.Open(r)
	if err != nil {
		return nil, err
	}
	var head bytes.Buffer
	tools, err := readHead(text, &head)
	if known == nil && len(tools.Hosts) == 1 {
		known = tools.Hosts[0]
	}
	log := explain.NewReading(known)
	log.ToolLines = tools.claims.Count()
	rest := []io.Reader{bytes.NewReader(tools.claims.Rest(head.Bytes()[:tools.size])), bytes.NewReader(head.Bytes()[tools.size:])}
	var late logs.Record // the first sign of a tool's output after the part that was searched
	switch {
	case err == nil && tools.endsInTables: // millions of rows may follow, and none is a log message
		rest = rest[:1]
		tools.refusals = append(tools.refusals, fmt.Errorf("only its first %d lines were read", tools.claims.Last()))
	case err == nil && tools.endsInDB: // its other rows have keys
		rest = rest[:1]
		tools.refusals = []error{errors.New("it is too long for this command; give ibdiagnet's db_csv to ibdoctor fabric --from")}
	case err == nil:
		rest = append(rest, text)
		searched := input.CountLines(head.Bytes()[:tools.size])
		log.Watch(slices.Concat(portMarks, otherMarks), func(r logs.Record) {
			if late.Line == 0 && r.Line > searched && isToolOutput(r) {
				late = r
			}
		})
	case errors.Is(err, io.EOF):
		err = nil
	}
	err = errors.Join(err, log.Scan(io.MultiReader(rest...)))
	if late.Line > 0 && len(tools.refusals) == 0 {
		const reason = "it is past the first MiB, and was not judged; give that output by itself. Line %d: %s"
		tools.refusals = append(tools.refusals, fmt.Errorf(reason, late.Line, words.Excerpt(late.Text)))
	}
	return &Text{toolOutput: tools, Lines: max(log.Lines, tools.claims.Last()), Log: log}, err
}

// Copy is the text of a host whose facts are already read, as from a snapshot or an sosreport.
func Copy(facts *host.Facts) *Text {
	log := explain.NewReading(facts)
	log.AddLog(facts.Log.Or(logs.Log{}))
	return &Text{toolOutput: toolOutput{Hosts: []*host.Facts{facts}}, Lines: log.Lines, Log: log, isCopy: true}
}
