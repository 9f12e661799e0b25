package selftest

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ibdoctor/ibdoctor/umad/mad"
)

// Replies counts the requests of one kind to one kind of node.
type Replies struct {
	Node     string `json:"node"` // "HCA" or "link partner"
	Request  string `json:"request"`
	Answered int    `json:"answered"`
	Refused  int    `json:"refused"`
	Silent   int    `json:"silent"`
	// Status is that of the last refusal.
	Status mad.Status `json:"status,omitempty"`
	// These are of the replies, refusals included.
	MedianMicroseconds  int64 `json:"median_us,omitempty"`
	SlowestMicroseconds int64 `json:"slowest_us,omitempty"`

	isVendor bool
	times    []time.Duration
}

// A Tally counts requests from any number of goroutines. Its zero value is ready for use.
type Tally struct {
	mu   sync.Mutex
	rows []Replies
}

// Add counts a request to the local HCA, or to its link partner.
func (t *Tally) Add(isLocal bool, attribute mad.Attribute, took time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	node, request := "link partner", mad.Name(attribute)
	if isLocal {
		node = "HCA"
	}
	at := slices.IndexFunc(t.rows, func(r Replies) bool { return r.Node == node && r.Request == request })
	if at < 0 {
		at, t.rows = len(t.rows), append(t.rows, Replies{Node: node, Request: request, isVendor: attribute.Class() == mad.Vendor})
	}
	r := &t.rows[at]
	switch status, refused := errors.AsType[mad.Status](err); {
	case err == nil:
		r.Answered++
	case refused:
		r.Refused, r.Status = r.Refused+1, status
	default:
		r.Silent++
		return
	}
	r.times = append(r.times, took)
}

// Rows lists each node's standard requests before the vendor's.
func (t *Tally) Rows() []Replies {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := append([]Replies{}, t.rows...)
	for i, r := range rows {
		if times := slices.Sorted(slices.Values(r.times)); len(times) > 0 {
			rows[i].MedianMicroseconds, rows[i].SlowestMicroseconds = times[len(times)/2].Microseconds(), times[len(times)-1].Microseconds()
		}
	}
	slices.SortFunc(rows, func(a, b Replies) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Request, b.Request))
	})
	return rows
}

func (r Replies) rank() int {
	if r.isVendor {
		return 1
	}
	return 0
}
