// Package ingest reads reports as clush, pdsh and srun print them, or from files,
// and decides which host each one is from.
package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

// A Reader collects reports. It decodes them in the background, and keeps only
// what is needed to compare and to fold them.
type Reader struct {
	// FailureReason, if set, says why a host sent no report, or returns "".
	FailureReason func(host string) string

	kept         fleet.Interner
	items, bytes int   // see [Reader.count]
	err          error // a limit was exceeded

	collected  []entry
	incomplete string // why some input was not read to its end
	passedOver string // the most telling text that is no report and names no host
	anyBarren  bool   // an input has had nothing in it
	rubbish    string // a line from an input that had nothing else

	jobs     chan func()
	decoders sync.WaitGroup
}

// NewReader starts the decoders, which [Reader.Close] ends.
func NewReader() *Reader {
	const mostDecoders = 4 // more than one goroutine can feed
	const backlog = 16
	r := &Reader{jobs: make(chan func(), backlog)}
	for range min(runtime.GOMAXPROCS(0), mostDecoders) {
		r.decoders.Go(func() {
			for job := range r.jobs {
				job()
			}
		})
	}
	return r
}

// Read takes the output of an engine, or reports one after another.
func (r *Reader) Read(from io.Reader) error {
	in, err := r.scan(from)
	entries := in.entries(false)
	if err != nil && !slices.ContainsFunc(entries, entry.isHost) {
		return err
	}
	if err != nil {
		r.incomplete = "reading stopped: " + err.Error()
	}
	r.collected = append(r.collected, entries...)
	r.rubbish = cmp.Or(r.rubbish, in.telling)
	r.anyBarren = r.anyBarren || len(entries) == 0
	r.noteUnclaimed(in)
	return r.err
}

func (r *Reader) noteUnclaimed(in *scanner) {
	r.incomplete = cmp.Or(r.incomplete, in.cutOff())
	for _, line := range []string{in.passedOver, in.stream("").said} {
		r.passedOver = moreTelling(r.passedOver, []byte(line))
	}
}

// scan returns what it has read even if it could not read all.
func (r *Reader) scan(from io.Reader) (*scanner, error) {
	in := &scanner{Reader: r, streams: map[label]*stream{}}
	decoded, err := decodeText(from)
	if err != nil {
		return in, err
	}
	lines := input.Lines(decoded)
	for r.err == nil && lines.Scan() {
		in.readPiece(lines.Bytes(), lines.Partial())
	}
	return in, lines.Err()
}

// decodeText spares an engine's output the test for binary data, which one host's rubbish could fail for all.
func decodeText(from io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(from)
	head, _ := buffered.Peek(hostlist.MaxNameLen) // an error comes again with the next read
	if l, _ := cutLabel(head); l != "" || startsObject(head) || bytes.HasPrefix(head, []byte(input.ClushRule)) {
		return buffered, nil
	}
	decoded, err := input.Open(buffered)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "; ") // its remedy is for logs
		return nil, errors.New(cause + "; give reports and snapshots as text, plain or in gzip")
	}
	return decoded, nil
}

// textBuffers saves a tenth of the CPU time of a large fleet, by halving the garbage.
var textBuffers = sync.Pool{New: func() any { return new([]byte) }}

// decode returns an answer that is filled in by the time of Close.
func (r *Reader) decode(o object) *fleet.Response {
	r.count(1, 0)
	a := new(fleet.Response)
	r.jobs <- func() {
		defer func() { // out of the reach of the command's own recovery
			if crash := recover(); crash != nil {
				*a = *fleet.Failure(fmt.Sprint("ibdoctor crashed on its report, which is a bug: ", crash))
			}
		}()
		*a = *digest(&r.kept, o)
		textBuffers.Put(new(o.text[:0]))
	}
	return a
}

// Close waits for the decoders. It must be called once, and before [Reader.Fleet].
func (r *Reader) Close() {
	close(r.jobs)
	r.decoders.Wait()
}
