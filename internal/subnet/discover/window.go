package discover

import (
	"sync"
	"sync/atomic"
)

// A window limits the requests in flight, and queues the others in order.
// Like TCP's, it halves on a loss and grows slowly without one.
type window struct {
	mu               sync.Mutex
	minSize, maxSize int
	size             int
	inFlight         int
	successes        int // since the size last changed
	waiting          []chan struct{}
}

func newWindow(minSize, size, maxSize int) *window {
	return &window{minSize: minSize, size: size, maxSize: maxSize}
}

func (w *window) acquire() {
	w.mu.Lock()
	if w.inFlight < w.size {
		w.inFlight++
		w.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	w.waiting = append(w.waiting, turn)
	w.mu.Unlock()
	<-turn
}

// A congestion is what the result of a request shows about the load.
type congestion int

const (
	inconclusive congestion = iota
	uncongested
	congested
)

func (w *window) release(c congestion) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch c {
	case congested:
		w.size, w.successes = max(w.size/2, w.minSize), 0
	case uncongested:
		w.successes++
		if w.successes > w.size {
			w.size, w.successes = min(w.size+1, w.maxSize), 0
		}
	case inconclusive:
	}
	for w.inFlight--; w.inFlight < w.size && len(w.waiting) > 0; w.inFlight++ {
		close(w.waiting[0])
		w.waiting = w.waiting[1:]
	}
}

// A retryBudget is a number of tokens. A request that takes one returns it only if it gets a response.
type retryBudget struct {
	tokens chan struct{}
	left   atomic.Int64
}

func newRetryBudget(tokens int) *retryBudget {
	b := &retryBudget{tokens: make(chan struct{}, tokens)}
	b.left.Store(int64(tokens))
	for range tokens {
		b.tokens <- struct{}{}
	}
	return b
}

// take waits while every token is in use, and reports false once all are lost.
func (b *retryBudget) take() bool {
	_, granted := <-b.tokens
	return granted
}

func (b *retryBudget) finish(responded bool) {
	if responded {
		b.tokens <- struct{}{}
	} else if b.left.Add(-1) == 0 {
		close(b.tokens)
	}
}
