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
)

// Write is [os.WriteFile], but leaves the old file whole unless the new one is.
// A link or a device, such as /dev/stdout, is written through instead.
func Write(name string, content []byte, mode fs.FileMode) error {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(name, content, mode)
	}
	// Not named by process id: containers share those, and a kill leaves the file behind.
	temporary := fmt.Sprintf(".ibdoctor-%08x.tmp", rand.Uint32())
	return WriteVia(filepath.Join(filepath.Dir(name), temporary), name, content, mode)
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
