// Package store keeps a host's history in a directory.
package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
)

const (
	fileName    = "state.json"
	maxFileSize = 16 << 20
	lockPoll    = 5 * time.Millisecond
)

// A Dir is the directory that holds a host's state.
type Dir string

// File is the state's path.
func (d Dir) File() string { return filepath.Join(string(d), fileName) }

// Read returns the state, which is new if there is no file. It needs no lock, since the file is replaced in one step.
func (d Dir) Read() (*history.State, error) {
	file, err := os.OpenFile(d.File(), os.O_RDONLY|syscall.O_NONBLOCK, 0) // opening a FIFO must not block
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return history.New(), nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	if err != nil {
		return nil, err
	}
	return history.Decode(content)
}

// lock makes the directory, and waits for any other run to finish with the state.
// Closing the returned file releases the lock, and so does the end of the process.
func (d Dir) lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return nil, err
	}
	// Only the owner may open the file, since anyone who can open it can hold the lock.
	file, err := os.OpenFile(filepath.Join(string(d), "state.lock"), os.O_RDWR|os.O_CREATE, 0o600)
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

// write replaces the state. Anyone may read it, so that status has the history without root.
func (d Dir) write(state *history.State) error {
	state.Writes++
	content, err := json.MarshalIndent(state, "", " ")
	if err != nil {
		return err
	}
	temporary := d.File() + ".new"
	os.Remove(temporary) // a run may have been killed while it wrote
	return atomicfile.WriteVia(temporary, d.File(), append(content, '\n'), 0o644)
}

// moveAside renames the state file, replacing the last one that was moved for this reason.
func (d Dir) moveAside(reason string) (string, error) {
	path := d.File() + "." + reason
	if err := os.Rename(d.File(), path); err != nil {
		return "", err
	}
	return path, nil
}

// Root is where root's checks keep their history.
const Root = Dir("/var/lib/ibdoctor")

// Default returns the directory for the user who runs this process.
func Default() Dir {
	if os.Geteuid() == 0 {
		return Root
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return Root // which can at least be read
		}
		base = filepath.Join(home, ".local/state")
	}
	// On a cluster, all nodes share one home directory.
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return Dir(filepath.Join(base, "ibdoctor", filepath.Clean("/"+name)))
}

// Peek returns the state of this machine, or a new one, and changes nothing.
func (d Dir) Peek(facts *host.Facts) (*history.State, Outcome) {
	state, err := d.Read()
	outcome := Outcome{File: d.File(), ReadErr: err, Foreign: err == nil && state.IsForeign(facts)}
	if err != nil || outcome.Foreign {
		state = history.New()
	}
	return state, outcome
}

// PeekWithin is [Dir.Peek] with a timeout. It returns a new state if d is empty, or cannot be read in time.
func (d Dir) PeekWithin(timeout time.Duration, facts *host.Facts) (*history.State, Outcome) {
	if d == "" {
		return history.New(), Outcome{}
	}
	var outcome Outcome // not to be read after a timeout
	seen := *facts      // a copy, since a call that timed out may still read it
	state, err := bounded.Within(timeout, func() (state *history.State, _ error) {
		state, outcome = d.Peek(&seen)
		return state, nil
	})
	if err != nil {
		return history.New(), Outcome{File: d.File(), ReadErr: err}
	}
	return state, outcome
}

// Update applies change to the state, and saves it. It always calls change, with a new state if the file cannot be used.
// It never overwrites a file that it could not read, since that file may be valid.
func (d Dir) Update(ctx context.Context, facts *host.Facts, change func(*history.State)) Outcome {
	lock, err := d.lock(ctx)
	state, outcome := d.Peek(facts)
	change(state)
	if err != nil {
		outcome.WriteErr = err
		return outcome
	}
	defer lock.Close()

	switch {
	case outcome.Foreign:
		outcome.MovedTo, outcome.WriteErr = d.moveAside("foreign")
	case errors.Is(outcome.ReadErr, history.ErrDamaged):
		outcome.MovedTo, outcome.WriteErr = d.moveAside("damaged")
	case outcome.ReadErr != nil:
		return outcome
	}
	if outcome.WriteErr == nil {
		outcome.WriteErr = d.write(state)
	}
	return outcome
}
