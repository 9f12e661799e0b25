package dropin

import (
	"context"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

// beginEach reads devices side by side, so that a stuck one delays no other.
func beginEach[T any](names []string, read func(name string) (T, error)) []*bounded.Pending[T] {
	results := make([]*bounded.Pending[T], len(names))
	for i, name := range names {
		results[i] = bounded.Begin(func() (T, error) { return read(name) })
	}
	return results
}

// deadline is shared by devices that are read side by side.
func (s *session) deadline() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), s.Deadline)
}
