package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/atomicfile"
)

const (
	fileName    = "state.json"
	largestFile = 16 << 20
	// mostRemembered bounds the cards and ports together.
	mostRemembered = 2 * host.MaxAdapters
	lockPoll       = 5 * time.Millisecond
)

// ErrDamaged means that the file is not a state. Any other error leaves open what it is.
var ErrDamaged = errors.New("it is damaged")

// A Store is the directory that holds a host's state.
type Store string

// File is the state's path.
func (s Store) File() string { return filepath.Join(string(s), fileName) }

// Read returns the state, which is new if there is no file. It needs no lock, since the file is replaced in one step.
func (s Store) Read() (*State, error) {
	file, err := os.OpenFile(s.File(), os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not block the opening
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return New(), nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	content, err := io.ReadAll(io.LimitReader(file, largestFile))
	if err != nil {
		return nil, err
	}
	return decode(content)
}

func decode(content []byte) (*State, error) {
	// The version first: a newer one may give any other key a new shape.
	var head struct {
		Format int `json:"ibdoctor_state"`
	}
	err := json.Unmarshal(content, &head)
	if err == nil && head.Format > format {
		return nil, fmt.Errorf("a newer ibdoctor wrote it, in format %d", head.Format)
	}
	var state State
	if err != nil || head.Format != format || host.IsOversized(content) || json.Unmarshal(content, &state) != nil || state.isOvergrown() {
		return nil, ErrDamaged
	}
	return &state, nil
}

// isOvergrown reports whether a list is longer than any run leaves it. The rules search them all.
func (s *State) isOvergrown() bool {
	tallies := s.tallies() // of each card and each port
	return len(tallies) > mostRemembered || len(s.Alarms) > mostAlarms || s.Log != nil && len(s.Log.Fresh) > mostMarks ||
		slices.ContainsFunc(tallies, (*Tally).isOvergrown)
}

// lock makes the directory, and waits for any other run to finish with the state.
// The lock ends with the file that is returned, or with the process.
func (s Store) lock(ctx context.Context) (io.Closer, error) {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return nil, err
	}
	// Whoever could open it could hold it.
	file, err := os.OpenFile(filepath.Join(string(s), "state.lock"), os.O_RDWR|os.O_CREATE, 0o600)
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
func (s Store) write(state *State) error {
	state.Writes++
	content, err := json.MarshalIndent(state, "", " ")
	if err != nil {
		return err
	}
	temporary := s.File() + ".new"
	os.Remove(temporary) // a run may have been killed while it wrote
	return atomicfile.WriteVia(temporary, s.File(), append(content, '\n'), 0o644)
}

// setAside renames the state, in place of the last one that was set aside for this reason.
func (s Store) setAside(reason string) (string, error) {
	path := s.File() + "." + reason
	if err := os.Rename(s.File(), path); err != nil {
		return "", err
	}
	return path, nil
}
