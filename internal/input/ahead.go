package input

import (
	"bufio"
	"iter"
)

// Ahead yields a scanner's tokens in order, each with what prepare made of it,
// while other goroutines read and prepare the next few. Once they have all
// been yielded, the scanner's Err may be called.
func Ahead[T any](scanner *bufio.Scanner, prepare func([]byte) T) iter.Seq2[[]byte, T] {
	const buffers = 8
	type pending struct {
		token    []byte
		prepared chan T
	}
	return func(yield func([]byte, T) bool) {
		full, empty := make(chan pending, buffers), make(chan []byte, buffers)
		defer close(empty)
		for range buffers {
			empty <- nil
		}
		go func() {
			defer close(full)
			for buffer := range empty {
				if !scanner.Scan() {
					return
				}
				next := pending{append(buffer[:0], scanner.Bytes()...), make(chan T, 1)}
				go func() { next.prepared <- prepare(next.token) }()
				full <- next
			}
		}()
		for next := range full {
			if !yield(next.token, <-next.prepared) {
				return
			}
			empty <- next.token
		}
	}
}
