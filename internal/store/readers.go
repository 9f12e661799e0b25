package store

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

// A reader process that is stuck in the kernel outlives its run, and every further run would add one.
// So each reader holds a lock on a file, which the kernel releases only when its last thread has exited.
// The file's name holds the reader's deadline. The file is empty until the reader has been told to exit,
// which distinguishes a stuck reader from a suspended one.

const (
	readerPrefix = "reader-"
	exitTime     = 300 * time.Millisecond // how long a killed reader may take to exit
)

// sinceBoot reads a clock that cannot be set, and is the same for all processes.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // it fails only for an unknown clock
	return time.Duration(now.Nano())
}

// NewReader returns a file for a reader to inherit, and for the caller to close once it has.
func (d Dir) NewReader(deadline time.Duration) (*os.File, error) {
	if err := os.MkdirAll(string(d), 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(d), fmt.Sprintf("%s%d-*.lock", readerPrefix, (sinceBoot()+deadline).Milliseconds()))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return file, nil
}

// StuckReader says how long ago a reader that is still running should have exited.
func (d Dir) StuckReader() (overdue time.Duration, stuck bool) {
	overdue, stuck = d.SweepReaders()
	if stuck && overdue < exitTime {
		time.Sleep(exitTime - overdue)
		later, stillStuck := d.SweepReaders()
		return later, stillStuck && later >= exitTime
	}
	return overdue, stuck
}

// SweepReaders removes the files of the readers that have ended, and reports the most overdue of the others.
func (d Dir) SweepReaders() (overdue time.Duration, found bool) {
	entries, _ := os.ReadDir(string(d)) // with no directory, there were no readers
	for _, entry := range entries {
		var due int64
		_, err := fmt.Sscanf(entry.Name(), readerPrefix+"%d-", &due)
		if err != nil || !strings.HasSuffix(entry.Name(), ".lock") || !entry.Type().IsRegular() {
			continue
		}
		path := filepath.Join(string(d), entry.Name())
		late := sinceBoot() - time.Duration(due)*time.Millisecond
		if held, ending := readerState(path); !held {
			os.Remove(path)
		} else if ending && late >= overdue {
			overdue, found = late, true
		}
	}
	return overdue, found
}

// readerState takes a shared lock, so that two concurrent runs do not mistake each other for the reader.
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
