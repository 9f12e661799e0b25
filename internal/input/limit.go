package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
)

// ErrOverLimit is in every error of a [Limit].
var ErrOverLimit = errors.New("it is over the limit")

// A Limit caps one kind of input, so that no file can exhaust memory.
type Limit struct {
	Bytes  int    // after decompression; a multiple of 1 MiB
	Items  int    // of whatever the input lists: lines, nodes, hosts, JSON list elements
	Remedy string // what to do about an input that is over the limit
}

// ReadAll returns all the text that [Open] gives, or an error if that exceeds l.Bytes.
func (l Limit) ReadAll(r io.Reader) ([]byte, error) {
	text, err := Open(r)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(text, int64(l.Bytes)+1))
	return content, cmp.Or(l.CheckBytes(len(content)), err)
}

// CheckBytes returns an error if size exceeds l.Bytes.
func (l Limit) CheckBytes(size int) error {
	if size > l.Bytes {
		return fmt.Errorf("%w of %d MiB; %s", ErrOverLimit, l.Bytes>>20, l.Remedy)
	}
	return nil
}

// CheckItems returns an error if count exceeds l.Items. The noun is a plural, such as "lines".
func (l Limit) CheckItems(count int, noun string) error {
	if count > l.Items {
		return fmt.Errorf("%w of %d %s; %s", ErrOverLimit, l.Items, noun, l.Remedy)
	}
	return nil
}

// keysPerItem is about how many keys a record has.
const keysPerItem = 8

// CheckJSON returns an error if the JSON object at the start of text has over l.Items list elements or map entries, or
// keysPerItem times as many keys. Call it before decoding, which makes a whole struct of an element as short as "0".
func (l Limit) CheckJSON(text []byte) error {
	const inMap = "{{{" // the depth at which a snapshot has its maps of devices and PCI functions
	var elements, entries, keys int
	var open []byte // the brackets that are not yet closed
	for at := 0; at < len(text) && max(elements, entries, keys/keysPerItem) <= l.Items; at++ {
		switch c := text[at]; c {
		case '"':
			at += closingQuote(text[at:])
		case '}', ']':
			if len(open) <= 1 {
				return nil
			}
			open = open[:len(open)-1]
		case '{', '[', ',':
			if c != ',' {
				open = append(open, c)
			}
			switch {
			case len(open) > 0 && open[len(open)-1] == '[':
				elements++
			case string(open) == inMap:
				entries++
			default:
				keys++
			}
		}
	}
	return l.CheckItems(max(elements, entries, keys/keysPerItem), "JSON records")
}

// closingQuote finds the end of the JSON string with which text starts.
func closingQuote(text []byte) (at int) {
	for at = 1; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}
