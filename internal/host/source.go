package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/logs"
)

// Gather reads this machine or, if from is not empty, a copy of another: a
// directory that holds sys/, or a tar of one. What has not been read by the
// deadline is marked as timed out.
func Gather(ctx context.Context, from string, wants Wants, deadline time.Duration) (*Facts, error) {
	// Unwind on a signal, so that no child or unpacked archive is left behind.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if from != "" {
		facts, err := gatherCopy(ctx, from, job{Wants: wants, Deadline: deadline})
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == from {
			err = fmt.Errorf("%w; %s", pathErr.Err, whatFromTakes)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", from, err)
		}
		return facts, nil
	}
	facts, err := job{Root: "/", Live: true, Wants: wants, Deadline: deadline}.run(ctx)
	if err != nil {
		return nil, err
	}
	facts.Name, _ = os.Hostname() // a nameless report is still a report
	return facts, nil
}

const whatFromTakes = "--from takes a directory that holds a copy of sys/, or a .tar, .tar.gz or .tar.bz2 of one"

func gatherCopy(ctx context.Context, from string, j job) (*Facts, error) {
	info, err := os.Stat(from)
	if err != nil {
		return nil, err
	}
	dir := from
	if !info.IsDir() {
		if dir, err = os.MkdirTemp("", "ibdoctor-"); err != nil {
			return nil, fmt.Errorf("no place to unpack it: %w; set TMPDIR", err)
		}
		defer os.RemoveAll(dir)
		if err := unpack(ctx, from, dir); err != nil {
			return nil, err
		}
	}
	if j.Root, err = findRoot(dir); err != nil {
		return nil, err
	}
	facts, err := j.run(ctx)
	if err != nil {
		return nil, err
	}
	if facts.BusSize.Lacks(fact.NotCaptured) && facts.ClassSize.Lacks(fact.NotCaptured) {
		return nil, errors.New("it holds neither sys/class/infiniband nor sys/bus/pci/devices; copy those, with the parts of sys/devices that they link to")
	}
	facts.Name = nameOfCopy(from)
	return facts, nil
}

// findRoot returns the directory that holds sys/: dir, or one just below it.
func findRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	var roots []string
	for _, entry := range entries {
		if entry.Name() == "sys" {
			return dir, nil
		}
		if _, err := os.Lstat(filepath.Join(dir, entry.Name(), "sys")); err == nil && entry.IsDir() {
			roots = append(roots, entry.Name())
		}
	}
	switch len(roots) {
	case 0:
		return "", errors.New("there is no sys/ in it; " + whatFromTakes)
	case 1:
		return filepath.Join(dir, roots[0]), nil
	default:
		return "", fmt.Errorf("it holds %d hosts; name one directory, such as %s", len(roots), roots[0])
	}
}

func nameOfCopy(from string) string {
	if absolute, err := filepath.Abs(from); err == nil {
		from = absolute
	}
	name := filepath.Base(from)
	for _, suffix := range []string{".gz", ".bz2", ".tgz", ".tar"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// savedLogs are where a copy of a host may keep its kernel log.
var savedLogs = []string{"dmesg", "sos_commands/kernel/dmesg", "var/log/dmesg"}

func savedLog(root string) fact.Of[logs.Log] {
	for _, name := range savedLogs {
		path, err := securejoin.SecureJoin(root, name)
		if err != nil {
			continue
		}
		if file, err := os.Open(path); err == nil {
			defer file.Close()
			return fact.From(logs.Read(name, file))
		}
	}
	return fact.Missing[logs.Log](fact.Gap{Reason: fact.NotCaptured})
}
