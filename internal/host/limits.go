package host

import (
	"bytes"
	"fmt"
)

// MaxAdapters bounds a host's adapters, and also its ports, since the rules
// compare each with the others. Sixteen cards with all their virtual functions fit.
const MaxAdapters = 4096

var errTooManyAdapters = fmt.Errorf("it shows over %d adapters or ports; give what one host says, without its virtual functions", MaxAdapters)

// CheckSize refuses facts that are more than any one host has.
func (f *Facts) CheckSize() error {
	ports := 0
	for _, device := range f.Devices {
		ports += len(device.Ports.Or(nil))
	}
	// The parts first, since joining them takes memory.
	if max(ports, len(f.Devices), len(f.Functions), len(f.Queries)) > MaxAdapters || len(f.Adapters()) > MaxAdapters {
		return errTooManyAdapters
	}
	return nil
}

// IsOversized reports whether a JSON object holds more than is ever stored of a host. It
// must be asked before decoding, which makes a whole struct of an element as short as 0.
func IsOversized(object []byte) bool {
	const mostValues, mostElements = 600_000, 100_000
	var values, elements int
	var open []byte
	for at := 0; at < len(object) && values <= mostValues && elements <= mostElements; at++ {
		switch c := object[at]; c {
		case '"':
			at += endOfString(object[at:])
			continue
		case '{', '[':
			open = append(open, c)
		case '}', ']':
			if len(open) <= 1 {
				return false
			}
			open = open[:len(open)-1]
			continue
		case ',':
		default:
			continue
		}
		if values++; bytes.HasSuffix(open, []byte("[")) {
			elements++
		}
	}
	return values > mostValues || elements > mostElements
}

// endOfString finds the quote that closes the one with which text starts.
func endOfString(text []byte) (at int) {
	for at = 1; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}
