// Package bounded waits for work that may never end, such as a read of hung
// firmware or of a dead file server. Work that times out keeps running in the background.
package bounded

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// ErrTimeout means that the work did not finish in time.
var ErrTimeout = errors.New("the kernel did not respond in time")

// A Pending is work that has begun.
type Pending[T any] struct {
	done  chan struct{}
	value T
	err   error
	crash string
}

// Begin starts work in the background.
func Begin[T any](work func() (T, error)) *Pending[T] {
	p := &Pending[T]{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		defer func() { // so that whoever waits can turn a crash into its own exit code
			if crash := recover(); crash != nil {
				p.crash = fmt.Sprintf("%v\n%s", crash, debug.Stack())
			}
		}()
		p.value, p.err = work()
	}()
	return p
}

// Await returns [ErrTimeout] if ctx ends first. Work that is done counts even after that.
func (p *Pending[T]) Await(ctx context.Context) (T, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select {
	case <-p.done:
	default:
		var zero T
		return zero, ErrTimeout
	}
	if p.crash != "" {
		panic(p.crash)
	}
	return p.value, p.err
}

// Within does work, and stops waiting for it after the timeout.
func Within[T any](timeout time.Duration, work func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return Begin(work).Await(ctx)
}
