package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A reader that is stuck in the kernel outlives its run, and one more from every
// run would fill the host. So each holds a locked file, which the kernel releases
// only when its last thread is gone. The file's name says when it should be,
// and the file has a size once the reader has been told to end. Until then it may only be suspended.

const (
	readerPrefix = "reader-"
	dyingTime    = 300 * time.Millisecond // of a reader that was killed at its deadline and is not stuck
)

// sinceBoot cannot be set, and is the same for all processes.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

// NewReader returns a file for a reader to inherit, and for the caller to close once it has.
func (s Store) NewReader(deadline time.Duration) (*os.File, error) {
	if err := os.MkdirAll(string(s), 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(s), fmt.Sprintf("%s%d-*.lock", readerPrefix, (sinceBoot()+deadline).Milliseconds()))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// StuckReader says how long ago a reader that is still there should have ended.
func (s Store) StuckReader() (overdue time.Duration, stuck bool) {
	overdue, stuck = s.SweepReaders()
	if stuck && overdue < dyingTime {
		time.Sleep(dyingTime - overdue)
		later, stillStuck := s.SweepReaders()
		return later, stillStuck && later >= dyingTime
	}
	return overdue, stuck
}

// SweepReaders removes the files of the readers that have ended, and reports the most overdue of the others.
func (s Store) SweepReaders() (overdue time.Duration, found bool) {
	entries, _ := os.ReadDir(string(s)) // with no directory, there were no readers
	for _, entry := range entries {
		var due int64
		if _, err := fmt.Sscanf(entry.Name(), readerPrefix+"%d-", &due); err != nil || !strings.HasSuffix(entry.Name(), ".lock") || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(string(s), entry.Name())
		late := sinceBoot() - time.Duration(due)*time.Millisecond
		if held, ending := readerState(path); !held {
			os.Remove(path)
		} else if ending && late >= overdue {
			overdue, found = late, true
		}
	}
	return overdue, found
}

// readerState takes a shared lock, so that two runs that look at once do not take each other for the reader.
func readerState(path string) (held, ending bool) {
	file, err := os.Open(path)
	if err != nil {
		return false, false
	}
	defer file.Close()
	held = errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	info, err := file.Stat()
	return held, err == nil && info.Size() > 0
}
