package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

const lockPoll = 5 * time.Millisecond

// A File holds one state of type S.
type File[S any] struct {
	dir     Dir
	name    string // without its extension
	maxSize int
	mode    fs.FileMode

	empty     func() *S
	encode    func(*S) ([]byte, error)
	decode    func([]byte) (*S, error)
	damaged   error         // what decode returns for content that is no state
	markLost  func(*S)      // for the state that replaces a damaged one
	isForeign func(*S) bool // may be nil
}

// Path is where the state is.
func (f File[S]) Path() string { return filepath.Join(string(f.dir), f.name+".json") }

// Read returns the state, which is new if there is no file. It needs no lock, since the file is replaced in one step.
func (f File[S]) Read() (*S, error) {
	file, err := os.OpenFile(f.Path(), os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a FIFO must not block
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return f.empty(), nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	content, err := io.ReadAll(io.LimitReader(file, int64(f.maxSize)))
	if err != nil {
		return nil, err
	}
	return f.decode(content)
}

// lock makes the directory, and waits for any other run to finish with the state.
// Closing the returned file releases the lock, and so does the end of the process.
func (f File[S]) lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(string(f.dir), 0o755); err != nil {
		return nil, err
	}
	// Only the owner may open the file, since anyone who can open it can hold the lock.
	file, err := os.OpenFile(filepath.Join(string(f.dir), f.name+".lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Any other failure is a file system without locks, such as Lustre unless it is
	// mounted for them. Overlapping runs may then lose an update, but never the file.
	for errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			file.Close()
			return nil, errors.New("another check held its lock until the deadline")
		}
	}
	return file, nil
}

func (f File[S]) write(state *S) error {
	content, err := f.encode(state)
	if err != nil {
		return err
	}
	if len(content) >= f.maxSize { // the next run would take it for damaged
		return fmt.Errorf("it would be larger than %d MiB", f.maxSize>>20)
	}
	temporary := f.Path() + ".new"
	os.Remove(temporary) // a run may have been killed while it wrote
	return atomicfile.WriteVia(temporary, f.Path(), atomicfile.Bytes(append(content, '\n')), f.mode)
}

// moveAside renames the file, replacing the last one that was moved for this reason.
func (f File[S]) moveAside(reason string) (string, error) {
	path := f.Path() + "." + reason
	if err := os.Rename(f.Path(), path); err != nil {
		return "", err
	}
	return path, nil
}

// peek returns the state, or a new one if the file cannot be used.
func (f File[S]) peek() (*S, Outcome) {
	state, err := f.Read()
	outcome := Outcome{File: f.Path(), ReadErr: err, Damaged: errors.Is(err, f.damaged)}
	outcome.Foreign = err == nil && f.isForeign != nil && f.isForeign(state)
	if err != nil || outcome.Foreign {
		state = f.empty()
	}
	if outcome.Damaged {
		f.markLost(state)
	}
	return state, outcome
}

// Peek returns the state, and changes nothing. The state is new if there is no directory, or the file cannot be used or read in time.
func (f File[S]) Peek(timeout time.Duration) (*S, Outcome) {
	if f.dir == "" {
		return f.empty(), Outcome{}
	}
	var outcome Outcome // not to be read after a timeout
	state, err := bounded.Within(timeout, func() (state *S, _ error) {
		state, outcome = f.peek()
		return state, nil
	})
	if err != nil {
		return f.empty(), Outcome{File: f.Path(), ReadErr: err}
	}
	return state, outcome
}

// Update applies change to the state, and saves it. It always calls change, with a new state if the file cannot be used.
// It never overwrites a file that it could not read, since that file may be valid.
func (f File[S]) Update(ctx context.Context, change func(*S)) Outcome {
	lock, err := f.lock(ctx)
	state, outcome := f.peek()
	change(state)
	if err != nil {
		outcome.WriteErr = err
		return outcome
	}
	defer lock.Close()

	switch {
	case outcome.Foreign:
		outcome.MovedTo, outcome.WriteErr = f.moveAside("foreign")
	case outcome.Damaged:
		outcome.MovedTo, outcome.WriteErr = f.moveAside("damaged")
	case outcome.ReadErr != nil:
		return outcome
	}
	if outcome.WriteErr == nil {
		outcome.WriteErr = f.write(state)
	}
	return outcome
}
