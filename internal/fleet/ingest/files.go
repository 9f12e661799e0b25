package ingest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
)

// suffixes are removed from a file's name to get its host's name.
var suffixes = []string{".gz", ".bz2", ".xz", ".json", ".jsonl", ".ndjson", ".txt", ".out", ".err", ".log", ".snapshot", ".snap"}

// ReadPath takes a file, or all the files in and below a directory. A file
// with no report in it counts as a host that sent none.
func (r *Reader) ReadPath(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		before := len(r.collected)
		err = r.readDirectory(path)
		r.anyEmpty = r.anyEmpty || len(r.collected) == before
		return err
	case !info.Mode().IsRegular(): // a pipe's name is not a host's name
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return r.Read(file)
	}
	r.readFile(path, filepath.Base(path), false)
	return r.err
}

func (r *Reader) readDirectory(dir string) error {
	const copyOfHost = "it is a copy of a host; make a snapshot of it with ibdoctor snapshot --from"
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(dir, name)
		switch {
		case name == "." && err == nil && isCopyOfHost(path):
			return errors.New(copyOfHost)
		case name == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), "."):
		case err != nil:
			r.failFile(name, "cannot list it: "+patherr.Cause(err).Error(), false)
		case entry.IsDir() && isCopyOfHost(path):
			r.failFile(name, copyOfHost, false)
			return cmp.Or(r.err, fs.SkipDir)
		case !entry.IsDir():
			r.readFile(path, name, !strings.ContainsAny(name, "./"))
		}
		return r.err
	})
}

func isCopyOfHost(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "sys", "class"))
	return err == nil
}

// readFile uses the file's name as a label if namesHost is set, since clush --outdir names its files so.
func (r *Reader) readFile(path, name string, namesHost bool) {
	file, err := openRegular(path)
	if err != nil {
		r.failFile(name, "cannot read its file: "+patherr.Cause(err).Error(), false)
		return
	}
	defer file.Close()
	in, err := r.scan(file)
	entries := in.entries(true)
	switch {
	case r.err != nil:
		return
	case !slices.ContainsFunc(entries, entry.isHost) && err == nil:
		r.failFile(name, (&stream{output: in.sample}).failureReason("no report", hostOfFile(name)), true)
		return
	case len(in.stream("").responses) != 1 || in.truncation() != "":
		r.recordUnattributed(in)
	case namesHost:
		entries[0].label = hostOfFile(name)
	default:
		entries[0].file = hostOfFile(name)
		entries[0].otherText = cmp.Or(in.stream("").output, in.unattributed)
	}
	if info, err := file.Stat(); err == nil {
		for i := range entries {
			entries[i].written = info.ModTime()
		}
	}
	r.collected = append(r.collected, entries...)
	if err != nil {
		r.failFile(name, "cannot read its file: "+patherr.Cause(err).Error(), false)
	}
}

func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file") // opening a pipe could block forever
	}
	return os.Open(path)
}

func (r *Reader) failFile(name, reason string, weak bool) {
	r.count(1, 0)
	r.collected = append(r.collected, entry{Response: fleet.Failure(reason), label: hostOfFile(name), weak: weak})
}

func hostOfFile(name string) string {
	for _, suffix := range suffixes {
		name = cmp.Or(strings.TrimSuffix(name, suffix), name)
	}
	return hostlist.Sanitize(name)
}
