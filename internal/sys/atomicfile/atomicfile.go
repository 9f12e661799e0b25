// Package atomicfile replaces files so that a reader, a kill or a full disk
// finds either the old content or the new.
package atomicfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/sys/bounded"
	"github.com/ibdoctor/ibdoctor/internal/sys/interrupt"
)

// cleanUpTime is how long the removal of a temporary file may take after the deadline.
const cleanUpTime = 100 * time.Millisecond

// Content writes what a file is to hold, which need not be in memory all at once.
type Content func(io.Writer) error

// Bytes is the content of a slice.
func Bytes(content []byte) Content {
	return func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}
}

// Write is [os.WriteFile], but keeps the old content until the new is complete. A file that exists keeps
// its mode, and its owner if possible. A link stays, and its file is replaced. A device or a pipe is written through.
// If that takes longer than the timeout, the error is [bounded.ErrTimeout].
func Write(name string, content Content, mode fs.FileMode, timeout time.Duration) error {
	var temporary atomic.Pointer[string]
	removeTemporary := func() (bool, error) {
		if path := temporary.Load(); path != nil {
			return true, os.Remove(*path)
		}
		return false, nil
	}
	defer interrupt.CleanUp(func() { _, _ = removeTemporary() })()
	_, err := bounded.Within(timeout, func() (bool, error) {
		target, replaceable := Target(name)
		if !replaceable {
			return true, writeThrough(target, content, mode)
		}
		// Not named by process id: containers share those, and a kill leaves the file behind.
		path := filepath.Join(filepath.Dir(target), fmt.Sprintf(".ibdoctor-%08x.tmp", rand.Uint32()))
		temporary.Store(&path)
		return true, WriteVia(path, target, content, mode)
	})
	if errors.Is(err, bounded.ErrTimeout) {
		_, _ = bounded.Within(cleanUpTime, removeTemporary) // nothing more can be done about it
	}
	return err
}

func writeThrough(name string, content Content, mode fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	return cmp.Or(content(file), file.Close())
}

// Target follows links, and reports whether what they lead to is a plain file, or nothing yet.
func Target(name string) (target string, replaceable bool) {
	const maxLinks = 40
	if _, err := os.Stat(name); errors.Is(err, fs.ErrPermission) { // the kernel refuses a link that another user has planted in /tmp
		return name, false
	}
	target = name
	for range maxLinks {
		info, err := os.Lstat(target)
		if err != nil || info.Mode().IsRegular() {
			return target, true
		}
		dir, dirErr := filepath.EvalSymlinks(filepath.Dir(target))
		next, err := os.Readlink(target)
		if err != nil || dirErr != nil || strings.HasPrefix(dir, "/proc/") { // there, a link is an open stream
			break
		}
		target = next
		if !filepath.IsAbs(next) {
			target = filepath.Join(dir, next)
		}
	}
	return name, false
}

// WriteVia is [Write] for a caller that names the temporary file, which must not
// exist. One that holds a lock can reuse the name, so that kills do not pile up temporary files.
func WriteVia(temporary, name string, content Content, mode fs.FileMode) error {
	old, statErr := os.Stat(name)
	if statErr == nil {
		mode = 0o600 // until it has the old file's owner
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if statErr == nil {
		inherit(file, old)
	}
	err = errors.Join(content(file), file.Sync(), file.Close())
	if err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}

// inherit gives a file the owner and the mode of the one that it replaces, as far as this user and the file system allow.
func inherit(file *os.File, old fs.FileInfo) {
	owner, mode := old.Sys().(*syscall.Stat_t), old.Mode().Perm()
	if file.Chown(int(owner.Uid), int(owner.Gid)) != nil && file.Chown(-1, int(owner.Gid)) != nil {
		mode &^= 0o070 &^ (mode << 3) // another group gets no more than everyone
	}
	_ = file.Chmod(mode)
}
