// Package atomicfile replaces files so that a reader, a kill or a full disk
// finds either the old content or the new.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/interrupt"
)

// Write is [os.WriteFile], but leaves the old file whole unless the new one is.
// A link stays, and its file is replaced. A device, such as /dev/stdout, is written through.
func Write(name string, content []byte, mode fs.FileMode) error {
	name, replaceable := Target(name)
	if !replaceable {
		return os.WriteFile(name, content, mode)
	}
	// Not named by process id: containers share those, and a kill leaves the file behind.
	temporary := filepath.Join(filepath.Dir(name), fmt.Sprintf(".ibdoctor-%08x.tmp", rand.Uint32()))
	defer interrupt.CleanUp(func() { os.Remove(temporary) })()
	return WriteVia(temporary, name, content, mode)
}

// Target follows links, and reports whether what they lead to is a plain file, or nothing yet.
func Target(name string) (target string, replaceable bool) {
	const mostLinks = 40
	if _, err := os.Stat(name); errors.Is(err, fs.ErrPermission) { // the kernel refuses a link that another user has planted in /tmp
		return name, false
	}
	target = name
	for range mostLinks {
		info, err := os.Lstat(target)
		if err != nil || info.Mode().IsRegular() {
			return target, true
		}
		dir, dirErr := filepath.EvalSymlinks(filepath.Dir(target))
		next, err := os.Readlink(target)
		if err != nil || dirErr != nil || strings.HasPrefix(dir, "/proc/") { // there, a link is an open stream
			break
		}
		if target = next; !filepath.IsAbs(next) {
			target = filepath.Join(dir, next)
		}
	}
	return name, false
}

// WriteVia is [Write] for a caller that names the temporary file, which must not
// exist. One that holds a lock can reuse the name, so that kills leave no litter.
func WriteVia(temporary, name string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		os.Remove(temporary)
	}
	return err
}
