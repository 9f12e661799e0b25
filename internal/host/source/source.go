// Package source finds a host's facts wherever the user has them: on this
// machine, or in a directory, an archive, an sosreport, a snapshot or saved text.
// It recognises each by its content.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/input"
)

const acceptedSources = "--from takes a snapshot, an sosreport, a copy of sys/ as a directory or a tar, " +
	"or the output of ibstat, ibv_devinfo, lspci -vv, mstflint or dmesg"

// A Request says which facts to get, and from where.
type Request struct {
	From     string // empty for this machine
	Wants    gather.Wants
	Deadline time.Duration // for reading sysfs, or a copy of it
	Held     []*os.File    // kept open by the process that reads sysfs, until it exits
}

// Gather returns the facts.
func (r Request) Gather(ctx context.Context) (*host.Facts, error) {
	if r.From == "" {
		return gather.Read(ctx, "", r.Wants, r.Deadline, r.Held...)
	}
	facts, err := r.gatherCopy(ctx)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == r.From {
		err = fmt.Errorf("%w; %s", pathErr.Err, acceptedSources)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", Describe(r.From), err)
	}
	facts.Name = cmp.Or(facts.Name, nameOfCopy(r.From))
	return facts, nil
}

func (r Request) gatherCopy(ctx context.Context) (*host.Facts, error) {
	file, err := Open(r.From)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() && r.From != Stdin {
		return r.gatherTree(ctx, r.From)
	}
	stream, err := input.Decompress(file)
	if err != nil {
		return nil, err
	}
	if !input.IsTar(stream) {
		return readText(stream)
	}
	members, err := readArchive(stream)
	if err != nil {
		return nil, err
	}

	// From here on, unwind on a signal, so that the unpacked files are removed.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal need not wait for that
	dir, err := os.MkdirTemp("", "ibdoctor-")
	if err != nil {
		return nil, fmt.Errorf("cannot create a directory to unpack it in: %w; set TMPDIR", err)
	}
	defer os.RemoveAll(dir)
	if err := unpack(ctx, members, dir); err != nil {
		return nil, err
	}
	return r.gatherTree(ctx, dir)
}

func readText(r io.Reader) (*host.Facts, error) {
	content, err := paste.Limit.ReadAll(r)
	switch {
	case err != nil:
		return nil, err
	case len(content) == 0:
		return nil, errors.New("it is empty; if ibstat printed nothing, the host has no RDMA device: give the output of lspci -vv and dmesg")
	case snapshot.Is(content):
		return snapshot.Decode(content)
	case input.IsOwnJSON(content):
		return nil, errors.New("it is JSON from ibdoctor, but not a snapshot; give a report of check to fleet, and a sweep to fabric --from")
	}
	facts, err := paste.Read(content)
	if errors.Is(err, paste.ErrNothing) {
		err = fmt.Errorf("%w; run ibdoctor snapshot on that host to capture everything", err)
	}
	return facts, err
}

func nameOfCopy(from string) string {
	if from == Stdin {
		return ""
	}
	if absolute, err := filepath.Abs(from); err == nil {
		from = absolute
	}
	name := filepath.Base(from)
	for _, suffix := range []string{".gz", ".bz2", ".xz", ".tgz", ".tar", ".txt"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// Stdin is the name that stands for standard input.
const Stdin = "-"

// Open opens a file that the user has named, or standard input.
func Open(name string) (*os.File, error) {
	if name == Stdin {
		return os.Stdin, nil
	}
	return os.Open(name)
}

// Describe names a file for a message.
func Describe(name string) string {
	if name == Stdin {
		return "standard input"
	}
	return name
}
