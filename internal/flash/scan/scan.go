// Package scan reads the firmware files and directories that a user names.
package scan

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

const maxDirectoryEntries = 10_000

// imageSuffixes mark the files in a directory that are expected to be firmware.
var imageSuffixes = []string{".bin", ".bin.zip", ".mfa", ".mfa2", ".fwpkg", ".pldm"}

type boardFilter = func(firmware.PSID) bool

// Path returns at least one file, which may hold only an error. Of an archive, only the wanted boards are unpacked.
func Path(path string, want boardFilter) []flash.File {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return readDirectory(path, want)
	}
	found, err := scanFile(path, want)
	return filesAt(path, found, err)
}

// Bytes is [Path] for a file that is in memory.
func Bytes(path string, data []byte, want boardFilter) []flash.File {
	found, err := firmware.Scan(bytes.NewReader(data), int64(len(data)), want)
	return filesAt(path, found, err)
}

func filesAt(path string, found []firmware.File, err error) (files []flash.File) {
	if err != nil {
		found = []firmware.File{{Err: patherr.Cause(err)}}
	}
	for _, file := range found {
		files = append(files, flash.File{File: file, Path: path})
	}
	return files
}

func scanFile(path string, want boardFilter) ([]firmware.File, error) {
	info, err := os.Stat(path)
	switch {
	case path == "":
		return nil, errors.New("the file name is empty; a shell variable may be unset")
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could block forever
		return nil, errors.New("it is not a regular file; save the image to one first")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return firmware.Scan(file, info.Size(), want)
}

// readDirectory skips the files that are not firmware, unless their names say that they should be.
func readDirectory(dir string, want boardFilter) (files []flash.File) {
	paths, err := listDirectory(dir)
	for _, path := range paths {
		found, err := scanFile(path, want)
		other, recognised := errors.AsType[*firmware.UnreadableError](err)
		expected := slices.ContainsFunc(imageSuffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(path), suffix) })
		if !recognised || other.Firmware || expected {
			files = append(files, filesAt(path, found, err)...)
		}
	}
	if len(files) == 0 && err == nil {
		err = errors.New("the directory holds no firmware")
	}
	if err != nil {
		files = append(files, filesAt(dir, nil, err)...)
	}
	for i := range files {
		files[i].Found = true
	}
	return files
}

// listDirectory descends into all but hidden and symlinked directories.
// After an error, it still returns what it could list.
func listDirectory(dir string) (paths []string, unlisted error) {
	entries := -1 // the directory itself does not count
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		entries++
		switch {
		case entries > maxDirectoryEntries:
			return fmt.Errorf("the directory has over %d entries; name the subdirectory that holds the firmware", maxDirectoryEntries)
		case err != nil:
			unlisted = fmt.Errorf("cannot list %s: %w", path, patherr.Cause(err))
		case name != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "._"): // macOS keeps a file's attributes in these
		case isRegular(path):
			paths = append(paths, path)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return paths, unlisted
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
