package discover

import (
	"sync"
	"sync/atomic"
)

// inParallel shares the items among some workers. A worker stops when work returns false.
func inParallel[T any](workers int, items []T, work func(T) (ok bool)) {
	var taken atomic.Int64
	var running sync.WaitGroup
	for range min(workers, len(items)) {
		running.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(items)); i = taken.Add(1) - 1 {
				if !work(items[i]) {
					return
				}
			}
		})
	}
	running.Wait()
}

// A future is a value that one goroutine computes, and others wait for.
type future[T any] struct {
	value T
	done  chan struct{}
}

func newFuture[T any]() *future[T] { return &future[T]{done: make(chan struct{})} }

func (f *future[T]) set(value T) {
	f.value = value
	close(f.done)
}

func (f *future[T]) wait() T {
	<-f.done
	return f.value
}
