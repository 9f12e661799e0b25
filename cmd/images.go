package cmd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/firmware"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/internal/flash"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const (
	mostDirectoryEntries = 10_000
	// firmwareHeap makes the collector free one archive's xz dictionary before the next is filled.
	firmwareHeap = 100 << 20
)

// imageSuffixes mark the files in a directory that were meant to be firmware.
var imageSuffixes = []string{".bin", ".bin.zip", ".mfa", ".mfa2", ".fwpkg", ".pldm"}

type boardFilter = func(firmware.PSID) bool

// readFirmware returns at least one file for each path.
func (inv *invocation) readFirmware(paths []string, want boardFilter) (files []flash.File) {
	debug.SetMemoryLimit(firmwareHeap)
	for _, path := range paths {
		if inv.demoHost != "" && path == foundingFile {
			data := fixtures.FoundingImage.Build()
			found, err := firmware.Scan(bytes.NewReader(data), int64(len(data)), want)
			files = append(files, filesAt(path, found, err)...)
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			files = append(files, readDirectory(path, want)...)
		} else {
			found, err := scanFile(path, want)
			files = append(files, filesAt(path, found, err)...)
		}
	}
	return files
}

func filesAt(path string, found []firmware.File, err error) (files []flash.File) {
	if err != nil {
		found = []firmware.File{{Err: words.WithoutPath(err)}}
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
		return nil, errors.New("the file's name is empty, as from an unset variable")
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular(): // opening a pipe could wait for ever
		return nil, errors.New("it is not a regular file; save the image to one first")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return firmware.Scan(file, info.Size(), want)
}

// readDirectory passes over the files that are certainly no firmware, and were not meant to be.
func readDirectory(dir string, want boardFilter) (files []flash.File) {
	paths, err := listDirectory(dir)
	for _, path := range paths {
		found, err := scanFile(path, want)
		other, recognised := errors.AsType[*firmware.UnreadableError](err)
		meant := slices.ContainsFunc(imageSuffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(path), suffix) })
		if !recognised || other.Firmware || meant {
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

// listDirectory goes down into all but hidden and linked directories. It returns
// what it could list even if it could not list all.
func listDirectory(dir string) (paths []string, unlisted error) {
	entries := -1 // the directory itself is none
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		if entries++; entries > mostDirectoryEntries {
			return fmt.Errorf("the directory has over %d entries; name the one with the firmware", mostDirectoryEntries)
		}
		switch {
		case err != nil:
			unlisted = fmt.Errorf("cannot list %s: %w", path, words.WithoutPath(err))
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
