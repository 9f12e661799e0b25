package dropin

import (
	"context"
	"errors"
	"time"
)

var errStuck = errors.New("the kernel did not answer in time")

// A pending is the result of work that may never end.
type pending[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func begin[T any](work func() (T, error)) *pending[T] {
	p := &pending[T]{done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.value, p.err = work()
	}()
	return p
}

// await returns errStuck if ctx ends first. Work that is done counts even after that.
func (p *pending[T]) await(ctx context.Context) (T, error) {
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select {
	case <-p.done:
		return p.value, p.err
	default:
		var zero T
		return zero, errStuck
	}
}

// beginEach reads devices side by side, so that a stuck one delays no other.
func beginEach[T any](names []string, read func(name string) (T, error)) []*pending[T] {
	results := make([]*pending[T], len(names))
	for i, name := range names {
		results[i] = begin(func() (T, error) { return read(name) })
	}
	return results
}

// within does work, and gives up on it after a while.
func within[T any](patience time.Duration, work func() (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return begin(work).await(ctx)
}

// deadline is shared by devices that are read side by side.
func (s *session) deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), s.Deadline)
}
