package discover

import "sync"

// A gate lets a number of requests be in flight, and the others wait their turn.
// Like TCP's window, it halves on a loss and widens slowly while all goes well.
type gate struct {
	mu           sync.Mutex
	widest       int
	width        int
	inside       int
	sinceWidened int
	waiting      []chan struct{}
}

func newGate(width int) *gate { return &gate{widest: width, width: width} }

func (g *gate) enter() {
	g.mu.Lock()
	if g.inside < g.width {
		g.inside++
		g.mu.Unlock()
		return
	}
	turn := make(chan struct{})
	g.waiting = append(g.waiting, turn)
	g.mu.Unlock()
	<-turn
}

// A passage is what came of a request, as far as it bears on a gate's width.
type passage int

const (
	inconclusive passage = iota
	smooth
	congested
)

func (g *gate) leave(p passage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch p {
	case congested:
		g.width, g.sinceWidened = max(g.width/2, 1), 0
	case smooth:
		if g.sinceWidened++; g.sinceWidened > g.width {
			g.width, g.sinceWidened = min(g.width+1, g.widest), 0
		}
	case inconclusive:
	}
	for g.inside--; g.inside < g.width && len(g.waiting) > 0; g.inside++ {
		close(g.waiting[0])
		g.waiting = g.waiting[1:]
	}
}

// A credit is lent out, and is gone for good unless it is repaid.
type credit struct {
	tokens chan struct{}
	mu     sync.Mutex
	left   int
}

func newCredit(amount int) *credit {
	c := &credit{tokens: make(chan struct{}, amount), left: amount}
	for range amount {
		c.tokens <- struct{}{}
	}
	return c
}

// borrow waits while all is lent out, and reports false once all is gone.
func (c *credit) borrow() bool {
	_, granted := <-c.tokens
	return granted
}

func (c *credit) settle(repaid bool) {
	if repaid {
		c.tokens <- struct{}{}
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left == 0 {
		close(c.tokens)
	}
}
